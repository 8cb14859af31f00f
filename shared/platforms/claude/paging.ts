import { RemoteError } from '../../core/errors.ts'
import { type Call, type Page, page } from './reply.ts'

/** Every list allows a page of the first size. Environments, skills, files and runs allow the second. */
export const PAGE = 100
export const LARGE_PAGE = 1000

const MAX_PAGES = 10_000
/** Just short of four pages, so that a few items that the ledger does not know cost no fifth request. */
const ITEMS_PER_RANGE = 390

type Pager<Item, Query = unknown> = (query: Query & { page?: string }) => Call<Page<Item>>

interface Range {
  'created_at[gte]'?: string
  'created_at[lte]'?: string
}

/** As much of a list as `count` pages hold. It is also whole once a page has the `last` item that is wanted. */
export async function firstPages<Item>(
  count: number,
  list: Pager<Item>,
  last?: (item: Item) => boolean,
): Promise<{ items: Item[]; whole: boolean }> {
  const items: Item[] = []
  const cursors = new Set<string>()
  for (let cursor: string | undefined; cursors.size < count; ) {
    const { data, next_page, call } = await page(list({ page: cursor }))
    items.push(...data)
    if (next_page === null || (last && data.some(last))) return { items, whole: true }
    if (cursors.has(next_page))
      throw new RemoteError(`Claude gave the same page of a list twice, so it has no end (${call})`)
    cursors.add(next_page)
    cursor = next_page
  }
  return { items, whole: false }
}

export async function everyPage<Item>(list: Pager<Item>, last?: (item: Item) => boolean): Promise<Item[]> {
  const { items, whole } = await firstPages(MAX_PAGES, list, last)
  if (!whole) throw new RemoteError(`Claude gave a list of over ${MAX_PAGES} pages`)
  return items
}

/**
 * A long list, read as ranges of creation time side by side. What is `known` only places the cuts: the ranges
 * overlap at each cut and are open at both ends, so nothing can fall between them.
 */
export async function everyRange<Item extends { id: string }>(
  known: readonly { id: string; createdAt?: string }[],
  list: Pager<Item, Range>,
): Promise<Item[]> {
  const times = known.map(({ createdAt }) => Date.parse(createdAt ?? '')).filter(Number.isFinite)
  const marks = times.sort((a, b) => a - b).filter((_, index) => index > 0 && index % ITEMS_PER_RANGE === 0)
  const cuts = [...new Set(marks)].map((time) => new Date(time).toISOString())
  const ranges = [undefined, ...cuts].map((from, index) => {
    const range = { 'created_at[gte]': from, 'created_at[lte]': cuts[index] }
    return everyPage((cursor) => list({ ...cursor, ...range }))
  })
  const items = (await Promise.all(ranges)).flat()
  return [...new Map(items.map((item) => [item.id, item])).values()]
}
