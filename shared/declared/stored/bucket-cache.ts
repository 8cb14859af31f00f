import type { Bucket, StoredObject } from '../../core/runtime.ts'
import { assertNotNewer } from './format.ts'
import { type Revision, storedCopy, storedRevision } from './revision.ts'

/** Reads the bucket, and moves an object's data only when its ETag has changed. */
export class BucketCache {
  readonly #bucket: Bucket
  readonly #objects = new Map<string, StoredObject>()
  readonly #revisions = new WeakMap<StoredObject, Revision>()
  /** Of each object whose bytes were let go: the revision that gives them again. */
  readonly #originals = new WeakMap<StoredObject, Revision>()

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

  /** Lets go of an object's bytes if they are the same as this revision's, so that a large bundle is in memory once. */
  share(key: string, original: Revision): void {
    const object = this.#objects.get(key)
    if (!object || this.#originals.get(object) === original) return
    if (this.revisionIn(key, object).hash !== original.hash) return
    const shared = {
      etag: object.etag,
      get body() {
        return original.body
      },
    }
    this.#objects.set(key, shared)
    this.#originals.set(shared, original)
    this.#revisions.set(shared, storedCopy(key, original))
  }

  /** Throws if a newer Driftwarden wrote any of these. One that is shared passed when it was read or written. */
  assertNoneNewer(objects: ReadonlyMap<string, StoredObject>): void {
    for (const [key, object] of objects) if (!this.#originals.has(object)) assertNotNewer(key, object.body)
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
