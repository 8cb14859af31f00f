import { describe, expect, it } from 'vitest'
import { HOUR, SECOND } from '../../../shared/core/duration.ts'
import { formatProblem } from '../../../shared/core/errors.ts'
import { personIn } from '../../../shared/core/oidc.ts'
import { doctor } from '../../../shared/usecases/queries/doctor.ts'
import { CLIENT_SECRET, type ProviderOptions, startIdentityProvider } from '../../support/identity-provider.ts'
import { createRig, HTTP, WRITE } from '../rig.ts'
import { visitor } from '../visitor.ts'

const ACCOUNTS = {
  operator: { email: 'operator@example.com', email_verified: true, groups: ['staff', 'platform', 'chess'] },
  reader: { email: 'reader@example.com', groups: ['staff'] },
  guest: { email: 'guest@example.com', groups: ['chess'] },
  ungrouped: { email: 'ungrouped@example.com', preferred_username: 'ung', realm_access: { roles: ['platform'] } },
}
const OIDC = {
  client_id: 'driftwarden',
  client_secret: { secret: 'sso' },
  roles: { read: ['staff'], write: ['platform'] },
}

interface Options extends Partial<ProviderOptions> {
  oidc?: object
  url?: string
  secure?: boolean
  /** Changes what the provider answers at a path. */
  replies?: Record<string, (body: Record<string, string>) => object>
}

async function setUp({ oidc, url, secure, replies = {}, ...options }: Options = {}) {
  const redirectUri = `${url ?? 'http://localhost'}/sign-in/callback`
  const provider = await startIdentityProvider({ redirectUri, accounts: ACCOUNTS, ...options })
  const rig = await createRig({
    project: '',
    secure,
    async fetch(address, init) {
      const reply = await fetch(address, init)
      const change = replies[new URL(String(address)).pathname]
      return change ? Response.json(change(await reply.json())) : reply
    },
  })
  const configure = (change?: object) =>
    rig.world.configure({ http: { ...HTTP, url, oidc: { issuer: provider.issuer, ...OIDC, ...oidc, ...change } } })
  await configure()
  await rig.world.setSecret('sso', CLIENT_SECRET)

  /** Goes as far as the provider's answer. */
  async function begin(login: string, start = '/sign-in/oidc') {
    const browser = visitor(rig.app)
    const request = (await browser.open(start)).headers.get('location')
    return { browser, request: new URL(request), answer: await provider.visit(request, login) }
  }
  async function signIn(login: string) {
    const { browser, answer } = await begin(login)
    const reply = await browser.open(answer)
    return { ...browser, status: reply.status, text: await reply.text() }
  }
  const logged = () => rig.world.logs.join('')
  return { rig, provider, configure, begin, signIn, logged }
}

describe('single sign-on', () => {
  it.each([
    ['claims at the userinfo endpoint', {}, 1],
    ['claims in the ID token', { claimsInIdToken: true }, 0],
    ['the secret in the body', { authMethod: 'client_secret_post', oidc: { auth_method: 'client_secret_post' } }, 1],
  ])('names the person in the history, with %s', async (_, options, asked) => {
    const { rig, provider, signIn, logged } = await setUp(options)
    const browser = await signIn('operator')
    await browser.submit('/actions/pause', { target: 'prod' })
    expect((await rig.get('history?address=prod')).body.items[0].data).toMatchObject({
      action: 'pause',
      actor: 'user:operator@example.com',
    })
    expect(provider.paths.filter((path) => path === '/me')).toHaveLength(asked)
    const kept = [rig.world.runtime.bucket.text(), logged(), browser.cookie()].join()
    for (const unwanted of [CLIENT_SECRET, 'eyJ', 'chess']) expect(kept).not.toContain(unwanted)
  })

  it('may end on another replica than it began on, at the page that was asked for', async () => {
    const { rig, begin } = await setUp()
    const { browser, request, answer } = await begin('reader', '/sign-in/oidc?back=/findings%3Fseverity%3Dhigh')
    expect(Object.fromEntries(request.searchParams)).toMatchObject({
      scope: 'openid email profile groups',
      code_challenge_method: 'S256',
    })
    expect((await browser.open(answer, rig.replica())).headers.get('location')).toBe('/findings?severity=high')
    expect((await browser.open('/')).status).toBe(200)
  })

  it('goes by http.url behind a proxy, and never leads back to another site', async () => {
    const { rig, begin } = await setUp({ url: 'https://drift.example.com', secure: true })
    expect(await (await rig.app.request('/sign-in')).text()).toContain('href="https://drift.example.com/sign-in/oidc"')
    const { browser, answer } = await begin('reader', '/sign-in/oidc?back=//elsewhere.example')
    const reply = await browser.open(answer.replace('https://drift.example.com', ''))
    expect(reply.headers.get('location')).toBe('/')
    expect([...browser.jar.keys()]).toEqual(['__Host-driftwarden'])
  })

  it('gives a reader no button, and takes no form from one', async () => {
    const { rig, signIn } = await setUp()
    const browser = await signIn('reader')
    const before = rig.footprint()
    expect(await (await browser.open('/')).text()).not.toContain('/actions/')
    expect((await browser.submit('/actions/pause')).status).toBe(403)
    expect(rig.footprint()).toEqual(before)
  })

  it.each([
    ['guest', 403, 'guest@example.com is in no group that has a role here'],
    ['ungrouped', 403, 'sent no groups claim for ungrouped@example.com'],
    ['unassigned', 401, 'access_denied: Not assigned to &lt;this&gt; application'],
  ])('refuses %s, and says why', async (login, status, text) => {
    const browser = await (await setUp()).signIn(login)
    expect(browser).toMatchObject({ status, text: expect.stringContaining(text) })
    expect(browser.cookie()).toBe('')
  })

  it('takes the name and the groups from the claims that the config names', async () => {
    const oidc = { name_claim: 'preferred_username', groups_claim: '/realm_access/roles', scope: 'profile' }
    const { rig, signIn } = await setUp({ oidc })
    await (await signIn('ungrouped')).submit('/actions/pause')
    expect((await rig.get('status')).body.pause.actor).toBe('user:ung')
  })

  it('leaves the tokens working, even while the provider is down', async () => {
    const { rig, provider, logged } = await setUp()
    provider.stop()
    const browser = visitor(rig.app)
    const reply = await browser.open('/sign-in/oidc')
    expect([reply.status, await reply.text()]).toEqual([502, expect.stringContaining('Or use an API token')])
    expect(logged()).toContain('could not be reached')
    await browser.submit('/sign-in', { token: WRITE })
    expect((await browser.open('/')).status).toBe(200)
  })

  it('is not offered where it is not set up', async () => {
    const { app } = await createRig({ project: '' })
    expect(await (await app.request('/sign-in')).text()).not.toContain('/sign-in/oidc')
    expect((await app.request('/sign-in/oidc')).status).toBe(404)
  })
})

describe("the provider's answer", () => {
  it('counts only in the browser that asked, and only once', async () => {
    const { rig, begin } = await setUp()
    const [first, second] = [await begin('operator'), await begin('reader')]
    const copied = first.browser.copy()
    expect((await visitor(rig.app).open(first.answer)).status).toBe(401)
    expect((await second.browser.open(first.answer)).status).toBe(401)
    expect((await first.browser.open(first.answer)).status).toBe(303)
    expect((await copied.open(first.answer)).status).toBe(502)
    expect((await copied.open('/')).status).toBe(303)
  })

  it('is refused with the code of another attempt', async () => {
    const { begin, logged } = await setUp()
    const [first, second] = [await begin('operator'), await begin('reader')]
    const answer = new URL(second.answer)
    answer.searchParams.set('code', new URL(first.answer).searchParams.get('code'))
    expect((await second.browser.open(answer.href)).status).toBe(502)
    expect(logged()).toContain('invalid_grant')
  })

  it.each([{ nonce: 'other' }, { aud: 'other' }, { iss: 'https://other.example' }, { exp: 1 }])(
    'is refused if its ID token has %j',
    async (claims) => {
      const changed = (body) => {
        const [header, payload, signature] = body.id_token.split('.')
        const text = JSON.stringify({ ...JSON.parse(Buffer.from(payload, 'base64url').toString()), ...claims })
        return { ...body, id_token: [header, Buffer.from(text).toString('base64url'), signature].join('.') }
      }
      const { signIn, logged } = await setUp({ replies: { '/token': changed } })
      const browser = await signIn('operator')
      expect([browser.status, browser.cookie()]).toEqual([502, ''])
      expect(logged()).toContain(`\\"${Object.keys(claims)[0]}\\"`)
    },
  )

  it('is refused if userinfo is about someone else', async () => {
    const { signIn } = await setUp({ replies: { '/me': (body) => ({ ...body, sub: 'other' }) } })
    expect((await signIn('operator')).status).toBe(502)
  })

  it('to a wrong client secret is in the log', async () => {
    const { rig, signIn, logged } = await setUp()
    await rig.world.setSecret('sso', 'dummy-wrong-secret-0005')
    expect((await signIn('operator')).status).toBe(502)
    expect(logged()).toContain('invalid_client')
  })

  it.each([
    [{ email: 'a@example.com', groups: 'one' }, 'a@example.com', ['one'], 'a single group may come as text'],
    [{ email: 'a@example.com', email_verified: false }, 'id', undefined, 'an unproven address names nobody'],
    [{ email: 'a@example.com', email_verified: 'false' }, 'id', undefined, 'that flag may come as text'],
    [{ email: ' ', groups: [7, null, 'one'] }, 'id', ['one'], 'what is blank or not text is left out'],
  ])('%j is %s in %j: %s', (claims, name, groups) => {
    expect(personIn({ sub: 'id', ...claims }, {})).toEqual({ subject: 'id', name, groups })
  })
})

describe("a person's session", () => {
  it("has the role that today's config gives their groups", async () => {
    const { signIn, configure } = await setUp()
    const browser = await signIn('operator')
    await configure({ roles: { read: ['staff'] } })
    expect((await browser.submit('/actions/pause')).status).toBe(403)
    await configure({ roles: { read: ['auditors'] } })
    expect((await browser.open('/')).status).toBe(303)
  })

  it.each([
    ['a new client secret', ({ rig }) => rig.world.setSecret('sso', 'dummy-new-secret-0006')],
    ['another provider', ({ configure }) => configure({ issuer: 'https://login.example.com' })],
    ['taking http.oidc out', ({ rig }) => rig.world.configure({ http: HTTP })],
    ['its lifetime', ({ rig }) => rig.world.clock.advance(HOUR)],
  ])('ends with %s', async (_, change) => {
    const setting = await setUp({ oidc: { session_lifetime: '1h' } })
    const browser = await setting.signIn('operator')
    expect((await browser.open('/')).status).toBe(200)
    await change(setting)
    expect((await browser.open('/')).status).toBe(303)
  })
})

describe('the settings', () => {
  const DISCOVERY = '/.well-known/openid-configuration'

  it('are looked up once in 10 seconds, however many start to sign in', async () => {
    const { rig, provider } = await setUp()
    const before = rig.reads.length
    for (let at = 0; at < 20; at++) await rig.app.request('/sign-in/oidc')
    expect([provider.paths, rig.reads.slice(before)]).toEqual([[DISCOVERY], ['config', 'config/http/sso']])
    rig.world.clock.advance(10 * SECOND)
    await rig.app.request('/sign-in/oidc')
    expect(provider.paths).toHaveLength(2)
  })

  it.each([
    [{}, true, 'answers'],
    [{ issuer: 'https://login.example.com' }, false, 'calls itself https://login.example.com'],
    [{ token_endpoint: 'http://login.example.com/token' }, false, 'token_endpoint cannot be used: use https'],
  ])('are tried by doctor, at a provider that says %j', async (change, ok, detail) => {
    const { rig, provider } = await setUp()
    const published = await (await fetch(provider.issuer + DISCOVERY)).json()
    const checks = await doctor(rig.world.engine({ fetch: async () => Response.json({ ...published, ...change }) }))
    expect(checks).toContainEqual({ name: 'identity provider', ok, detail: expect.stringContaining(detail) })
    expect(checks).toContainEqual({ name: 'client secret for sign-in', ok: true, detail: 'has a value' })
  })

  it.each([
    [{ issuer: 'http://login.example.com' }, 'use https'],
    [{ issuer: `https://login.example.com${DISCOVERY}` }, 'give the issuer itself'],
    [{ roles: { read: [] } }, 'name a group'],
    [{ client_secret: 'in clear' }, 'a credential never stands in this file'],
    [{ session_lifetime: '30d' }, 'between 5m and 7d'],
  ])('are refused with %j', async (change, message) => {
    const { world } = await createRig({ project: '' })
    await world.scan()
    await world.configure({ http: { oidc: { issuer: 'https://login.example.com', ...OIDC, ...change } } })
    const { configProblems } = await world.engine().declared.load()
    expect(configProblems.map(formatProblem)).toEqual([expect.stringContaining(message)])
  })
})
