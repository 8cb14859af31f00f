import { type Fields, isFields, own } from '../core/data.ts'
import { fieldsWith, itemsByKey, patternOf, valueAt, withValue } from '../core/field-path.ts'
import type { Kind } from '../core/kind.ts'
import { mask } from '../core/mask.ts'
import { nodeOf, type SchemaNode } from '../core/schema-node.ts'
import type { PathSegment, Traits } from '../core/trait.ts'
import { slugOf } from './slug.ts'

export interface NamedSecret {
  name: string
  /** The write-only field that it is for. */
  path: string
}

/** Names a secret for each write-only field that this shape of spec has, and that names none yet. */
export function withSecrets(
  { traits, schema }: Kind,
  name: string,
  given: Fields,
  secretName: (wanted: string) => string,
): { spec: Fields; secrets: NamedSecret[] } {
  const nodeAt = (segments: readonly PathSegment[]): SchemaNode =>
    segments.reduce(
      (parent, segment, depth) =>
        parent
          .variant(valueAt(traits, given, segments.slice(0, depth)))
          .child(typeof segment === 'string' ? segment : 0),
      nodeOf(schema),
    )
  let spec = given
  const secrets: NamedSecret[] = []
  for (const { path, segments, value } of fieldsWith(traits, given, (trait) => trait.secret)) {
    if (value !== undefined || !nodeAt(segments).writeOnly) continue
    const secret = secretName(`${slugOf(name, 'imported')}-${slugOf(String(segments.at(-1)), 'value')}`)
    secrets.push({ name: secret, path })
    spec = withValue(traits, spec, segments, { secret })
  }
  return { spec, secrets }
}

/** The fields, at or beneath `segments`, that hold such text. Where it is a key, that is the field above, so no path holds it. */
export function fieldsHolding(
  traits: Traits,
  value: unknown,
  isSuch: (text: string, key: string) => boolean,
  segments: readonly PathSegment[] = [],
): PathSegment[][] {
  const field = segments.slice(0, segments.findLastIndex((segment) => typeof segment === 'string') + 1)
  if (typeof value === 'string') return isSuch(value, String(field.at(-1) ?? '')) ? [field] : []
  const children: [PathSegment, unknown][] = Array.isArray(value)
    ? [...itemsByKey(value, own(traits, patternOf(segments)))].map(([item, child]) => [{ item }, child])
    : Object.entries(isFields(value) ? value : {})
  if (children.some(([segment]) => isSuch(typeof segment === 'string' ? segment : segment.item, ''))) return [field]
  const found = children.flatMap(([segment, child]) => fieldsHolding(traits, child, isSuch, [...segments, segment]))
  return found.some(({ length }) => length === field.length) ? [field] : found
}

/** Takes a field out. Text that the schema requires stays, with its credential masked. */
export function withhold({ traits, schema }: Kind, spec: Fields, segments: readonly PathSegment[]): Fields {
  const faults = (of: Fields): number => schema.safeParse(of).error?.issues.length ?? 0
  const value = valueAt(traits, spec, segments)
  const without = withValue(traits, spec, segments, undefined)
  const isRequired = typeof value === 'string' && faults(without) > faults(spec)
  return isRequired ? withValue(traits, spec, segments, mask(value, String(segments.at(-1)))) : without
}
