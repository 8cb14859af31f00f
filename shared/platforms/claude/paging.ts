import { RemoteError } from '../../core/errors.ts'
import { type Call, type Page, page } from './reply.ts'

/** Every list allows a page of the first size. Environments, skills, files and runs allow the second. */
export const PAGE = 100
export const LARGE_PAGE = 1000

const MAX_PAGES = 10_000

export type Pager<Item, Query = unknown> = (query: Query & { page?: string }) => Call<Page<Item>>

type ReadPage<Item> = (
  cursor: string | undefined,
) => Promise<Omit<Page<Item>, 'data'> & { data: readonly Item[]; call: string }>

interface Pages<Item> {
  items: Item[]
  whole: boolean
}

/** As much of a list as `count` pages hold. */
export function firstPages<Item>(count: number, list: Pager<Item>): Promise<Pages<Item>> {
  return walkUpTo(count, (cursor) => page(list({ page: cursor })))
}

/** It stops once a page has the `last` item that is wanted. */
export function everyPage<Item>(list: Pager<Item>, last?: (item: Item) => boolean): Promise<Item[]> {
  return walk((cursor) => page(list({ page: cursor })), last)
}

export async function walk<Item>(read: ReadPage<Item>, last?: (item: Item) => boolean): Promise<Item[]> {
  const { items, whole } = await walkUpTo(MAX_PAGES, read, last)
  if (!whole) throw new RemoteError(`Claude gave a list of over ${MAX_PAGES} pages`)
  return items
}

async function walkUpTo<Item>(
  count: number,
  read: ReadPage<Item>,
  last?: (item: Item) => boolean,
): Promise<Pages<Item>> {
  const items: Item[] = []
  const cursors = new Set<string>()
  for (let cursor: string | undefined; cursors.size < count; ) {
    const { data, next_page, call } = await read(cursor)
    items.push(...data)
    if (next_page === null || (last && data.some(last))) return { items, whole: true }
    if (cursors.has(next_page))
      throw new RemoteError(`Claude gave the same page of a list twice, so it has no end (${call})`)
    cursors.add(next_page)
    cursor = next_page
  }
  return { items, whole: false }
}
