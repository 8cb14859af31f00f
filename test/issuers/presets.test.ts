import { readdirSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { ADMIN, numbered } from './key-service.ts'
import { worldWithService } from './key-world.ts'
import { faultsIn } from './rig.ts'

const admin = { secret: 'admin' }
const bearer = (value: string) => ({ authorization: `Bearer ${value}` })
const idAndName = ({ id, name }) => ({ id, name })
const NAME = expect.stringMatching(/^driftwarden-key-[\da-f-]{36}$/)
const POLICIES = [
  { effect: 'allow', resources: { 'com.cloudflare.api.account.a1': '*' }, permission_groups: [{ id: 'p' }] },
]

// Each row is a declaration, the body that it must send at 09:00 on 4 January 2027, and the vendor's side of the calls.
// Nothing is sent to these hosts: the stand-in is called in this process.
const PRESETS = [
  {
    issuer: { type: 'openai', project: 'proj_1', admin_key: admin, ttl: '30d' },
    body: { name: NAME, expires_in_seconds: 2_592_000 },
    expiresAt: '2027-02-03T09:00:01.000Z',
    keys: 'https://api.openai.com/v1/organization/projects/proj_1/service_accounts',
    admin: bearer(ADMIN),
    created: ({ id, value }) => ({ id: `${id}`, api_key: { id: 'key_1', value, expires_at: 1_801_645_201 } }),
    listed: ({ id, name }) => ({ id: `${id}`, name }),
    page(keys, query) {
      const data = keys.slice(keys.findIndex(({ id }) => id === query.get('after')) + 1).slice(0, 2)
      return { data, last_id: data.at(-1)?.id ?? null }
    },
    verify: { url: 'https://api.openai.com/v1/models', headers: bearer },
  },
  {
    issuer: { type: 'openrouter', management_key: admin, limit: 50, ttl: '30d' },
    body: { name: NAME, limit: 50, expires_at: '2027-02-03T09:00:00Z' },
    expiresAt: '2027-02-03T09:00:00.000Z',
    keys: 'https://openrouter.ai/api/v1/keys',
    admin: bearer(ADMIN),
    created: ({ id, value }) => ({ key: value, data: { hash: `${id}`, expires_at: '2027-02-03T09:00:00Z' } }),
    listed: ({ id, name }) => ({ hash: `${id}`, name }),
    page: (keys, query) => ({ data: keys.slice(Number(query.get('offset'))).slice(0, 2) }),
    verify: { url: 'https://openrouter.ai/api/v1/key', headers: bearer },
  },
  {
    issuer: { type: 'gitlab', project: 'team/docs', token: admin, scopes: ['read_api'], role: 'reporter', ttl: '30d' },
    body: { name: NAME, scopes: ['read_api'], access_level: 20, expires_at: '2027-02-04' },
    expiresAt: '2027-02-04T00:00:00.000Z',
    keys: 'https://gitlab.com/api/v4/projects/team%2Fdocs/access_tokens',
    admin: { 'private-token': ADMIN },
    created: ({ id, value }) => ({ id, token: value, expires_at: '2027-02-04' }),
    listed: ({ id, name }) => ({ id, name, active: true }),
    page: (keys, query) => numbered(keys, query.get('page') - 1),
    verify: {
      url: 'https://gitlab.com/api/v4/personal_access_tokens/self',
      headers: (value) => ({ 'private-token': value }),
      reply: { active: true },
    },
  },
  {
    issuer: { type: 'grafana', endpoint: 'https://example.com/grafana/', service_account: 7, token: admin, ttl: '30d' },
    body: { name: NAME, secondsToLive: 2_592_000 },
    expiresAt: '2027-02-03T09:00:00.000Z',
    keys: 'https://example.com/grafana/api/serviceaccounts/7/tokens',
    admin: bearer(ADMIN),
    created: ({ id, name, value }) => ({ id, name, key: value }),
    page: (keys) => keys,
    verify: { url: 'https://example.com/grafana/api/access-control/user/permissions', headers: bearer },
  },
  {
    issuer: { type: 'cloudflare', account: 'a1', token: admin, policies: POLICIES },
    body: { name: NAME, policies: POLICIES },
    keys: 'https://api.cloudflare.com/client/v4/accounts/a1/tokens',
    admin: bearer(ADMIN),
    created: ({ id, value }) => ({ result: { id: `${id}`, value } }),
    page: (keys, query) => ({ result: numbered(keys, query.get('page') - 1) }),
    verify: {
      url: 'https://api.cloudflare.com/client/v4/accounts/a1/tokens/verify',
      headers: bearer,
      reply: { result: { status: 'active' } },
    },
  },
  {
    issuer: { type: 'datadog', service_account: 's1', api_key: { secret: 'other' }, application_key: admin },
    body: { data: { type: 'application_keys', attributes: { name: NAME } } },
    keys: 'https://api.datadoghq.com/api/v2/service_accounts/s1/application_keys',
    admin: { 'dd-api-key': 'other-credential', 'dd-application-key': ADMIN },
    nameIn: ({ data }) => data.attributes.name,
    created: ({ id, value }) => ({ data: { id: `${id}`, attributes: { key: value } } }),
    listed: ({ id, name }) => ({ id: `${id}`, attributes: { name } }),
    page: (keys, query) => ({ data: numbered(keys, Number(query.get('page[number]'))) }),
    verify: {
      url: 'https://api.datadoghq.com/api/v2/validate_keys',
      headers: (value) => ({ 'dd-api-key': 'other-credential', 'dd-application-key': value }),
    },
  },
  {
    issuer: { type: 'gitea', endpoint: 'https://example.com/api/v1', user: 'bot', password: admin, scopes: ['all'] },
    body: { name: NAME, scopes: ['all'] },
    keys: 'https://example.com/api/v1/users/bot/tokens',
    admin: { authorization: `Basic ${btoa(`bot:${ADMIN}`)}` },
    created: ({ id, value }) => ({ id, sha1: value }),
    page: (keys, query) => numbered(keys, query.get('page') - 1),
    verify: { url: 'https://example.com/api/v1/version', headers: bearer },
  },
]

it('has a row for every preset', () => {
  const files = readdirSync('shared/issuers/presets').map((file) => file.replace('.ts', ''))
  expect(PRESETS.map(({ issuer }) => issuer.type).sort()).toEqual(files.sort())
})

describe.each(PRESETS)('$issuer.type', ({ issuer, body, expiresAt, ...shape }) => {
  const open = () => worldWithService(issuer, { nameIn: ({ name }) => name, listed: idAndName, ...shape })

  it('issues and verifies, leaves no key after a lost reply, and revokes the old one after the overlap', async () => {
    const { world, service, calls, record } = await open()
    await world.rotate('key')
    const first = await world.secret('key')
    expect(service.bodies).toEqual([body])
    expect((await record()).values[0].expiresAt).toBe(expiresAt)
    expect(calls).toContain(`GET ${shape.verify.url} 200`)

    service.loseReply = true
    await world.rotate('key')
    expect(service.bodies).toHaveLength(2)
    expect(service.live()).toEqual([first])

    await world.rotate('key')
    expect(service.live()).toEqual([first, await world.secret('key')])
    await world.clock.sleep(61 * 60_000)
    expect((await world.scan()).findings).toEqual([])
    expect(service.live()).toEqual([await world.secret('key')])
    expect(service.foreign()).toBe(3)
  })

  it('has its credential tried by doctor, which mints nothing', async () => {
    const { world, service } = await open()
    const check = async () => (await doctor(world.engine())).find(({ name }) => name === 'issuer of default/secret/key')
    expect(await check()).toMatchObject({ ok: true })
    await world.setSecret('admin', 'not-the-credential')
    expect(await check()).toMatchObject({ ok: false, detail: expect.stringContaining('401: not an administrator') })
    expect(service.bodies).toEqual([])
  })
})

it.each([
  ['gitlab', { project: undefined }, /give either `project` or `group`/],
  ['gitlab', { group: 'team' }, /give either `project` or `group`/],
  ['gitlab', { ttl: '365d' }, /^ttl: use 364d or less/],
  ['openai', { project: '..' }, /^project: write an id/],
  ['openai', { admin_key: 'sk-admin' }, /^admin_key: this field is write-only/],
  ['gitea', { endpoint: 'http://example.com' }, /^endpoint: use https/],
])('%s refuses %j', (type, change, fault) => {
  const { issuer } = PRESETS.find(({ issuer }) => issuer.type === type)
  expect(faultsIn(catalog.issuers.get(type), { ...issuer, ...change })).toMatch(fault)
})
