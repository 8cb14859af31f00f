import * as z from 'zod'
import { UserError } from '../core/errors.ts'
import { FORMAT, isKnownFormat } from '../core/format.ts'
import { jsonFields } from '../core/redactor.ts'
import type { Bucket } from '../core/runtime.ts'

export function encode(value: object): Uint8Array {
  return Buffer.from(JSON.stringify({ format: FORMAT, ...value }))
}

/** An object that is not JSON, or has the wrong shape. One of a newer format is not damaged. */
export class Damaged extends UserError {
  override readonly name = 'Damaged'
  readonly fault: string

  constructor(fault: string) {
    super(`${fault}: restore an earlier version of it`)
    this.fault = fault
  }
}

/** For `catch`: gives nothing for what is damaged, and throws any other error. */
export function unlessDamaged(error: unknown): undefined {
  if (error instanceof Damaged) return undefined
  throw error
}

/** Refuses what it cannot read in full, so that no later write can lose a part of it. */
export function decode<T>(key: string, body: Uint8Array, schema: z.ZodType<T>): T {
  const text = new TextDecoder().decode(body)
  const stored = jsonFields(text)
  // Even one that is cut short still begins with its format.
  const format = stored ? stored.format : Number(/^\{"format":(\d+),/.exec(text)?.[1])
  if (typeof format === 'number' && format > FORMAT) {
    throw new UserError(`${key} has format ${format}, and this Driftwarden reads up to ${FORMAT}: upgrade Driftwarden`)
  }
  const parsed = schema.safeParse(stored)
  if (parsed.success && isKnownFormat(format)) return parsed.data
  const at = z.core.toDotPath(parsed.error?.issues[0]?.path ?? ['format'])
  throw new Damaged(`${key} in the bucket is damaged${at && ` at ${at}`}`)
}

export async function readStored<T>(
  bucket: Bucket,
  key: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; etag: string } | undefined> {
  const object = await bucket.get(key)
  return typeof object === 'object' ? { value: decode(key, object.body, schema), etag: object.etag } : undefined
}
