import { pino } from 'pino'
import { describe, expect, it } from 'vitest'
import { DAY, MINUTE, SECOND } from '../../shared/core/duration.ts'
import { type Lease, LeaseBusy, withLease } from '../../shared/ledger/lease.ts'
import { isBackingOff } from '../../shared/ledger/retry.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'

const TERMS = { name: 'targets/prod', requestMs: 30 * SECOND }
const TERM = 90 * SECOND

function setUp() {
  const clock = fakeClock()
  const runtime = memoryRuntime(clock)
  const run = (skew = 0) =>
    createEngine({
      runtime,
      declared: undefined,
      log: pino({ enabled: false }),
      clock: { ...clock, now: () => new Date(clock.now().getTime() + skew) },
    })
  const take = (waitMs?: number, skew = 0) => withLease(run(skew), { ...TERMS, waitMs }, async () => 'taken')
  const abandon = (skew: number, terms = TERMS) =>
    new Promise<Lease>((held) => void withLease(run(skew), terms, (lease) => new Promise(() => held(lease))))
  return { clock, run, take, abandon }
}

describe('a lease that a clock 400 days fast wrote', () => {
  it('runs out after one term', async () => {
    const { clock, take, abandon } = setUp()
    await abandon(400 * DAY)
    const start = clock.now().getTime()
    expect([await take(), clock.now().getTime() - start]).toEqual(['taken', TERM])
  })

  it("runs out after its holder's own term, though no single run waits that long", async () => {
    const { clock, take, abandon } = setUp()
    await abandon(400 * DAY, { ...TERMS, requestMs: 5 * MINUTE })
    await expect(take(0)).rejects.toThrow(LeaseBusy)
    clock.advance(10 * MINUTE)
    await expect(take(0)).rejects.toThrow(LeaseBusy)
    clock.advance(MINUTE)
    expect(await take(0)).toBe('taken')
  })

  it('keeps others out for as long as its holder renews it, and is free once released', async () => {
    const { clock, run, take } = setUp()
    await withLease(run(400 * DAY), TERMS, async (lease) => {
      for (let request = 0; request < 10; request++) {
        await lease.keep()
        clock.advance(TERMS.requestMs)
        await expect(take(0)).rejects.toThrow(LeaseBusy)
      }
    })
    expect(await take(0)).toBe('taken')
  })
})

it('lets no waiter with a slow clock shorten a lease for others', async () => {
  const { take, abandon } = setUp()
  await abandon(0)
  await expect(take(0, -400 * DAY)).rejects.toThrow(LeaseBusy)
  await expect(take(0)).rejects.toThrow(LeaseBusy)
})

it('does not back off for a failure that is dated 400 days ahead', () => {
  const now = new Date('2027-01-04T09:00:00Z')
  const failed = (ahead: number) => ({ count: 5, at: new Date(now.getTime() + ahead).toISOString() })
  expect([-MINUTE, SECOND, 400 * DAY].map((ahead) => isBackingOff(failed(ahead), now))).toEqual([true, true, false])
})
