import type { Fields } from '../../core/data.ts'
import { isFields } from '../../core/data.ts'
import type { Kind } from '../../core/kind.ts'
import { maskCredentials } from '../../core/mask.ts'
import type { SchemaNode } from '../../core/schema-node.ts'
import { nodeOf } from '../../core/schema-node.ts'
import type { Fault, Path } from '../entry.ts'

const UNKNOWN = 'this version of Driftwarden does not know this field, so it is not watched'

/**
 * What another tool sent, as a spec that is safe to store: no secret, and no field that this version does not know. The API may have
 * taken such a field, so it is only named in a warning.
 */
export function safeSpec(request: Fields, kind: Kind): { spec: Fields; warnings: Fault[] } {
  const warnings: Fault[] = []
  function known(value: unknown, node: SchemaNode, path: Path): unknown {
    if (node.freeForm) return value
    if (Array.isArray(value)) return value.map((item, index) => known(item, node.child(index), [...path, index]))
    if (!isFields(value) || node.unknown) return value
    const kept = Object.entries(value).flatMap(([key, field]) => {
      const child = node.variant(value).child(key)
      if (child.unknown) warnings.push({ path: [...path, key], message: UNKNOWN })
      return child.unknown || child.writeOnly || field === null ? [] : [[key, known(field, child, [...path, key])]]
    })
    return Object.fromEntries(kept)
  }
  return { spec: maskCredentials(known(request, nodeOf(kind.schema), ['spec'])) as Fields, warnings }
}
