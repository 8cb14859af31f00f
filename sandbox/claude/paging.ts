import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import type { Table } from '../server/table.ts'

const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional()
const flag = z.enum(['true', 'false']).optional()

const Query = z.object({
  limit: z.coerce.number().int().min(1).default(20),
  page: z
    .string()
    .regex(/^page_\d+$/, 'not a cursor from this API')
    .optional(),
  include_archived: flag,
  has_error: flag,
  status: z.enum(['active', 'paused']).optional(),
  trigger_type: z.enum(['schedule', 'manual']).optional(),
  'created_at[gt]': time,
  'created_at[gte]': time,
  'created_at[lt]': time,
  'created_at[lte]': time,
})

export const CREATED_BETWEEN = ['created_at[gte]', 'created_at[lte]']

interface Listing<Row> {
  maxLimit: number
  /** The query parameters that this list takes, besides `limit` and `page`. */
  filters?: string[]
  /** List one group of the table alone. */
  group?: string
  keep?: (row: Row) => boolean
}

/** Newest first. A cursor is a position, so a page costs its own length however large the table. */
export function page<Row extends { created_at: string; archived_at?: string | null }>(
  table: Table<Row>,
  rawQuery: Record<string, string>,
  { maxLimit, filters = [], group, keep = () => true }: Listing<Row>,
): { data: Row[]; next_page: string | null } {
  const unknown = Object.keys(rawQuery).find((key) => !['beta', 'limit', 'page', ...filters].includes(key))
  if (unknown !== undefined) refuse(400, `${unknown}: unknown query parameter`)
  const query = parse(Query, rawQuery)
  if (query.limit > maxLimit) refuse(400, `limit: must be at most ${maxLimit}`)

  const from = Math.max(query['created_at[gte]'] ?? -Infinity, (query['created_at[gt]'] ?? -Infinity) + 1)
  const to = Math.min(query['created_at[lte]'] ?? Infinity, (query['created_at[lt]'] ?? Infinity) - 1)
  const ids = group === undefined ? table.ids : table.idsIn(group)
  let start = Math.min(ids.length - 1, query.page ? Number(query.page.slice('page_'.length)) : Infinity)
  // Rows stand in order of creation, so those that are too new can be leapt over.
  const isTooNew = (position: number): boolean => Date.parse(table.get(ids[position] ?? '')?.created_at ?? '') > to
  for (let leap = start; leap > 0; leap >>= 1) if (isTooNew(start - leap)) start -= leap
  const data: Row[] = []
  for (let position = start; position >= 0; position--) {
    const row = table.get(ids[position] ?? '')
    if (!row || (row.archived_at && query.include_archived !== 'true') || !keep(row)) continue
    const created = Date.parse(row.created_at)
    if (created < from) break
    if (created > to) continue
    if (data.length === query.limit) return { data, next_page: `page_${position}` }
    data.push(row)
  }
  return { data, next_page: null }
}
