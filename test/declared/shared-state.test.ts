import { describe, expect, it } from 'vitest'
import { checkConfig } from '../../shared/declared/check/config.ts'
import { readProject, readSharedState } from '../../shared/declared/working-tree.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createProject } from '../cli/project.ts'

const state = 's3://ledgers/team/prod'
const server = (token: object = { env: 'TOKEN' }) => ({ url: 'http://127.0.0.1:1', login: { type: 'token', token } })
const inVault = (secret_store: string, vault_servers: object = { main: server() }) => ({
  state,
  secret_store,
  vault_servers,
})
const read = async (config: object) => readSharedState((await createProject([], config)).dir)

describe('state and secret_store', () => {
  it.each([
    [{ state }, { bucket: 'ledgers', prefix: 'team/prod/', secrets: { prefix: 'driftwarden/ledgers/team/prod' } }],
    [{ state: `${state}/` }, { url: state, prefix: 'team/prod/' }],
    [{ state: 's3://ledgers' }, { prefix: '', secrets: { store: 'secretsmanager', prefix: 'driftwarden/ledgers' } }],
    [{ state, secret_store: 'secretsmanager://ops/warden/' }, { secrets: { prefix: 'ops/warden' } }],
    [inVault('vault://kv/ops/warden'), { secrets: { server: { name: 'main' }, mount: 'kv', path: 'ops/warden' } }],
    [
      inVault('vault://b@teams/kv//warden', { a: server(), b: server() }),
      { secrets: { server: { name: 'b' }, mount: 'teams/kv', path: 'warden' } },
    ],
  ])('reads %j', async (config, expected) => {
    expect(await read(config)).toMatchObject(expected)
  })

  it.each([
    [{ state: 'ledgers/prod' }, /write s3:\/\/BUCKET\/PREFIX/],
    [{ state: 's3://ledgers/a/../b' }, /write s3:\/\/BUCKET\/PREFIX/],
    [{ state, stack: 'prod' }, /either stack or state/],
    [inVault('vault://kv'), /vault:\/\/MOUNT\/PATH/],
    [inVault('vault://kv/driftwarden-staging'), /reserved/],
    [inVault('vault://kv/warden', {}), /name the server/],
    [inVault('vault://kv/warden', { a: server(), b: server() }), /say which server/],
    [inVault('vault://mian@kv/warden'), /no Vault server mian/],
    [inVault('vault://kv/warden', { main: server({ secret: 'token' }) }), /write \{ env: NAME \}/],
  ])('refuses %j before it opens anything, and in validate', async (config, message) => {
    const { dir } = await createProject([], config)
    await expect(readSharedState(dir)).rejects.toThrow(message)
    await expect(readProject(dir, catalog)).rejects.toThrow(message)
  })

  it.each([
    ['a store with no state', { secret_store: 'secretsmanager://warden' }, /goes with `state/],
    [
      "a bundle that is granted the store's login",
      {
        ...inVault('vault://kv/warden'),
        bundles: { team: { path: 'declared', targets: [], vault_servers: ['main'] } },
      },
      /can read all of secret_store/,
    ],
  ])('refuses %s', async (_, config, message) => {
    await expect(readProject((await createProject([], config)).dir, catalog)).rejects.toThrow(message)
  })

  it('is not sent to a stack', async () => {
    const { dir } = await createProject([], { state, targets: {}, alerts: {} })
    const { problems } = checkConfig((await readProject(dir, catalog)).configEntry, catalog, { forStack: true })
    expect(problems).toMatchObject([{ message: expect.stringContaining('a stack has its own bucket') }])
  })

  it('is found beside a fault in another key, so that the last good config can be fetched', async () => {
    expect(await read({ state, policy: { mode: 'atuo' } })).toMatchObject({ url: state })
  })

  it('is never taken for absent in a file that does not parse', async () => {
    const project = await createProject([])
    await project.write('driftwarden.yaml', `state: ${state}\ntargets: [`)
    await expect(readSharedState(project.dir)).rejects.toThrow('driftwarden.yaml:')
  })
})
