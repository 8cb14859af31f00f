import { RemoteError } from '../core/errors.ts'
import type { SecretStore, SecretVersion } from '../core/runtime.ts'
import type { Secret } from '../core/secret.ts'

export interface NumberedVersion {
  /** Counts up from 1. */
  number: number
  createdAt: Date
  /** The text that came with the write. Whoever wrote next may have copied it along. */
  mark?: string
  /** Absent from a version that was deleted. */
  read?(): Promise<Secret | undefined>
}

/** One path of a store that numbers its versions, and whose readers get the newest. */
export interface VersionedPath {
  newestFirst(): AsyncIterable<NumberedVersion>
  /** Adds version `after + 1`. It fails if another came first, where the store can tell. */
  write(value: Secret, mark: string, after: number): Promise<void>
}

export interface PathPair {
  /** What `store:` names, and others read. */
  published: VersionedPath
  staging: VersionedPath
}

/**
 * A secret store on Vault or SSM, which have no pending versions. Each value of ours is kept at a second path, and
 * promoting it copies it to the published one.
 */
export class StagedStore implements Pick<SecretStore, 'current' | 'versions' | 'read' | 'stage' | 'promote'> {
  readonly #pathsOf: (location: string) => PathPair

  constructor(pathsOf: (location: string) => PathPair) {
    this.#pathsOf = pathsOf
  }

  async current(location: string): Promise<SecretVersion | undefined> {
    const newest = await first(this.#pathsOf(location).published)
    return newest?.read && { id: idOf(newest), createdAt: newest.createdAt }
  }

  async versions(location: string): Promise<SecretVersion[]> {
    const { published, staging } = this.#pathsOf(location)
    const all = (await Promise.all([staging, published].map(oldestFirst))).flat()
    const byId = new Map<string, SecretVersion>()
    for (const version of all.sort((a, b) => a.createdAt.getTime() - b.createdAt.getTime())) {
      const id = idOf(version)
      if (!byId.has(id)) byId.set(id, { id, createdAt: version.createdAt })
    }
    return [...byId.values()]
  }

  async read(location: string, version?: string): Promise<Secret | undefined> {
    const { published, staging } = this.#pathsOf(location)
    const id = version ?? (await this.current(location))?.id
    if (id === undefined) return undefined
    // Staging has our own values to the letter, where publishing may have respelt their JSON.
    const staged = id.startsWith(FOREIGN) ? undefined : await first(staging, id)
    return (staged ?? (await first(published, id)))?.read?.()
  }

  async stage(location: string, version: string, value: Secret): Promise<void> {
    const { staging } = this.#pathsOf(location)
    const newest = await first(staging)
    if (!newest || idOf(newest) !== version) return append(staging, newest, version, value)
    // Two runs may each make a first key under one version, and the loser must learn that its own was not kept.
    const stored = await newest.read?.()
    if (stored && stored.reveal() !== value.reveal())
      throw new RemoteError(`Version ${version} of ${location} already holds another value`, 409)
  }

  async promote(location: string, version: string): Promise<void> {
    const { published } = this.#pathsOf(location)
    const newest = await first(published)
    if (newest?.read && idOf(newest) === version) return
    const value = await this.read(location, version)
    if (!value) throw new RemoteError(`${location} has no version ${version}`)
    await append(published, newest, version, value)
  }
}

/** Starts the id of a version that someone else wrote. */
const FOREIGN = 'theirs-'

/** A mark names the number that it was written under, so a copy of it on a later version counts for nothing. */
function idOf({ number, mark = '', createdAt }: NumberedVersion): string {
  const [id, writtenAs] = mark.split('@')
  return id && writtenAs === String(number) ? id : `${FOREIGN}${number}-${createdAt.getTime()}`
}

function append(path: VersionedPath, newest: NumberedVersion | undefined, id: string, value: Secret): Promise<void> {
  const after = newest?.number ?? 0
  return path.write(value, `${id}@${after + 1}`, after)
}

/** The newest version, or the newest with this id. */
async function first(path: VersionedPath, id?: string): Promise<NumberedVersion | undefined> {
  for await (const version of path.newestFirst()) if (id === undefined || idOf(version) === id) return version
  return undefined
}

async function oldestFirst(path: VersionedPath): Promise<NumberedVersion[]> {
  const versions: NumberedVersion[] = []
  for await (const version of path.newestFirst()) if (version.read) versions.unshift(version)
  return versions
}
