import { generateKeyPairSync } from 'node:crypto'
import * as oauth from 'oauth4webapi'
import githubAppJwt from 'universal-github-app-jwt'
import { expect, test } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { HOUR, setup } from './setup.ts'

test.each([oauth.ClientSecretBasic, oauth.ClientSecretPost])(
  'an OAuth token opens Pistra until revoked (%#)',
  async (auth) => {
    const { sandbox, send } = setup()
    const issuer = 'https://127.0.0.1:9'
    const server = { issuer, token_endpoint: `${issuer}/oauth/token`, revocation_endpoint: `${issuer}/oauth/revoke` }
    const client = { client_id: KEYS.oauthClientId }
    const options = { [oauth.customFetch]: sandbox.fetch }
    const request = (secret) => oauth.clientCredentialsGrantRequest(server, client, auth(secret), {}, options)
    expect((await request('wrong')).status).toBe(401)

    const granted = await oauth.processClientCredentialsResponse(server, client, await request(KEYS.oauthClientSecret))
    const token = granted.access_token
    expect(sandbox.issuers.live()).toEqual([token])
    expect((await send('GET', '/admin/v1/config/sources', { token })).status).toBe(200)
    await oauth.revocationRequest(server, client, auth(KEYS.oauthClientSecret), token, options)
    expect((await send('GET', '/admin/v1/config/sources', { token })).status).toBe(401)
  },
)

test("GitHub mints for a trusted app's signature alone, and its tokens end by revocation or age", async () => {
  const { advance, sandbox, send } = setup()
  const pair = () =>
    generateKeyPairSync('rsa', {
      modulusLength: 2048,
      publicKeyEncoding: { type: 'spki', format: 'pem' },
      privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    })
  const mint = async ({ privateKey }) =>
    send('POST', '/app/installations/1/access_tokens', { token: (await githubAppJwt({ id: 7, privateKey })).token })
  const app = pair()
  sandbox.issuers.trustGithubApp(7, app.publicKey)
  expect((await mint(pair())).status).toBe(401)

  const [first, second] = [(await mint(app)).body.token, (await mint(app)).body.token]
  expect((await send('GET', '/verify', { token: first })).status).toBe(200)
  expect((await send('DELETE', '/installation/token', { token: first })).status).toBe(204)
  expect(sandbox.issuers.live()).toEqual([second])
  advance(HOUR)
  expect(sandbox.issuers.accepts(second)).toBe(false)
})
