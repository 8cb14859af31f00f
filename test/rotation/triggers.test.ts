import { randomUUID } from 'node:crypto'
import { describe, expect, it, onTestFinished } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { bearer, brief, eventsOf, heldBy, secret, vault } from '../support/declarations.ts'
import { goStreamless } from '../support/streamless.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'
import { rotatingWorld } from './issuers.ts'

const RANDOM = { issuer: { type: 'random' } }
const SUPPLIED = 'canary-a-supplied-value'
const NIGHTLY = { policy: { window: { cron: '0 2 * * *', duration: '1h' } } }

const generation = async (world: World, name = 'key') =>
  (await listSecrets(world.engine())).find((one) => one.name === name).generation

async function scanAfter(world: World, milliseconds: number) {
  world.clock.advance(milliseconds)
  return world.scan()
}

async function putInStore(world: World, value: string, location = 'bundles/default/key') {
  const id = randomUUID()
  await world.runtime.secrets.stage(location, id, new Secret(value))
  await world.runtime.secrets.promote(location, id)
  return id
}

describe('a changed version', () => {
  it.each([2, 0, 'after-the-audit'])('rotates once, when it becomes %s', async (version) => {
    const { world, declare, held } = await rotatingWorld('random', { version: 1 })
    const [old] = held()
    await declare({ version })
    await world.scan()
    await world.scan()
    expect(await generation(world)).toBe(2)
    expect(held()).toEqual(Array(3).fill(await world.secret('key')))
    expect(held()).not.toContain(old)
  })

  it('sends the same value again where there is no issuer', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key'), secret('key', { version: 1 })], {
      secrets: { key: SUPPLIED },
    })
    await world.declare([vault(), bearer('c', 'key'), secret('key', { version: 2 })])
    expect((await world.apply()).rotations).toMatchObject([{ outcome: 'resent' }])
    expect(world.writes()).toMatchObject([{ body: { auth: { token: SUPPLIED } } }])
    expect(world.runtime.secrets.values('bundles/')).toEqual([SUPPLIED])
  })
})

describe('a new value in the store', () => {
  it('is stale_secret drift, and is delivered', async () => {
    const { world, held } = await rotatingWorld('random')
    await putInStore(world, SUPPLIED)
    const { findings, remaining } = await world.scan()
    expect(brief(findings)).toEqual(['stale_secret KEY', 'stale_secret c', 'stale_secret d'])
    expect([remaining, held()]).toEqual([[], Array(3).fill(SUPPLIED)])
  })

  it.each([
    ['an issued', RANDOM],
    ['a supplied', {}],
  ])("is delivered at once over %s one, though the store's clock is behind ours", async (_, spec) => {
    const world = await createWorld()
    world.runtime.secrets.clock = { now: () => new Date(world.clock.now().getTime() - MINUTE) }
    await world.declare([vault(), bearer('c', 'key'), secret('key', spec)])
    if (spec !== RANDOM) await world.setSecret('key', 'canary-an-earlier-value')
    await world.apply()
    await putInStore(world, SUPPLIED)
    await world.scan()
    expect(await heldBy(world, 'c')).toEqual({ token: SUPPLIED })
  })

  it("is not a stale read of one that ours replaced, though the store's clock is ahead of ours", async () => {
    const world = await createWorld()
    world.runtime.secrets.clock = { now: () => new Date(world.clock.now().getTime() + 5 * MINUTE) }
    await world.declare([vault(), bearer('c', 'key'), secret('key', RANDOM)])
    await world.apply()
    await world.runtime.secrets.stage('bundles/default/key', 'never-seen', new Secret(SUPPLIED))
    world.clock.advance(MINUTE)
    await world.rotate('key')
    const token = await world.secret('key')
    await world.runtime.secrets.promote('bundles/default/key', 'never-seen')
    await world.scan()
    expect(await heldBy(world, 'c')).toEqual({ token })
  })

  it('is not a stale read of a version that we know, unless that lasts', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], { secrets: { key: SUPPLIED } })
    const first = await world.runtime.secrets.current('bundles/default/key')
    await world.setSecret('key', 'canary-a-later-value')
    await world.runtime.secrets.promote('bundles/default/key', first.id)
    await scanAfter(world, 5 * MINUTE)
    expect(await generation(world)).toBe(2)
    await scanAfter(world, 10 * MINUTE)
    expect(await heldBy(world, 'c')).toEqual({ token: SUPPLIED })
  })
})

describe('every', () => {
  it('rotates at that age, and writes no version in 1,000 scans before it', async () => {
    onTestFinished(goStreamless())
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '30d' })], {
      config: { targets: { fleet: null, gateway: null, prod: { policy: {} } } },
      warm: true,
    })
    const pageWrites = () => world.runtime.bucket.puts.filter(({ key }) => key.startsWith('ledger/')).length
    const before = pageWrites()
    for (let scan = 0; scan < 1000; scan++) await scanAfter(world, 43 * MINUTE)
    expect([world.runtime.secrets.values('bundles/').length, pageWrites()]).toEqual([1, before])
    await scanAfter(world, 4 * HOUR)
    await scanAfter(world, HOUR)
    expect(world.runtime.secrets.values('bundles/')).toHaveLength(2)
  })

  it('counts from the age of a value that was there before the declaration', async () => {
    const world = await createWorld()
    await putInStore(world, SUPPLIED)
    world.clock.advance(20 * DAY)
    await world.declare([secret('key', { ...RANDOM, every: '30d', version: 7 })])
    await world.apply()
    await scanAfter(world, 9 * DAY)
    expect(await world.secret('key')).toBe(SUPPLIED)
    await scanAfter(world, DAY)
    expect(await world.secret('key')).not.toBe(SUPPLIED)
  })

  it('gives `expiring` where there is no issuer', async () => {
    const world = await appliedWorld([secret('key', { every: '30d' })], { secrets: { key: SUPPLIED } })
    expect(brief((await scanAfter(world, 30 * DAY)).remaining)).toEqual(['expiring key'])
    expect((await world.setSecret('key', 'canary-a-later-value')).remaining).toEqual([])
  })

  it('has a floor, which does not hold back a person', async () => {
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '10m' })])
    await world.rotate('key')
    await world.rotate('key')
    expect(await generation(world)).toBe(3)
    await world.declare([secret('key', { ...RANDOM, every: '5m' })])
    expect(await world.drift()).toMatchObject([{ type: 'unreadable', message: expect.stringContaining('10m or more') }])
  })

  it('spreads out many secrets that fall due together', async () => {
    const world = await appliedWorld(
      Array.from({ length: 50 }, (_, index) => secret(`key${index}`, { ...RANDOM, every: '30d' })),
    )
    const issued = async (wait: number) => {
      await scanAfter(world, wait)
      return world.runtime.secrets.values('bundles/').length - 50
    }
    expect([await issued(30 * DAY), await issued(5 * MINUTE), await issued(5 * MINUTE)]).toEqual([20, 40, 50])
  })

  it('waits for the window', async () => {
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '1h' }, NIGHTLY)])
    expect((await scanAfter(world, 16 * HOUR)).remaining).toEqual([])
    expect(await generation(world)).toBe(1)
    await scanAfter(world, HOUR)
    expect(await generation(world)).toBe(2)
  })

  it('alerts when a pause has kept it overdue', async () => {
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '1d' })])
    await pause(world.engine())
    expect((await scanAfter(world, 2 * DAY)).remaining).toMatchObject([{ type: 'expiring', severity: 'high' }])
  })
})

describe('a nearing expiry', () => {
  it.each(['oauth2', 'github_app'] as const)(
    'renews a token of %s in time, even outside the window',
    async (issuer) => {
      const { world, held, accepts } = await rotatingWorld(issuer, {}, NIGHTLY)
      for (let scan = 0; scan < 36; scan++) {
        world.clock.advance(5 * MINUTE)
        expect(held().every(accepts)).toBe(true)
        expect((await world.scan()).remaining).toEqual([])
      }
      expect(await generation(world)).toBeGreaterThan(3)
    },
  )
})

it('renews a short-lived token as soon as its issuer is back, however often that failed', async () => {
  const { world, held, accepts } = await rotatingWorld('oauth2')
  const recover = world.sandbox.fault({ path: '/oauth/token', status: 503 })
  for (let scan = 0; scan < 24; scan++) await scanAfter(world, 5 * MINUTE)
  expect(eventsOf(world, 'rotation.failed')).toHaveLength(1)
  recover()
  expect((await scanAfter(world, 5 * MINUTE)).remaining).toEqual([])
  expect(held().every(accepts)).toBe(true)
})

describe('a first value', () => {
  it.each([
    ['manual', ['missing key']],
    ['auto', []],
    ['observe', ['missing key']],
  ])('in %s mode', async (mode, remaining) => {
    const world = await createWorld()
    await world.declare([secret('key', RANDOM, { policy: { mode } })])
    expect(brief((await world.scan()).remaining)).toEqual(remaining)
    expect(eventsOf(world, 'rotation')).toHaveLength(1 - remaining.length)
  })

  it('lets `auto` consumers be created in the same scan', async () => {
    const world = await createWorld({ config: { policy: { mode: 'auto' } } })
    await world.declare([vault(), bearer('c', 'key'), secret('key', RANDOM)])
    expect((await world.scan()).remaining).toEqual([])
  })
})

it('keeps a secret’s value, and sends nothing, through `moved_from`', async () => {
  const world = await appliedWorld([vault(), bearer('c', 'old'), secret('old', RANDOM)])
  const value = await world.secret('old')
  await world.declare([vault(), bearer('c', 'key'), secret('key', RANDOM, { moved_from: 'old' })])
  expect((await world.apply()).remaining).toEqual([])
  expect([await world.secret('key'), world.writes()]).toEqual([value, []])
})

it('waits for the consumers of another bundle that reads the same place in the store', async () => {
  const grant = { targets: ['prod', 'fleet'], secrets: ['shared/*'] }
  const world = await createWorld({
    config: { bundles: { first: { path: 'first', ...grant }, second: { path: 'second', ...grant } } },
  })
  await world.declare(
    [{ kind: 'halos.token', name: 'owned', spec: { role: 'viewer', store: 'shared/key', overlap: '0s' } }],
    'first/main.yaml',
  )
  await world.declare([vault(), bearer('c', 'key'), secret('key', { store: 'shared/key' })], 'second/main.yaml')
  await world.apply()
  await world.scan()
  await world.apply()
  const old = (await heldBy(world, 'c')).token
  const recover = world.sandbox.fault({ method: 'POST', path: /credentials\//, status: 400 })
  await world.rotate('owned')
  expect(world.sandbox.halos.accepts(old)).toBe(true)
  recover()
  await scanAfter(world, HOUR)
  await world.scan()
  expect([old, (await heldBy(world, 'c')).token].map(world.sandbox.halos.accepts)).toEqual([false, true])
})
