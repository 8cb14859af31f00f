import type { Bucket, StoredObject } from '../../core/runtime.ts'
import { assertNotNewer } from './format.ts'
import { type Revision, storedRevision } from './revision.ts'

/** Reads the bucket, and moves an object's data only when its ETag has changed. */
export class BucketCache {
  readonly #bucket: Bucket
  readonly #objects = new Map<string, StoredObject>()
  readonly #revisions = new WeakMap<StoredObject, Revision>()

  constructor(bucket: Bucket) {
    this.#bucket = bucket
  }

  async get(key: string): Promise<StoredObject | undefined> {
    const known = this.#objects.get(key)
    const object = await this.#bucket.get(key, known?.etag)
    if (object === 'unchanged') return known
    if (object) this.#objects.set(key, object)
    else this.#objects.delete(key)
    return object
  }

  /** The objects under a prefix. Of those that have changed, only the `wanted` are fetched. */
  async list(prefix: string, wanted = (_key: string): boolean => true): Promise<Map<string, StoredObject>> {
    const listed = (await this.#bucket.list(prefix)).filter(({ key }) => wanted(key))
    const found = await Promise.all(
      listed.map(async ({ key, etag }): Promise<[string, StoredObject][]> => {
        const known = this.#objects.get(key)
        const object = known?.etag === etag ? known : await this.get(key)
        return object ? [[key, object]] : []
      }),
    )
    return new Map(found.flat())
  }

  /** The revisions among `objects`, by bundle. The key names the bundle, whatever the body says. */
  revisions(
    objects: ReadonlyMap<string, StoredObject>,
    bundles: Iterable<string>,
    keyOf: (bundle: string) => string,
  ): Map<string, Revision> {
    const revisions = new Map<string, Revision>()
    for (const bundle of bundles) {
      const object = objects.get(keyOf(bundle))
      if (object) revisions.set(bundle, this.revisionIn(keyOf(bundle), object))
    }
    return revisions
  }

  revisionIn(key: string, object: StoredObject): Revision {
    const revision = this.#revisions.get(object) ?? storedRevision(key, object.body)
    this.#revisions.set(object, revision)
    return revision
  }

  /** Writes `body` unless it is there already, or someone else has written since `old` was read. */
  async replace(
    key: string,
    body: Uint8Array,
    old: StoredObject | undefined,
  ): Promise<'same' | 'written' | 'conflict'> {
    if (old && sameBytes(old.body, body)) return 'same'
    if (old) assertNotNewer(key, old.body)
    const result = await this.#bucket.put(key, body, old?.etag ?? null)
    if (result !== 'conflict') {
      this.#objects.set(key, { body, etag: result.etag })
      return 'written'
    }
    // A write that landed may still be answered so.
    const current = await this.get(key)
    return current && sameBytes(current.body, body) ? 'written' : 'conflict'
  }
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  return a === b || Buffer.compare(a, b) === 0
}
