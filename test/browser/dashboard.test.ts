import { expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { createRig, PROJECT, READ, WRITE } from '../http/rig.ts'
import { listen, PHONE, signInToken, useBrowser } from './browser.ts'
import { busyProject, MARKUP } from './busy-project.ts'

const SUPPORT = '/resource?address=prod/claude.agent/support'
const PAGES = [
  ...['/', '/findings', '/resources', '/secrets', '/history', '/sign-in'],
  ...[SUPPORT, '/resource?address=default/secret/wiki-token'],
]

const { open, signedIn } = useBrowser()

it('shows every page in light and dark, and on a phone without scrolling sideways', async () => {
  const { page } = await signedIn(await busyProject({ signInToken }))
  for (const path of PAGES) {
    expect((await page.goto(path)).status()).toBe(200)
    for (const [colorScheme, width, background] of [
      ['light', 1280, 'rgb(245, 246, 247)'],
      ['dark', PHONE.viewport.width, 'rgb(14, 18, 21)'],
    ] as const) {
      await page.emulateMedia({ colorScheme })
      await page.setViewportSize({ width, height: 800 })
      const seen = await page.evaluate(() => ({
        background: getComputedStyle(document.body).backgroundColor,
        width: document.documentElement.scrollWidth,
        headings: document.querySelectorAll('h1').length,
      }))
      expect({ path, ...seen }).toEqual({ path, background, width, headings: 1 })
    }
  }
})

it('fits a phone whose text is twice the size', async () => {
  const rig = await busyProject({ signInToken })
  await rig.post('pause', { target: 'fleet', reason: 'incident' })
  const { page } = await signedIn(rig, PHONE)
  const settings = await page.context().newCDPSession(page)
  await settings.send('Page.setFontSizes', { fontSizes: { standard: 32, fixed: 26 } })
  for (const path of PAGES) {
    await page.goto(path)
    const seen = await page.evaluate(() => [
      getComputedStyle(document.body).fontSize,
      document.documentElement.scrollWidth,
    ])
    expect([path, ...seen]).toEqual([path, '28px', PHONE.viewport.width])
  }
})

it('shows markup in names, values and searches as text', async () => {
  const rig = await busyProject({ signInToken })
  await rig.post('pause', { reason: MARKUP })
  const { page } = await signedIn(rig)
  const spelt = MARKUP.replace('\u202e', '\\u202e')
  const search = `/findings?${new URLSearchParams({ q: MARKUP.slice(0, -1) })}`
  for (const [path, text] of [
    ['/', spelt],
    ['/history', spelt],
    [SUPPORT, spelt],
    [search, MARKUP.slice(0, -1)],
  ]) {
    await page.goto(path)
    expect(await page.locator('main').innerText()).toContain(text)
    expect(await page.locator('main img, script').count()).toBe(0)
  }
  expect(await page.getByRole('searchbox').inputValue()).toBe(MARKUP.slice(0, -1))
  await page.locator('.findings .address').click()
  await page.getByRole('heading', { name: 'Unmanaged' }).waitFor()
})

it('leads from the overview to a diff and a consumer that is behind', async () => {
  const { page } = await signedIn(await busyProject({ signInToken }))
  expect(page.url()).not.toContain(signInToken)
  expect(await page.locator('.chart .day', { has: page.locator('.opened') }).count()).toBe(3)
  await page.getByRole('link', { name: 'High 1' }).click()
  await page.getByRole('link', { name: /support$/ }).click()
  await page.waitForURL(/resource/)
  expect(await page.locator('.body del', { hasText: 'refund' }).locator('mark').allInnerTexts()).toEqual(['50'])
  expect(await page.locator('.body ins', { hasText: 'refund' }).locator('mark').allInnerTexts()).toEqual(['5000'])
  await page.getByRole('link', { name: 'Secrets' }).click()
  expect(await page.locator('.secrets > li', { hasText: '1 of 1 consumer is behind' }).innerText()).toContain(
    'credential/wiki',
  )
})

it('scans, reconciles, rotates and pauses by its buttons', async () => {
  const rig = await createRig({ signInToken })
  const { page } = await signedIn(rig)
  const press = async (name: string, notice: string, confirm = false) => {
    await page.getByRole('button', { name, exact: true }).click()
    if (confirm) await page.getByRole('dialog').getByRole('button', { name }).click()
    await page.getByRole('status').getByText(notice).waitFor()
    return (await rig.settle()).remaining
  }

  await rig.tamper('triage', { system: 'Ramble.' })
  expect(await press('Scan all', 'scan of every target is queued')).toHaveLength(1)
  await page.getByRole('link', { name: 'Refresh' }).click()
  await page.locator('.findings .address').click()
  expect(await press('Reconcile', 'Reconciling', true)).toEqual([])

  const before = await rig.world.secret('tracker-token')
  await page.goto('/secrets')
  await press('Rotate', 'rotation of default/secret/tracker-token is queued', true)
  expect(await rig.world.secret('tracker-token')).not.toBe(before)

  await page.goto('/')
  await press('Pause all', 'are paused')
  expect((await rig.get('status')).body.pause).toMatchObject({ actor: 'dashboard:write' })
  await press('Resume all', 'back on')
  expect((await rig.get('status')).body.pause).toBeUndefined()
})

it('names the target in a notice, which a reload does not bring back', async () => {
  const { page } = await signedIn(await createRig({ signInToken }))
  await page.locator('article', { hasText: 'fleet' }).getByRole('button', { name: 'Scan' }).click()
  expect(await page.getByRole('status').innerText()).toContain('A scan of fleet is queued.')
  await page.reload()
  expect(await page.getByRole('status').count()).toBe(0)
})

it('says that an action was not done once the sign-in has lapsed, before and after signing in again', async () => {
  const rig = await createRig({ signInToken })
  const { page } = await signedIn(rig)
  rig.world.clock.advance(13 * HOUR)
  await page.locator('article', { hasText: 'prod' }).getByRole('button', { name: 'Pause' }).click()
  expect(await page.getByRole('alert').innerText()).toContain('this was not done: pause prod')
  await page.getByLabel('API token').fill(WRITE)
  await page.getByRole('button', { name: 'Sign in' }).click()
  await page.getByRole('navigation').waitFor()
  expect(await page.getByRole('alert').innerText()).toContain('this was not done: pause prod')
  expect((await rig.get('status')).body.pauses).toEqual([])
})

it('gives the reason in place of a button that could never work', async () => {
  const rig = await createRig({ signInToken })
  await rig.world.declare(PROJECT.replace('name: tracker-token\n', '$&policy: { mode: observe }\n'))
  const { page, read } = await signedIn(rig)
  const fleet = page.locator('article', { hasText: 'fleet' })
  expect(await fleet.getByRole('button').allInnerTexts()).toEqual(['Scan', 'Pause'])
  expect(await fleet.innerText()).toContain('only a signed-in person can mint')
  for (const path of ['/secrets', '/resource?address=default/secret/tracker-token']) {
    expect(await read(path)).toContain('Cannot rotate here: default/secret/tracker-token is in observe mode')
    expect(await page.getByRole('button', { name: 'Rotate' }).count()).toBe(0)
  }
})

it('has filter boxes that agree with the list after Back', async () => {
  const { page } = await signedIn(await busyProject({ signInToken }))
  const filter = async (text: string, state: string) => {
    await page.getByRole('searchbox').fill(text)
    await page.getByLabel('Any state').selectOption({ label: state })
    await page.getByRole('button', { name: 'Filter' }).click()
    await page.waitForURL(new RegExp(`q=${text}`))
  }
  const seen = () =>
    page.evaluate(() => [
      ...[...document.querySelectorAll<HTMLInputElement>('[name=q], [name=standing]')].map(({ value }) => value),
      document.querySelectorAll('tbody tr').length,
    ])
  await page.goto('/resources')
  await filter('agent', 'Needs attention')
  expect(await page.locator('tbody .badge').allInnerTexts()).toEqual(['Changed · high', 'Changed · low'])
  await filter('vault', 'Nothing wrong')
  for (const expected of [
    ['agent', 'needs_attention', 2],
    ['', '', 13],
  ]) {
    await page.goBack({ waitUntil: 'commit' })
    await expect.poll(seen, { timeout: 5000 }).toEqual(expected)
  }
})

it("opens as many findings as a target's card says", async () => {
  const rig = await busyProject({ signInToken })
  await rig.post('silence', { address: 'prod/claude.agent/triage', until: '4h', reason: 'known' })
  const { page } = await signedIn(rig)
  await page.locator('article').getByRole('link', { name: '2 findings' }).click()
  await page.getByText('2 of 4 open findings').waitFor()
  expect(await page.locator('.findings > li').count()).toBe(2)
})

it('works by keyboard from signing in to signing out', async () => {
  const rig = await createRig()
  const { page } = await open(rig)
  const type = async (text: string, leadsTo: RegExp) => {
    await page.keyboard.type(text)
    await page.waitForURL(leadsTo)
  }
  const tabTo = async (focused: string) => {
    for (let presses = 0; presses < 12 && !(await page.locator(focused).count()); presses++)
      await page.keyboard.press('Tab')
    expect(await page.locator(focused).evaluate((element) => getComputedStyle(element).outlineStyle)).toBe('solid')
  }

  await page.goto('/resources')
  await page.locator('[name=token]:focus').waitFor()
  await type(`${READ}\n`, /\/resources$/)
  await tabTo('.skip:focus')
  await type('\n', /#main$/)
  await tabTo('[name=q]:focus')
  await type('triage\n', /q=triage/)
  expect(await page.locator('tbody tr').count()).toBe(1)
  await tabTo('.bar button:focus')
  await type('\n', /sign-in$/)
  await page.goto('/')
  expect(page.url()).toMatch(/sign-in$/)
})

it('ignores a form on another port of the same host, though the browser sends the cookie with it', async () => {
  const rig = await createRig({ project: '', signInToken })
  const { page, origin, takeComplaints } = await signedIn(rig)
  const form = `<link rel="icon" href="data:,"><form method="post" action="${origin}/actions/pause"><button>Go</button>`
  const neighbour = await listen(() => new Response(form, { headers: { 'content-type': 'text/html' } }))
  const before = rig.footprint()

  await page.goto(neighbour)
  const [reply] = await Promise.all([page.waitForResponse(/actions/), page.getByRole('button').click()])
  await page.getByText('sent from another site').waitFor()
  expect([reply.status(), await reply.request().headerValue('cookie')]).toEqual([403, expect.stringContaining('drift')])
  expect(rig.footprint()).toEqual(before)
  expect(takeComplaints()).toEqual([`${neighbour}/`, expect.stringContaining('403')])
})
