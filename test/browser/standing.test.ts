import { expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { createRig, PROJECT, type Rig } from '../http/rig.ts'
import { AUTO, agent, bearer, secret, tamper, vault } from '../support/declarations.ts'
import { signInToken, useBrowser } from './browser.ts'

const { signedIn } = useBrowser()
const at = (address: string) => `/resource?address=${address}`
const SUPPORT = at('prod/claude.agent/support')
const row = (name: string) => `tbody tr:has-text("/${name}")`
const secretRow = (name: string) => `.secrets > li:has(a[href$="${name}"])`
const PROD = 'article:has-text("prod")'

async function rigWith(docs: object[]) {
  const rig = await createRig({ signInToken, project: '' })
  await rig.world.declare(docs)
  await rig.world.apply()
  return rig
}
const takeDown = ({ world }: Rig) => world.sandbox.fault({ path: /^\/v1\/(agents|vaults)/, status: 401 })

it('does not call a declaration in sync that was edited since, nor anything after three days', async () => {
  const rig = await createRig({ signInToken })
  await rig.world.scan()
  const { read, page } = await signedIn(rig)
  expect(await read('/resources', row('triage'))).toContain('In sync just now')

  await rig.world.declare(PROJECT.replace('Be brief.', 'Be terse.'))
  expect(await read('/resources', row('triage'))).toContain('Unknown Its declaration, or the config')
  expect(await read('/resources', row('support'))).toContain('In sync')
  expect(await read('/', 'h1')).toBe('Not everything has been checked')

  rig.world.clock.advance(3 * DAY)
  await page.goto(`/sign-in?token=${signInToken}`)
  for (const path of ['/', '/resources', '/secrets', SUPPORT]) {
    expect(await read(path)).toContain('Since 2027-01-04 09:00:00 UTC, 3d ago')
    expect(await page.locator('.badge.good').count()).toBe(0)
  }
})

it('does not call a consumer in sync that is behind while its target is down', async () => {
  const rig = await createRig({ signInToken })
  await rig.world.scan()
  takeDown(rig)
  await rig.post('rotate', { name: 'tracker-token' })
  await rig.settle()
  const { read } = await signedIn(rig)
  expect(await read('/resources', row('tracker'))).toMatch(/Behind · low .*The target prod cannot be read/)
})

it('dates an outage from its start, and shows it wherever it matters', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f']
  const rig = await rigWith(
    names
      .map((name) => ({ kind: 'halos.token', name, spec: { role: 'viewer', ttl: '720h' } }))
      .concat(agent('support') as never),
  )
  for (const { id } of rig.world.sandbox.halos.tokens()) rig.world.sandbox.halos.alterToken(id, { role: 'admin' })
  takeDown(rig)
  for (const hours of [0, 2, 3]) {
    rig.world.clock.advance(hours * HOUR)
    await rig.world.scan()
  }
  const { read } = await signedIn(rig)
  const since = 'Since 2027-01-04 09:00:00 UTC, 5h ago'
  expect(await read('/', PROD)).toMatch(new RegExp(`Unreadable .*${since}`))
  expect(await read('/', '.findings > li >> nth=0')).toMatch(/prod It could not be read.*since 5h ago/)
  expect(await read('/findings?bundle=default')).toContain('It could not be read')
  expect((await rig.get('findings?bundle=default&type=unreadable')).body.items).toHaveLength(1)
  for (const [path, part] of [
    ['/resources', row('support')],
    [SUPPORT, 'main'],
  ])
    expect(await read(path, part)).toMatch(new RegExp(`Unknown .*The target prod cannot be read.*${since}`))
})

it('gives the cause of each secret that is not current, as the API does, and finds those', async () => {
  const random = { issuer: { type: 'random' } }
  const rig = await createRig({ signInToken, project: '' })
  const { world } = rig
  const holders = { ant: 'slow', bee: 'slow', cat: 'meddled', dog: 'pasted', eel: 'failing', fox: 'sound' }
  await world.declare([
    vault(),
    ...Object.entries(holders).map(([name, from]) => bearer(name, from)),
    ...['slow', 'meddled', 'failing', 'sound'].map((name) => secret(name, random)),
  ])
  await world.setSecret('pasted', 'dummy-pasted-value')
  await world.apply()
  world.clock.advance(10 * MINUTE)
  await tamper(world, 'credential', 'cat', { auth: { type: 'static_bearer', token: 'dummy-theirs' } })
  const [, bee] = (await world.idOf('prod/claude.credential/bee')).split('/')
  world.sandbox.fault({ method: 'POST', path: new RegExp(bee), status: 400 })
  const { secrets } = world.runtime
  const stage = secrets.stage.bind(secrets)
  secrets.stage = (place, ...rest) =>
    place.endsWith('failing') ? Promise.reject(new Error('no room')) : stage(place, ...rest)
  for (const name of ['slow', 'failing']) await rig.post('rotate', { name })
  await rig.post('revoke', { name: 'pasted', reason: 'in a chat' })
  await rig.settle()
  await world.scan()

  const { read, page } = await signedIn(rig)
  const shown = (name: string) => read('/secrets', secretRow(name))
  expect(await shown('slow')).toMatch(/1 of 2 consumers is behind.*bee Behind .*Sending it failed.*Next try in \dm/)
  expect(await shown('failing')).toMatch(/Rotation failed · high.*no room.*Next try/)
  expect(await shown('meddled')).toMatch(/Overwritten · .*0 of 1 confirmed/)
  expect(await shown('pasted')).toMatch(/0 of 1 confirmed.*dog Leaked · critical/)
  expect(await shown('sound')).toMatch(/Current .*1 up to date/)
  const wanting = (await rig.get('secrets?standing=needs_attention')).body.items
  for (const { name, standing } of wanting)
    expect(await shown(name)).toContain(standing.reasons[0].message.replaceAll('`', ''))

  await page.getByLabel('Any state').selectOption({ label: 'Needs attention' })
  await page.getByRole('button', { name: 'Filter' }).click()
  await page.waitForURL(/standing/)
  const listed = page.locator('.secrets > li > div:first-child > .address')
  expect(await listed.allInnerTexts()).toEqual(
    ['failing', 'meddled', 'pasted', 'slow'].map((name) => `default/secret/${name}`),
  )
  await page.goto('/secrets?q=fox')
  expect(await listed.allInnerTexts()).toEqual(['default/secret/sound'])
})

it('shows a pause on every page, and promises no heal during it', async () => {
  const rig = await createRig({ signInToken })
  await rig.post('pause', { target: 'prod', reason: 'incident 42' })
  await rig.tamper('support', { system: 'Be rude.' })
  await rig.world.scan()
  const { read } = await signedIn(rig)
  for (const path of ['/', '/findings', '/resources', '/secrets', '/history', SUPPORT])
    expect(await read(path)).toContain('paused unattended writes to prod just now: incident 42')
  expect(await read(SUPPORT, 'h1')).toBe('support Changed · low Paused')
  expect(await read(SUPPORT, '.body > .message')).toContain('It is healed once the pause is lifted')
})

it('keeps each diff after a heal, behind 80 other events and across a rename', async () => {
  const named = (name: string, rest = {}) => [
    agent(name, { name: 'Support', system: 'Be kind.' }, { ...AUTO, ...rest }),
  ]
  const rig = await rigWith(named('support'))
  const { world } = rig
  for (const system of ['Be rude.', 'Be loud.']) {
    world.clock.advance(MINUTE)
    await rig.tamper('support', { system })
    await world.scan()
  }
  for (let others = 0; others < 80; others++) {
    world.clock.advance(5000)
    await rig.post('silence', { address: 'fleet', until: '1h', reason: 'noise' })
    await rig.settle()
  }
  const { read, page } = await signedIn(rig)
  expect(await read('/', '.heals')).toMatch(
    /support Healed by driftwarden 7m ago.*Be kind\. Be loud\..*Be kind\. Be rude\./,
  )
  expect(await read(SUPPORT, '.events ins')).toBe('Be loud. Be rude.')

  await world.declare(named('helpdesk', { moved_from: 'support' }))
  await world.scan()
  await world.declare(named('helpdesk'))
  expect(await read(at('prod/claude.agent/helpdesk'), '.events ins')).toBe('Be loud. Be rude.')
  await page.goto('/history')
  await page.getByRole('searchbox').fill('helpd')
  await page.keyboard.press('Enter')
  await page.waitForURL(/q=helpd/)
  const found = await page.locator('.events').innerText()
  expect(found).toContain('It was prod/claude.agent/support.')
  expect(found).toMatch(/Finding opened: changed.*\s+2027-01-04 09:01:00 UTC/)
  expect(found).not.toContain('noise')
})
