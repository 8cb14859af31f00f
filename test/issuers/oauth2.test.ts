import { expect, test } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { Secret } from '../../shared/core/secret.ts'
import { revokeAndReplace } from '../../shared/engine/revoke.ts'
import { oauth2 } from '../../shared/issuers/oauth2.ts'
import { secret } from '../support/declarations.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'
import { BASE, faultsIn, intent, NOW, rig } from './rig.ts'

const client = { token_url: `${BASE}/oauth/token`, client_id: KEYS.oauthClientId, client_secret: { secret: 'client' } }
const revocable = { revocation_url: `${BASE}/oauth/revoke` }
const open = (settings = {}, secret = KEYS.oauthClientSecret) =>
  rig(oauth2, { ...client, ...settings }, { secrets: { client: secret } })

test.each([
  [undefined, true],
  ['client_secret_post', false],
])('with auth_method %s, a token is issued with its expiry', async (auth_method, inHeader) => {
  const { issuer, sandbox, requests } = open({ auth_method })
  const { value } = await issuer.issue(intent())
  expect(sandbox.issuers.live()).toEqual([value.reveal()])
  expect(value.expiresAt - NOW).toBe(3_600_000)
  expect('authorization' in requests[0].headers).toBe(inHeader)
})

test('scope, audience and resource are sent', async () => {
  const asked = { scope: 'read write', audience: 'api', resource: 'https://api.example.com' }
  const { issuer, requests } = open(asked)
  await issuer.issue(intent())
  expect(Object.fromEntries(new URLSearchParams(requests[0].body))).toEqual({
    ...asked,
    grant_type: 'client_credentials',
  })
})

test.each([
  ['60', new Date(NOW.getTime() + 60_000)],
  [undefined, undefined],
  [null, undefined],
  [0, undefined],
])('expires_in %j gives the expiry %s', async (expires_in, expiresAt) => {
  const { issuer, sandbox } = open()
  sandbox.fault({ status: 200, body: { access_token: 'token', expires_in } })
  expect((await issuer.issue(intent())).value.expiresAt).toEqual(expiresAt)
})

test("a wrong client secret is a refusal, with the server's reason", async () => {
  await expect(open({}, 'wrong').issuer.issue(intent())).rejects.toMatchObject({
    status: 401,
    refused: true,
    message: expect.stringContaining('invalid_client'),
  })
})

test('revoking ends that token alone, and can be repeated', async () => {
  const { issuer, sandbox } = open(revocable)
  const [old, current] = [await issuer.issue(intent()), await issuer.issue(intent('2'))]
  await issuer.revoke({ id: '1', value: old.value })
  await issuer.revoke({ id: '1', value: old.value })
  await issuer.revoke({ id: '2' })
  expect(sandbox.issuers.live()).toEqual([current.value.reveal()])
})

test('an error in a 200 reply is shown as that error', async () => {
  const { issuer, sandbox } = open(revocable)
  const body = { error: 'invalid_scope', error_description: 'no such scope' }
  sandbox.fault({ status: 200, body })
  await expect(issuer.issue(intent())).rejects.toThrow('answered 200, but with the error invalid_scope: no such scope')
  sandbox.fault({ status: 200, body })
  await expect(issuer.revoke({ id: '1', value: new Secret('token') })).rejects.toThrow('invalid_scope')
})

test.each([
  ['my-app_1.apps', 's-e_c.r~et', 'my-app_1.apps:s-e_c.r~et'],
  ['urn:app', 'a+b%c é', 'urn%3Aapp:a%2Bb%25c%20%C3%A9'],
])('Basic credentials for %s escape only what a server could misread', async (client_id, secret, sent) => {
  const { issuer, requests } = open({ client_id }, secret)
  await issuer.issue(intent()).catch(() => {})
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa(sent)}`)
})

test('a token of a type that cannot be revoked is left to expire, and a leak says so', async () => {
  const world = await createWorld({ targets: [] })
  const at = (url: string) => url.replace(BASE, ENDPOINT)
  const urls = { token_url: at(client.token_url), revocation_url: at(revocable.revocation_url) }
  await world.declare([secret('token', { issuer: { type: 'oauth2', ...client, ...urls }, overlap: '1m' })])
  await world.setSecret('client', KEYS.oauthClientSecret)
  world.sandbox.fault({ path: '/oauth/revoke', status: 400, body: { error: 'unsupported_token_type' }, times: 100 })
  const revocations = () => world.sandbox.requests.filter(({ path }) => path === '/oauth/revoke').length
  await world.rotate('token')
  await world.rotate('token')
  await world.clock.sleep(120_000)
  await world.scan()
  expect((await world.scan()).findings).toEqual([])
  expect(revocations()).toBe(1)

  const desired = await world.engine().declared.load()
  const leak = await revokeAndReplace(world.engine(), desired, desired.secrets.get('default/secret/token'), 'leaked')
  expect(leak).toMatchObject({ revoked: false, todo: [expect.stringContaining('cannot revoke this value')] })
})

test('without a revocation_url, it does not claim to revoke', () => {
  expect(open().issuer.revoke).toBeUndefined()
})

test('the client secret is a named secret, and goes only over https', () => {
  expect(oauth2.needs(client)).toEqual([{ secret: 'client' }])
  expect(faultsIn(oauth2, { ...client, client_secret: 'hunter2' })).toMatch(/^client_secret: this field is write-only/)
  expect(faultsIn(oauth2, { ...client, token_url: 'http://example.com' })).toContain('use https')
  expect(faultsIn(oauth2, { ...client, revocation_url: 'http://example.com' })).toContain('use https')
})
