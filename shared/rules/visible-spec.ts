import { type Fields, isFields } from '../core/data.ts'
import type { Kind } from '../core/kind.ts'
import { maskCredentials } from '../core/mask.ts'
import { memoised } from '../core/memo.ts'
import { nodeOf, type SchemaNode } from '../core/schema-node.ts'

/**
 * A spec as a rule sees it, which is alike for a declaration and for what is live. Absent lists and maps are empty.
 * Nulls, write-only fields and folders are left out, and a `{ ref }` is its address.
 */
export function visibleSpec(kind: Kind, spec: Fields): Map<string, unknown> {
  return visibleFields(spec, nodeOf(kind.schema))
}

function visible(value: unknown, node: SchemaNode): unknown {
  if (node.freeForm || node.unknown) return asCel(maskCredentials(value))
  if (Array.isArray(value)) return value.map((item) => visible(item, node.child(0)))
  if (!isFields(value)) return asCel(value)
  if (typeof value.ref === 'string' && node.keys.includes('ref')) return value.ref
  return node.isMap && node.child('').freeForm
    ? asCel(maskCredentials(value))
    : visibleFields(value, node.variant(value))
}

function visibleFields(fields: Fields, node: SchemaNode): Map<string, unknown> {
  const seen = new Map(emptiesOf(node))
  for (const key of Object.keys(fields)) {
    const [value, child] = [fields[key], node.child(key)]
    if (value !== undefined && value !== null && !child.writeOnly && !child.folder) seen.set(key, visible(value, child))
  }
  return seen
}

const emptiesOf = memoised((node: SchemaNode) =>
  node.keys.flatMap((key): [string, unknown][] => {
    const { isList, isMap, takesText } = node.child(key)
    return takesText || isList === isMap ? [] : [[key, isList ? [] : new Map()]]
  }),
)

/** CEL's library takes a key named `constructor` only in a `Map`, and a whole number only as a `bigint`. */
function asCel(value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value
  if (Array.isArray(value)) return value.map(asCel)
  return isFields(value) ? new Map(Object.entries(value).map(([key, field]) => [key, asCel(field)])) : value
}
