import * as z from 'zod'
import { jsonFields } from '../../core/redactor.ts'
import { refusal } from '../problem.ts'

export const paging = {
  limit: z.coerce.number().int().min(1).max(500).default(100),
  cursor: z.string().max(2000).optional().describe('The `next_cursor` of the page before.'),
}

/** Lambda refuses a reply of over 6 MB, and escaping can double what is counted here. */
const MAX_PAGE_BYTES = 2_000_000

export interface Page<T> {
  items: T[]
  next_cursor: string | null
}

export function pageOf<T>(item: z.ZodType<T>): z.ZodType<Page<T>> {
  return z.object({ items: z.array(item), next_cursor: z.string().nullable().describe('Null on the last page.') })
}

/** The cursor holds the last key given out, so that items which come and go shift no others. Keys must rise. */
export function takePage<T>(
  items: readonly T[],
  keyOf: (item: T) => string,
  { limit, cursor }: { limit: number; cursor?: string },
): Page<T> {
  const after = cursor === undefined ? '' : keyIn(cursor)
  const rest = items.filter((item) => keyOf(item) > after)
  const page = thatFit(rest.slice(0, limit))
  const last = page.length < rest.length ? page.at(-1) : undefined
  const next = last && Buffer.from(JSON.stringify({ after: keyOf(last) })).toString('base64url')
  return { items: page, next_cursor: next ?? null }
}

/** As many of the first items as one reply can carry, and at least one. */
export function thatFit<T>(items: readonly T[], maxBytes = MAX_PAGE_BYTES): T[] {
  let bytes = 0
  return items.filter((item, index) => {
    bytes += Buffer.byteLength(JSON.stringify(item))
    return index === 0 || bytes <= maxBytes
  })
}

function keyIn(cursor: string): string {
  const { after } = jsonFields(Buffer.from(cursor, 'base64url').toString()) ?? {}
  if (typeof after !== 'string') throw refusal(400, 'cursor: pass a next_cursor as it was given, or none')
  return after
}
