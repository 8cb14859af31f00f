import { sameData } from './data.ts'
import { memoised } from './memo.ts'

/** Changes that were made together. Null takes a key out. It never changes, so any number of tables may share it. */
export type Layer<Value> = ReadonlyMap<string, Value | null>

export interface ReadonlyTable<Value> extends ReadonlyMap<string, Value> {
  /** Oldest first. */
  readonly layers: readonly Layer<Value>[]
  copy(): Table<Value>
  /** The keys whose values differ. Between copies of one table, it costs only as much as has changed. */
  changedSince(earlier: ReadonlyTable<Value>): string[]
}

/**
 * A map that costs nothing to copy. It is a stack of layers, each at most half the size of the one beneath, so there
 * are few of them, and an entry is copied a logarithmic number of times. Its values are replaced and never edited.
 */
export class Table<Value> implements ReadonlyTable<Value> {
  #layers: readonly Layer<Value>[] = []
  #changes = new Map<string, Value | null>()
  #size: number | undefined = 0

  constructor(entries: Iterable<readonly [string, Value]> = []) {
    for (const [key, value] of entries) this.set(key, value)
  }

  static ofLayers<Value>(layers: readonly Layer<Value>[]): Table<Value> {
    const table = new Table<Value>()
    table.#layers = layers.filter(({ size }) => size > 0)
    table.#size = undefined
    return table
  }

  get layers(): readonly Layer<Value>[] {
    if (this.#changes.size === 0) return this.#layers
    const layers = [...this.#layers]
    const merging: Layer<Value>[] = [this.#changes]
    for (let size = this.#changes.size; (layers.at(-1)?.size ?? Infinity) < 2 * size; size += merging[0]?.size ?? 0)
      merging.unshift(...layers.splice(-1))
    const top = merging.length === 1 ? this.#changes : merged(merging)
    if (layers.length === 0) for (const [key, value] of top) if (value === null) top.delete(key)
    this.#layers = top.size > 0 ? [...layers, top] : layers
    this.#changes = new Map()
    return this.#layers
  }

  get size(): number {
    this.#size ??= sizeOf(this.layers)
    return this.#size
  }

  get(key: string): Value | undefined {
    const changed = this.#changes.get(key)
    return changed === undefined ? valueIn(this.#layers, key) : (changed ?? undefined)
  }

  has(key: string): boolean {
    return this.get(key) !== undefined
  }

  /** Equal data is no change, and the object that was there stays. */
  set(key: string, value: Value): this {
    if (this.#size !== undefined && !this.has(key)) this.#size++
    if (sameData(valueIn(this.#layers, key), value)) this.#changes.delete(key)
    else this.#changes.set(key, value)
    return this
  }

  delete(key: string): void {
    if (this.#size !== undefined && this.has(key)) this.#size--
    if (valueIn(this.#layers, key) === undefined) this.#changes.delete(key)
    else this.#changes.set(key, null)
  }

  copy(): Table<Value> {
    const copy = Table.ofLayers(this.layers)
    copy.#size = this.#size
    return copy
  }

  changedSince(earlier: ReadonlyTable<Value>): string[] {
    const [ours, theirs] = [this.layers, earlier.layers]
    let shared = 0
    while (shared < ours.length && ours[shared] === theirs[shared]) shared++
    const touched = merged([...theirs.slice(shared), ...ours.slice(shared)])
    return [...touched.keys()].filter((key) => !sameData(this.get(key), earlier.get(key)))
  }

  /** As they were when the first was asked for, so the table may be changed on the way. */
  *entries(): MapIterator<[string, Value]> {
    const [base, ...rest] = this.layers
    const later = merged(rest)
    for (const [key, old] of base ?? []) {
      const changed = later.get(key)
      const value = changed === undefined ? old : changed
      if (value !== null) yield [key, value]
    }
    for (const [key, value] of later) if (value !== null && !base?.has(key)) yield [key, value]
  }

  *keys(): MapIterator<string> {
    for (const [key] of this) yield key
  }

  *values(): MapIterator<Value> {
    for (const [, value] of this) yield value
  }

  forEach(visit: (value: Value, key: string, table: this) => void): void {
    for (const [key, value] of this) visit(value, key, this)
  }

  [Symbol.iterator](): MapIterator<[string, Value]> {
    return this.entries()
  }

  toJSON(): Record<string, Value> {
    return Object.fromEntries(this)
  }
}

/** One layer with the effect of all these. */
export function merged<Value>(layers: readonly Layer<Value>[]): Map<string, Value | null> {
  const result = new Map<string, Value | null>()
  for (const layer of layers) for (const [key, value] of layer) result.set(key, value)
  return result
}

function valueIn<Value>(layers: readonly Layer<Value>[], key: string): Value | undefined {
  for (let at = layers.length - 1; at >= 0; at--) {
    const value = layers[at]?.get(key)
    if (value !== undefined) return value ?? undefined
  }
  return undefined
}

const entriesIn = memoised((layer: Layer<unknown>) => [...layer.values()].filter((value) => value !== null).length)

function sizeOf([base = new Map(), ...rest]: readonly Layer<unknown>[]): number {
  let size = entriesIn(base)
  for (const [key, value] of merged(rest)) size += Number(value !== null) - Number(valueIn([base], key) !== undefined)
  return size
}

/** Finds entries by something other than their key. Each layer is gone through once, whichever tables have it. */
export class TableIndex<Value> {
  readonly #keysIn: (layer: Layer<Value>) => Map<string, string[]>

  /** `termOf` is undefined for an entry that is never looked for. */
  constructor(termOf: (value: Value, key: string) => string | undefined) {
    this.#keysIn = memoised((layer) => {
      const keys = new Map<string, string[]>()
      for (const [key, value] of layer) {
        const term = value === null ? undefined : termOf(value, key)
        if (term !== undefined && !keys.get(term)?.push(key)) keys.set(term, [key])
      }
      return keys
    })
  }

  *find(table: ReadonlyTable<Value>, term: string): Generator<[string, Value]> {
    const { layers } = table
    for (const [at, layer] of layers.entries()) {
      for (const key of this.#keysIn(layer).get(term) ?? []) {
        const isLatest = layers.every((other, index) => index <= at || !other.has(key))
        if (isLatest) yield [key, layer.get(key) as Value]
      }
    }
  }

  terms(table: ReadonlyTable<Value>): string[] {
    const seen = new Set(table.layers.flatMap((layer) => [...this.#keysIn(layer).keys()]))
    return [...seen].filter((term) => !this.find(table, term).next().done)
  }
}
