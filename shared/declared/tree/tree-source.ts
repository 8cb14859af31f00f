import type { Catalog } from '../../core/catalog.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import type { RemoteFiles } from '../../core/external.ts'
import { isRemote } from '../../core/external.ts'
import { printable } from '../../core/text.ts'
import { checkConfig, type ProjectConfig } from '../check/config.ts'
import { schemasOf } from '../check/schemas.ts'
import type { Revisions } from '../compose/composer.ts'
import type { Source } from '../declared-store.ts'
import { RemoteStates } from '../external/remote-states.ts'
import { sameBytes } from '../stored/bucket-cache.ts'
import { type ConfigRevision, encodeConfig } from '../stored/config-revision.ts'
import type { Folders } from '../stored/folder.ts'
import type { Draft } from './bundle-reader.ts'
import { readDrafts } from './bundle-reader.ts'
import { readConfigFile } from './config-reader.ts'
import { Disk } from './disk.ts'
import { ParseCache } from './parse-cache.ts'

/** The files of a project. They are read again only when one of them may have changed. */
export class TreeSource implements Source {
  readonly forStack = false
  readonly #tree: { dir: string; catalog: Catalog; cache: ParseCache }
  /** Apart, so that the config can be had without loading what is cached of the bundles. */
  readonly #configCache: ParseCache
  readonly #remote: RemoteStates | undefined
  #config: { disk: Disk; hash?: string; revision: ConfigRevision } | undefined
  #bundles: { disk: Disk; rules: ProjectConfig; drafts: ReadonlyMap<string, Draft>; cached?: true } | undefined

  constructor(dir: string, catalog: Catalog, cacheDir?: string, remote?: RemoteFiles) {
    this.#remote = remote && new RemoteStates(remote, catalog)
    this.#tree = { dir, catalog, cache: new ParseCache(cacheDir) }
    this.#configCache = new ParseCache(cacheDir, 'config.json')
  }

  async config(): Promise<ConfigRevision> {
    const last = this.#config
    if (last?.disk.unchanged()) return last.revision
    const disk = new Disk()
    const { dir, catalog } = this.#tree
    const { site } = schemasOf(catalog).config
    const { entry, hash, problems } = await readConfigFile({ dir, disk, cache: this.#configCache }, site)
    const body = encodeConfig(entry?.document)
    const same = last?.revision.rules && !entry?.faults?.length && sameBytes(last.revision.body, body)
    const revision = same ? last.revision : { body, ...(entry ? checkConfig(entry, catalog) : { problems }) }
    this.#config = { disk, hash, revision }
    return revision
  }

  async bundles(rules: ProjectConfig): Promise<Revisions> {
    let read = this.#bundles
    if (read?.rules !== rules || !read.disk.unchanged()) {
      const disk = new Disk()
      read = { disk, rules, drafts: await readDrafts(rules, { ...this.#tree, disk }) }
      this.#bundles = read
    }
    const revisions = new Map([...read.drafts].map(([name, { revision }]) => [name, revision]))
    for (const grant of [...rules.grants.values()].filter(isRemote)) {
      if (this.#remote) revisions.set(grant.name, await this.#remote.read(grant, rules))
    }
    return revisions
  }

  folders(bundle: string): Folders | undefined {
    return this.#bundles?.drafts.get(bundle)?.folders
  }

  async composed(desired: DesiredState): Promise<void> {
    const read = this.#bundles
    if (!read || read.cached) return
    read.cached = true
    await this.#keepParsed(read.drafts, desired)
  }

  async #keepParsed(drafts: ReadonlyMap<string, Draft>, { broken }: DesiredState): Promise<void> {
    const faulty = new Set([...broken.values()].flat().map(({ file }) => file))
    const files = [...drafts.values()].flatMap((draft) => [...draft.files])
    const inUse = new Set(files.map(([, hash]) => hash))
    const sound = new Set(inUse)
    for (const [file, hash] of files) if (faulty.has(printable(file))) sound.delete(hash)
    await this.#tree.cache.keep(inUse, sound)
    const config = new Set(this.#config?.revision.rules && this.#config.hash ? [this.#config.hash] : [])
    await this.#configCache.keep(config, config)
  }
}
