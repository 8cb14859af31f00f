import { randomUUID } from 'node:crypto'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { remoteStoreSuite } from '../runtime/remote-store-suite.ts'
import { setValue } from '../runtime/store-contract.ts'
import { createWorld } from '../support/world.ts'
import { ROOT_TOKEN, startVault, type Vault } from './servers/vault.ts'

let vault: Vault
let login: { role_id: string; secret_id: string }
beforeAll(async () => {
  vault = await startVault()
  // The policy that the manual gives.
  const capabilities = ['create', 'read', 'update']
  login = await vault.appRole('warden', {
    'secret/data/team/*': capabilities,
    'secret/data/driftwarden-staging/team/*': capabilities,
  })
})
afterAll(() => vault?.stop())

const serverWith = (login: object) => ({ vault_servers: { main: { url: vault.url, login } } })
const dataAt = async (path: string) =>
  (await vault.call('GET', `secret/data/${path}`).catch((error) => void expect(error.message).toContain('404')))?.data
    ?.data

remoteStoreSuite(async () => {
  const path = `team/${randomUUID()}`
  return {
    store: `vault://secret/${path}`,
    url: vault.url,
    config: serverWith({ type: 'approle', role_id: login.role_id, secret_id: { env: 'SECRET_ID' } }),
    env: { SECRET_ID: login.secret_id },
    get: async () => (await dataAt(path))?.value,
    // As `vault kv patch` and the web page do, this copies the other keys along, our mark among them.
    put: async (value) => vault.call('POST', `secret/data/${path}`, { data: { ...(await dataAt(path)), value } }),
  }
})

async function asRoot() {
  const world = await createWorld({ targets: [], config: serverWith({ type: 'token', token: { env: 'TOKEN' } }) })
  return world.engine({ fetch, env: { TOKEN: ROOT_TOKEN } }).secrets
}

it('publishes the keys of a JSON value as its own, and reads several keys as JSON', async () => {
  const [secrets, location] = [await asRoot(), 'vault://main@secret/database']
  await setValue(secrets, location, '{"username":"app","port":5432,"id":12345678901234567890}')
  expect(await dataAt('database')).toMatchObject({ username: 'app', port: 5432, id: '12345678901234567890' })
  await vault.call('POST', 'secret/data/database', { data: { password: 'new', username: 'app' } })
  expect((await secrets.read(location)).reveal()).toBe('{"password":"new","username":"app"}')
})

it('has no value once the newest version is deleted, and takes another', async () => {
  const [secrets, location] = [await asRoot(), 'vault://main@secret/deleted']
  await setValue(secrets, location, 'one')
  await vault.call('DELETE', 'secret/data/deleted')
  expect(await secrets.current(location)).toBeUndefined()
  await setValue(secrets, location, 'two')
  expect((await dataAt('deleted')).value).toBe('two')
})

it('lists the ten versions that Vault keeps', async () => {
  const [secrets, location] = [await asRoot(), 'vault://main@secret/busy']
  const ids = []
  for (let count = 0; count < 12; count++) ids.push(await setValue(secrets, location, `value ${count}`))
  expect((await secrets.versions(location)).map(({ id }) => id)).toEqual(ids.slice(2))
})

it('does not take a missing mount for a missing value', async () => {
  await expect((await asRoot()).current('vault://main@typo/key')).rejects.toThrow(/404.*KV version 2/)
})
