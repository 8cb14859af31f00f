import { isEmpty, isFields, own } from '../../core/data.ts'
import { itemsByKey } from '../../core/field-path.ts'
import type { UnknownField } from '../../core/kind.ts'
import type { PathSegment, Traits } from '../../core/trait.ts'

/** Fields that the API sets by itself, and that no write can. */
const READ_ONLY: ReadonlySet<string> = new Set([
  ...['id', 'type', 'version', 'created_at', 'updated_at', 'archived_at'],
  ...['state', 'status', 'paused_reason', 'schedule.last_run_at', 'schedule.upcoming_runs_at'],
])

/** What a projection left out of a reply because it is new to us. Undefined, as nearly always, if there is nothing. */
export function unknownFields(traits: Traits, reply: object, projected: object): UnknownField[] | undefined {
  const beneath = (segment: PathSegment, fields: UnknownField[] = []): UnknownField[] =>
    fields.map(({ segments, value }) => ({ segments: [segment, ...segments], value }))

  function leftOut(given: unknown, kept: unknown, pattern: string): UnknownField[] | undefined {
    if (given === kept || given === null) return undefined
    if (kept === undefined)
      return isEmpty(given) || READ_ONLY.has(pattern) ? undefined : [{ segments: [], value: given }]
    if (Array.isArray(given) && Array.isArray(kept)) {
      const byItem = given.map((item, index) => leftOut(item, kept[index], `${pattern}[]`))
      if (!byItem.some(Boolean)) return undefined
      return [...itemsByKey(kept, own(traits, pattern)).keys()].flatMap((item, index) =>
        beneath({ item }, byItem[index]),
      )
    }
    if (!isFields(given) || !isFields(kept)) return undefined
    let found: UnknownField[] | undefined
    for (const key in given) {
      if (given[key] === kept[key]) continue
      const inside = leftOut(given[key], own(kept, key), pattern ? `${pattern}.${key}` : key)
      if (inside) found = [...(found ?? []), ...beneath(key, inside)]
    }
    return found
  }
  return leftOut(reply, projected, '')
}
