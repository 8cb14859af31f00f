import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { agent, deployment, environment } from '../support/declarations.ts'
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

describe('doctor, on a target', () => {
  async function examined(docs: object[] = []) {
    const project = await createProject(docs)
    const { targets } = configFor(project.url)
    /** What it says of one target, which reads these kinds or else all. */
    async function check(target = 'prod', kinds?: string[]) {
      await project.configure({ targets: { [target]: { ...targets[target], kinds } } })
      return (await project.json('doctor')).checks.find(({ name }) => name === `target ${target}`)
    }
    return { ...project, check }
  }

  const prebuilt = { path: '/v1/skills', when: ({ query }) => query.source === 'anthropic' }

  it.each([
    ['prod', '/v1/agents', 'claude.agent', { path: '/v1/agents', status: 403 }],
    ['prod', '/v1/environments', 'claude.environment', { path: '/v1/environments', status: 404 }],
    ['prod', '/v1/vaults', 'claude.vault', { path: '/v1/vaults', status: 403 }],
    ['prod', '/v1/vaults/ID/credentials', 'claude.credential', { path: /credentials$/, status: 403 }],
    ['prod', '/v1/memory_stores', 'claude.memory_store', { path: '/v1/memory_stores', maintenancePage: true }],
    ['prod', '/v1/skills?source=anthropic', 'claude.skill', { ...prebuilt, status: 403 }],
    ['prod', '/v1/deployments', 'claude.deployment', { path: '/v1/deployments', status: 501 }],
    ['prod', '/v1/deployment_runs', 'claude.deployment', { path: '/v1/deployment_runs', status: 404 }],
    ['fleet', '/api/v1/service-tokens', 'halos.token', { path: '/api/v1/service-tokens', status: 404 }],
    ['gateway', '/admin/v1/config/sources', 'pistra.source', { path: '/admin/v1/config/sources', status: 403 }],
  ])('fails %s for want of %s, and passes with its advice to leave out %s', async (target, route, kind, fault) => {
    const { sandbox, check } = await examined()
    sandbox.fault(fault)
    const { ok, detail } = await check(target)
    expect([ok, detail]).toEqual([
      false,
      expect.stringContaining(`needs GET ${route}. Get access, or leave out ${kind}`),
    ])
    const advised = /`kinds: \[(.*?)\]`/.exec(detail)[1].split(', ')
    expect(await check(target, advised)).toMatchObject({
      ok: true,
      detail: expect.stringContaining(`leave out ${kind}`),
    })
  })

  it('names every list that fails, with its request id', async () => {
    const { sandbox, check } = await examined()
    sandbox.fault({ path: /^\/v1\/(memory_stores|deployment_runs)/, status: 403 })
    expect((await check()).detail).toMatch(
      /leave out claude.memory_store, claude.deployment with.*\(GET \/v1\/memory_stores, request-id:req_\w+\).*\(GET \/v1\/deployment_runs, request-id:req_\w+\)/,
    )
  })

  it.each([
    [401, 1],
    [404, 9],
  ])('does not blame the kinds when everything answers %i', async (status, requests) => {
    const { sandbox, check } = await examined()
    sandbox.fault({ status, body: 'No' })
    expect(await check()).toMatchObject({ ok: false, detail: expect.not.stringContaining('kinds:') })
    expect(sandbox.requests).toHaveLength(requests)
  })

  it('needs the list of files only once a declaration names a file', async () => {
    const { sandbox, check, declare } = await examined()
    sandbox.fault({ path: '/v1/files', status: 403 })
    expect((await check()).ok).toBe(true)
    const resources = [{ type: 'file', file_id: sandbox.claude.addFile('notes').id }]
    await declare([agent('worker'), environment('box'), deployment('nightly', { resources })])
    expect(await check()).toMatchObject({ ok: false, detail: expect.stringContaining('GET /v1/files') })
  })

  it('lets a Halos token that is no admin go without the list of tokens', async () => {
    const { sandbox, check, env } = await examined()
    env.SANDBOX_HALOS_TOKEN = (
      await sandbox.halos.call('POST', '/api/v1/service-tokens', { name: 'v', role: 'viewer' })
    ).token
    expect((await check('fleet')).ok).toBe(true)
  })

  it('says what a scan costs, and what `kinds:` takes away', async () => {
    const { check } = await examined()
    expect((await check('prod', ['claude.agent', 'claude.environment'])).detail).toBe(
      'claude answers; a scan takes 2 requests; scan and import leave out claude.vault, claude.credential, claude.memory_store, claude.skill, claude.deployment; so apply never prunes or replaces claude.agent, claude.environment; quarantine pauses no claude.deployment',
    )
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
