import { expect, test } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { oauth2 } from '../../shared/issuers/oauth2.ts'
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

test('without a revocation_url, it does not claim to revoke', () => {
  expect(open().issuer.revoke).toBeUndefined()
})

test('the client secret is a named secret, and goes only over https', () => {
  expect(oauth2.needs(client)).toEqual([{ secret: 'client' }])
  expect(faultsIn(oauth2, { ...client, client_secret: 'hunter2' })).toMatch(/^client_secret: this field is write-only/)
  expect(faultsIn(oauth2, { ...client, token_url: 'http://example.com' })).toContain('use https')
  expect(faultsIn(oauth2, { ...client, revocation_url: 'http://example.com' })).toContain('use https')
})
