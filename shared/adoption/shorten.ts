import { type Fields, isEmpty, isFields, withKey } from '../core/data.ts'
import type { Kind } from '../core/kind.ts'
import type { SchemaNode } from '../core/schema-node.ts'
import { nodeOf } from '../core/schema-node.ts'
import { compare } from '../drift/compare.ts'
import { toYaml } from './yaml-text.ts'

/** The whole spec, given what stands at one place in it. Undefined takes that place out. */
export type Rebuild = (value: unknown) => unknown

/** The shortest way that we find to write a normalised spec: defaults left out, and shorthand where there is some. */
export function shorten(kind: Kind, name: string, full: Fields): Fields {
  return shortened(full, nodeOf(kind.schema), (spec) => means(kind, name, spec, full)) as Fields
}

/** The same for any part of a spec. `holds` says whether another way to write that part would do. */
export function shortened(whole: unknown, root: SchemaNode, holds: (written: unknown) => boolean): unknown {
  function visit(value: unknown, place: SchemaNode, rebuild: Rebuild): unknown {
    if (place.freeForm || place.writeOnly) return value
    if (Array.isArray(value)) return visitList(value, place.child(0), rebuild)
    if (!isFields(value)) return value
    const fields = visitFields(value, place.variant(value), rebuild)
    return shorthandsOf(fields, place).find((short) => holds(rebuild(short))) ?? fields
  }

  function visitFields(given: Fields, node: SchemaNode, rebuild: Rebuild): Fields {
    let fields = given
    for (const key of Object.keys(given).filter((known) => node.keys.includes(known))) {
      const [child, before] = [node.child(key), fields]
      const put = (value: unknown): Fields => withKey(before, key, value)
      const dropped = mayGo(given[key], child) && holds(rebuild(put(undefined)))
      fields = put(dropped ? undefined : visit(given[key], child, (value) => rebuild(put(value))))
    }
    return fields
  }

  function visitList(given: unknown[], node: SchemaNode, rebuild: Rebuild): unknown[] {
    let items = given
    for (let index = given.length - 1; index >= 0; index--) {
      const [item, before] = [given[index], items]
      if (!isFields(item)) continue
      const without = before.toSpliced(index, 1)
      const put = (value: unknown): unknown[] => before.with(index, value)
      items = holds(rebuild(without)) ? without : put(visit(item, node, (value) => rebuild(put(value))))
    }
    return items
  }

  return visit(whole, root, (value) => value)
}

/** Whether `written` is a valid spec that says all that `full` does. Comparing both ways keeps what a platform picked. */
function means(kind: Kind, name: string, written: unknown, full: Fields): boolean {
  try {
    const normal = kind.normalise(written as Fields, name)
    return (
      compare(kind.traits, normal, full).length === 0 &&
      compare(kind.traits, full, normal).length === 0 &&
      !kind.onlyAsserts?.(normal) &&
      kind.schema.safeParse(written).success
    )
  } catch {
    // `normalise` counts on the fields that the schema requires.
    return false
  }
}

/** Comparing is blind to secrets, to folders, and to a key of the user's own that has an empty value. */
function mayGo(value: unknown, node: SchemaNode): boolean {
  return isEmpty(value) || !(node.writeOnly || node.folder || (isFields(value) && node.keys.length === 0))
}

export function shorthandsOf(fields: Fields, node: SchemaNode): unknown[] {
  if (!node.takesText) return []
  const [only, ...others] = Object.keys(fields)
  // Data that would be read as a placeholder is written as text instead.
  if (others.length === 0 && (only === 'file' || only === 'var')) return [toYaml(fields)]
  return node.keys.length === 0 ? [] : [fields.id, fields.type].filter((short) => short !== undefined)
}
