import { randomUUID } from 'node:crypto'
import { type BigIntStats, closeSync, fstatSync, openSync, readFileSync } from 'node:fs'
import { readdir, readFile, rename, rm, rmdir, stat, utimes, writeFile } from 'node:fs/promises'
import { dirname, join, relative, sep } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { digest } from '../../core/data.ts'
import type { Bucket, ObjectVersion, StoredObject } from '../../core/runtime.ts'
import { explainUnsaved, unless } from './file-errors.ts'
import { makeFolder } from './make-folder.ts'

/** Drafts and locks. No key maps to it, since a leading dot is escaped. */
const WORK = '.work'
/** The spare copies, to which no key maps either. */
const SPARES = '.spare'
const EVICT_AFTER_MS = 2000
const POLL_MS = 5

export interface FolderOptions {
  ownerOnly?: boolean
  /** The keys of which a second copy is kept, as their one earlier version. */
  hasSpare?(key: string): boolean
  beforeWrite?(): Promise<void>
}

/**
 * One plain file for each object, with conditional writes that hold between processes.
 *
 * A key's lock is a folder that holds the writer's draft, and moving the draft into place both commits and unlocks.
 * So a writer that seems dead is evicted by deleting its draft, and if it was only slow it can no longer commit.
 */
export class FolderBucket implements Bucket {
  readonly #root: string
  readonly #options: FolderOptions

  constructor(root: string, options: FolderOptions = {}) {
    this.#root = root
    this.#options = options
  }

  pathOf(key: string): string {
    return join(this.#root, ...key.split('/').map(fileName))
  }

  get(key: string, knownEtag?: string): Promise<StoredObject | 'unchanged' | undefined> {
    return readAtOnce(this.pathOf(key), knownEtag).catch(unless('ENOENT'))
  }

  async put(key: string, body: Uint8Array, ifEtag: string | null): Promise<{ etag: string } | 'conflict'> {
    const result = await this.#write(key, body, ifEtag).catch(explainUnsaved(this.pathOf(key)))
    if (result !== 'conflict' && this.#options.hasSpare?.(key)) await this.#keepSpare(key, body)
    return result
  }

  async delete(key: string): Promise<void> {
    for (const path of [this.#spareOf(key), this.pathOf(key)]) await rm(path, { force: true })
  }

  async *versions(key: string): AsyncIterable<ObjectVersion> {
    const path = this.#spareOf(key)
    const body = await readFile(path).catch(unless('ENOENT'))
    if (body) yield { body, savedAt: (await stat(path)).mtime }
  }

  async list(prefix: string): Promise<{ key: string; etag: string }[]> {
    const start = prefix.slice(prefix.lastIndexOf('/') + 1)
    const paths = await filesUnder(dirname(this.pathOf(`${prefix}*`)), start)
    const listed = paths
      .map((path) => ({ path, key: relative(this.#root, path).split(sep).map(segmentOf).join('/') }))
      .sort((a, b) => (a.key < b.key ? -1 : 1))
    return Promise.all(listed.map(async ({ key, path }) => ({ key, etag: etagOf(await statOf(path)) })))
  }

  async #write(key: string, body: Uint8Array, ifEtag: string | null): Promise<{ etag: string } | 'conflict'> {
    const { ownerOnly, beforeWrite } = this.#options
    const folderMode = ownerOnly ? 0o700 : 0o777
    const path = this.pathOf(key)
    const name = randomUUID()
    const staging = join(this.#root, WORK, name)
    const lock = join(this.#root, WORK, `${digest(key.toLowerCase())}.lock`)
    const draft = join(lock, name)

    await beforeWrite?.()
    await makeFolder(staging, folderMode)
    try {
      await makeFolder(dirname(path), folderMode)
      await writeFile(join(staging, name), body, { mode: ownerOnly ? 0o600 : 0o666, flush: true })
      await acquire(lock, staging)
      return (await commit(draft, path, ifEtag).catch(unless('ENOENT'))) ?? 'conflict'
    } finally {
      await Promise.all([rm(staging, { recursive: true, force: true }), rm(draft, { force: true })])
      await removeIfEmpty(lock)
    }
  }

  /** A copy, where a link would share in damage that is done in place. It is not flushed, which keeps it cheap. */
  async #keepSpare(key: string, body: Uint8Array): Promise<void> {
    const [draft, spare] = [join(this.#root, WORK, randomUUID()), this.#spareOf(key)]
    try {
      await makeFolder(dirname(spare))
      await writeFile(draft, body)
      await rename(draft, spare)
    } catch {
      // The write itself has landed, and must not seem to have failed. The spare before it stays.
      await rm(draft, { force: true })
    }
  }

  #spareOf(key: string): string {
    return join(this.#root, SPARES, ...key.split('/').map(fileName))
  }
}

/** A sweep reads thousands of small files, for which the trips to the thread pool would cost far more than the reads. */
async function readAtOnce(path: string, knownEtag: string | undefined): Promise<StoredObject | 'unchanged'> {
  const file = openSync(path, 'r')
  try {
    const etag = etagOf(fstatSync(file, { bigint: true }))
    return etag === knownEtag ? 'unchanged' : { body: readFileSync(file), etag }
  } finally {
    closeSync(file)
  }
}

/** A folder cannot be renamed over one that holds something, which is what makes this exclusive. */
async function acquire(lock: string, staging: string): Promise<void> {
  let seen: { holder: string; since: number } | undefined
  for (;;) {
    if (await rename(staging, lock).then(() => true, unless(...LOCK_IS_HELD))) return
    const [holder] = (await readdir(lock).catch(unless('ENOENT'))) ?? []
    if (holder === undefined) await removeIfEmpty(lock)
    else if (holder !== seen?.holder) seen = { holder, since: performance.now() }
    else if (performance.now() - seen.since > EVICT_AFTER_MS) await rm(join(lock, holder), { force: true })
    await setTimeout(POLL_MS)
  }
}

const LOCK_IS_HELD = process.platform === 'win32' ? ['EPERM', 'ENOTEMPTY'] : ['EEXIST', 'ENOTEMPTY']

async function commit(draft: string, path: string, ifEtag: string | null): Promise<{ etag: string } | 'conflict'> {
  const before = await statOf(path).catch(unless('ENOENT'))
  if ((before ? etagOf(before) : null) !== ifEtag) return 'conflict'

  // The ETag is made from the file's time, so that time must rise with each write, however coarse the clock.
  let after = await statOf(draft)
  for (let step = 1; before && after.mtimeNs <= before.mtimeNs; step *= 2) {
    const time = new Date(Number(before.mtimeMs) + step)
    await utimes(draft, time, time)
    after = await statOf(draft)
  }
  await rename(draft, path)
  return { etag: etagOf(after) }
}

/** Of the folder's own entries, only those whose names have this start are gone into. */
async function filesUnder(folder: string, start = ''): Promise<string[]> {
  const entries = (await readdir(folder, { withFileTypes: true }).catch(unless('ENOENT'))) ?? []
  const found = entries
    .filter(({ name }) => !name.startsWith('.') && segmentOf(name).startsWith(start))
    .map((entry) => (entry.isDirectory() ? filesUnder(join(folder, entry.name)) : [join(folder, entry.name)]))
  return (await Promise.all(found)).flat()
}

const removeIfEmpty = (folder: string) => rmdir(folder).catch(unless('ENOENT', 'ENOTEMPTY', 'EEXIST'))
const statOf = (path: string) => stat(path, { bigint: true })
const etagOf = ({ mtimeNs, size }: BigIntStats) => `${mtimeNs}-${size}`

const fileName = (segment: string) => encodeURIComponent(segment).replace(/^\./, '%2E').replaceAll('*', '%2A')
const segmentOf = (name: string) => decodeURIComponent(name)
