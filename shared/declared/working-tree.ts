import { readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import * as z from 'zod'
import type { Catalog } from '../core/catalog.ts'
import type { Config, DeclaredReader, DesiredState } from '../core/desired-state.ts'
import { InvalidFiles, type Problem, UserError } from '../core/errors.ts'
import type { RemoteFiles } from '../core/external.ts'
import type { Bucket } from '../core/runtime.ts'
import { shapeFaults } from './check/bundle.ts'
import { checkConfig, DEFAULT_BUNDLE } from './check/config.ts'
import { bundleKeys, schemasOf, stackName } from './check/schemas.ts'
import { Site } from './check/site.ts'
import { faultsOf } from './check/validate.ts'
import { Composer } from './compose/composer.ts'
import { DeclaredStore } from './declared-store.ts'
import { CONFIG_FILE, type Entry, inOrder, problemIn } from './entry.ts'
import { withHistory } from './external/with-history.ts'
import { type Draft, readBundles, readDrafts, type Tree } from './tree/bundle-reader.ts'
import { readConfigFile } from './tree/config-reader.ts'
import { Disk } from './tree/disk.ts'
import { ParseCache } from './tree/parse-cache.ts'
import { TreeSource } from './tree/tree-source.ts'

export interface WorkingTreeOptions {
  dir: string
  catalog: Catalog
  bucket: Bucket
  /** Where parsed files are kept from one run to the next. */
  cacheDir?: string
  /** Without it, a state in S3 is left unread. */
  remote?: RemoteFiles
}

/** The files as the declared state, with their last good revisions kept in the bucket. */
export function workingTree({ dir, catalog, bucket, cacheDir, remote }: WorkingTreeOptions): DeclaredReader {
  return new DeclaredStore(new TreeSource(resolve(dir), catalog, cacheDir, remote), bucket, catalog)
}

/** The files by themselves, with no history. */
export interface Project {
  config: Config
  configEntry: Entry
  bundles: ReadonlyMap<string, Draft>
  /** A bundle with a problem is in `broken`, and declares nothing. */
  desired: DesiredState
  problems: readonly Problem[]
}

/** Touches no bucket. Throws `InvalidFiles` if the config is refused, with what can be told of the bundles without it. */
export async function readProject(dir: string, catalog: Catalog): Promise<Project> {
  const tree: Tree = { dir: resolve(dir), catalog, disk: new Disk(), cache: new ParseCache() }
  const { entry, problems: unreadable } = await readConfigFile(tree, schemasOf(catalog).config.site)
  if (!entry) throw new InvalidFiles(unreadable)
  const { rules, problems } = checkConfig(entry, catalog)
  if (!rules) throw new InvalidFiles([...problems, ...(await shapeProblems(entry.document, tree))])

  const bundles = await readDrafts(rules, tree)
  const newest = withHistory(rules, new Map([...bundles].map(([name, { revision }]) => [name, revision])))
  const composer = new Composer(catalog)
  const desired = composer.desired({ rules, newest })
  const found = desired.broken.size > 0 ? composer.problems(rules, newest) : []
  return { config: rules.config, configEntry: entry, bundles, desired, problems: found }
}

export function projectState({ config, desired, bundles }: Project): DeclaredReader {
  return {
    config: async () => config,
    load: async () => desired,
    async folder(bundle, hash) {
      const files = bundles.get(bundle)?.folders.get(hash)
      if (files) return files
      throw new UserError(`bundle ${bundle} has no folder with the hash ${hash}: run the command again`)
    },
  }
}

/** Throws `InvalidFiles` if a file that seems to name a stack does not parse: a local run would use another ledger. */
export async function readStackName(dir: string): Promise<string | undefined> {
  const text = await readFile(join(dir, CONFIG_FILE), 'utf8').catch(() => '')
  if (!/^[^#\n]*\bstack["']?[ \t]*:/m.test(text)) return undefined
  const schema = z.object({ stack: stackName.optional() })
  const site = new Site([schema])
  const { entry, problems } = await readConfigFile(
    { dir: resolve(dir), disk: new Disk(), cache: new ParseCache() },
    site,
  )
  if (!entry) throw new InvalidFiles(problems)
  const faults = faultsOf(entry, { schema, site })
  if (faults.length > 0) throw new InvalidFiles(faults.map((fault) => problemIn(entry, fault)))
  return schema.parse(entry.document).stack
}

const placesSchema = z.object({
  bundles: z
    .record(z.string(), bundleKeys.pick({ path: true, vars: true, format: true, exclude: true }).strip())
    .optional(),
})

async function shapeProblems(config: unknown, tree: Tree): Promise<Problem[]> {
  const { data } = placesSchema.safeParse(config)
  if (!data) return []
  const places = data.bundles
    ? Object.entries(data.bundles).map(([name, keys]) => ({ name, ...keys }))
    : [DEFAULT_BUNDLE]
  const contents = [...(await readBundles(places, tree)).values()].map(({ revision }) => revision.contents())
  const malformed = (entry: Entry): Problem[] =>
    shapeFaults(entry, tree.catalog).map((fault) => problemIn(entry, fault))
  return inOrder(contents.flatMap(({ entries, problems }) => [...problems, ...entries.flatMap(malformed)]))
}
