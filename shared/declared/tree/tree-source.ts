import { join } from 'node:path'
import * as z from 'zod'
import type { Catalog } from '../../core/catalog.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import type { RemoteFiles } from '../../core/external.ts'
import { isRemote } from '../../core/external.ts'
import { printable } from '../../core/text.ts'
import { shapeFaults } from '../check/bundle.ts'
import { checkConfig, DEFAULT_BUNDLE, type ProjectConfig } from '../check/config.ts'
import { bundleKeys, schemasOf } from '../check/schemas.ts'
import type { Revisions } from '../compose/composer.ts'
import type { Source } from '../declared-store.ts'
import { type Entry, inOrder, problemIn } from '../entry.ts'
import { RemoteStates } from '../external/remote-states.ts'
import { sameBytes } from '../stored/bucket-cache.ts'
import { type ConfigRevision, encodeConfig } from '../stored/config-revision.ts'
import type { Folders } from '../stored/folder.ts'
import type { Draft } from './bundle-reader.ts'
import { readBundles, readDrafts } from './bundle-reader.ts'
import { readConfigFile } from './config-reader.ts'
import { Disk } from './disk.ts'
import { ParseCache } from './parse-cache.ts'

const placeSchema = bundleKeys.pick({ path: true, vars: true, format: true, exclude: true }).strip()
const placesSchema = z.object({ bundles: z.record(z.string(), placeSchema).optional() })

/** The files of a project. They are read again only when one of them may have changed. */
export class TreeSource implements Source {
  readonly forStack = false
  readonly #tree: { dir: string; catalog: Catalog; cache: ParseCache }
  readonly #remote: RemoteStates | undefined
  #config: { disk: Disk; entry?: Entry; revision: ConfigRevision } | undefined
  #bundles: { disk: Disk; projectConfig: ProjectConfig; drafts: ReadonlyMap<string, Draft>; cached?: true } | undefined

  constructor(dir: string, catalog: Catalog, cacheDir?: string, remote?: RemoteFiles) {
    this.#remote = remote && new RemoteStates(remote, catalog)
    this.#tree = { dir, catalog, cache: new ParseCache(cacheDir && join(cacheDir, 'parsed.json')) }
  }

  async config(): Promise<ConfigRevision> {
    const last = this.#config
    if (last?.disk.unchanged()) return last.revision
    const disk = new Disk()
    const { dir, catalog } = this.#tree
    const { entry, problems } = readConfigFile(dir, disk, schemasOf(catalog).config)
    const body = encodeConfig(entry?.document)
    const same = last?.revision.projectConfig && !entry?.faults?.length && sameBytes(last.revision.body, body)
    const revision = same ? last.revision : { body, ...(entry ? checkConfig(entry, catalog) : { problems }) }
    this.#config = { disk, entry, revision }
    return revision
  }

  async bundles(projectConfig: ProjectConfig): Promise<Revisions> {
    let read = this.#bundles
    if (read?.projectConfig !== projectConfig || !read.disk.unchanged()) {
      const disk = new Disk()
      read = { disk, projectConfig, drafts: await readDrafts(projectConfig, { ...this.#tree, disk }) }
      this.#bundles = read
    }
    const revisions = new Map([...read.drafts].map(([name, { revision }]) => [name, revision]))
    for (const grant of [...projectConfig.grants.values()].filter(isRemote)) {
      if (this.#remote) revisions.set(grant.name, await this.#remote.read(grant, projectConfig))
    }
    return revisions
  }

  /** Each bundle as it was last read. */
  get drafts(): ReadonlyMap<string, Draft> {
    return this.#bundles?.drafts ?? new Map()
  }

  folders(bundle: string): Folders | undefined {
    return this.drafts.get(bundle)?.folders
  }

  async composed({ broken }: DesiredState): Promise<void> {
    if (!this.#bundles || this.#bundles.cached) return
    this.#bundles.cached = true
    const atFault = new Set([...broken.values()].flat().map(({ file }) => file))
    const files = [...this.drafts.values()].flatMap((draft) => [...draft.files])
    const faulty = files.filter(([file]) => atFault.has(printable(file)))
    await this.#tree.cache.keep(new Set(files.map(([, hash]) => hash)), new Set(faulty.map(([, hash]) => hash)))
  }

  /** For when the config was refused: what is wrong with the declarations whatever it says. */
  shapeProblems(): Problem[] {
    const { data } = placesSchema.safeParse(this.#config?.entry?.document)
    if (!data) return []
    const places = data.bundles
      ? Object.entries(data.bundles).map(([name, keys]) => ({ name, ...keys }))
      : [DEFAULT_BUNDLE]
    const contents = [...readBundles(places, { ...this.#tree, disk: new Disk() }).values()].map(({ revision }) =>
      revision.contents(),
    )
    const malformed = (entry: Entry): Problem[] =>
      shapeFaults(entry, this.#tree.catalog).map((fault) => problemIn(entry, fault))
    return inOrder(contents.flatMap(({ entries, problems }) => [...problems, ...entries.flatMap(malformed)]))
  }
}
