import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { pause, silence } from '../../shared/usecases/commands/controls.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { rotatingWorld } from '../rotation/issuers.ts'
import {
  AUTO,
  active,
  agent,
  bearer,
  brief,
  eventsOf,
  heldBy,
  read,
  secret,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const SKEW = 400 * DAY
const PRUNED = { policy: { mode: 'auto', prune: true } }
const OTHERS = [...'bcdef'].map((name) => agent(name))

/** Leases and scan times are kept apart from the pages, and are not what is tested here. */
async function withClockOff(world: World, by: number, work: () => Promise<unknown>) {
  const shift = (milliseconds: number) => {
    world.clock.advance(milliseconds)
    const { objects } = world.runtime.bucket
    for (const key of objects.keys()) if (/^(leases|status)\//.test(key)) objects.delete(key)
  }
  shift(by)
  await work()
  shift(-by)
}
async function scanAfter(world: World, milliseconds: number) {
  world.clock.advance(milliseconds)
  return world.scan()
}
const rotating = () =>
  appliedWorld([secret('key', { issuer: { type: 'random' }, every: '30d' }), vault(), bearer('c', 'key')], {
    targets: ['prod'],
  })
const summary = async (world: World) => (await listSecrets(world.engine())).find(({ name }) => name === 'key')

describe('after one run with a clock that is 400 days fast', () => {
  it('rotation keeps its pace, however late the next run comes', async () => {
    const world = await rotating()
    await withClockOff(world, SKEW, world.scan)
    await scanAfter(world, 20 * DAY)
    expect((await summary(world)).generation).toBe(2)
    await scanAfter(world, 10 * DAY)
    expect((await summary(world)).generation).toBe(3)
    expect(await heldBy(world, 'c')).toEqual({ token: await world.secret('key') })
  })

  it('it is said once in the history, and in the findings for a day, without counting as drift', async () => {
    const world = await rotating()
    await withClockOff(world, SKEW, world.scan)
    const { length } = world.runtime.bucket.puts
    const notice = { address: 'default', severity: 'info', message: expect.stringContaining('Check the clock') }
    expect((await status(world.engine())).findings).toContainEqual(expect.objectContaining(notice))
    expect(world.runtime.bucket.puts).toHaveLength(length)

    await world.scan()
    expect(await scanAfter(world, HOUR)).toMatchObject({
      summary: { drift: 0 },
      remaining: expect.arrayContaining([expect.objectContaining(notice)]),
    })
    const { events } = await history(world.engine(), { address: 'default', limit: 100 })
    expect(events.filter(({ data }) => data.action === 'correct times')).toHaveLength(1)
    expect((await scanAfter(world, DAY)).remaining).toEqual([])
  })

  it('a token whose lifetime was added to that clock is renewed in time', async () => {
    const { world } = await rotatingWorld('oauth2')
    const life = Date.parse((await summary(world)).expiresAt) - world.clock.now().getTime()
    await withClockOff(world, SKEW, () => world.rotate('key'))
    await world.scan()
    await scanAfter(world, life * 0.7)
    expect((await summary(world)).generation).toBe(3)
  })

  it('the overlap starts again, and then ends', async () => {
    const { world, accepts } = await rotatingWorld('halos')
    const old = await world.secret('key')
    // Less here, since no token lives for 400 days.
    await withClockOff(world, 10 * DAY, () => world.rotate('key'))
    await world.scan()
    await scanAfter(world, 59 * MINUTE)
    expect(accepts(old)).toBe(true)
    await scanAfter(world, MINUTE)
    expect(accepts(old)).toBe(false)
  })

  it('the wait before pruning starts again, and then ends', async () => {
    const world = await appliedWorld([agent('a', {}, PRUNED), ...OTHERS], { targets: ['prod'] })
    await world.declare(OTHERS)
    await withClockOff(world, SKEW, world.scan)
    await scanAfter(world, HOUR)
    expect(active(world, 'agents')).toHaveLength(6)
    await scanAfter(world, 15 * MINUTE)
    expect(active(world, 'agents')).toHaveLength(5)
  })

  it('a heal that was backing off is tried again', async () => {
    const world = await appliedWorld([agent('a', {}, AUTO)], { targets: ['prod'] })
    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    const mend = world.sandbox.fault({ method: 'POST', path: /agents/, status: 400 })
    await withClockOff(world, SKEW, () => world.scan().then(world.scan))
    mend()
    await world.scan()
    await scanAfter(world, 5 * MINUTE)
    expect((await read(world, 'agent', 'a')).system).toBeNull()
  })

  it("a pause from then holds, and lets a person's new value through", async () => {
    const world = await rotating()
    await withClockOff(world, SKEW, () => pause(world.engine()))
    await scanAfter(world, 31 * DAY)
    expect((await summary(world)).generation).toBe(1)
    await world.rotate('key')
    expect(await heldBy(world, 'c')).toEqual({ token: await world.secret('key') })
  })

  it('a silence from then lasts as long as was meant, and one from before stays as it is', async () => {
    const world = await appliedWorld([agent('a'), agent('b')], { targets: ['prod'] })
    const mute = (name: string, length: number) =>
      silence(world.engine(), `prod/claude.agent/${name}`, new Date(world.clock.now().getTime() + length), 'known')
    await mute('a', 2 * SKEW)
    await withClockOff(world, SKEW, () => mute('b', HOUR))
    for (const name of 'ab') await tamper(world, 'agent', name, { system: 'By hand.' })
    expect(await world.drift()).toEqual([])
    world.clock.advance(HOUR)
    expect(brief(await world.drift())).toEqual(['changed b'])
  })

  it('an alert that was kept is still sent before its resolution', async () => {
    const world = await appliedWorld([agent('a')], { targets: ['prod'] })
    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    const mend = world.sandbox.fault({ path: /sink/, status: 403 })
    await withClockOff(world, SKEW, world.scan)
    mend()
    await world.apply()
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
  })
})

describe('one run with a clock that is 400 days slow', () => {
  it('moves no due date, and forces no rotation', async () => {
    const world = await rotating()
    const before = await summary(world)
    await withClockOff(world, -SKEW, world.scan)
    const { remaining } = await scanAfter(world, HOUR)
    expect([await summary(world), remaining]).toEqual([before, []])
  })

  it('cuts no overlap short', async () => {
    const { world, accepts } = await rotatingWorld('halos')
    const old = await world.secret('key')
    await world.rotate('key')
    await withClockOff(world, -SKEW, world.scan)
    await world.scan()
    expect(accepts(old)).toBe(true)
    await scanAfter(world, HOUR)
    expect(accepts(old)).toBe(false)
  })

  it('cuts no wait before pruning short', async () => {
    const world = await appliedWorld([agent('a', {}, PRUNED), ...OTHERS], { targets: ['prod'] })
    await world.declare(OTHERS)
    await withClockOff(world, -SKEW, world.scan)
    await world.scan()
    expect(active(world, 'agents')).toHaveLength(6)
    await scanAfter(world, 15 * MINUTE)
    expect(active(world, 'agents')).toHaveLength(5)
  })
})

it('takes clocks that are four minutes apart as sound', async () => {
  const world = await rotating()
  await withClockOff(world, 4 * MINUTE, () => world.rotate('key'))
  expect((await world.scan()).remaining).toEqual([])
})

it('does not take a new value for an old one because a clock was an hour fast', async () => {
  const world = await rotating()
  world.clock.advance(30 * DAY)
  await withClockOff(world, HOUR, world.scan)
  await world.scan()
  await scanAfter(world, 20 * MINUTE)
  expect((await summary(world)).generation).toBe(2)
})
