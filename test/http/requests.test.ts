import { describe, expect, it } from 'vitest'
import { createRig, type Rig, WRITE } from './rig.ts'

const TRIAGE = 'prod/claude.agent/triage'
const TOKEN = { name: 'tracker-token' }

const generationOf = async (rig: Rig) => (await rig.get('secrets?q=tracker')).body.items[0].generation

/** A signed-in browser that sends each form as the page has it. */
async function browser({ app }: Rig) {
  const headers = { 'sec-fetch-site': 'same-origin', cookie: '' }
  const post = (path: string, fields: Record<string, string>) =>
    app.request(path, { method: 'POST', body: new URLSearchParams(fields), headers })
  headers.cookie = (await post('/sign-in', { token: WRITE })).headers.get('set-cookie').split(';')[0]
  const html = async (path: string, cookie = headers.cookie) =>
    (await app.request(path, { headers: { cookie } })).text()
  const words = async (path: string, cookie?: string) => (await html(path, cookie)).replace(/<[^>]*>/g, '')
  async function button(path: string, label: string) {
    const forms = (await html(path)).match(/<form.*?<\/form>/gs)
    const form = forms.find((candidate) => candidate.includes(`>${label}</button>`))
    const fields = Object.fromEntries(
      [...form.matchAll(/name="(\w+)" value="([^"]*)"/g)].map((found) => found.slice(1)),
    )
    return async () => {
      const reply = await post(form.match(/action="([^"]+)"/)[1], fields)
      return words(reply.headers.get('location'), `${headers.cookie}; ${reply.headers.get('set-cookie').split(';')[0]}`)
    }
  }
  return { words, button }
}

describe('a rotation that names its generation', () => {
  it('is accepted once, and answered with 409 after that generation has been replaced', async () => {
    const rig = await createRig()
    const ask = (generation: unknown) => rig.post('rotate', { ...TOKEN, generation })
    expect([(await ask(1)).status, (await ask(1)).status]).toEqual([202, 202])
    await rig.settle()
    const before = rig.footprint()
    expect((await ask(1)).body).toMatchObject({ status: 409, detail: expect.stringContaining('already been replaced') })
    expect((await ask(3)).body).toMatchObject({ status: 422, detail: expect.stringContaining('current one is 2') })
    for (const malformed of ['2', -1, 1.5, null]) expect((await ask(malformed)).status).toBe(400)
    expect([rig.footprint(), await generationOf(rig)]).toEqual([before, 2])
  })

  it.each(['/secrets', '/resource?address=default/secret/tracker-token'])(
    'makes a double click at %s issue one generation, however quick the worker is',
    async (path) => {
      const rig = await createRig()
      const click = await (await browser(rig)).button(path, 'Rotate')
      expect(await click()).toContain('The rotation of default/secret/tracker-token is queued')
      await rig.settle()
      expect(await click()).toContain('already been rotated')
      await rig.settle()
      expect(await generationOf(rig)).toBe(2)
    },
  )
})

it('shows a request that waits in the API and on the dashboard, until it has ended', async () => {
  const rig = await createRig()
  const { words } = await browser(rig)
  const comeBack = rig.world.sandbox.fault({ path: /^\/v1\/agents/, status: 503 })
  const { trace } = (await rig.post('reconcile', { address: TRIAGE })).body
  expect((await rig.get('status')).body.requests).toMatchObject([{ state: 'queued', trace }])
  await rig.settle()
  await rig.world.scan()
  const [request] = (await rig.get('status')).body.requests
  expect(request).toMatchObject({ address: TRIAGE, state: 'waiting', reason: expect.stringContaining('503') })
  expect(rig.world.clock.now().toISOString() < request.next_try && request.next_try < request.gives_up_at).toBe(true)
  for (const path of ['/', `/resource?address=${TRIAGE}`])
    expect(await words(path)).toMatch(/Open requests1Waiting.*triage.*503.*Next try in 1m · given up in 6h/)
  expect(await words('/resource?address=prod/claude.agent/support')).not.toContain('Open requests')

  comeBack()
  rig.world.clock.advance(60_000)
  await rig.world.scan()
  expect(await words('/')).not.toContain('Open requests')
  expect((await rig.get(`history?address=${TRIAGE}&limit=1`)).body.items).toMatchObject([
    { type: 'driftwarden.reconcile.applied', correlationid: trace },
  ])
})

describe('with one target paused, and then everything', () => {
  async function paused() {
    const rig = await createRig()
    await rig.post('pause', { target: 'prod', reason: 'incident 42' })
    await rig.tamper('support', { system: 'By hand.' })
    await rig.post('pause', { reason: 'upgrade' })
    return rig
  }

  it('the dashboard lifts only the second pause, and shows the one that stays', async () => {
    const rig = await paused()
    const { words, button } = await browser(rig)
    expect(await words('/')).toMatch(/writes to prod .*incident 42.*all unattended writes .*upgrade/)
    const after = await (await button('/', 'Resume all but prod'))()
    expect(after).toMatch(/back on, except.*writes to prod .*incident 42/)
    expect(after).not.toContain('all unattended writes')
    expect((await rig.world.scan()).remaining).toMatchObject([{ type: 'changed' }])
    await (await button('/', 'Resume'))()
    expect((await rig.settle()).remaining).toEqual([])
  })

  it('the API lifts both, and says so', async () => {
    const rig = await paused()
    expect((await rig.post('resume')).body).toMatchObject({
      lifted: [{ target: 'prod', reason: 'incident 42' }, { reason: 'upgrade' }],
      remaining: [],
    })
  })

  it('the API can keep the first', async () => {
    const rig = await paused()
    expect((await rig.post('resume', { target: 'prod', keep_targets: true })).status).toBe(422)
    expect((await rig.post('resume', { keep_targets: true })).body).toMatchObject({
      lifted: [{ reason: 'upgrade' }],
      remaining: [{ target: 'prod' }],
    })
    expect((await rig.get('status')).body.pauses).toMatchObject([{ target: 'prod' }])
  })
})
