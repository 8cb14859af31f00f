import { isNode, parseDocument } from 'yaml'
import { canonicalJson, type Fields, isFields, own, withKey } from '../../core/data.ts'
import type { Kind } from '../../core/kind.ts'
import type { SchemaNode } from '../../core/schema-node.ts'
import { nodeOf } from '../../core/schema-node.ts'
import { type Rebuild, shortened, shorthandsOf } from '../shorten.ts'
import { splice } from './splice.ts'

interface Place {
  node: SchemaNode
  pattern: string
  /** The object that holds it, as wanted. */
  parent: Fields
  rebuild: Rebuild
}

/**
 * `wanted`, with as much as possible of it put back to how it was `written`. What is new is made short.
 * `holds` says whether a whole spec is valid, and means what is wanted.
 */
export function restoreStyle(
  { traits, schema }: Kind,
  wanted: Fields,
  written: Fields,
  holds: (spec: unknown) => boolean,
): Fields {
  function visit(value: unknown, old: unknown, place: Place): unknown {
    const { node, rebuild } = place
    if (holds(rebuild(old))) return old
    if (Array.isArray(value) && Array.isArray(old)) return visitList(value, old, place)
    if (isFields(value) && isFields(old) && !isRef(old, node)) return visitFields(value, old, place)
    const isYamlText = typeof old === 'string' && typeof value === 'object' && node.keys.length === 0 && node.takesText
    return isYamlText ? visitText(value, old, place) : shortened(value, node, (short) => holds(rebuild(short)))
  }

  function visitFields(value: Fields, old: Fields, { node, pattern, rebuild }: Place): unknown {
    const variant = node.variant(value)
    let fields = value
    for (const key of new Set([...Object.keys(old), ...Object.keys(value)])) {
      const before = fields
      const inner: Place = {
        node: variant.child(key),
        pattern: pattern ? `${pattern}.${key}` : key,
        parent: value,
        rebuild: (field) => rebuild(withKey(before, key, field)),
      }
      fields = withKey(before, key, visit(own(value, key), own(old, key), inner))
    }
    return node.keys.length === 0 ? (shorthandsOf(fields, node)[0] ?? fields) : fields
  }

  function visitList(value: unknown[], old: unknown[], { node, pattern, parent, rebuild }: Place): unknown[] {
    const { keyedBy, unordered, implied } = own(traits, pattern) ?? {}
    const keyOf = (item: unknown, index: number): string => {
      if (keyedBy) return keyedBy(isFields(item) && !('ref' in item) ? item : { id: item })
      return unordered || value.length !== old.length ? canonicalJson(item) : String(index)
    }
    const places = new Map(old.map((item, index) => [keyOf(item, index), index]))
    const entries = value.map((item, index) => ({ item, place: places.get(keyOf(item, index)) }))
    // An item that is gone may still be implied. Then it is edited, and keeps its comment.
    const present = new Set(entries.map(({ place }) => place))
    for (const [key, place] of places) {
      if (implied && !present.has(place)) entries.push({ item: implied(key, parent), place })
    }
    if (keyedBy || unordered) entries.sort((a, b) => (a.place ?? old.length) - (b.place ?? old.length))

    let items = entries.map(({ item }) => item)
    for (const [index, { item, place }] of [...entries.entries()].reverse()) {
      const before = items
      const put = (next: unknown): unknown[] =>
        next === undefined ? before.toSpliced(index, 1) : before.with(index, next)
      const inner = {
        node: node.child(0),
        pattern: `${pattern}[]`,
        parent,
        rebuild: (next: unknown) => rebuild(put(next)),
      }
      items = put(visit(item, place === undefined ? undefined : old[place], inner))
    }
    return items
  }

  /** Pistra's content may be YAML text, whose comments are worth as much as the declaration's. */
  function visitText(value: unknown, text: string, place: Place): unknown {
    const document = parseDocument(text, { keepSourceTokens: true, merge: false, stringKeys: true })
    const { contents } = document
    if (!isNode(contents)) return value
    const old: unknown = parseDocument(text, { merge: true }).toJS()
    const json = /^\s*[[{]\s*"/.test(text)
    return splice({ text, root: contents, json }, contents, old, visit(value, old, place))
  }

  return visit(wanted, written, { node: nodeOf(schema), pattern: '', parent: {}, rebuild: (spec) => spec }) as Fields
}

/** A `{ ref }` may be short for an object of which it is only one field. */
function isRef(fields: Fields, node: SchemaNode): boolean {
  return node.keys.includes('ref') && 'ref' in fields
}
