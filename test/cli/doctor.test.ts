import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { appliedProject, configFor, createProject, RANDOM, VAULT } from './project.ts'

describe('doctor', () => {
  it('names each thing that fails, and checks the rest', async () => {
    const project = await createProject(VAULT)
    Object.assign(project.env, { SANDBOX_HALOS_TOKEN: 'not-the-token', SANDBOX_WEBHOOK_KEY: undefined })
    const { code, checks } = await project.json('doctor')
    expect(code).toBe(1)
    expect(Object.fromEntries(checks.map(({ name, ok, detail }) => [name, ok || detail]))).toEqual({
      declarations: true,
      ledger: true,
      'target prod': true,
      'target fleet': expect.stringContaining('401'),
      'target gateway': true,
      'webhook key of prod': expect.stringContaining('SANDBOX_WEBHOOK_KEY'),
      'default/secret/tracker-token': expect.stringContaining('driftwarden secret set tracker-token'),
      'alert ops': expect.stringContaining('SANDBOX_WEBHOOK_KEY'),
    })
  })

  it('lets an imported credential go without a value, and not one whose value was lost', async () => {
    const project = await appliedProject([...VAULT, RANDOM])
    await rm(join(project.dir, '.driftwarden/secrets/bundles'), { recursive: true })
    expect(await project.run('doctor')).toMatchObject({ code: 1, stdout: expect.stringContaining('its value is gone') })
    await project.run('-C', 'new', 'init', '--endpoint', project.url, '--key-env', 'SANDBOX_CLAUDE_KEY', '--import')
    expect(await project.run('-C', 'new', 'doctor')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('keep their own'),
    })
  })

  it('sends a test alert, and its resolution, only when asked', async () => {
    const project = await createProject([...VAULT, RANDOM])
    expect((await project.run('doctor')).code).toBe(0)
    expect((await project.run('doctor', '--test-alert', 'opps')).stderr).toContain('did you mean ops')
    expect(project.events()).toEqual([])
    expect((await project.run('doctor', '--test-alert')).code).toBe(0)
    expect(project.events().map(({ type }) => type)).toEqual([
      'driftwarden.finding.opened',
      'driftwarden.finding.resolved',
    ])
  })
})

describe('get', () => {
  it('masks credentials, and the one that it called with', async () => {
    const project = await createProject([])
    const document = `credentials:\n  - { name: a, api_key: plain-text-key, note: "uses ${KEYS.pistra}" }\n`
    await project.sandbox.pistra.call('PUT', '/admin/v1/config/sources/platform', { document, revision: 0 })
    expect((await project.json('get', 'source', 'platform')).document).toEqual({
      credentials: [{ name: 'a', api_key: '[redacted]', note: 'uses [redacted]' }],
    })
  })

  it('says what is wrong with a question', async () => {
    const project = await createProject([])
    const { fleet, prod } = configFor(project.url).targets
    await project.configure({ targets: { prod, east: fleet, west: fleet } })
    const refusal = async (...args: string[]) => (await project.json('get', ...args)).error?.message
    expect(await refusal('me')).toContain('(east, west): say which with --target')
    expect(await refusal('me', '--target', 'west')).toBeUndefined()
    expect(await refusal('me', 'too', '--target', 'west')).toContain('takes no argument')
    expect(await refusal('me', '--target', 'prod')).toContain('prod has no query me')
    expect(await refusal('sources')).toContain('a query of pistra')
    expect(await refusal('killswich')).toContain('did you mean killswitch')
    expect(await refusal('constructor')).toContain('there is no query')
  })
})
