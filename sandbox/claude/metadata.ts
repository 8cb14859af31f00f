import * as z from 'zod'
import { refuse } from '../server/refusal.ts'

// Not z.record, which would drop a key named __proto__.
function bag<Value>(allows: (value: unknown) => boolean): z.ZodType<Record<string, Value>> {
  return z.custom<Record<string, Value>>(
    (input) =>
      typeof input === 'object' && input !== null && !Array.isArray(input) && Object.values(input).every(allows),
    'expected an object of strings',
  )
}

export const Metadata = bag<string>((value) => typeof value === 'string').optional()
export const MetadataPatch = bag<string | null>((value) => typeof value === 'string' || value === null).nullish()

export function mergeMetadata(
  stored: Record<string, string>,
  patch: z.output<typeof MetadataPatch>,
  { emptyDeletes = false } = {},
): Record<string, string> {
  const merged = new Map(Object.entries(stored))
  for (const [key, value] of Object.entries(patch ?? {})) {
    if (value === null || (emptyDeletes && value === '')) merged.delete(key)
    else if (key.length < 1 || key.length > 64) invalid('a key must have 1 to 64 characters')
    else if (value.length > 512) invalid(`the value of "${key}" is longer than 512 characters`)
    else merged.set(key, value)
  }
  if (merged.size > 16) invalid('at most 16 pairs are allowed')
  return Object.fromEntries([...merged].sort(([a], [b]) => (a < b ? -1 : 1)))
}

function invalid(problem: string): never {
  return refuse(400, `metadata: ${problem}`, { code: 'invalid_metadata' })
}
