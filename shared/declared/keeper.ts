import type { Catalog } from '../core/catalog.ts'
import { InvalidFiles, type Problem } from '../core/errors.ts'
import type { Config, DeclaredState, Estate, LoadOptions } from '../core/estate.ts'
import type { FolderFile } from '../core/placeholder.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import { slotsFor } from '../core/slots.ts'
import type { Rules } from './check/config.ts'
import { Composer, type Revisions } from './compose/composer.ts'
import { withHistory } from './external/with-history.ts'
import { type ConfigRevision, storedConfig } from './stored/config-revision.ts'
import { type Folders, fetchFolder, storeFolders } from './stored/folder.ts'
import { KEYS, refuseNewer } from './stored/format.ts'
import { Mirror, sameBytes } from './stored/mirror.ts'
import { NO_REVISION } from './stored/revision.ts'

/** Where the newest config and bundles come from. */
export interface Source {
  /** Whether it is a stack's, whose config may not name the environment. */
  forStack: boolean
  config(): Promise<ConfigRevision>
  bundles(rules: Rules, lastGood: Revisions): Promise<Revisions>
  /** Contents that the bucket may not have yet. */
  folders?(bundle: string): Folders | undefined
  /** Told what came of each read, before the next one begins. */
  composed?(estate: Estate, newest: Revisions): Promise<void>
}

export interface Survey {
  rules: Rules
  newest: Revisions
  lastGood: Revisions
  estate: Estate
}

interface ConfigInForce {
  rules: Rules
  body: Uint8Array
  configProblems: readonly Problem[]
}

/** The declared state of a source, with the last good revisions kept under `accepted/` to fall back on. */
export class Keeper implements DeclaredState {
  readonly #source: Source
  readonly #bucket: Bucket
  readonly #catalog: Catalog
  readonly #mirror: Mirror
  readonly #composer: Composer
  /** Loads take turns, so that each finds the work of the one before it done. */
  readonly #turns = slotsFor(1)
  #inForce: ConfigInForce | undefined

  constructor(source: Source, bucket: Bucket, catalog: Catalog) {
    this.#source = source
    this.#bucket = bucket
    this.#catalog = catalog
    this.#mirror = new Mirror(bucket)
    this.#composer = new Composer(catalog)
  }

  async config(): Promise<Config> {
    return (await this.#config(() => this.#mirror.get(KEYS.acceptedConfig))).rules.config
  }

  async load(options?: LoadOptions): Promise<Estate> {
    return (await this.survey(options)).estate
  }

  async folder(bundle: string, hash: string): Promise<FolderFile[]> {
    return this.#source.folders?.(bundle)?.get(hash) ?? fetchFolder(this.#bucket, bundle, hash)
  }

  survey(options?: LoadOptions): Promise<Survey> {
    return this.#turns.add(() => this.#survey(options), { throwOnTimeout: true })
  }

  async #survey({ accept = false, allowEmpty = false }: LoadOptions = {}): Promise<Survey> {
    // Read before the source, so that a slow reader's write conflicts and cannot put back an older revision.
    const accepted = await this.#mirror.list(KEYS.accepted)
    for (const [key, { body }] of accepted) refuseNewer(key, body)
    const { rules, body, configProblems } = await this.#config(async () => accepted.get(KEYS.acceptedConfig))
    const lastGood = this.#mirror.revisions(accepted, rules.grants.keys(), KEYS.acceptedBundle)
    const newest = withHistory(rules, await this.#source.bundles(rules, lastGood), lastGood)
    const folders = new Map([...newest.keys()].map((name) => [name, this.#source.folders?.(name)]))
    await this.#composer.prepare(rules, newest)
    const estate = this.#composer.estate({ rules, configProblems, newest, lastGood, allowEmpty })
    await this.#source.composed?.(estate, newest)

    if (accept) {
      await this.#mirror.replace(KEYS.acceptedConfig, body, accepted.get(KEYS.acceptedConfig))
      for (const [name, revision] of newest) {
        if (estate.broken.has(name) || revision.hash === (lastGood.get(name) ?? NO_REVISION).hash) continue
        const key = KEYS.acceptedBundle(name)
        await storeFolders(this.#bucket, name, folders.get(name) ?? new Map())
        await this.#mirror.replace(key, revision.body, accepted.get(key))
      }
      await this.#releaseDropped(accepted, rules)
    }
    return { rules, newest, lastGood, estate }
  }

  /** A bundle that has left the config owns nothing, should its name come back. */
  async #releaseDropped(accepted: ReadonlyMap<string, StoredObject>, { grants }: Rules): Promise<void> {
    const kept = new Set([...grants.keys()].map(KEYS.acceptedBundle))
    for (const [key, old] of accepted) {
      if (key.startsWith(KEYS.acceptedBundles) && !kept.has(key)) await this.#mirror.replace(key, NO_REVISION.body, old)
    }
  }

  /** The same rules are given for as long as the same body is in force. */
  async #config(lastGood: () => Promise<StoredObject | undefined>): Promise<ConfigInForce> {
    const newest = await this.#source.config()
    const body = newest.rules ? newest.body : (await lastGood())?.body
    const known = body && this.#inForce && sameBytes(this.#inForce.body, body) ? this.#inForce.rules : undefined
    const rules =
      known ??
      newest.rules ??
      (body && storedConfig(KEYS.acceptedConfig, body, this.#catalog, this.#source.forStack).rules)
    const configProblems = newest.problems ?? []
    if (!body || !rules) throw new InvalidFiles(configProblems)
    this.#inForce = { rules, body, configProblems }
    return this.#inForce
  }
}
