import pLimit from 'p-limit'

const CONCURRENCY = 10
/** Every item is tried, whatever becomes of the others, and then the first failure is thrown. */
export function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(CONCURRENCY)
  return all(items.map((item) => limit(() => work(item))))
}

/** Like `Promise.all`, but waits for all to end before it throws, and throws the first failure in the list's order. */
export async function all<Work extends readonly Promise<unknown>[] | []>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work)
  return Promise.all(work)
}
