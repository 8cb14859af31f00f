import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { AGENT, agent, appliedProject, createProject, emptyProject } from './project.ts'

async function inhabited() {
  const project = await emptyProject()
  await project.sandbox.claude.call('POST', '/v1/agents', { name: 'support', model: 'claude-opus-4-7' })
  return project
}

const holdersOf = (files: Record<string, string>, text: string) =>
  Object.keys(files).filter((path) => files[path].includes(text))

describe('init', () => {
  it('writes a valid project whose files point at their schemas', async () => {
    const project = await emptyProject()
    expect((await project.run('-C', 'new', 'init')).stdout).toContain('export ANTHROPIC_API_KEY')
    expect((await project.run('-C', 'new', 'validate')).code).toBe(0)
    for (const [folder, file] of [
      ['new', 'driftwarden.yaml'],
      ['new/declared', 'main.yaml'],
    ]) {
      const [, schema] = /\$schema=(\S+)/.exec(await project.read(`${folder}/${file}`))
      expect(JSON.parse(await project.read(`${folder}/${schema}`)).$schema).toContain('json-schema.org')
    }
    expect(await project.read('new/.driftwarden/.gitignore')).toBe('*\n')
  })

  it('goes from a key in the environment to a clean scan, and keeps the key nowhere', async () => {
    const project = await inhabited()
    project.env.ANTHROPIC_API_KEY = KEYS.claude
    const result = await project.json('init', '--endpoint', project.url, '--import')
    expect(result).toMatchObject({ code: 0, findings: [], imported: [{ resources: [{ address: AGENT }] }] })
    expect(holdersOf(await project.files(), KEYS.claude)).toEqual([])
    expect(project.sandbox.requests.filter(({ method }) => method !== 'GET')).toEqual([])
  })

  it('asks for the key at a terminal, and keeps it in the secret store alone', async () => {
    const project = await inhabited()
    const cli = project.start(['init', '--endpoint', project.url], { terminal: true })
    await cli.shows(/Paste the API key/)
    cli.type(` ${KEYS.claude} \r`)
    await cli.shows(/Import what is live/)
    cli.type('\r')
    const { code, stdout, stderr } = await cli.ended
    expect([code, stdout]).toEqual([0, expect.stringContaining('First scan: no drift')])
    expect(stdout + stderr).not.toContain(KEYS.claude)
    expect(holdersOf(await project.files(), KEYS.claude)).toEqual(['.driftwarden/secrets/config/targets/prod-key.json'])
  })

  it('can be finished after a wrong key', async () => {
    const project = await inhabited()
    const argv = ['init', '--endpoint', project.url, '--key-stdin', '--import']
    expect((await project.start(argv, { input: 'sk-ant-wrong\n' }).ended).code).toBe(1)
    await project.setSecret('prod-key', KEYS.claude)
    expect(await project.json('init', '--import')).toMatchObject({ code: 0, findings: [] })
  })

  it('never overwrites', async () => {
    const project = await emptyProject()
    await project.write('.vscode/settings.json', '{ /* mine */ }')
    await project.declare([agent()])
    const mine = await project.files()
    await project.run('init', '--target', '1')
    await project.write('driftwarden.yaml', `${await project.read('driftwarden.yaml')}# mine\n`)
    const started = await project.files()
    expect(started).toMatchObject(mine)
    expect((await project.run('validate')).code).toBe(0)
    expect((await project.run('init')).code).toBe(0)
    expect((await project.run('init', '--endpoint', project.url)).code).toBe(1)
    expect(await project.files()).toEqual(started)
  })

  it.each([
    [['--endpoint', 'http://example.com'], /--endpoint: .*https/],
    [['--platform', 'halos'], /halos needs its URL/],
    [['--target', 'a/b'], /--target: use letters/],
    [['--key-env', KEYS.claude], /name of a variable/],
  ])('refuses %j before it writes anything', async (flags, message) => {
    const project = await emptyProject()
    const { code, stderr } = await project.run('init', ...flags)
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)])
    expect(stderr).not.toContain(KEYS.claude)
    expect(await project.files()).toEqual({})
  })
})

describe('adoption', () => {
  it('observes a Terraform state that is named from where the person stands', async () => {
    const project = await createProject([])
    const argv = [
      '-C',
      project.dir,
      'import',
      '--terraform',
      'terraform.tfstate',
      '--target',
      'prod',
      '--target',
      'fleet',
    ]
    const { code, stdout } = await project.start(argv, { cwd: join(import.meta.dirname, '../fixtures/terraform') })
      .ended
    expect([code, stdout]).toEqual([0, expect.stringContaining('wrote declared/')])
    const { resources } = await project.json('outputs')
    expect(new Set(resources.map(({ mode }) => mode))).toEqual(new Set(['observe']))
  })

  it('accepts a live change, and imports what nobody declared', async () => {
    const project = await appliedProject([agent()])
    await project.tamper()
    await project.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'stray' })
    expect((await project.run('accept', AGENT)).stdout).toMatch(/\+ Be rude\.[\s\S]*edited declared\/main.yaml/)
    expect((await project.run('import', '--target', 'prod')).stdout).toContain('wrote declared/prod-vaults.yaml')
    expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
  })
})
