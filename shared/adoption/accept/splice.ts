import { diffArrays } from 'diff'
import {
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml'
import { canonicalJson, type Fields, isFields, own, sameJson } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { formatPath } from '../../core/field-path.ts'
import type { PathSegment } from '../../core/trait.ts'
import { type Item, Layout } from './layout.ts'

/** Why an edit cannot be made safely, in words that follow the resource's address. */
export class Unsafe extends UserError {}

export interface Splicing {
  text: string
  /** The whole document, for its aliases. */
  root: unknown
  json?: boolean
  /** Takes the new contents of a `{ file }`. Without it, such a mapping is only data. */
  rewrite?(path: string, contents: unknown): void
}

/** Makes a node that means `before` mean `after`. Only the characters of what differs change. */
export function splice(
  { text, root, json = false, rewrite }: Splicing,
  node: Node,
  before: unknown,
  after: unknown,
): string {
  const layout = new Layout(text, json)
  const aliased = new Set<string>()
  if (isNode(root)) visit(root, { Alias: (_key, { source }) => void aliased.add(source) })

  function refuse(segments: readonly PathSegment[], cause: string): never {
    throw new Unsafe(`${formatPath(segments) || 'it'} ${cause}`)
  }

  function checkUnshared(value: unknown, segments: readonly PathSegment[], deep: boolean): void {
    const check = ({ anchor }: { anchor?: string }): void => {
      if (anchor && aliased.has(anchor))
        refuse(segments, `has the anchor &${anchor}, which something else uses: edit it by hand`)
    }
    if (isNode(value) && deep) visit(value, { Value: (_key, inner) => check(inner) })
    else if (isNode(value) && !isAlias(value)) check(value)
  }

  /** False where the node has to be written anew. */
  function edit(value: unknown, old: unknown, wanted: unknown, segments: readonly PathSegment[]): boolean {
    if (sameJson(old, wanted)) return true
    if (isAlias(value)) refuse(segments, `is the alias *${value.source}, and so is shared: edit it by hand`)
    checkUnshared(value, segments, false)
    if (rewrite && isMap(value) && value.items.length === 1 && fillsIn(value, old, wanted, segments)) return true
    if (isMap(value) && isFields(old) && isFields(wanted)) return editMap(value, old, wanted, segments)
    if (isSeq(value) && Array.isArray(old) && Array.isArray(wanted)) return editList(value, old, wanted, segments)
    return false
  }

  function fillsIn(map: YAMLMap, old: unknown, wanted: unknown, segments: readonly PathSegment[]): boolean {
    const stands = (key: string): boolean => map.has(key) && !(isFields(old) && Object.hasOwn(old, key))
    const path = map.get('file', true)
    if (stands('var') || (stands('file') && !isScalar(path))) {
      refuse(segments, "comes from a var: change that in the bundle's vars, in driftwarden.yaml")
    }
    if (!stands('file') || !isScalar(path)) return false
    rewrite?.(path.source ?? String(path.value), wanted)
    return true
  }

  function editMap(map: YAMLMap, old: Fields, wanted: Fields, segments: readonly PathSegment[]): boolean {
    const items = layout.itemsOf(map)
    const keys = items.map(({ key }) => key ?? '')
    const others = [...new Set([...Object.keys(old), ...Object.keys(wanted)])].filter(
      (key) => !keys.includes(key) && !sameJson(own(old, key), own(wanted, key)),
    )
    const merged = others.find((key) => map.has('<<') && own(old, key) !== undefined)
    if (merged) refuse([...segments, merged], 'comes from a merge key, and so is shared: edit it by hand')
    const plan = keys.map((key) => ({ segment: key, old: own(old, key), wanted: own(wanted, key) }))
    const added = others.map((key) => ({ before: items.length, entry: { [key]: own(wanted, key) } }))
    return carryOut(map, items, plan, added, segments)
  }

  function editList(list: YAMLSeq, old: unknown[], wanted: unknown[], segments: readonly PathSegment[]): boolean {
    const { fates, additions } = align(old, wanted)
    const plan = old.map((value, at) => ({ segment: { item: String(at) }, old: value, wanted: fates.get(at) }))
    const added = additions.map(({ before, value }) => ({ before, entry: [value] }))
    return carryOut(list, layout.itemsOf(list), plan, added, segments)
  }

  function carryOut(
    collection: YAMLMap | YAMLSeq,
    items: readonly Item[],
    plan: readonly { segment: PathSegment; old: unknown; wanted: unknown }[],
    additions: readonly { before: number; entry: object }[],
    segments: readonly PathSegment[],
  ): boolean {
    const gone = new Set(plan.flatMap(({ old, wanted }, at) => (old !== undefined && wanted === undefined ? at : [])))
    if (gone.size === items.length) return false
    for (const [index, { segment, old, wanted }] of plan.entries()) {
      const item = items[index]
      if (!item || (!gone.has(index) && edit(item.value, old, wanted, [...segments, segment]))) continue
      checkUnshared(item.value, [...segments, segment], true)
      if (!gone.has(index)) layout.replace(collection, item, wanted)
    }
    for (const { before, entry } of additions) layout.add(collection, items, gone, before, entry)
    layout.remove(collection, items, gone)
    return true
  }

  if (!edit(node, before, after, [])) layout.replaceRoot(node, after, isCollection(node) && node.flow === true)
  return layout.result()
}

/** What becomes of each old item, and where new ones go. An item that changed is paired with its new self. */
function align(
  old: unknown[],
  wanted: unknown[],
): { fates: Map<number, unknown>; additions: { before: number; value: unknown }[] } {
  const fates = new Map<number, unknown>()
  const additions: { before: number; value: unknown }[] = []
  const wantedTexts = new Set(wanted.map(canonicalJson))
  const unchanged = new Set(old.map(canonicalJson).filter((text) => wantedTexts.has(text)))
  const keyOf = (item: unknown): string => (unchanged.has(canonicalJson(item)) ? canonicalJson(item) : labelOf(item))
  let [from, to] = [0, 0]
  for (const { count, added, removed } of diffArrays(old.map(keyOf), wanted.map(keyOf))) {
    for (let left = count; left > 0; left--) {
      if (added) additions.push({ before: from, value: wanted[to++] })
      else if (removed) from++
      else fates.set(from++, wanted[to++])
    }
  }
  // One value in the place of another is an edit, which keeps the comment beside it.
  const rest = additions.filter(({ before, value }, index) => {
    const isFirst = before > 0 && additions[index - 1]?.before !== before
    const takesPlace = isFirst && !fates.has(before - 1) && !isFields(value) && !isFields(old[before - 1])
    if (takesPlace) fates.set(before - 1, value)
    return !takesPlace
  })
  return { fates, additions: rest }
}

/** What an item is known by, whatever else of it changes. */
function labelOf(item: unknown): string {
  if (!isFields(item)) return canonicalJson(item)
  const names = ['name', 'mcp_server_name', 'skill_id', 'memory_store_id', 'file_id', 'url', 'id', 'ref', 'type']
  return canonicalJson(names.map((name) => own(item, name)).find((value) => value !== undefined))
}
