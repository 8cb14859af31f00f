import { generateKeyPairSync } from 'node:crypto'
import { expect, test } from 'vitest'
import { githubApp } from '../../shared/issuers/github-app.ts'
import { BASE, faultsIn, intent, NOW, rig } from './rig.ts'

const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 })
const pkcs1 = privateKey.export({ type: 'pkcs1', format: 'pem' })
const pkcs8 = privateKey.export({ type: 'pkcs8', format: 'pem' })
const publicPem = publicKey.export({ type: 'spki', format: 'pem' })
const app = { app_id: 7, installation_id: 42, private_key: { secret: 'pem' }, endpoint: BASE }

function open(settings = {}, pem = pkcs1, serve = undefined) {
  const opened = rig(githubApp, { ...app, ...settings }, { secrets: { pem }, serve })
  opened.sandbox.issuers.trustGithubApp(7, publicPem)
  return opened
}

test.each([
  ['as GitHub hands it out', pkcs1],
  ['in PKCS#8', pkcs8],
  ['saved on Windows', `\ufeff${pkcs1.replaceAll('\n', '\r\n')}`],
  ['on one line, with \\n', pkcs1.replaceAll('\n', '\\n')],
])('a key %s gets a token with its expiry', async (_, pem) => {
  const { issuer, sandbox } = open({}, pem)
  const { value } = await issuer.issue(intent())
  expect(sandbox.issuers.live()).toEqual([value.reveal()])
  expect(value.expiresAt - NOW).toBe(3_600_000)
})

test.each([publicPem, pkcs1.slice(0, 300), 'hunter2'])(
  'what is not a private key is named, not quoted (%#)',
  async (pem) => {
    const { issuer, requests } = open({}, pem)
    await expect(issuer.issue(intent())).rejects.toThrow(/^the secret pem is not an RSA private key.*FILE`$/)
    expect(requests).toEqual([])
  },
)

test('the token is narrowed to the repositories and permissions declared', async () => {
  const narrowing = { repositories: ['docs'], permissions: { contents: 'read' } }
  const { issuer, requests } = open(narrowing)
  await issuer.issue(intent())
  expect(JSON.parse(requests[0].body)).toEqual(narrowing)
})

test("an Enterprise endpoint's path is kept", async () => {
  const serve = () => Response.json({ token: 't', expires_at: '2027-01-04T10:00:00Z' }, { status: 201 })
  const { issuer, requests } = open({ endpoint: `${BASE}/api/v3/` }, pkcs1, serve)
  await issuer.issue(intent())
  expect(requests[0].url).toBe(`${BASE}/api/v3/app/installations/42/access_tokens`)
})

test("an unknown app is a refusal, with GitHub's reason", async () => {
  await expect(open({ app_id: 8 }).issuer.issue(intent())).rejects.toMatchObject({
    status: 401,
    message: 'GitHub answered 401: no app has the id 8',
  })
})

test('revoking ends that token alone, and one that is dead already counts as revoked', async () => {
  const { issuer, sandbox } = open()
  const [old, current] = [await issuer.issue(intent()), await issuer.issue(intent('2'))]
  await issuer.revoke({ id: '1', value: old.value })
  await issuer.revoke({ id: '1', value: old.value })
  await issuer.revoke({ id: '2' })
  expect(sandbox.issuers.live()).toEqual([current.value.reveal()])
})

test.each([{ status: 403 }, { status: 404 }, { status: 502 }, { maintenancePage: true }])(
  '%j does not count as revoked',
  async (fault) => {
    const { issuer, sandbox } = open()
    const { value } = await issuer.issue(intent())
    sandbox.fault(fault)
    await expect(issuer.revoke({ id: '1', value })).rejects.toThrow('GitHub answered')
  },
)

test.each([
  [{ repositories: [] }, 'name at least one'],
  [{ permissions: {} }, 'name at least one'],
  [{ repositories: ['acme/docs'] }, 'without its owner'],
  [{ installation_id: '1/../2' }, 'installation_id'],
])('%j is refused', (settings, hint) => {
  expect(faultsIn(githubApp, { ...app, ...settings })).toContain(hint)
})
