import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest'
import * as z from 'zod'
import { connectVault } from '../../shared/engine/connect-vault.ts'
import { awsEnvironment, startMoto } from '../support/moto.ts'
import { createWorld } from '../support/world.ts'
import { ROOT_TOKEN, startVault, type Vault } from './servers/vault.ts'

let vault: Vault
beforeAll(async () => {
  vault = await startVault()
})
afterAll(() => vault?.stop())

async function connected(login: object, env = {}) {
  const world = await createWorld({ targets: [], config: { vault_servers: { main: { url: vault.url, login } } } })
  const engine = world.engine({ fetch, env })
  const client = connectVault(engine, await engine.declared.config(), 'main')
  const lookup = { method: 'GET', path: 'auth/token/lookup-self' }
  return { world, client, whoAmI: async () => (await client.read(lookup, z.looseObject({}))).data }
}

it('uses a token as it is', async () => {
  const { whoAmI } = await connected({ type: 'token', token: { env: 'TOKEN' } }, { TOKEN: ROOT_TOKEN })
  expect((await whoAmI()).policies).toEqual(['root'])
})

it('logs in by AppRole once, and again half way through the life of the token', async () => {
  const { role_id, secret_id } = await vault.appRole('reader', { 'secret/*': ['read'] })
  const { world, whoAmI } = await connected({ type: 'approle', role_id, secret_id: { env: 'ID' } }, { ID: secret_id })
  const [first, second] = await Promise.all([whoAmI(), whoAmI()])
  expect(first.policies).toContain('reader')
  expect(second.accessor).toBe(first.accessor)
  await world.clock.sleep(31 * 60_000)
  expect((await whoAmI()).accessor).not.toBe(first.accessor)
})

it("gives Vault's reason for a refusal", async () => {
  const { role_id, secret_id } = await vault.appRole('narrow', { 'secret/*': ['read'] })
  const login = { type: 'approle', role_id, secret_id: { env: 'ID' } }
  await expect((await connected(login, { ID: 'wrong' })).whoAmI()).rejects.toThrow(
    /answered 400 to POST auth\/approle\/login: invalid role or secret ID. Check vault_servers.main.login/,
  )
  const { client } = await connected(login, { ID: secret_id })
  await expect(client.read({ method: 'GET', path: 'sys/mounts' }, z.unknown())).rejects.toThrow(
    /^the Vault server main answered 403 to GET sys\/mounts: permission denied$/,
  )
})

it('logs in with its AWS identity, which Vault checks with moto', async () => {
  const moto = await startMoto()
  onTestFinished(async () => {
    vi.unstubAllEnvs()
    await moto.stop()
  })
  for (const [name, value] of Object.entries(awsEnvironment(moto.endpoint))) vi.stubEnv(name, value)
  await vault.call('POST', 'sys/auth/aws', { type: 'aws' })
  await vault.call('POST', 'auth/aws/config/client', {
    access_key: 'tester',
    secret_key: 'dummy',
    endpoint: moto.endpoint,
    iam_endpoint: moto.endpoint,
    sts_endpoint: moto.endpoint,
    sts_region: 'us-east-1',
    iam_server_id_header_value: 'vault.example.com',
  })
  await vault.call('POST', 'auth/aws/role/warden', {
    auth_type: 'iam',
    bound_iam_principal_arn: ['arn:aws:iam::123456789012:user/moto'],
    resolve_aws_unique_ids: false,
    token_policies: ['from-aws'],
  })
  const login = { type: 'aws', role: 'warden', server_id: 'vault.example.com' }
  expect((await (await connected(login)).whoAmI()).policies).toContain('from-aws')
  await expect((await connected({ ...login, server_id: 'another' })).whoAmI()).rejects.toThrow(/Server-ID/)
})
