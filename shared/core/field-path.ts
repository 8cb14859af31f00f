import { extend, type Fields, isFields, own } from './data.ts'
import { memoised } from './memo.ts'
import type { Step, Trait, Traits } from './trait.ts'

/** A place in a spec that has a trait. */
export interface Field {
  path: string
  steps: readonly Step[]
  value: unknown
  trait: Trait
}

export function formatPath(steps: readonly Step[]): string {
  return steps
    .map((step, index) => (typeof step === 'string' ? `${index ? '.' : ''}${step}` : `[${step.item}]`))
    .join('')
}

/** The path as users see it. */
export function shortPath(traits: Traits, steps: readonly Step[]): string {
  return formatPath(shortSteps(traits, steps))
}

/** Without the steps that a trait lets a path skip. */
export function shortSteps(traits: Traits, steps: readonly Step[]): Step[] {
  const isTransparent = (index: number): boolean => {
    const [holder, list] = [steps[index - 1], steps[index]]
    if (typeof holder !== 'object' || typeof list !== 'string') return false
    return own(traits, patternOf(steps.slice(0, index + 1)))?.transparentIn === holder.item
  }
  return steps.filter((_step, index) => !isTransparent(index) && !isTransparent(index + 1))
}

export function patternOf(steps: readonly Step[]): string {
  return formatPath(steps.map((step) => (typeof step === 'string' ? step : { item: '' })))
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

/** Every place in `spec` whose trait passes `wanted`. The value is undefined where only the last step is absent. */
export function fieldsWith(traits: Traits, spec: Fields, wanted: (trait: Trait) => unknown): Field[] {
  const fields: Field[] = []
  for (const { trait, route } of routesOf(traits)) {
    if (!wanted(trait)) continue
    const visit = (value: unknown, steps: Step[]): void => {
      const next = route[steps.length]
      if (next === undefined) fields.push({ path: formatPath(steps), steps, value, trait })
      else if (next !== '[]' && isFields(value)) visit(own(value, next), [...steps, next])
      else if (next === '[]' && Array.isArray(value)) {
        for (const [item, element] of itemsByKey(value, own(traits, patternOf(steps))))
          visit(element, [...steps, { item }])
      }
    }
    visit(spec, [])
  }
  return fields
}

export function valueAt(traits: Traits, spec: Fields, steps: readonly Step[]): unknown {
  return steps.reduce<unknown>((value, step, depth) => {
    if (typeof step === 'string') return isFields(value) ? own(value, step) : undefined
    if (!Array.isArray(value)) return undefined
    return itemsByKey(value, own(traits, patternOf(steps.slice(0, depth)))).get(step.item)
  }, spec)
}

/** A copy of `spec` with one value replaced, or removed where `value` is undefined. */
export function withValue(traits: Traits, spec: Fields, steps: readonly Step[], value: unknown): Fields {
  const replace = (current: unknown, parent: unknown, depth: number): unknown => {
    const step = steps[depth]
    if (step === undefined) return value
    // Removing what is not there must not leave an empty parent behind.
    if (value === undefined && (current === undefined || current === null)) return current
    if (typeof step === 'string') {
      const fields = isFields(current) ? current : {}
      const inner = replace(own(fields, step), current, depth + 1)
      if (inner !== undefined) return extend(fields, { [step]: inner })
      return Object.fromEntries(Object.entries(fields).filter(([key]) => key !== step))
    }
    const trait = own(traits, patternOf(steps.slice(0, depth)))
    const items = itemsByKey(Array.isArray(current) ? current : [], trait)
    const item = items.get(step.item) ?? (isFields(parent) ? trait?.implied?.(step.item, parent) : undefined)
    return [...put(items, step.item, replace(item, current, depth + 1)).values()]
  }
  const replaced = replace(spec, undefined, 0)
  return isFields(replaced) ? replaced : {}
}

function put(entries: Map<string, unknown>, key: string, value: unknown): Map<string, unknown> {
  if (value === undefined) entries.delete(key)
  else entries.set(key, value)
  return entries
}
