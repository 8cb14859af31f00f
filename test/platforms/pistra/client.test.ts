import { describe, expect, it } from 'vitest'
import { KEYS } from '../../../sandbox/sandbox.ts'
import { Secret } from '../../../shared/core/secret.ts'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { connectPistra, putSource, SOURCES, secret, source } from './connect.ts'

const oauth = {
  token_url: 'http://127.0.0.1/oauth/token',
  client_id: KEYS.oauthClientId,
  client_secret: { secret: 'client' },
}
const sealing = { spec: { name: 'KEY', value: new Secret('value') }, marker: '', files: async () => [] }
const settingsFaults = (settings: object) =>
  pistra.settings.safeParse({ endpoint: 'http://127.0.0.1', ...settings }).error?.message

describe('the Pistra client', () => {
  it('explains a single-node gateway', async () => {
    const { client, sandbox } = await connectPistra()
    sandbox.pistra.singleNode = true
    await expect(pistra.ping(client)).rejects.toThrow(/501.*single-node.*cluster/)
  })

  it('says that its routes may not fit when the first one is not found', async () => {
    const { look, sandbox } = await connectPistra()
    sandbox.fault({ path: SOURCES, status: 404, body: '404 page not found' })
    await expect(source.list(look())).rejects.toThrow(/routes are assumed.*routes\.list_sources/)
  })

  it('sends no credential where none is named', async () => {
    const { client, sent } = await connectPistra({})
    await expect(pistra.ping(client)).rejects.toThrow(/401.*token or oauth/)
    expect(sent.map(({ headers }) => headers.has('authorization'))).toEqual([false])
  })

  it('takes each path that the target overrides', async () => {
    const routes = { put_secret: '/admin/v1/vault/{name}/value' }
    const { client, sandbox } = await connectPistra({ token: { secret: 'token' }, routes })
    await pistra.ping(client)
    await expect(secret.create?.(client, sealing)).rejects.toThrow('routes.put_secret')
    expect(sandbox.requests.map(({ path }) => path)).toEqual([SOURCES, '/admin/v1/vault/KEY/value'])
  })

  it('refuses a route that is not a path or has no place for the name, and two credentials', () => {
    expect(settingsFaults({ routes: { get_source: '.example.com/{name}' } })).toContain('write a path')
    expect(settingsFaults({ routes: { get_source: '/sources' } })).toContain('put {name}')
    expect(settingsFaults({ token: { env: 'A' }, oauth })).toContain('not both')
  })

  it('does not take a maintenance page for a write that was done', async () => {
    const { client, sandbox } = await connectPistra()
    sandbox.fault({ maintenancePage: true })
    const live = { id: 'a', name: 'a', spec: {}, revision: 1 }
    await expect(secret.create?.(client, sealing)).rejects.toMatchObject({ refused: false })
    await expect(source.remove?.(client, { live, verb: 'remove' })).rejects.toMatchObject({ refused: false })
  })

  it("shows any source's document and revision, with credentials masked", async () => {
    const { client, sandbox } = await connectPistra()
    const credentials = (api_key: string) => [
      { name: 'a', api_key },
      { name: 'b', api_key: '${secret:B}' },
    ]
    const revision = await putSource(sandbox, 'platform', { credentials: credentials('hunter2') })
    const { sources, source } = pistra.queries
    expect(await sources?.run(client, undefined)).toEqual([{ name: 'platform', revision }])
    const document = { credentials: credentials('[redacted]') }
    expect(await source?.run(client, 'platform')).toEqual({ name: 'platform', revision, document })
    await expect(source?.run(client, '..')).rejects.toThrow('Pistra has no source ..')
  })
})

describe('client credentials for Pistra', () => {
  it.each(['client_secret_basic', 'client_secret_post'])('give one protected token, by %s', async (auth_method) => {
    const { client, sandbox, protectedValues } = await connectPistra({
      oauth: { ...oauth, auth_method, scope: 'config' },
    })
    expect(sandbox.requests).toEqual([])
    await Promise.all([pistra.ping(client), pistra.ping(client)])
    await pistra.ping(client)
    expect(sandbox.issuers.live()).toHaveLength(1)
    expect(protectedValues).toEqual(sandbox.issuers.live())
    expect(sandbox.requests[0]?.body).toMatchObject({ grant_type: 'client_credentials', scope: 'config' })
  })

  it('renew before the token expires, so that no request is refused', async () => {
    const { client, sandbox, clock, protectedValues } = await connectPistra({ oauth })
    for (let minute = 0; minute < 150; minute += 10) {
      await pistra.ping(client)
      await clock.sleep(10 * 60_000)
    }
    expect(protectedValues).toHaveLength(3)
    expect(new Set(sandbox.requests.map(({ status }) => status))).toEqual(new Set([200]))
  })

  it('replace a token that is refused early, once', async () => {
    const { client, sandbox, protectedValues } = await connectPistra({ oauth })
    sandbox.fault({ path: SOURCES, status: 401, times: 3 })
    await expect(pistra.ping(client)).rejects.toThrow('401')
    expect(protectedValues).toHaveLength(2)
    await pistra.ping(client)
  })

  it('say when the identity provider refuses, and work once the secret is right', async () => {
    const { client, secrets } = await connectPistra({ oauth: { ...oauth, auth_method: 'client_secret_post' } })
    secrets.client = 'wrong'
    await expect(pistra.ping(client)).rejects.toThrow(
      /no token for Pistra: invalid_client: unknown client or wrong secret/,
    )
    secrets.client = KEYS.oauthClientSecret
    await pistra.ping(client)
  })
})
