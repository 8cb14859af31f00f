import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import { planRotations, rotateNow } from '../../shared/usecases/commands/rotate-now.ts'
import { enduringWorld, ISSUERS } from './issuers.ts'

/**
 * How a run is cut short at an outside call. A dead process makes no further call of any sort.
 * One whose reply is lost sees an error, and goes on as best it can.
 */
const ENDS = ['dies before', 'dies after', 'loses the reply of'] as const

/** What a store answers by itself. */
const NO_CALL = ['describe', 'pace']

/** An engine that meets its end at the nth call to a platform, an issuer, the bucket, the store or the queue. */
function doomedEngine(world, end: (typeof ENDS)[number], nth: number) {
  let calls = 0
  const isDead = () => calls >= nth && end !== 'loses the reply of'
  const intercept =
    (call) =>
    async (...args) => {
      if (isDead()) throw new Error('dead')
      const isTheOne = ++calls === nth
      const result = isTheOne && end === 'dies before' ? undefined : await call(...args)
      if (isTheOne) throw new Error('cut off')
      return result
    }
  const wrap = (service) =>
    new Proxy(service, {
      get(target, name) {
        const method = target[name]?.bind(target)
        return method && !NO_CALL.includes(name) ? intercept(method) : method
      },
    })
  const { bucket, secrets, queue, process } = world.runtime
  const runtime = { bucket: wrap(bucket), secrets: wrap(secrets), queue: wrap(queue), process }
  const env = { ...world.env, HALO_SESSION: KEYS.halosSession }
  return { engine: world.engine({ runtime, env, fetch: intercept(world.sandbox.fetch) }), wasCut: () => calls >= nth }
}

/** The schedule alone, with nobody signed in, until leases and the search for strays have run out. */
async function resume(world, wait = 16) {
  world.runtime.queue.take()
  for (const minutes of [2, wait]) {
    world.clock.advance(minutes * MINUTE)
    await world.scan()
  }
}

describe.each(ISSUERS)('a rotation by %s', (issuer) => {
  // These two cannot list their tokens, so one whose reply was lost is left to expire.
  const canFindStrays = issuer !== 'oauth2' && issuer !== 'github_app'

  it.each(ENDS)(
    'is safe if the process %s each outside call in turn',
    async (end) => {
      const { world, held, accepts, liveCount } = await enduringWorld(issuer, { overlap: '0s' })
      let cuts = 0
      for (let nth = 1; ; nth++) {
        const before = liveCount()
        const plan = await planRotations(world.engine(), { name: 'key' })
        const { engine, wasCut } = doomedEngine(world, end, nth)
        await rotateNow(engine, plan).catch(() => undefined)
        if (!wasCut()) break
        cuts++
        if (issuer !== 'random') expect(held().every(accepts), `a consumer is refused after call ${nth}`).toBe(true)

        // Failures add up over the rounds, so the longest backoff is waited out where tokens last that long.
        await resume(world, canFindStrays ? 60 : 16)
        expect(held(), `after call ${nth}`).toEqual(Array(3).fill(await world.secret('key')))
        if (issuer === 'random') continue
        expect(accepts(await world.secret('key')), `after call ${nth}`).toBe(true)
        expect(liveCount(), `after call ${nth}`).toBeLessThanOrEqual(canFindStrays ? 1 : before + 1)
      }
      expect(cuts).toBeGreaterThan(30)
      expect(await world.drift()).toEqual([])
    },
    180_000,
  )
})

it('finishes a rollback that died at any call', async () => {
  const { world, held, accepts } = await enduringWorld('http')
  for (let nth = 1; ; nth++) {
    await world.rotate('key')
    const { engine, wasCut } = doomedEngine(world, 'dies after', nth)
    await rollback(engine, { name: 'key' }).catch(() => undefined)
    if (!wasCut()) break
    await resume(world)
    expect(held(), `after call ${nth}`).toEqual(Array(3).fill(await world.secret('key')))
    expect(held().every(accepts)).toBe(true)
  }
}, 180_000)
