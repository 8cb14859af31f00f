import { randomUUID } from 'node:crypto'
import { RemoteError, UserError } from '../core/errors.ts'
import type { Bucket, ObjectVersion } from '../core/runtime.ts'

/** The part of an S3-compatible bucket that lies under one prefix. */
export class SharedBucket implements Bucket {
  readonly #bucket: Bucket
  readonly #prefix: string

  constructor(bucket: Bucket, prefix: string) {
    this.#bucket = bucket
    this.#prefix = prefix
  }

  get(key: string, knownEtag?: string): ReturnType<Bucket['get']> {
    return this.#bucket.get(this.#prefix + key, knownEtag)
  }

  /** Some servers answer the loser of a race with 500, or not at all. If the object has moved on, it was a conflict. */
  async put(key: string, body: Uint8Array, ifEtag: string | null): ReturnType<Bucket['put']> {
    try {
      return await this.#bucket.put(this.#prefix + key, body, ifEtag)
    } catch (error) {
      if (!(error instanceof RemoteError && error.passing)) throw error
      const stored = await this.get(key, ifEtag ?? undefined).catch(() => Promise.reject(error))
      if (stored === 'unchanged' || (stored?.etag ?? null) === ifEtag) throw error
      return 'conflict'
    }
  }

  async list(prefix: string): ReturnType<Bucket['list']> {
    const objects = await this.#bucket.list(this.#prefix + prefix)
    // A server that keeps folders may list one folder after another, which is not the order of the keys.
    return objects
      .map((object) => ({ ...object, key: object.key.slice(this.#prefix.length) }))
      .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
  }

  async *versions(key: string): AsyncIterable<ObjectVersion> {
    yield* this.#bucket.versions?.(this.#prefix + key) ?? []
  }

  async delete(key: string): Promise<void> {
    await this.#bucket.delete?.(this.#prefix + key)
  }
}

/**
 * Tries both conditions on an object of its own. Many servers take the headers and ignore them, and on one of those two
 * runs would each hold the same lease, and overwrite each other's records.
 */
export async function assertConditionalWrites(bucket: Bucket, url: string): Promise<void> {
  const key = `probes/${randomUUID()}`
  const refusal = (fault: string): UserError =>
    new UserError(
      `${url} ${fault}, so two runs could overwrite each other: use a server that honours conditional writes, as S3 does`,
    )

  /** The new ETag, if the write took effect. The object decides, since a write that landed may answer `conflict`. */
  async function write(text: string, ifEtag: string | null): Promise<string | undefined> {
    const result = await bucket.put(key, Buffer.from(text), ifEtag).catch((error: unknown) => {
      throw error instanceof RemoteError && error.status === 501 ? refusal('has no conditional writes') : error
    })
    if (result !== 'conflict') return result.etag
    const stored = await bucket.get(key)
    return typeof stored === 'object' && Buffer.from(stored.body).toString() === text ? stored.etag : undefined
  }

  try {
    const first = await write('created', null)
    if (!first) throw refusal('refuses a write whose If-None-Match holds')
    if (await write('created again', null)) throw refusal('ignores If-None-Match')
    if (!(await write('replaced', first))) throw refusal('refuses a write whose If-Match holds')
    if (await write('replaced late', first)) throw refusal('ignores If-Match')
  } finally {
    // A few bytes that stay behind are no reason to stop a scan.
    await bucket.delete?.(key).catch(() => undefined)
  }
}
