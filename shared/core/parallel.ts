import { setImmediate } from 'node:timers/promises'
import { slotsFor } from './slots.ts'

const CONCURRENCY = 10
const ITEMS_A_TURN = 20

/** Cuts a long computation into turns, so that a reply from the network never waits for long. */
export class Pacer {
  #items = 0

  async after(items: number): Promise<void> {
    this.#items += items
    if (this.#items < ITEMS_A_TURN) return
    this.#items = 0
    await setImmediate()
  }
}

/** Maps in short turns, as a `Pacer` would have it. */
export async function inSpareTime<T, R>(items: readonly T[], work: (item: T) => R): Promise<R[]> {
  const results: R[] = []
  for (let start = 0; start < items.length; start += ITEMS_A_TURN) {
    if (start > 0) await setImmediate()
    results.push(...items.slice(start, start + ITEMS_A_TURN).map((item) => work(item)))
  }
  return results
}

/** Every item is tried, whatever becomes of the others, and then the first failure is thrown. */
export function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const slots = slotsFor(CONCURRENCY)
  return all(items.map((item) => slots.add(() => work(item), { throwOnTimeout: true })))
}

/** Like `Promise.all`, but leaves nothing running, and always fails with the same error for the same faults. */
export async function all<Work extends readonly Promise<unknown>[] | []>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work)
  return Promise.all(work)
}
