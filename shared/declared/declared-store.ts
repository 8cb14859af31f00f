import pLimit from 'p-limit'
import type { Catalog } from '../core/catalog.ts'
import type { Config, DeclaredReader, DesiredState, LoadOptions } from '../core/desired-state.ts'
import { InvalidFiles, type Problem } from '../core/errors.ts'
import type { FolderFile } from '../core/placeholder.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import type { ProjectConfig } from './check/config.ts'
import { Composer, type Inputs, type Revisions } from './compose/composer.ts'
import { withHistory } from './external/with-history.ts'
import { BucketCache, sameBytes } from './stored/bucket-cache.ts'
import { type ConfigRevision, storedConfig } from './stored/config-revision.ts'
import { type Folders, fetchFolder, storeFolders } from './stored/folder.ts'
import { KEYS } from './stored/format.ts'
import { NO_REVISION } from './stored/revision.ts'
import type { Draft } from './tree/bundle-reader.ts'

/** Where the newest config and bundles come from. */
export interface Source {
  /** Whether it is a stack's, whose config may not name the environment. */
  forStack: boolean
  config(): Promise<ConfigRevision>
  bundles(projectConfig: ProjectConfig, lastGood: Revisions): Promise<Revisions>
  /** Contents that the bucket may not have yet. */
  folders?(bundle: string): Folders | undefined
  /** Told what came of each read, before the next one begins. */
  composed?(desired: DesiredState): Promise<void>
}

export interface Loaded extends Inputs {
  desired: DesiredState
  /** Every problem of the newest revisions, where `desired.broken` may have only the first that refused each. */
  problems(): Problem[]
}

interface ConfigInForce {
  projectConfig: ProjectConfig
  body: Uint8Array
  configProblems: readonly Problem[]
}

/**
 * The one way from files, or from what was pushed, to a `DesiredState`. The last good revision of the config and of each
 * bundle is kept under `accepted/`, and stays in force while a newer one is refused, so a bad edit undeclares nothing.
 */
export class DeclaredStore implements DeclaredReader {
  readonly #source: Source
  readonly #bucket: Bucket
  readonly #catalog: Catalog
  readonly #cache: BucketCache
  readonly #composer: Composer
  /** Loads take turns, so that each finds the work of the one before it done. */
  readonly #oneAtATime = pLimit(1)
  #inForce: ConfigInForce | undefined

  constructor(source: Source, bucket: Bucket, catalog: Catalog) {
    this.#source = source
    this.#bucket = bucket
    this.#catalog = catalog
    this.#cache = new BucketCache(bucket)
    this.#composer = new Composer(catalog)
  }

  async config(): Promise<Config> {
    return (await this.#config(() => this.#cache.get(KEYS.acceptedConfig))).projectConfig.config
  }

  async load(options?: LoadOptions): Promise<DesiredState> {
    return (await this.loadAll(options)).desired
  }

  async folder(bundle: string, hash: string): Promise<FolderFile[]> {
    return this.#source.folders?.(bundle)?.get(hash) ?? fetchFolder(this.#bucket, bundle, hash)
  }

  loadAll(options?: LoadOptions): Promise<Loaded> {
    return this.#oneAtATime(() => this.#loadAll(options))
  }

  /** What `before` would become if these bundles were pushed. It writes nothing, whatever options it is given. */
  preview(before: Loaded, drafts: ReadonlyMap<string, Draft>): DeclaredReader {
    const newest = new Map([...before.newest, ...[...drafts].map(([name, { revision }]) => [name, revision] as const)])
    // What is in force now was there first, whether or not a scan has recorded it yet.
    const inputs = { ...before, newest, lastGood: inForce(before) }
    return {
      config: async () => before.projectConfig.config,
      load: async ({ allowEmpty = false } = {}) => this.#compose({ ...inputs, allowEmpty }).desired,
      folder: async (bundle, hash) => drafts.get(bundle)?.folders.get(hash) ?? this.folder(bundle, hash),
    }
  }

  #compose(given: Inputs): Loaded {
    const inputs = { ...given, newest: withHistory(given.projectConfig, given.newest, given.lastGood) }
    const desired = this.#composer.desired(inputs)
    const problems = (): Problem[] =>
      desired.broken.size > 0 ? this.#composer.problems(inputs.projectConfig, inputs.newest) : []
    return { ...inputs, desired, problems }
  }

  async #loadAll({ accept = false, allowEmpty = false }: LoadOptions = {}): Promise<Loaded> {
    // Read before the source, so that a slow reader's write conflicts and cannot put back an older revision.
    const accepted = await this.#cache.list(KEYS.accepted)
    this.#cache.assertNoneNewer(accepted)
    const { projectConfig, body, configProblems } = await this.#config(async () => accepted.get(KEYS.acceptedConfig))
    const lastGood = this.#cache.revisions(accepted, projectConfig.grants.keys(), KEYS.acceptedBundle)
    const read = await this.#source.bundles(projectConfig, lastGood)
    const loaded = this.#compose({ projectConfig, configProblems, newest: read, lastGood, allowEmpty })
    const { newest, desired } = loaded
    await this.#source.composed?.(desired)

    if (accept) {
      await this.#cache.replace(KEYS.acceptedConfig, body, accepted.get(KEYS.acceptedConfig))
      for (const [name, revision] of newest) {
        if (desired.broken.has(name) || revision.hash === (lastGood.get(name) ?? NO_REVISION).hash) continue
        const key = KEYS.acceptedBundle(name)
        await storeFolders(this.#bucket, name, this.#source.folders?.(name) ?? new Map())
        await this.#cache.replace(key, revision.body, accepted.get(key))
      }
      await this.#releaseDropped(accepted, projectConfig)
    }
    for (const [name, revision] of newest) this.#cache.share(KEYS.acceptedBundle(name), revision)
    return loaded
  }

  /** A bundle that has left the config owns nothing, should its name come back. */
  async #releaseDropped(accepted: ReadonlyMap<string, StoredObject>, { grants }: ProjectConfig): Promise<void> {
    const kept = new Set([...grants.keys()].map(KEYS.acceptedBundle))
    for (const [key, old] of accepted) {
      if (key.startsWith(KEYS.acceptedBundles) && !kept.has(key)) await this.#cache.replace(key, NO_REVISION.body, old)
    }
  }

  /** The same object is given for as long as the same body is in force. */
  async #config(lastGood: () => Promise<StoredObject | undefined>): Promise<ConfigInForce> {
    const newest = await this.#source.config()
    const body = newest.projectConfig ? newest.body : (await lastGood())?.body
    const known = body && this.#inForce && sameBytes(this.#inForce.body, body) ? this.#inForce.projectConfig : undefined
    const projectConfig =
      known ??
      newest.projectConfig ??
      (body && storedConfig(KEYS.acceptedConfig, body, this.#catalog, this.#source.forStack).projectConfig)
    const configProblems = newest.problems ?? []
    if (!body || !projectConfig) throw new InvalidFiles(configProblems)
    this.#inForce = { projectConfig, body, configProblems }
    return this.#inForce
  }
}

/** The revision of each bundle that `desired` was made from. */
export function inForce({ newest, lastGood, desired }: Loaded): Revisions {
  return new Map([...lastGood, ...[...newest].filter(([name]) => !desired.broken.has(name))])
}
