import type { Catalog } from '../../core/catalog.ts'
import type { Estate } from '../../core/estate.ts'
import { printable } from '../../core/text.ts'
import { checkConfig, type Rules } from '../check/config.ts'
import { schemasOf } from '../check/schemas.ts'
import type { Revisions } from '../compose/composer.ts'
import type { Source } from '../keeper.ts'
import { type ConfigRevision, encodeConfig } from '../stored/config-revision.ts'
import type { Folders } from '../stored/folder.ts'
import { sameBytes } from '../stored/mirror.ts'
import { type Draft, readBundles } from './bundle-reader.ts'
import { readConfigFile } from './config-reader.ts'
import { Disk } from './disk.ts'
import { ParseCache } from './parse-cache.ts'

/** The files of a project. They are read again only when one of them may have changed. */
export class TreeSource implements Source {
  readonly forStack = false
  readonly #tree: { dir: string; catalog: Catalog; cache: ParseCache }
  #config: { disk: Disk; hash?: string; revision: ConfigRevision } | undefined
  #bundles: { disk: Disk; rules: Rules; drafts: ReadonlyMap<string, Draft>; cached?: true } | undefined

  constructor(dir: string, catalog: Catalog, cacheDir?: string) {
    this.#tree = { dir, catalog, cache: new ParseCache(cacheDir) }
  }

  async config(): Promise<ConfigRevision> {
    const last = this.#config
    if (last?.disk.unchanged()) return last.revision
    const disk = new Disk()
    const { catalog } = this.#tree
    const { entry, hash, problems } = await readConfigFile({ ...this.#tree, disk }, schemasOf(catalog).config.site)
    const body = encodeConfig(entry?.document)
    const same = last?.revision.rules && !entry?.faults?.length && sameBytes(last.revision.body, body)
    const revision = same ? last.revision : { body, ...(entry ? checkConfig(entry, catalog) : { problems }) }
    this.#config = { disk, hash, revision }
    return revision
  }

  async bundles(rules: Rules): Promise<Revisions> {
    let read = this.#bundles
    if (read?.rules !== rules || !read.disk.unchanged()) {
      const disk = new Disk()
      read = { disk, rules, drafts: await readBundles([...rules.grants.values()], { ...this.#tree, disk }) }
      this.#bundles = read
    }
    return revisionsOf(read.drafts)
  }

  folders(bundle: string): Folders | undefined {
    return this.#bundles?.drafts.get(bundle)?.folders
  }

  async composed({ broken }: Estate): Promise<void> {
    if (!this.#bundles || this.#bundles.cached) return
    this.#bundles.cached = true
    const faulty = new Set([...broken.values()].flat().map(({ file }) => file))
    const files = [...this.#bundles.drafts.values()].flatMap((draft) => [...draft.files])
    const inUse = new Set(files.map(([, hash]) => hash))
    const sound = new Set(inUse)
    for (const [file, hash] of files) if (faulty.has(printable(file))) sound.delete(hash)
    const { hash, revision } = this.#config ?? {}
    if (hash) inUse.add(hash)
    if (hash && revision?.rules) sound.add(hash)
    await this.#tree.cache.keep(inUse, sound)
  }
}

export function revisionsOf(drafts: ReadonlyMap<string, Draft>): Revisions {
  return new Map([...drafts].map(([name, { revision }]) => [name, revision]))
}
