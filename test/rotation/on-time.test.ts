import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { DAY, HOUR, MINUTE, SECOND } from '../../shared/core/duration.ts'
import { cadenceOf } from '../../shared/ledger/cadence.ts'
import { bearer, heldBy, secret, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'
import { SETTINGS } from './issuers.ts'

const RANDOM = { issuer: { type: 'random' } }
const ONE_TARGET = { targets: ['prod'], warm: true }

/** How many values there are after each gap and the run that ends it. */
async function valuesAfter(world: World, gaps: number[], run = () => world.scan()) {
  const counts = []
  for (const gap of gaps) {
    world.clock.advance(gap)
    await run()
    counts.push(world.runtime.secrets.values('bundles/').length)
  }
  return counts
}

describe('a period', () => {
  const daily = (count = 1) =>
    appliedWorld(
      Array.from({ length: count }, (_, index) => secret(`key${index}`, { ...RANDOM, every: '1d' })),
      ONE_TARGET,
    )

  it.each([3 * SECOND, 40 * MINUTE])('is not lost to a daily scan that starts %d ms early', async (early) => {
    expect(await valuesAfter(await daily(), Array(6).fill(DAY - early))).toEqual([2, 3, 4, 5, 6, 7])
  })

  it('is not lost to a daily `rotate --due`', async () => {
    const world = await daily()
    expect(await valuesAfter(world, [DAY - SECOND, DAY - SECOND], () => world.rotate())).toEqual([2, 3])
  })

  it('is not cut short where scans are frequent', async () => {
    const counts = await valuesAfter(await daily(), Array(48).fill(HOUR))
    expect([counts.indexOf(2), counts.indexOf(3)]).toEqual([23, 47])
  })

  it('is not lost to spreading where the next run is a period away', async () => {
    const counts = await valuesAfter(await daily(25), [DAY, DAY, DAY, DAY])
    expect(counts[3] - counts[2]).toBe(25)
  })

  it('is not lost to the floor', async () => {
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '10m' })], ONE_TARGET)
    expect(await valuesAfter(world, Array(4).fill(5 * MINUTE - SECOND))).toEqual([1, 2, 2, 3])
  })

  it('is not lost to a weekly window that closes just before it ends', async () => {
    const window = { cron: '1 8 * * MON', duration: '1h' }
    const world = await appliedWorld([secret('key', { ...RANDOM, every: '7d' }, { policy: { window } })], ONE_TARGET)
    await valuesAfter(world, [7 * DAY - 2 * HOUR, ...Array(6).fill(5 * MINUTE)])
    expect(await valuesAfter(world, [25 * MINUTE, 10 * MINUTE, 10 * MINUTE])).toEqual([1, 2, 2])
  })
})

describe('a short-lived token', () => {
  async function lasting(life: number, pace?: number) {
    const world = await createWorld(ONE_TARGET)
    const { sandbox, clock } = world
    const ends = new Map<string, number>()
    const platforms = sandbox.fetch
    sandbox.fetch = async (url, init) => {
      if (!String(url).endsWith('/oauth/token')) return platforms(url, init)
      const access_token = `canary-short-lived-${ends.size}`
      ends.set(access_token, clock.now().getTime() + life)
      return Response.json({ access_token, token_type: 'Bearer', expires_in: life / SECOND })
    }
    world.runtime.secrets.pace = () => pace
    await world.declare([
      secret('key', { issuer: { type: 'oauth2', ...SETTINGS.oauth2 } }),
      vault(),
      bearer('c', 'key'),
    ])
    await world.setSecret('needed', KEYS.oauthClientSecret)
    const { remaining } = await world.apply()
    const isAlive = async () => ends.get((await heldBy(world, 'c')).token) > clock.now().getTime()
    return { world, remaining, isAlive, ends }
  }

  it.each([
    [8 * MINUTE, 5 * MINUTE, 9],
    [8 * MINUTE, MINUTE, 2],
    [12 * MINUTE, 5 * MINUTE, 5],
  ])('of %d ms never dies between scans %d ms apart', async (life, gap, issued) => {
    const { world, isAlive, ends } = await lasting(life)
    for (let scan = 0; scan < 8; scan++) {
      world.clock.advance(gap)
      expect(await isAlive()).toBe(true)
      expect((await world.scan()).remaining).toEqual([])
    }
    expect(ends.size).toBeGreaterThanOrEqual(issued)
    expect(ends.size).toBeLessThanOrEqual(issued + 2)
  })

  it.each([
    [4 * MINUTE, undefined, 'Scan at least every 2m'],
    [8 * MINUTE, 10 * MINUTE, 'its store sustains one new version in 10m'],
  ])('of %d ms is reported with its first value', async (life, pace, message) => {
    expect((await lasting(life, pace)).remaining).toMatchObject([
      { type: 'unhealthy', message: expect.stringContaining(message) },
    ])
  })

  it('is reported while scans come too seldom for it', async () => {
    const { world } = await lasting(HOUR)
    await valuesAfter(world, [0, 2 * HOUR, 2 * HOUR])
    expect(await world.drift()).toMatchObject([{ message: expect.stringContaining('Scan at least every 30m') }])
    await valuesAfter(world, Array(4).fill(30 * MINUTE))
    expect(await world.drift()).toEqual([])
  })
})

it.each([
  ['nothing is known', [], 5],
  ['there was one outage', [5, 5, 600, 5], 5],
  ['someone scanned in between', [60, 20, 10, 30, 60], 60],
])('knows the usual gap between scans when %s', (_, minutes, usual) => {
  expect(cadenceOf(minutes.map((count) => count * MINUTE)).usual).toBe(usual * MINUTE)
})
