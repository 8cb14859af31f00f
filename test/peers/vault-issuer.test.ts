import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { issuerContext } from '../../shared/engine/issuer-context.ts'
import { vault as vaultIssuer } from '../../shared/issuers/vault.ts'
import { secret } from '../support/declarations.ts'
import { loseReply, startRelay } from '../support/relay.ts'
import { createWorld } from '../support/world.ts'
import { type Postgres, policyFor, putDatabaseRole, startPostgres } from './servers/postgres.ts'
import { ROOT_TOKEN, startVault, type Vault } from './servers/vault.ts'

let postgres: Postgres
let vault: Vault
let roles = 0
beforeAll(async () => {
  postgres = await startPostgres()
  vault = await startVault()
  await postgres.mountIn(vault)
})
afterAll(() => Promise.all([postgres?.stop(), vault?.stop()]))

/** The issuer, on a database role of its own whose leases last an hour. It logs in by AppRole, unless given a token. */
async function open({ token = '', token_ttl = '2h', policy = policyFor, path = '' } = {}) {
  const role = `role${++roles}`
  await putDatabaseRole(vault, role, '1h')
  const { role_id, secret_id } = await vault.appRole(role, policy(role), { token_ttl })
  const proof = { env: 'PROOF' }
  const login = token ? { type: 'token', token: proof } : { type: 'approle', role_id, secret_id: proof }
  const relay = await startRelay(vault.url)
  const world = await createWorld({ targets: [], config: { vault_servers: { main: { url: relay.url, login } } } })
  const settings = { type: 'vault', server: 'main', path: path || `database/creds/${role}` }
  await world.declare([secret('key', { issuer: settings })])
  const engine = world.engine({ fetch, env: { PROOF: token || secret_id } })
  const issuer = vaultIssuer.open(settings, issuerContext(engine, await engine.declared.load(), 'default/secret/key'))
  const issue = () => issuer.issue({ id: 'intent', at: world.clock.now() })
  const minutesOf = ({ value }) => Math.round((value.expiresAt - world.clock.now()) / 60_000)
  return { issuer, issue, minutesOf, relay, logins: () => postgres.logins(role) }
}

const tokenFor = async (ttl: string) =>
  (await vault.call('POST', 'auth/token/create', { ttl, policies: ['root'] })).auth.client_token

it.each([
  ['its lease', async () => ({}), 60],
  ['its login, if that ends sooner', async () => ({ token_ttl: '10m' }), 10],
  ['a given token, if that ends sooner', async () => ({ token: await tokenFor('20m') }), 20],
  ['its lease, under a token with no end', async () => ({ token: ROOT_TOKEN }), 60],
])('a value ends with %s', async (_what, options, minutes) => {
  const { issue, minutesOf } = await open(await options())
  expect(minutesOf(await issue())).toBe(minutes)
})

it('revokes one lease, as often as asked, and can tell which', async () => {
  const { issuer, issue, logins } = await open()
  const [old, current] = [await issue(), await issue()]
  expect(issuer.handleIn(old.value)).toBe(old.handle)
  await issuer.revoke({ id: '1', handle: old.handle })
  await issuer.revoke({ id: '1', handle: old.handle })
  expect([await issuer.isRevoked(old.handle), await issuer.isRevoked(current.handle)]).toEqual([true, false])
  expect(await logins()).toEqual([JSON.parse(current.value.reveal()).username])
})

it('ends a lease whose reply was lost by logging out, which leaves the others', async () => {
  const { issue, relay, logins } = await open()
  const { username } = JSON.parse((await issue()).value.reveal())
  relay.once(/^GET \/v1\/database/, loseReply)
  await expect(issue()).rejects.toMatchObject({ refused: false })
  await vi.waitFor(async () => expect(await logins()).toEqual([username]), { timeout: 30_000, interval: 200 })
})

it('never logs a given token out', async () => {
  const { issue, relay } = await open({ token: await tokenFor('1h') })
  relay.once(/^GET \/v1\/database/, loseReply)
  await expect(issue()).rejects.toThrow('could not be reached')
  await expect(issue()).resolves.toHaveProperty('handle')
})

it("hands out nothing that has no lease, such as the login's own token", async () => {
  await expect((await open({ path: 'auth/token/lookup-self' })).issue()).rejects.toThrow('gives no lease')
})

it("checks the login's policy, and makes no lease", async () => {
  const sound = await open()
  expect(await sound.issuer.check([])).toBe('may issue and revoke; a value ends with its token, within 2h')
  expect(await sound.logins()).toEqual([])
  const { issuer } = await open({ policy: (role) => ({ [`database/creds/${role}`]: ['read'] }) })
  await expect(issuer.check([])).rejects.toThrow(/lacks update on sys\/leases\/revoke\/database\/creds\/role\d+\/\*/)
})
