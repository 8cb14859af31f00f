import { isFields } from '../../core/data.ts'

// Nobody types this key. It is not a symbol, since the value must survive as JSON in the cache and in a bundle's vars.
const AS_TYPED = '\0'

/** An unquoted value that YAML does not give back as it was typed, such as `1.10`, `012345` or `True`. */
export interface Typed {
  [AS_TYPED]: string
  /** Null for a number that JSON cannot hold. */
  value: number | boolean | null
}

export function typed(text: string, value: number | boolean): Typed | number | boolean {
  const exact = typeof value === 'boolean' || Math.abs(value) <= Number.MAX_SAFE_INTEGER
  if (String(value) === text && Number.isFinite(Number(value))) return value
  return { [AS_TYPED]: text, value: exact ? value : null }
}

export function isTyped(value: unknown): value is Typed {
  return isFields(value) && typeof value[AS_TYPED] === 'string'
}

export function textOf(value: Typed): string {
  return value[AS_TYPED]
}
