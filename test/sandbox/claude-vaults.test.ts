import { expect, test } from 'vitest'
import { refusal, setup } from './setup.ts'

const bearer = (url) => ({ type: 'static_bearer', mcp_server_url: url, token: 'first-value' })

async function withVault() {
  const { beta, sandbox } = setup()
  const { id: vault_id } = await beta.vaults.create({ display_name: 'v' })
  return {
    beta,
    claude: sandbox.claude,
    vault_id,
    add: (auth) => beta.vaults.credentials.create(vault_id, { auth }),
    change: (id, auth) => beta.vaults.credentials.update(id, { vault_id, auth }),
  }
}

test('a secret is held and never returned, and its destination cannot change', async () => {
  const { add, change, claude } = await withVault()
  const { id, auth } = await add(bearer('https://a.example.com'))
  expect(auth).toEqual({ type: 'static_bearer', mcp_server_url: 'https://a.example.com' })
  await change(id, { type: 'static_bearer', token: 'second-value' })
  await expect(change(id, bearer('https://b.example.com'))).rejects.toMatchObject(refusal(400, 'mcp_server_url'))
  await expect(change(id, { type: 'mcp_oauth', access_token: 'x' })).rejects.toMatchObject(refusal(400, 'auth.type'))
  expect(claude.secretsOf(id)).toEqual({ token: 'second-value' })
})

test('a vault holds twenty active credentials, each for its own URL', async () => {
  const { add, beta, vault_id } = await withVault()
  const { id } = await add(bearer('https://a.example.com/mcp'))
  await expect(add(bearer('https://A.example.com:443/mcp/'))).rejects.toMatchObject(refusal(409))
  await beta.vaults.credentials.archive(id, { vault_id })
  await add(bearer('https://a.example.com/mcp'))
  for (let n = 1; n < 20; n++) await add(bearer(`https://${n}.example.com`))
  await expect(add(bearer('https://z.example.com'))).rejects.toMatchObject(refusal(400, '20'))
})

test('a partial injection_location turns the other off on create, and merges on update', async () => {
  const { add, change } = await withVault()
  const type = 'environment_variable'
  const variable = { type, secret_name: 'KEY', secret_value: 'x', networking: { type: 'unrestricted' } }
  const { id, auth } = await add({ ...variable, injection_location: { header: true } })
  expect(auth.injection_location).toEqual({ header: true, body: false })
  const updated = await change(id, { type, injection_location: { body: true } })
  expect(updated.auth.injection_location).toEqual({ header: true, body: true })
})

test("the platform's own refresh replaces both OAuth tokens and keeps the client secret", async () => {
  const { add, change, claude } = await withVault()
  const token_endpoint_auth = { type: 'client_secret_post', client_secret: 's' }
  const refresh = { client_id: 'c', refresh_token: 'r', token_endpoint: 'https://id.example.com', token_endpoint_auth }
  const { id } = await add({ type: 'mcp_oauth', mcp_server_url: 'https://a.example.com', access_token: 'a', refresh })
  claude.refreshOAuth(id)
  const refreshed = expect.stringMatching(/^refreshed/)
  expect(claude.secretsOf(id)).toEqual({ access_token: refreshed, refresh_token: refreshed, client_secret: 's' })
  const past = { type: 'mcp_oauth', expires_at: '2020-01-01T00:00:00Z' }
  await expect(change(id, past)).rejects.toMatchObject(refusal(400, 'future'))
})

test('archiving a vault archives and purges its credentials, and deleting it deletes them', async () => {
  const { add, beta, claude, vault_id } = await withVault()
  const { id } = await add(bearer('https://a.example.com'))
  await beta.vaults.archive(vault_id)
  expect(claude.all('credentials')).toMatchObject([{ archived_at: expect.any(String) }])
  expect(claude.secretsOf(id)).toEqual({})
  await beta.vaults.delete(vault_id)
  expect(claude.all('credentials')).toEqual([])
})
