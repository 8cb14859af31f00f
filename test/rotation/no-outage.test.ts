import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { brief, eventsOf } from '../support/declarations.ts'
import { ENDPOINT } from '../support/world.ts'
import { enduringWorld, rotatingWorld } from './issuers.ts'

const OVERLAP = 10 * MINUTE

it.each(['halos', 'http', 'oauth2'] as const)(
  'never refuses a client through 100 rotations by %s',
  async (issuer) => {
    const { world, held, accepts, liveCount } = await enduringWorld(issuer, { overlap: '10m' })
    // The client tries every value that any consumer has held within the overlap, around each request that we send.
    const lastHeld = new Map<string, number>()
    const refused: string[] = []
    let uses = 0
    const use = () => {
      const now = world.clock.now().getTime()
      for (const value of held()) lastHeld.set(value, now)
      for (const [value, at] of lastHeld) {
        if (now - at >= OVERLAP) lastHeld.delete(value)
        else if (++uses && !accepts(value)) refused.push(`after ${now - at} ms`)
      }
    }
    const send = world.sandbox.fetch
    world.sandbox.fetch = (url, init) => {
      use()
      return send(url, init).finally(use)
    }

    const rounds = fc.sample(
      fc.record({ back: fc.boolean(), flaky: fc.boolean(), minutes: fc.constantFrom(0, 1, 4, 11) }),
      100,
    )
    for (const { back, flaky, minutes } of rounds) {
      if (flaky) world.sandbox.fault({ method: 'PUT', path: /secrets/, status: 503, times: 1 })
      expect((await world.rotate('key')).rotations).toMatchObject([{ outcome: 'rotated' }])
      if (back) await rollback(world.engine(), { name: 'key' })
      world.clock.advance(minutes * MINUTE)
      await world.scan()
    }
    expect(refused).toEqual([])
    expect(uses).toBeGreaterThan(5000)
    world.clock.advance(OVERLAP)
    await world.scan()
    expect(liveCount()).toBe(1)
  },
  180_000,
)

describe('the old value', () => {
  it('outlives the last delivery by the overlap, however late that is', async () => {
    const { world, accepts } = await rotatingWorld('halos')
    const old = await world.secret('key')
    const recover = world.sandbox.fault({ method: 'PUT', path: /secrets/, status: 400 })
    await world.rotate('key')
    world.clock.advance(2 * DAY)
    expect(brief((await world.scan()).remaining)).toEqual(['stale_secret KEY', 'unhealthy key'])

    recover()
    world.clock.advance(HOUR)
    await world.scan()
    world.clock.advance(59 * MINUTE)
    await world.scan()
    expect(accepts(old)).toBe(true)
    world.clock.advance(MINUTE)
    expect((await world.scan()).remaining).toEqual([])
    expect(accepts(old)).toBe(false)
  })

  it('is not revoked while paused', async () => {
    const { world, liveCount } = await rotatingWorld('halos')
    await world.rotate('key')
    await pause(world.engine(), 'fleet')
    world.clock.advance(DAY)
    await world.scan()
    expect(liveCount()).toBe(2)
  })

  it('keeps working while the store is down', async () => {
    const { world, held, accepts, liveCount } = await rotatingWorld('halos', { overlap: '0s' })
    const before = held()
    world.runtime.secrets.stage = () => Promise.reject(new Error('the store is down'))
    expect((await world.rotate('key')).rotations).toMatchObject([{ outcome: 'failed' }])
    expect(held()).toEqual(before)
    expect([before.every(accepts), liveCount()]).toEqual([true, 1])
  })

  it('cannot be rolled back to once it is revoked, by us or by anyone', async () => {
    const { world } = await rotatingWorld('halos')
    await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('no previous value')
    await world.rotate('key')
    await world.sandbox.halos.call('POST', `/api/v1/service-tokens/${world.sandbox.halos.tokens()[0].id}/revoke`, {
      reason: 'x',
    })
    await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('revoked')
    await world.rotate('key')
    world.clock.advance(HOUR)
    await world.scan()
    await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('revoked')
  })
})

describe('verify', () => {
  const verified = () => rotatingWorld('halos', { verify: { url: `${ENDPOINT}/verify` } })

  it('revokes a value that is refused, never promotes it, and alerts', async () => {
    const { world, held, liveCount } = await verified()
    const old = await world.secret('key')
    world.sandbox.fault({ path: '/verify', status: 403 })
    expect(brief((await world.rotate('key')).remaining)).toEqual(['unhealthy key'])
    expect([await world.secret('key'), ...held()]).toEqual(Array(4).fill(old))
    expect(liveCount()).toBe(1)
    expect(eventsOf(world, 'rotation.failed')).toHaveLength(1)
  })

  it('that cannot be reached is tried again with the same value, with nobody there', async () => {
    const { world, held } = await verified()
    const recover = world.sandbox.fault({ path: '/verify', status: 503 })
    await world.rotate('key')
    const pending = world.runtime.secrets.values('bundles/').at(-1)
    recover()
    world.clock.advance(5 * MINUTE)
    expect((await world.scan()).remaining).toEqual([])
    expect(held()).toEqual(Array(3).fill(pending))
  })

  it('that never answers ends in the value being given up', async () => {
    const { world, liveCount } = await verified()
    world.sandbox.fault({ path: '/verify', status: 503 })
    await world.rotate('key')
    for (let scan = 0; scan < 3; scan++) {
      world.clock.advance(HOUR)
      await world.scan()
    }
    expect(liveCount()).toBe(1)
  })
})

it('issues one value when two rotations start at once', async () => {
  const { world } = await rotatingWorld('halos')
  const results = await Promise.all([world.rotate('key'), world.rotate('key')])
  expect(results.map(({ rotations }) => rotations[0].outcome).sort()).toEqual(['overtaken', 'rotated'])
  expect(world.sandbox.halos.tokens()).toHaveLength(2)
})
