import { describe, expect, it } from 'vitest'
import { HOUR } from '../../../shared/core/duration.ts'
import { signInPath } from '../../../shared/http/dashboard/links.ts'
import { createRig, PROJECT, READ, type Rig, WRITE } from '../rig.ts'

const PAGES = ['/', '/findings', '/resources', '/resource?address=prod/claude.agent/triage', '/secrets', '/history']
const FORMS = { scan: {}, pause: {}, resume: {}, reconcile: { address: 'prod' }, rotate: { name: 'tracker-token' } }
const OURS = { 'sec-fetch-site': 'same-origin' }

const submit = ({ app }: Rig, path: string, fields: Record<string, string>, headers: object = OURS) =>
  app.request(path, { method: 'POST', body: new URLSearchParams(fields), headers: { ...headers } })

async function session(rig: Rig, token: string) {
  const [cookie] = (await submit(rig, '/sign-in', { token })).headers.get('set-cookie').split(';')
  const open = (path: string) => rig.app.request(path, { headers: { cookie } })
  const html = async (path: string) => (await open(path)).text()
  const words = async (path: string) => (await html(path)).replace(/<[^>]*>/g, '')
  return { cookie, open, html, words }
}

describe('a session', () => {
  it('is needed for every page and form', async () => {
    const rig = await createRig()
    const before = rig.footprint()
    const replies = [
      ...PAGES.map((path) => rig.app.request(path)),
      ...Object.entries(FORMS).map(([name, fields]) => submit(rig, `/actions/${name}`, fields)),
    ]
    for (const reply of await Promise.all(replies)) expect(reply.headers.get('location')).toMatch(/^\/sign-in/)
    expect(rig.footprint()).toEqual(before)
  })

  it('is a cookie that no script can read, that is not the token, and that does not open the API', async () => {
    const rig = await createRig({ project: '', secure: true })
    const header = (await submit(rig, '/sign-in', { token: ` ${WRITE} ` })).headers.get('set-cookie')
    expect(header).toMatch(/^__Host-driftwarden=[^;]+; Max-Age=43200; Path=\/; HttpOnly; Secure; SameSite=Lax$/)
    expect(header).not.toContain(WRITE)
    const [cookie] = header.split(';')
    expect((await rig.app.request('/', { headers: { cookie } })).status).toBe(200)
    expect((await rig.app.request('/api/v1/status', { headers: { cookie } })).status).toBe(401)
  })

  it('ends after 12 hours, whatever its cookie is changed to say', async () => {
    const rig = await createRig({ project: '' })
    const { open, cookie } = await session(rig, READ)
    rig.world.clock.advance(12 * HOUR - 1)
    expect((await open('/')).status).toBe(200)
    rig.world.clock.advance(1)
    expect((await open('/')).status).toBe(303)
    expect((await rig.app.request('/', { headers: { cookie: cookie.replace('=', '=9') } })).status).toBe(303)
  })

  it('ends when its token is replaced', async () => {
    const rig = await createRig({ project: '' })
    const { open } = await session(rig, WRITE)
    await rig.world.setSecret('api-write', 'dummy-write-token-0009')
    expect((await open('/')).status).toBe(303)
  })

  it('is not given for a wrong token, nor for a lasting token in a link', async () => {
    const rig = await createRig({ project: '', signInToken: 'dummy+sign/in' })
    const refused = [
      await submit(rig, '/sign-in', { token: 'wrong' }),
      await submit(rig, '/sign-in', {}),
      await rig.app.request(signInPath(WRITE)),
    ]
    for (const { status, headers } of refused) expect([status, headers.has('set-cookie')]).toEqual([401, false])
    expect((await rig.app.request(signInPath('dummy+sign/in'))).headers.has('set-cookie')).toBe(true)
  })

  it.each([
    ['/findings?severity=high', '/findings?severity=high'],
    ['https://elsewhere.example/', '/'],
    ['//elsewhere.example', '/'],
    ['/.//elsewhere.example', '/'],
    ['/\\elsewhere.example', '/'],
    ['javascript:alert(1)', '/'],
    ['/history?address=a\r\nb é', '/history?address=ab+%C3%A9'],
  ])('that was asked for at %j starts at %s', async (back, location) => {
    const rig = await createRig({ project: '' })
    expect((await submit(rig, '/sign-in', { token: READ, back })).headers.get('location')).toBe(location)
  })
})

describe('a form', () => {
  it('is neither shown to the read role nor taken from it', async () => {
    const rig = await createRig()
    const { cookie, html } = await session(rig, READ)
    const before = rig.footprint()
    for (const path of PAGES) expect(await html(path)).not.toContain('/actions/')
    for (const [name, fields] of Object.entries(FORMS))
      expect((await submit(rig, `/actions/${name}`, fields, { ...OURS, cookie })).status).toBe(403)
    expect(rig.footprint()).toEqual(before)
  })

  it('changes nothing when it comes from another origin, or does not say', async () => {
    const rig = await createRig()
    const { cookie } = await session(rig, WRITE)
    const before = rig.footprint()
    const strangers = [
      {},
      { 'sec-fetch-site': 'cross-site' },
      { 'sec-fetch-site': 'same-site' },
      { origin: 'http://localhost:8081' },
      { origin: 'null' },
    ]
    for (const from of strangers) {
      for (const [name, fields] of Object.entries(FORMS))
        expect((await submit(rig, `/actions/${name}`, fields, { ...from, cookie })).status).toBe(403)
      for (const path of ['/sign-in', '/sign-out'])
        expect((await submit(rig, path, { token: WRITE }, from)).status).toBe(403)
    }
    expect(rig.footprint()).toEqual(before)
    expect((await submit(rig, '/actions/scan', {}, { origin: 'http://localhost', cookie })).status).toBe(303)
  })

  it('that cannot work says why', async () => {
    const rig = await createRig()
    const { cookie } = await session(rig, WRITE)
    const reply = await submit(rig, '/actions/rotate', { name: 'dashboard' }, { ...OURS, cookie })
    expect([reply.status, await reply.text()]).toEqual([422, expect.stringContaining('driftwarden rotate dashboard')])
  })
})

describe('a page', () => {
  it('allows no script, is never cached, and shows no secret value, even when it is an error', async () => {
    const rig = await createRig()
    const { open } = await session(rig, WRITE)
    const errors = ['/nope', '/resource?address=nope', '/resource', '/findings?severity=bad', '/history?cursor=x']
    const statuses = []
    for (const path of [...PAGES, '/resource?address=default/secret/tracker-token', ...errors]) {
      const reply = await open(path)
      const html = await reply.text()
      statuses.push(reply.status)
      expect(reply.headers.get('content-security-policy')).toBe(
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
      )
      expect(reply.headers.get('cache-control')).toBe('no-store')
      expect(html).toMatch(/^<!doctype html>/)
      expect(rig.world.runtime.secrets.values().filter((value) => html.includes(value))).toEqual([])
    }
    expect(statuses).toEqual([...Array(7).fill(200), 404, 404, 400, 400, 422])
  })

  it('calls nothing in sync before a scan has read it, or once a scan has failed to', async () => {
    const rig = await createRig({ project: '' })
    const { world } = rig
    const { words } = await session(rig, READ)
    await world.declare(PROJECT)
    expect(await words('/')).toContain('Waiting for a first scan')
    expect(await words('/resources')).not.toContain('In sync')
    await world.apply()
    await world.scan()
    expect(await words('/')).toContain('Everything is as declared')
    expect(await words('/resources?address=prod')).toContain('In sync')
    world.sandbox.fault({ path: '/v1/agents', status: 401 })
    await world.scan()
    expect(await words('/')).toMatch(/prod ClaudeUnreadable.*The target prod cannot be read.*Since 2027/)
    expect(await words('/resources?address=prod')).not.toContain('In sync')
    expect(await words('/resource?address=prod')).toContain('could not be read')
  })

  it('calls a passing check in sync', async () => {
    const rig = await createRig({ project: '{ kind: halos.check, name: up, spec: { me: { roles: [admin] } } }' })
    await rig.world.scan()
    expect(await (await session(rig, READ)).words('/resources')).toContain('In sync')
  })

  it('shows dependencies both ways', async () => {
    const { words } = await session(await createRig(), READ)
    const page = (address: string) => words(`/resource?address=${address}`)
    expect(await page('prod/claude.credential/tracker')).toMatch(
      /Depends on2default\/secret\/tracker-token prod\/claude.vault\/team Used by0/,
    )
    expect(await page('prod/claude.vault/team')).toContain('Used by1prod/claude.credential/tracker')
    expect(await page('default/secret/dashboard')).toContain('Depends on1fleet/halos.token/dashboard')
  })

  it('stays small however much is declared, and keeps its filters from page to page', async () => {
    const rig = await createRig({ project: '' })
    await rig.world.declare(
      Array.from({ length: 620 }, (_, at) => `{ kind: claude.vault, name: v${1000 + at}, spec: {} }`).join('\n---\n'),
    )
    await rig.world.scan()
    const { html, words } = await session(rig, WRITE)
    for (const path of PAGES) expect((await html(path)).length).toBeLessThan(40_000)
    expect(await html('/findings?q=v11&type=')).toContain('href="/findings?q=v11&amp;page=2"')
    expect(await words('/findings?q=v11&page=2')).toMatch(/v1150.*v1199.*51–100 of 100/)
    expect(await words('/resources?page=999')).toContain('601–620 of 620')
    expect(await words('/resources?page=x')).toContain('1–50 of 620')
  })
})
