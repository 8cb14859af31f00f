import { setImmediate } from 'node:timers/promises'
import { slotsFor } from './slots.ts'

const CONCURRENCY = 10
const ITEMS_A_TURN = 20

/** Computes in short turns, so that a reply from the network never waits for long. */
export async function inSpareTime<T>(items: readonly T[], work: (item: T) => unknown): Promise<void> {
  for (const [index, item] of items.entries()) {
    if (index > 0 && index % ITEMS_A_TURN === 0) await setImmediate()
    await work(item)
  }
}

/** Every item is tried, whatever becomes of the others, and then the first failure is thrown. */
export function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const slots = slotsFor(CONCURRENCY)
  return all(items.map((item) => slots.add(() => work(item), { throwOnTimeout: true })))
}

/** Like `Promise.all`, but leaves nothing running, and always fails with the same error for the same faults. */
export async function all<T>(work: readonly Promise<T>[]): Promise<T[]> {
  return (await Promise.allSettled(work)).map((result) => {
    if (result.status === 'rejected') throw result.reason
    return result.value
  })
}
