import { describe, expect, it } from 'vitest'
import { KEYS } from '../../../sandbox/sandbox.ts'
import { HalosClient } from '../../../shared/platforms/halos/client.ts'
import { halos } from '../../../shared/platforms/halos/platform.ts'
import { check, connectHalos, TOKENS, token } from './connect.ts'

const DEAD_TOKEN = `halo_sat_${'d'.repeat(80)}`
const session = KEYS.halosSession
const intent = { id: 'intent-1', at: new Date(0) }

const credentialsIn = (sent: { headers: Headers }[]) =>
  sent.map(({ headers }) => ['authorization', 'cookie'].filter((name) => headers.has(name)).join())

describe('the Halos client', () => {
  it('connects without a token, and reads it anew for each request', async () => {
    const { client, secrets, sent } = await connectHalos({ secrets: {} })
    await expect(halos.ping(client, [check.name])).rejects.toThrow('the credential has no value')
    expect(sent).toEqual([])
    secrets.own = KEYS.halosToken
    await halos.ping(client, [check.name])
    expect(sent.map(({ url }) => url)).toEqual(['http://127.0.0.1/api/v1/me'])
  })

  it('reads with the token alone, and mints with the cookie alone', async () => {
    const { client, sent } = await connectHalos({ session })
    await halos.ping(client, [check.name])
    await token.issuer?.(client, { name: 'ci', role: 'viewer' }).issue(intent)
    expect(credentialsIn(sent)).toEqual(['authorization', 'cookie'])
  })

  it('uses the session while its own token has no value', async () => {
    const { look, sent } = await connectHalos({ secrets: {}, session })
    expect(await token.list(look())).toEqual([])
    expect(credentialsIn(sent)).toEqual(['cookie'])
  })

  it('turns to the session when its token is refused, until it has another', async () => {
    const { client, secrets, sent } = await connectHalos({ secrets: { own: DEAD_TOKEN }, session })
    await halos.ping(client, [check.name])
    await halos.ping(client, [check.name])
    secrets.own = KEYS.halosToken
    await halos.ping(client, [check.name])
    expect(credentialsIn(sent)).toEqual(['authorization', 'cookie', 'cookie', 'authorization'])
  })

  it('sends a refused token once, and says how to replace it', async () => {
    const { client, sent } = await connectHalos({ secrets: { own: DEAD_TOKEN } })
    for (let tries = 0; tries < 3; tries++)
      await expect(halos.ping(client, [check.name])).rejects.toThrow(/401.*revoked.*HALO_SESSION/)
    expect(sent).toHaveLength(1)
  })

  it('asks for a new sign-in when the session is refused', async () => {
    const { client } = await connectHalos({ secrets: {}, session: 'yesterday' })
    await expect(halos.ping(client, [check.name])).rejects.toThrow('Sign in to Halos again')
  })

  it.each([{ maintenancePage: true as const }, { status: 200, body: {} }, { status: 503 }, { status: 403 }])(
    'does not take %j for an empty list of tokens',
    async (fault) => {
      const { look, sandbox } = await connectHalos()
      sandbox.fault({ path: TOKENS, ...fault })
      await expect(token.list(look())).rejects.toMatchObject({ name: 'RemoteError' })
    },
  )

  it('lets a viewer run checks, but concludes nothing about tokens that it may not list', async () => {
    const { look, sandbox, secrets } = await connectHalos()
    secrets.own = (await sandbox.halos.call<{ token: string }>('POST', TOKENS, { name: 'v', role: 'viewer' })).token
    expect(await token.list(look())).toEqual([])
    await expect(token.check?.(look(), { name: 'ci', role: 'viewer' })).rejects.toThrow('admin role is required')
    await expect(token.list(look({ 'halos.token': [{ id: 'a' }] }))).rejects.toThrow('admin role is required')
  })

  it('answers a query for each status route, with no row for any host', async () => {
    const { client, sandbox } = await connectHalos()
    const answers = await Promise.all(Object.values(halos.queries).map((query) => query.run(client, undefined)))
    const routes = Object.keys(sandbox.halos.status).map((route) => `/api/v1/${route}`)
    expect(sandbox.requests.map(({ path }) => path).sort()).toEqual(routes.sort())
    expect(answers.at(-1)).toMatchObject({ total: 10, rings: { 1: { ring: 'ring1-canary', hosts: 2 } } })
    expect(JSON.stringify(sandbox.halos.status)).toContain('laptop')
    expect(JSON.stringify(answers)).not.toContain('laptop')
  })
})

describe('an admin token with a scope', () => {
  async function beyondItsScope(options = {}) {
    const halos = await connectHalos(options)
    const mint = (body: object) =>
      halos.sandbox.halos.call<{ token: string; serviceToken: { id: string } }>('POST', TOKENS, body)
    const { id } = (await mint({ name: 'global', role: 'viewer' })).serviceToken
    halos.secrets.own = (await mint({ name: 'ours', role: 'admin', scope: { rings: ['ring1-canary'] } })).token
    const revoke = () =>
      token.issuer?.(halos.client, { name: 'global', role: 'viewer' }).revoke?.({ id: 'v1', handle: id })
    return { ...halos, id, revoke }
  }

  it('does not take a refused revocation for a token that is gone, and says that trying again will not help', async () => {
    const { revoke, sandbox } = await beyondItsScope()
    await expect(revoke()).rejects.toThrow(
      /403.*may still work, and this credential will never revoke it.*HALO_SESSION/,
    )
    expect(sandbox.halos.tokens()[0].revoked).toBe(false)
  })

  it("revokes beyond its scope with a person's session", async () => {
    const { revoke, sandbox } = await beyondItsScope({ session })
    await revoke()
    expect(sandbox.halos.tokens()[0].revoked).toBe(true)
  })

  it('does not take a token that its list leaves out for one that is gone, as a global admin may', async () => {
    const { look, id, secrets } = await beyondItsScope()
    expect(await token.list(look())).toHaveLength(1)
    await expect(token.list(look({ 'halos.token': [{ id }] }))).rejects.toThrow(`does not show it ${id}`)
    secrets.own = KEYS.halosToken
    expect(await token.list(look({ 'halos.token': [{ id: 'gone' }] }))).toHaveLength(2)
  })
})

describe("Halos's human gates", () => {
  it('stay shut: the client can only read, mint and revoke', () => {
    const members = Object.getOwnPropertyNames(HalosClient.prototype)
    expect(members.sort()).toEqual(['canMint', 'constructor', 'mint', 'revoke', 'status', 'tokens'])
  })

  it('stay shut with a session, failing checks, and an id that spells another route', async () => {
    const { client, look, sandbox, sent } = await connectHalos({ session })
    sandbox.halos.status.killswitch.killed.push({ experiment: 'new-model', killed: true, by: '', at: '', reason: '' })
    const issuer = token.issuer?.(client, { name: 'ci', role: 'admin' })
    await issuer?.issue(intent)
    await issuer?.revoke?.({ id: intent.id, handle: '../experiments/new-model/kill?' })
    await check.check?.(look(), { killswitch: { none_active: true }, rollouts: { status: 'complete' } })
    for (const live of await token.list(look())) await token.remove?.(client, { live, verb: 'revoke' })

    const writes = sent.filter(({ method }) => method !== 'GET').map(({ url }) => new URL(url).pathname)
    expect(writes).toHaveLength(3)
    for (const path of writes) expect(path).toMatch(/^\/api\/v1\/service-tokens(\/[^/]+\/revoke)?$/)
  })
})
