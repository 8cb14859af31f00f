import { existsSync, readdirSync } from 'node:fs'
import { cp } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { SANDBOX_PORT } from '../../cli/sandbox-settings.ts'
import { emptyProject } from '../cli/project.ts'

const EXAMPLES = join(import.meta.dirname, '../../examples')
// Those that watch another tool's resources are in getting-started.test.ts.
const NAMES = readdirSync(EXAMPLES).filter(
  (name) => !name.startsWith('from-') && existsSync(join(EXAMPLES, name, 'driftwarden.yaml')),
)

/** A copy on this test's sandbox, with the secrets set as the top of its driftwarden.yaml says. */
async function example(name: string) {
  const project = await emptyProject()
  await cp(join(EXAMPLES, name), project.dir, { recursive: true, filter: (path) => !path.endsWith('.driftwarden') })
  for (const [path, text] of Object.entries<string>(await project.files())) {
    await project.write(path, text.replaceAll(`http://127.0.0.1:${SANDBOX_PORT}`, project.url))
  }
  const config = await project.read('driftwarden.yaml')
  for (const [, value, secret] of config.matchAll(/echo '?(.*?)'? \| driftwarden secret set (\S+)/g)) {
    expect((await project.setSecret(secret, value)).code).toBe(0)
  }
  return project
}

describe('the examples', () => {
  it.each(NAMES)('%s applies, and then scans clean', async (name) => {
    const project = await example(name)
    expect((await project.json('validate')).resources).toBeGreaterThan(0)
    expect(await project.run('apply', '--yes')).toMatchObject({ code: 0, stderr: '' })
    expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
  })

  it('halos-checks notices a halted rollout', async () => {
    const project = await example('halos-checks')
    project.sandbox.halos.status.rollouts[0].state.halted = 'canary'
    expect(await project.json('scan')).toMatchObject({
      code: 2,
      findings: [{ address: 'fleet/halos.check/nothing-is-stopped' }],
    })
  })

  it("shared-pistra-source keeps the other writer's objects and comments", async () => {
    const project = await example('shared-pistra-source')
    const document = '# Written by the platform team\nproviders:\n  - { name: local, preset: ollama } # keep\n'
    await project.sandbox.pistra.call('PUT', '/admin/v1/config/sources/platform', { document, revision: 0 })
    expect((await project.run('apply', '--yes')).code).toBe(0)
    expect(project.sandbox.pistra.document('platform')).toMatch(
      /# Written by the platform team[\s\S]*name: local[\s\S]*# keep/,
    )
    expect(project.sandbox.pistra.document('platform')).toContain('openai-key')
    expect((await project.run('scan')).code).toBe(0)
  })

  it('promotion reaches production only when that bundle is applied', async () => {
    const project = await example('promotion')
    const inProduction = () => project.sandbox.claude.all('agents').map(({ model }) => model.id)
    expect((await project.run('apply', '--yes', '--bundle', 'support-staging')).code).toBe(0)
    await project.run('scan')
    expect(inProduction()).toEqual([])
    expect((await project.run('apply', '--yes', '--bundle', 'support-prod')).code).toBe(0)
    expect(inProduction()).toEqual(['claude-opus-4-7'])
  })
})
