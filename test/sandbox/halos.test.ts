import { expect, test } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { HOUR, setup } from './setup.ts'

const TOKENS = '/api/v1/service-tokens'
const headers = { cookie: `halo_session=${KEYS.halosSession}` }
const viewer = { name: 'ci', role: 'viewer' }

test('only a cookie sent alone creates a token', async () => {
  const { send } = setup()
  expect((await send('POST', TOKENS, { headers, token: KEYS.halosToken, body: viewer })).status).toBe(403)
  const { status, body } = await send('POST', TOKENS, { headers, body: { ...viewer, ttl: '1h30m', owner: ' me ' } })
  expect(status).toBe(201)
  expect(body.token).toMatch(new RegExp(`^halo_sat_${body.serviceToken.id}[0-9a-f]{64}$`))
  expect(body.serviceToken).toMatchObject({ scope: {}, owner: 'me', expiresAt: '2027-01-04T01:30:00.000Z' })
})

test.each([
  { ttl: '30d' },
  { ttl: '59m' },
  { ttl: '2161h' },
  { scope: {} },
  { scope: { rings: ['x'] } },
  { name: 'CI' },
  { x: 1 },
])('a token with %j is refused', async (params) => {
  expect((await setup().send('POST', TOKENS, { headers, body: { ...viewer, ...params } })).status).toBe(400)
})

test('a minted token has its role until it is revoked or expires', async () => {
  const { advance, sandbox, send } = setup()
  const { halos } = sandbox
  const first = await halos.call('POST', TOKENS, viewer)
  const second = await halos.call('POST', TOKENS, { ...viewer, ttl: '1h' })
  expect((await send('GET', '/api/v1/me', first)).status).toBe(200)
  expect((await send('GET', TOKENS, { token: first.token })).status).toBe(403)
  await halos.call('POST', `${TOKENS}/${first.serviceToken.id}/revoke`, { reason: 'leak' })
  expect([halos.accepts(first.token), halos.accepts(second.token)]).toEqual([false, true])
  advance(2 * HOUR)
  expect((await send('GET', '/verify', { token: second.token })).status).toBe(401)
  expect(halos.tokens()).toMatchObject([{ revoked: true, revokeReason: 'leak' }, { expired: true }])
})

test('a scoped admin sees and revokes only within its scope', async () => {
  const { sandbox, send } = setup()
  const outside = await sandbox.halos.call('POST', TOKENS, viewer)
  const { token } = await sandbox.halos.call('POST', TOKENS, {
    name: 'a',
    role: 'admin',
    scope: { rings: ['ring1-canary'] },
  })
  expect((await send('GET', TOKENS, { token })).body.tokens).toMatchObject([{ name: 'a' }])
  const revoke = await send('POST', `${TOKENS}/${outside.serviceToken.id}/revoke`, { token, body: { reason: 'r' } })
  expect(revoke.status).toBe(403)
})

test('repeated bad tokens turn from 401 to 429', async () => {
  const { send } = setup()
  const statuses = []
  for (let n = 0; n < 21; n++) statuses.push((await send('GET', '/api/v1/me', { token: 'halo_sat_bad' })).status)
  expect(statuses.slice(-2)).toEqual([401, 429])
})

test('status routes show edits, with null for an empty list', async () => {
  const { halos } = setup().sandbox
  halos.status.fleet.driftHosts = 3
  expect(await halos.call('GET', '/api/v1/fleet')).toMatchObject({ driftHosts: 3, hosts: { length: 10 } })
  expect(await halos.call('GET', '/api/v1/killswitch')).toEqual({ version: 0, killed: null })
})
