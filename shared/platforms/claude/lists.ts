import { hash } from 'node:crypto'
import type { ListPart, Live, Reader } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import type { Client } from './client.ts'
import { type Pager, walk } from './paging.ts'
import { pageIn, replyOf } from './reply.ts'

/** Just short of four pages, so that a few items that the ledger does not know cost no fifth request. */
const ITEMS_PER_RANGE = 390

interface Range {
  'created_at[gte]'?: string
  'created_at[lte]'?: string
}

/** A kind's list, page by page through its reader. `scope` tells one of its lists from another. */
export function listOf<Item>(
  reader: Reader<Client>,
  kind: string,
  list: Pager<Item>,
  toLive: (item: Item) => Live,
  scope = '',
): Promise<Live[]> {
  return walk(async (cursor) => {
    const part = await reader.part(kind, `${scope} ${cursor ?? ''}`, async (earlier): Promise<ListPart> => {
      const reply = await replyOf(list({ page: cursor }))
      const contents = hash('sha256', reply.body)
      if (earlier?.contents === contents) return earlier
      const { data, next_page } = pageIn<Item>(reply)
      return { lives: data.map(toLive), next: next_page, contents }
    })
    return { data: part.lives, next_page: part.next, call: `the list of ${kind}` }
  })
}

/**
 * A long list, read as ranges of creation time side by side. What is bound only places the cuts: the ranges
 * overlap at each cut and are open at both ends, so nothing can fall between them.
 */
export async function listInRanges<Item>(
  reader: Reader<Client>,
  kind: string,
  list: Pager<Item, Range>,
  toLive: (item: Item) => Live,
): Promise<Live[]> {
  const times = reader
    .bound(kind)
    .map(({ createdAt }) => Date.parse(createdAt ?? ''))
    .filter(Number.isFinite)
  const marks = times.sort((a, b) => a - b).filter((_, index) => index > 0 && index % ITEMS_PER_RANGE === 0)
  const cuts = [...new Set(marks)].map((time) => new Date(time).toISOString())
  const ranges = [undefined, ...cuts].map((from, index) => {
    const range = { 'created_at[gte]': from, 'created_at[lte]': cuts[index] }
    return listOf(reader, kind, (cursor) => list({ ...cursor, ...range }), toLive, `${from}/${cuts[index]}`)
  })
  return [...new Map((await all(ranges)).flat().map((live) => [live.id, live])).values()]
}
