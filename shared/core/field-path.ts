import { type Fields, isFields, own, withKey } from './data.ts'
import { memoised } from './memo.ts'
import type { PathSegment, Trait, Traits } from './trait.ts'

/** A place in a spec that has a trait. */
export interface Field {
  path: string
  segments: readonly PathSegment[]
  value: unknown
  trait: Trait
}

export function formatPath(segments: readonly PathSegment[]): string {
  return segments
    .map((segment, index) => (typeof segment === 'string' ? `${index ? '.' : ''}${segment}` : `[${segment.item}]`))
    .join('')
}

/** The path as users see it. */
export function shortPath(traits: Traits, segments: readonly PathSegment[]): string {
  return formatPath(shortSteps(traits, segments))
}

/** Without the segments that a trait lets a path skip. */
export function shortSteps(traits: Traits, segments: readonly PathSegment[]): PathSegment[] {
  const isTransparent = (index: number): boolean => {
    const [holder, list] = [segments[index - 1], segments[index]]
    if (typeof holder !== 'object' || typeof list !== 'string') return false
    return own(traits, patternOf(segments.slice(0, index + 1)))?.transparentIn === holder.item
  }
  return segments.filter((_segment, index) => !isTransparent(index) && !isTransparent(index + 1))
}

export function patternOf(segments: readonly PathSegment[]): string {
  return formatPath(segments.map((segment) => (typeof segment === 'string' ? segment : { item: '' })))
}

/** A list's items by key. A repeated key gets a number, so that no item can hide behind another. */
export function itemsByKey(list: readonly unknown[], trait: Trait | undefined): Map<string, unknown> {
  const items = new Map<string, unknown>()
  const copies = new Map<string, number>()
  for (const [index, item] of list.entries()) {
    const key = trait?.keyedBy && isFields(item) ? trait.keyedBy(item) : String(index)
    let unique = key
    while (items.has(unique)) {
      const copy = (copies.get(key) ?? 1) + 1
      copies.set(key, copy)
      unique = `${key}#${copy}`
    }
    items.set(unique, item)
  }
  return items
}

const routesOf = memoised((traits: Traits) =>
  Object.entries(traits).map(([pattern, trait]) => ({ trait, route: pattern.match(/\[\]|[^.[]+/g) ?? [] })),
)

/** Every place in `spec` whose trait passes `wanted`. The value is undefined where only the last segment is absent. */
export function fieldsWith(traits: Traits, spec: Fields, wanted: (trait: Trait) => unknown): Field[] {
  const fields: Field[] = []
  for (const { trait, route } of routesOf(traits)) {
    if (!wanted(trait)) continue
    const visit = (value: unknown, segments: PathSegment[]): void => {
      const next = route[segments.length]
      if (next === undefined) fields.push({ path: formatPath(segments), segments, value, trait })
      else if (next !== '[]' && isFields(value)) visit(own(value, next), [...segments, next])
      else if (next === '[]' && Array.isArray(value)) {
        for (const [item, element] of itemsByKey(value, own(traits, patternOf(segments))))
          visit(element, [...segments, { item }])
      }
    }
    visit(spec, [])
  }
  return fields
}

export function valueAt(traits: Traits, spec: Fields, segments: readonly PathSegment[]): unknown {
  return segments.reduce<unknown>((value, segment, depth) => {
    if (typeof segment === 'string') return isFields(value) ? own(value, segment) : undefined
    if (!Array.isArray(value)) return undefined
    return itemsByKey(value, own(traits, patternOf(segments.slice(0, depth)))).get(segment.item)
  }, spec)
}

/** A copy of `spec` with one value replaced, or removed where `value` is undefined. */
export function withValue(traits: Traits, spec: Fields, segments: readonly PathSegment[], value: unknown): Fields {
  const replace = (current: unknown, parent: unknown, depth: number): unknown => {
    const segment = segments[depth]
    if (segment === undefined) return value
    // Removing what is not there must not leave an empty parent behind.
    if (value === undefined && (current === undefined || current === null)) return current
    if (typeof segment === 'string') {
      const fields = isFields(current) ? current : {}
      return withKey(fields, segment, replace(own(fields, segment), current, depth + 1))
    }
    const trait = own(traits, patternOf(segments.slice(0, depth)))
    const items = itemsByKey(Array.isArray(current) ? current : [], trait)
    const item = items.get(segment.item) ?? (isFields(parent) ? trait?.implied?.(segment.item, parent) : undefined)
    const replaced = replace(item, current, depth + 1)
    if (replaced === undefined) items.delete(segment.item)
    else items.set(segment.item, replaced)
    return [...items.values()]
  }
  const replaced = replace(spec, undefined, 0)
  return isFields(replaced) ? replaced : {}
}
