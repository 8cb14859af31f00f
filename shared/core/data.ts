import { hash } from 'node:crypto'

/** A JSON object whose shape only its kind knows. */
export type Fields = { readonly [key: string]: unknown }

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Reads own keys only, so that a key such as `__proto__` or `constructor` is just data. */
export function own<T>(record: { readonly [key: string]: T }, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]))
}

export function omit(fields: Fields, keys: readonly string[]): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)))
}

/** A copy with one key set in its place, or taken out where `value` is undefined. */
export function withKey(fields: Fields, key: string, value: unknown): Fields {
  return value === undefined ? omit(fields, [key]) : { ...fields, [key]: value }
}

export function byName<T extends { name: string }>(entries: readonly T[]): Map<string, T> {
  return new Map(entries.map((entry) => [entry.name, entry]))
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>()
  for (const item of items) {
    const key = keyOf(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return groups
}

/** Platforms answer with null, '', [] or {} for what was never set. */
export function isEmpty(value: unknown): boolean {
  if (value === undefined || value === null || value === '') return true
  if (Array.isArray(value)) return value.length === 0
  return isFields(value) && Object.values(value).every((field) => field === undefined)
}

/** Equal as JSON, whatever the order of keys. */
export function sameData(a: unknown, b: unknown): boolean {
  if (a === b) return true
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, at) => sameData(item, b[at]))
  if (!isPlain(a) || !isPlain(b)) return false
  for (const key in a) if (!sameData(a[key], own(b, key))) return false
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false
  return true
}

/** Two dates or two secrets can differ though neither has any keys, so instances are equal only by identity. */
function isPlain(value: unknown): value is Fields {
  return isFields(value) && Object.getPrototypeOf(value) === Object.prototype
}

/** JSON with sorted keys: equal data gives equal text. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value ?? null, (_key, field: unknown) =>
    isFields(field) ? Object.fromEntries(Object.entries(field).sort(([a], [b]) => (a < b ? -1 : 1))) : field,
  )
}

/** Whether both would be written as the same JSON. Unlike `sameData`, it takes `.nan` in YAML as equal to itself. */
export function sameJson(a: unknown, b: unknown): boolean {
  return a === b || ((a === undefined) === (b === undefined) && canonicalJson(a) === canonicalJson(b))
}

/** A short hash that tells whether data has changed. Never use it on a secret value. */
export function digest(value: unknown): string {
  return hash('sha256', canonicalJson(value)).slice(0, 16)
}
