import { pino } from 'pino'
import { expect, it } from 'vitest'
import { MINUTE, SECOND } from '../../shared/core/duration.ts'
import { LeaseBusy, LeaseLost, withLease } from '../../shared/ledger/lease.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'

const TERMS = { name: 'targets/prod', requestMs: 30 * SECOND, waitMs: 0 }

function setUp() {
  const clock = fakeClock()
  const runtime = memoryRuntime(clock)
  const run = (actor: string, process = runtime.process) =>
    createEngine({ runtime: { ...runtime, process }, declared: undefined, log: pino({ enabled: false }), clock, actor })
  const take = (...who) => withLease(run(...who), TERMS, async () => 'taken')
  return { clock, runtime, run, take }
}

it('keeps others out, naming its holder, until it is released', async () => {
  const { run, take } = setUp()
  await withLease(run('first'), TERMS, async () => {
    await expect(take('second')).rejects.toThrow(LeaseBusy)
    await expect(take('second')).rejects.toThrow('first is working on targets/prod')
  })
  expect(await take('second')).toBe('taken')
})

it('always outlasts the next request once it has been kept', async () => {
  const { clock, run, take } = setUp()
  await withLease(run('first'), TERMS, async (lease) => {
    for (let request = 0; request < 10; request++) {
      await lease.keep()
      clock.advance(TERMS.requestMs)
      await expect(take('second')).rejects.toThrow(LeaseBusy)
    }
  })
})

it('stops a holder that froze while another took over, and is not released by it', async () => {
  const { clock, run, take } = setUp()
  let finish: () => void
  let successor: Promise<unknown>
  await withLease(run('frozen'), TERMS, async (lease) => {
    clock.advance(2 * MINUTE)
    await new Promise((started) => {
      successor = withLease(run('second'), TERMS, () => {
        started(undefined)
        return new Promise<void>((resolve) => {
          finish = resolve
        })
      })
    })
    expect(() => lease.assertHeld()).toThrow(LeaseLost)
    await expect(lease.keep()).rejects.toThrow(LeaseLost)
  })
  await expect(take('third')).rejects.toThrow('second is working')
  finish()
  await successor
})

it('is taken at once from a process that is known to have ended', async () => {
  const { run, take } = setUp()
  await withLease(run('killed'), TERMS, async () => {
    expect(await take('second', { id: 'other', hasEnded: (id) => id === 'test' })).toBe('taken')
  })
})

it('is held when its write landed and was answered with a conflict', async () => {
  const { runtime, take } = setUp()
  const put = runtime.bucket.put.bind(runtime.bucket)
  runtime.bucket.put = (...args) => put(...args).then(() => 'conflict')
  expect([await take('first'), await take('second')]).toEqual(['taken', 'taken'])
})
