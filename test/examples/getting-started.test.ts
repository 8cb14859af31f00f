import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { emptyProject } from '../cli/project.ts'

const SUPPORT = { name: 'support', model: 'claude-opus-4-7', system: 'Answer questions about our product.' }
const AGENT_ID = 'agent_01ExampleSupportAgent001'

/** A copy of an example whose target is this test's sandbox. */
async function example(name?: string) {
  const project = await emptyProject()
  project.env.ANTHROPIC_API_KEY = KEYS.claude
  if (!name) return project
  await cp(join(import.meta.dirname, '../../examples', name), project.dir, { recursive: true })
  const config = await project.read('driftwarden.yaml')
  await project.write('driftwarden.yaml', config.replace('claude,', `claude, endpoint: "${project.url}",`))
  return project
}

async function antExample() {
  const project = await example('from-ant')
  const { seed } = project.sandbox.claude
  await seed('/v1/agents', { ...SUPPORT, tools: [{ type: 'agent_toolset_20260401' }] }, { id: AGENT_ID })
  await seed('/v1/vaults', { display_name: 'Team' }, { id: 'vlt_01ExampleTeamVault000001' })
  return project
}

async function expectTamperingIsFound(project) {
  expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
  await project.tamper()
  expect(await project.json('scan')).toMatchObject({
    code: 2,
    findings: [{ type: 'changed', address: 'prod/claude.agent/support' }],
  })
}

describe('getting started', () => {
  it('from ant, with a credential in its vault', async () => {
    const project = await antExample()
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 0, stderr: '' })
    expect(project.delivered()).toBe(await project.secret('tracker-token', 'keys'))
    await expectTamperingIsFound(project)
  })

  it('from Terraform', async () => {
    const project = await example('from-terraform')
    await project.sandbox.claude.seed('/v1/agents', SUPPORT, { id: AGENT_ID })
    await expectTamperingIsFound(project)
  })

  it('from a bare key', async () => {
    const project = await example()
    await project.sandbox.claude.call('POST', '/v1/agents', SUPPORT)
    expect((await project.run('init', '--import', '--endpoint', project.url)).code).toBe(0)
    await expectTamperingIsFound(project)
  })
})

describe('init beside an ant lock', () => {
  async function unconfigured() {
    const project = await antExample()
    for (const path of ['driftwarden.yaml', 'declared']) await rm(join(project.dir, path), { recursive: true })
    return project
  }

  it('watches it, and imports only the rest', async () => {
    const project = await unconfigured()
    await project.sandbox.claude.call('POST', '/v1/environments', { name: 'box' })
    const { code, imported } = await project.json('init', '--import', '--endpoint', project.url)
    expect([code, imported[0].resources.map(({ address }) => address)]).toEqual([0, ['prod/claude.environment/box']])
    expect(await project.read('driftwarden.yaml')).toContain('format: ant, path: "."')
    await expectTamperingIsFound(project)
  })

  it('finds it above, within the checkout, and below', async () => {
    const project = await unconfigured()
    await project.write('.git/HEAD', '')
    await project.run('-C', 'ops/watch', 'init')
    expect(await project.read('ops/watch/driftwarden.yaml')).toContain('path: "../.."')
    await project.write('other/factory/claude-lock.json', '')
    await project.run('-C', 'other', 'init')
    expect(await project.read('other/driftwarden.yaml')).toContain('path: "factory"')
  })

  it('asks at a terminal, and leaves it alone if told to', async () => {
    const project = await unconfigured()
    const init = project.start(['init', '--key-env', 'UNSET'], { terminal: true })
    await init.shows(/Watch it where it lies/)
    init.type('n')
    await init.ended
    await project.run('-C', 'sub', 'init', '--no-ant')
    for (const path of ['driftwarden.yaml', 'sub/driftwarden.yaml'])
      expect(await project.read(path)).not.toContain('ant,')
  })
})
