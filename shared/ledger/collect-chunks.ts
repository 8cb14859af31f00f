import * as z from 'zod'
import { millisecondsSince } from '../core/clock.ts'
import { groupBy } from '../core/data.ts'
import { DAY } from '../core/duration.ts'
import { inParallel } from '../core/parallel.ts'
import type { Run } from '../core/run.ts'
import type { Bucket } from '../core/runtime.ts'
import type { PageName } from './page.ts'
import { CHUNKS_PREFIX, keyOfPage, keysOfChunk, pageOfChunk } from './page-keys.ts'
import { stacksIn } from './page-layout.ts'
import { headIn } from './page-store.ts'
import { encode, readStored, unlessDamaged } from './stored-json.ts'
import { isAhead } from './wrong-clock.ts'

/**
 * A chunk outlives the last head that named it by this many days, so that a head of 30 days ago still opens. It must
 * also be found unused as many times, so a clock that jumps ahead shortens nothing.
 */
export const KEPT_DAYS = 32

const LAST_KEY = 'status/chunks/collected.json'
const UNUSED_KEY = 'status/chunks/unused.json'

const lastSchema = z.object({ at: z.string() })
/** Each collection, oldest first, with the chunks that it was the first to find unused. */
const unusedSchema = z.object({ rounds: z.array(z.object({ at: z.string(), keys: z.array(z.string()) })) })

type Collector = Pick<Run, 'bucket' | 'clock' | 'shouldStop'>

/** Deletes the chunks that no head has named for a month. It looks once a day, and resolves to how many it deleted. */
export async function collectChunks({ bucket, clock, shouldStop }: Collector): Promise<number> {
  if (!bucket.delete) return 0
  const now = clock.now()
  const last = await readStored(bucket, LAST_KEY, lastSchema)
  if (last && !isAhead(last.value.at, now) && millisecondsSince(last.value.at, now) < DAY) return 0
  const listed = (await bucket.list(CHUNKS_PREFIX)).map(({ key }) => key)
  if (!last && listed.length === 0) return 0
  const at = now.toISOString()
  const isOurs = (await bucket.put(LAST_KEY, encode({ at }), last?.etag ?? null)) !== 'conflict'
  // One of the two clocks is wrong, and it may be this one, which would date a chunk too early.
  if (!isOurs || (last && isAhead(last.value.at, now))) return 0

  const unused = await unusedAmong(bucket, listed)
  const stored = await readStored(bucket, UNUSED_KEY, unusedSchema)
  const earlier = (stored?.value.rounds ?? []).map(({ at, keys }) => ({
    at,
    keys: keys.filter((key) => unused.delete(key)),
  }))
  const rounds = [...earlier, { at, keys: [...unused] }]
  const due = rounds.slice(0, -KEPT_DAYS).filter((round) => millisecondsSince(round.at, now) >= KEPT_DAYS * DAY)
  const needed = rounds.filter(({ keys }, index) => keys.length > 0 || index >= rounds.length - KEPT_DAYS)
  // What is deleted drops out of this list at the next collection, and what could not be is tried again.
  if ((await bucket.put(UNUSED_KEY, encode({ rounds: needed }), stored?.etag ?? null)) === 'conflict') return 0

  let deleted = 0
  await inParallel(
    due.flatMap(({ keys }) => keys),
    async (key) => {
      if (shouldStop()) return
      await bucket.delete?.(key)
      deleted++
    },
  )
  return deleted
}

/** A head that is damaged could name any of its page's chunks. */
async function unusedAmong(bucket: Bucket, keys: readonly string[]): Promise<Set<string>> {
  const unused = await inParallel([...groupBy(keys, pageOfChunk)], async ([name, ofPage]) => {
    const named = name && (await chunksNamedBy(bucket, name).catch(unlessDamaged))
    return named ? ofPage.filter((key) => !named.has(key)) : []
  })
  return new Set(unused.flat())
}

async function chunksNamedBy(bucket: Bucket, name: PageName): Promise<Set<string>> {
  const head = await bucket.get(keyOfPage(name))
  const stacks = typeof head === 'object' ? stacksIn(headIn(name, head.body)) : []
  return new Set(stacks.flatMap(([, { chunks }]) => chunks.flatMap((chunk) => keysOfChunk(name, chunk))))
}
