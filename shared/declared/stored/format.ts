import { hash } from 'node:crypto'
import type * as z from 'zod'
import { isFields } from '../../core/data.ts'
import { InvalidFiles, type Problem } from '../../core/errors.ts'
import { FORMAT, isKnownFormat } from '../../core/format.ts'
import { problemAt } from '../entry.ts'
import { LIMITS, TOO_BIG, TOO_DEEP } from '../limits.ts'

export const KEYS = {
  config: 'config.json',
  declared: 'declared/',
  accepted: 'accepted/',
  acceptedConfig: 'accepted/config.json',
  acceptedBundles: 'accepted/bundles/',
  bundle: (name: string): string => `declared/${name}.json`,
  acceptedBundle: (name: string): string => `accepted/bundles/${name}.json`,
  /** What a scan last made of a state in S3. */
  translation: (name: string): string => `accepted/states/${name}.json`,
  folder: (bundle: string, hash: string): string => `folders/${bundle}/${hash}.json`,
}

export function sha256(data: Uint8Array | string): string {
  return hash('sha256', data)
}

export function encode(fields: object): Uint8Array {
  return Buffer.from(JSON.stringify({ format: FORMAT, ...fields }))
}

export type Decoded<T> = { value: T; problem?: undefined } | { value?: undefined; problem: Problem }

/** Anyone who may push can write anything, so nothing about the body is taken on trust, or quoted. */
export function decode<T>(key: string, body: Uint8Array, schema: z.ZodType<T>): Decoded<T> {
  const refusal = (message: string): Decoded<T> => ({ problem: problemAt(key, message) })
  if (body.length > LIMITS.bundleBytes) return refusal(TOO_BIG)
  const json = parseJson(body)
  if (isNewer(json)) return { problem: newerFormat(key) }
  // The stored form wraps each document in three levels of its own.
  if (isDeeper(json, LIMITS.depth + 3)) return refusal(TOO_DEEP)
  const parsed = isFields(json) && isKnownFormat(json.format) ? schema.safeParse(json) : undefined
  return parsed?.success ? { value: parsed.data } : refusal('this is not as `driftwarden push` writes it: push again')
}

/** Call it before replacing an object, so that an older Driftwarden never overwrites what it cannot read. */
export function assertNotNewer(key: string, body: Uint8Array): void {
  const [, format] = /^\{"format":(\d+),/.exec(new TextDecoder().decode(body.subarray(0, 20))) ?? []
  if (isKnownFormat(Number(format))) return
  if (isNewer(parseJson(body))) throw new InvalidFiles([newerFormat(key)])
}

function newerFormat(key: string): Problem {
  return problemAt(key, 'a newer Driftwarden wrote this, in a format that this one does not know: upgrade')
}

function isNewer(json: unknown): boolean {
  return isFields(json) && typeof json.format === 'number' && json.format > FORMAT
}

function parseJson(body: Uint8Array): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(body))
  } catch {
    return undefined
  }
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false
  return levels === 0 || Object.values(value).some((inner) => isDeeper(inner, levels - 1))
}
