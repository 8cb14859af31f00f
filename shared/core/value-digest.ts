import { createHmac } from 'node:crypto'
import * as z from 'zod'
import type { Address } from './address.ts'
import { groupBy, isFields } from './data.ts'
import { memoised } from './memo.ts'
import { REDACTED, Secret } from './secret.ts'

// Finds a secret's value in text without holding that value, since a scan may not read it.

/** A shorter value could be guessed from its digest, and could stand in a text by chance. */
export const SHORTEST = 20
const PROBE_BITS = 24

export const digestSchema = z.object({
  length: z.number(),
  /** A few bits of its first characters. They rule out nearly every place in a text at no cost. */
  probe: z.number(),
  hash: z.string(),
})
export type ValueDigest = z.infer<typeof digestSchema>

export function digestOf(key: Secret, text: string): ValueDigest {
  const [probe = 0] = probesIn(key, text.slice(0, SHORTEST))
  return { length: text.length, probe, hash: keyedHash(key, text) }
}

export function keyedHash(key: Secret, text: string): string {
  return createHmac('sha256', key.reveal()).update(text).digest('base64url').slice(0, 22)
}

/** A rolling hash of each run of `SHORTEST` characters, by where it starts. */
function probesIn(key: Secret, text: string): Uint32Array {
  const base = Buffer.from(keyedHash(key, ''), 'base64url').readInt32LE() | 1
  let leaving = 1
  for (let count = 0; count < SHORTEST; count++) leaving = Math.imul(leaving, base)
  const probes = new Uint32Array(Math.max(0, text.length - SHORTEST + 1))
  for (let at = 0, hash = 0; at < text.length; at++) {
    const dropped = at >= SHORTEST ? Math.imul(text.charCodeAt(at - SHORTEST), leaving) : 0
    hash = Math.imul(hash + text.charCodeAt(at) - dropped, base)
    if (at >= SHORTEST - 1) probes[at - SHORTEST + 1] = hash >>> (32 - PROBE_BITS)
  }
  return probes
}

/** One value of a secret, by its version in the store. */
export interface KnownValue {
  secret: Address
  version: string
}

export interface Occurrence extends KnownValue {
  text: Secret
}

export type KnownDigest = KnownValue & ValueDigest

const byProbe = memoised((digests: readonly KnownDigest[]) => groupBy(digests, ({ probe }) => probe))

/** Its cost follows the length of the text, however many values it knows. */
export class ValueFinder {
  readonly #key: Secret
  readonly #byProbe: Map<number, KnownDigest[]>

  constructor(key: Secret, digests: readonly KnownDigest[]) {
    this.#key = key
    this.#byProbe = byProbe(digests)
  }

  /** In every string and key of some data. */
  find(data: unknown): Occurrence[] {
    const found: Occurrence[] = []
    this.#replace(data, found)
    return found
  }

  hide<T>(data: T): T {
    return this.#replace(data, []) as T
  }

  #replace(data: unknown, found: Occurrence[]): unknown {
    if (this.#byProbe.size === 0) return data
    if (typeof data === 'string') return this.#replaceInText(data, found)
    if (Array.isArray(data)) return data.map((item) => this.#replace(item, found))
    if (!isFields(data)) return data
    return Object.fromEntries(Object.entries(data).map((entry) => this.#replace(entry, found) as [string, unknown]))
  }

  #replaceInText(text: string, found: Occurrence[]): string {
    if (text.length < SHORTEST) return text
    let [kept, end] = ['', 0]
    probesIn(this.#key, text).forEach((probe, at) => {
      for (const { secret, version, length, hash } of this.#byProbe.get(probe) ?? []) {
        const candidate = text.slice(at, at + length)
        if (keyedHash(this.#key, candidate) !== hash) continue
        found.push({ secret, version, text: new Secret(candidate) })
        if (at >= end) kept += text.slice(end, at) + REDACTED
        end = Math.max(end, at + length)
      }
    })
    return kept + text.slice(end)
  }
}

export const NO_VALUES = new ValueFinder(new Secret(''), [])
