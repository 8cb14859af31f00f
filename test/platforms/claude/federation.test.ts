import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { KEYS } from '../../../sandbox/sandbox.ts'
import { listen } from '../../../sandbox/server/listen.ts'
import { MINUTE } from '../../../shared/core/duration.ts'
import { settings } from '../../../shared/platforms/claude/client.ts'
import { scanNow } from '../../../shared/usecases/commands/scan-now.ts'
import { Network } from '../../../shared/wiring/network.ts'
import { agent } from '../../support/declarations.ts'
import { awsEnvironment } from '../../support/moto.ts'
import { createWorld, ENDPOINT } from '../../support/world.ts'

const ACCOUNT = { organization_id: 'org-1', service_account_id: 'svac_1' }
const GITHUB = { ACTIONS_ID_TOKEN_REQUEST_URL: `${ENDPOINT}/oidc?job=1`, ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'job-key' }
const rule = (source: string) => ({ [source]: { federation_rule_id: `fdrl_${source}` } })
const jwt = (claims: string) => `eyJhbGciOi.${claims}.signature`

/** Claude takes each assertion once, and then only the newest token that it gave for one. */
async function federating(identities: (file: string) => object, env = {}) {
  const world = await createWorld({ targets: ['prod'] })
  const federation = { ...ACCOUNT, ...identities(join(world.dir, 'token')) }
  await world.configure({ targets: { prod: { token: undefined, federation } } })
  Object.assign(world.env, env)
  const claude = { exchanges: [], token: '' }
  const platforms = world.sandbox.fetch
  world.sandbox.fetch = async (input, init) => {
    const [url, headers] = [new URL(input), new Headers(init?.headers)]
    if (url.pathname === '/oidc') {
      expect([url.search, headers.get('authorization')]).toEqual([
        '?job=1&audience=https%3A%2F%2Fapi.anthropic.com',
        'Bearer job-key',
      ])
      return Response.json({ value: jwt(`github${claude.exchanges.length}`) })
    }
    if (url.pathname === '/v1/oauth/token') {
      const body = JSON.parse(init.body)
      if (claude.exchanges.some(({ assertion }) => assertion === body.assertion))
        return new Response('', { status: 401 })
      claude.token = `canary-federated-token-${claude.exchanges.push(body)}`
      return Response.json({ access_token: claude.token, token_type: 'Bearer', expires_in: 600 })
    }
    if (!url.pathname.startsWith('/v1/')) return platforms(input, init)
    expect([headers.get('x-api-key'), headers.get('anthropic-beta')]).toEqual([null, expect.stringContaining('oauth-')])
    if (headers.get('authorization') === `Bearer ${claude.token}`) headers.set('authorization', `Bearer ${KEYS.claude}`)
    return platforms(input, { ...init, headers })
  }
  const network = new Network()
  const scan = async () => (await scanNow(world.engine({ network }))).findings.map(({ message }) => message)
  return { world, claude, scan }
}

it('applies from GitHub Actions with no key, whatever the environment holds', async () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'not-ours')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { world, claude } = await federating(() => ({ ...rule('github_actions'), ...rule('aws') }), GITHUB)
  await world.declare([agent('support')])
  expect(await world.apply()).toMatchObject({ outcomes: [{ action: 'create' }], remaining: [] })
  expect(claude.exchanges[0]).toEqual({
    ...ACCOUNT,
    grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer',
    assertion: jwt('github0'),
    federation_rule_id: 'fdrl_github_actions',
  })
})

it('keeps a token between runs, and gets another before it expires and after it is refused', async () => {
  const { world, claude, scan } = await federating(() => rule('github_actions'), GITHUB)
  const exchangesAfter = async (minutes: number) => {
    world.clock.advance(minutes * MINUTE)
    expect(await scan()).toEqual([])
    return claude.exchanges.length
  }
  expect([await exchangesAfter(0), await exchangesAfter(7), await exchangesAfter(2)]).toEqual([1, 1, 2])
  claude.token = 'revoked'
  expect(await scan()).toEqual([expect.stringContaining('401')])
  expect(await exchangesAfter(0)).toBeGreaterThan(2)
})

it('reads a token file anew for each exchange, and sends nothing that is not a token', async () => {
  const { world, claude, scan } = await federating((path) => ({ token_file: { federation_rule_id: 'fdrl_1', path } }))
  const scanWith = async (text: string) => {
    await world.write('token', text)
    world.clock.advance(10 * MINUTE)
    return scan()
  }
  expect(await scan()).toEqual([expect.stringContaining('there is no file')])
  expect(await scanWith('some other secret')).toEqual([expect.stringContaining('does not hold an OIDC token')])
  expect(await scanWith(`${jwt('first')}\r\n`)).toEqual([])
  expect(await scanWith(jwt('first'))).toEqual([
    expect.stringContaining('401 to the identity of federation.token_file'),
  ])
  expect(await scanWith(jwt('second'))).toEqual([])
  expect(claude.exchanges.map(({ assertion }) => assertion)).toEqual([jwt('first'), jwt('second')])
})

it('asks STS elsewhere, and says how to switch that on', async () => {
  const asked = []
  const result = `<GetWebIdentityTokenResult><WebIdentityToken>${jwt('aws')}</WebIdentityToken></GetWebIdentityTokenResult>`
  const error = '<Error><Code>OutboundWebIdentityFederationDisabledException</Code><Message>Off.</Message></Error>'
  const sts = await listen(async (url, init) => {
    asked.push(Object.fromEntries(new URLSearchParams(await new Request(url, init).text())))
    return asked.length === 1
      ? new Response(`<ErrorResponse>${error}</ErrorResponse>`, { status: 403 })
      : new Response(`<GetWebIdentityTokenResponse>${result}</GetWebIdentityTokenResponse>`)
  }, 0)
  for (const [name, value] of Object.entries(awsEnvironment(sts.url))) vi.stubEnv(name, value)
  onTestFinished(async () => {
    vi.unstubAllEnvs()
    await sts.close()
  })
  const { claude, scan } = await federating(() => ({ ...rule('github_actions'), ...rule('aws') }))
  expect(await scan()).toEqual([expect.stringContaining('enable-outbound-web-identity-federation')])
  expect(await scan()).toEqual([])
  expect(asked.at(-1)).toMatchObject({ 'Audience.member.1': 'https://api.anthropic.com', SigningAlgorithm: 'RS256' })
  expect(claude.exchanges).toMatchObject([{ assertion: jwt('aws'), federation_rule_id: 'fdrl_aws' }])
})

it.each([
  [{}, 'either'],
  [{ token: { env: 'KEY' }, federation: { ...ACCOUNT, ...rule('aws') } }, 'either'],
  [{ federation: ACCOUNT }, 'one or more of'],
])('refuses the target %j', (target, message) => {
  expect(settings.safeParse(target).error.message).toContain(message)
})
