import * as z from 'zod'
import { digest } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { jsonFields } from '../../core/redactor.ts'
import type { SecretStore, SecretVersion, SweptVersion } from '../../core/runtime.ts'
import { Secret } from '../../core/secret.ts'
import type { FolderBucket } from './bucket.ts'

/** As many as Secrets Manager keeps. */
const VERSIONS_KEPT = 100

const versionSchema = z.object({
  id: z.string(),
  /** Counts up, so that the order holds whatever the clock said. */
  number: z.number().optional(),
  created_at: z.iso.datetime(),
  value: z.string(),
})
const fileSchema = z.object({ location: z.string(), current: versionSchema.optional(), others: z.array(versionSchema) })
type StoredVersion = z.infer<typeof versionSchema>
type SecretFile = z.infer<typeof fileSchema>

export interface ExportedSecret {
  location: string
  /** The id of the current version, unless all are pending. */
  current?: string
  /** Oldest first. */
  versions: (SecretVersion & { value: Secret })[]
}

/** One JSON file for each secret. Another program finds the value at `.current.value`. */
export class FolderSecretStore implements SecretStore {
  readonly #files: FolderBucket
  /** What earlier sweeps found, by key. It holds no value. */
  readonly #swept = new Map<string, { etag: string; version?: SweptVersion }>()

  constructor(files: FolderBucket) {
    this.#files = files
  }

  async sweep(locations: readonly string[]): Promise<Map<string, SweptVersion>> {
    const found = new Map<string, SweptVersion>()
    for (const location of locations) {
      const key = keyOf(location)
      const stored = await this.#files.get(key, this.#swept.get(key)?.etag)
      if (!stored) continue
      if (stored !== 'unchanged') {
        const { current, others } = this.#parse(key, stored.body)
        this.#swept.set(key, {
          etag: stored.etag,
          version: current && { ...withoutValue(current), previous: others.at(-1)?.id },
        })
      }
      const version = this.#swept.get(key)?.version
      if (version) found.set(location, version)
    }
    return found
  }

  async current(location: string): Promise<SecretVersion | undefined> {
    const current = (await this.#load(keyOf(location)))?.file.current
    return current && withoutValue(current)
  }

  async versions(location: string): Promise<SecretVersion[]> {
    const file = (await this.#load(keyOf(location)))?.file
    return file ? oldestFirst(file).map(withoutValue) : []
  }

  async read(location: string, version?: string): Promise<Secret | undefined> {
    const file = (await this.#load(keyOf(location)))?.file
    const found = file && (version === undefined ? file.current : versionsOf(file).find(({ id }) => id === version))
    return found && new Secret(found.value)
  }

  stage(location: string, version: string, value: Secret): Promise<void> {
    return this.#update(location, (file) => {
      const existing = versionsOf(file).find(({ id }) => id === version)
      if (existing?.value === value.reveal()) return file
      if (existing) throw new Error(`Version ${version} of ${location} already holds another value`)
      const number = (oldestFirst(file).at(-1)?.number ?? 0) + 1
      const staged = { id: version, number, created_at: new Date().toISOString(), value: value.reveal() }
      return { ...file, others: [...file.others, staged].slice(-VERSIONS_KEPT) }
    })
  }

  promote(location: string, version: string): Promise<void> {
    return this.#update(location, (file) => {
      if (file.current?.id === version) return file
      const current = file.others.find(({ id }) => id === version)
      if (!current) throw new Error(`${location} has no version ${version}`)
      return { location, current, others: versionsOf(file).filter((other) => other !== current) }
    })
  }

  describe(location: string): string {
    return this.#files.pathOf(keyOf(location))
  }

  /** Every secret with every version, for copying into another store. */
  async export(): Promise<ExportedSecret[]> {
    const secrets: ExportedSecret[] = []
    for (const { key } of await this.#files.list('')) {
      const file = (await this.#load(key))?.file
      if (!file) continue
      const versions = oldestFirst(file).map((version) => ({
        ...withoutValue(version),
        value: new Secret(version.value),
      }))
      secrets.push({ location: file.location, current: file.current?.id, versions })
    }
    return secrets
  }

  async #load(key: string): Promise<{ file: SecretFile; etag: string } | undefined> {
    const stored = await this.#files.get(key)
    return typeof stored === 'object' ? { file: this.#parse(key, stored.body), etag: stored.etag } : undefined
  }

  #parse(key: string, body: Uint8Array): SecretFile {
    const parsed = fileSchema.safeParse(jsonFields(new TextDecoder().decode(body)))
    if (parsed.success) return parsed.data
    throw new UserError(
      `${this.#files.pathOf(key)} is damaged: restore it from a backup, or delete it and set the secret again`,
    )
  }

  async #update(location: string, change: (file: SecretFile) => SecretFile): Promise<void> {
    const key = keyOf(location)
    for (;;) {
      const { file, etag } = (await this.#load(key)) ?? { file: { location, others: [] }, etag: null }
      const changed = change(file)
      if (changed === file) return
      if ((await this.#files.put(key, Buffer.from(JSON.stringify(changed, null, 2)), etag)) !== 'conflict') return
    }
  }
}

/** `TOKEN` and `token` are two secrets, even on a file system that ignores case. */
function keyOf(location: string): string {
  return location === location.toLowerCase() ? `${location}.json` : `${location}~${digest(location).slice(0, 8)}.json`
}

function versionsOf({ current, others }: SecretFile): StoredVersion[] {
  return current ? [...others, current] : others
}

function oldestFirst(file: SecretFile): StoredVersion[] {
  return versionsOf(file).toSorted(
    (a, b) => (a.number ?? 0) - (b.number ?? 0) || Date.parse(a.created_at) - Date.parse(b.created_at),
  )
}

function withoutValue({ id, created_at }: StoredVersion): SecretVersion {
  return { id, createdAt: new Date(created_at) }
}
