import { isFields, own } from '../core/data.ts'
import { itemsByKey, patternOf } from '../core/field-path.ts'
import { mask, maskTokens } from '../core/mask.ts'
import type { Step, Traits } from '../core/trait.ts'

const REFERENCE = /\$\{[^{}]+\}/g

/** The fields, at or beneath `steps`, that hold what looks like a credential. No path that it gives holds one. */
export function credentialsIn(traits: Traits, value: unknown, steps: readonly Step[] = []): Step[][] {
  const field = steps.slice(0, steps.findLastIndex((step) => typeof step === 'string') + 1)
  if (typeof value === 'string') return isCredential(value, String(field.at(-1) ?? '')) ? [field] : []
  const children: [Step, unknown][] = Array.isArray(value)
    ? [...itemsByKey(value, own(traits, patternOf(steps)))].map(([item, child]) => [{ item }, child])
    : Object.entries(isFields(value) ? value : {})
  if (children.some(([step]) => isCredential(typeof step === 'string' ? step : step.item, ''))) return [field]
  const found = children.flatMap(([step, child]) => credentialsIn(traits, child, [...steps, step]))
  return found.some(({ length }) => length === field.length) ? [field] : found
}

function isCredential(text: string, key: string): boolean {
  // `${secret:NAME}` only names a value, and `secrets: block` and `max_tokens: 10M` are settings.
  const literal = text.replace(REFERENCE, '')
  const isSetting = key.endsWith('s') && text.length < 16
  return maskTokens(literal) !== literal || (literal === text && !isSetting && mask(text, key) !== text)
}
