import * as z from 'zod'
import { UserError } from '../core/errors.ts'
import { FORMAT, isKnownFormat } from '../core/format.ts'
import { jsonFields } from '../core/redactor.ts'
import type { Bucket } from '../core/runtime.ts'

export function encode(value: object): Uint8Array {
  return Buffer.from(JSON.stringify({ format: FORMAT, ...value }))
}

/** Refuses what it cannot read in full, so that no later write can lose a part of it. */
export function decode<T>(key: string, body: Uint8Array, schema: z.ZodType<T>): T {
  const stored = jsonFields(new TextDecoder().decode(body))
  if (typeof stored?.format === 'number' && stored.format > FORMAT) {
    throw new UserError(
      `${key} has format ${stored.format}, and this Driftwarden reads up to ${FORMAT}: upgrade Driftwarden`,
    )
  }
  const parsed = schema.safeParse(stored)
  if (parsed.success && isKnownFormat(stored?.format)) return parsed.data
  const at = z.core.toDotPath(parsed.error?.issues[0]?.path ?? ['format'])
  throw new UserError(`${key} in the bucket is damaged${at && ` at ${at}`}: restore an earlier version of it`)
}

export async function readStored<T>(
  bucket: Bucket,
  key: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; etag: string } | undefined> {
  const object = await bucket.get(key)
  return typeof object === 'object' ? { value: decode(key, object.body, schema), etag: object.etag } : undefined
}
