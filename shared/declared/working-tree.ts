import { readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import type * as z from 'zod'
import type { Catalog } from '../core/catalog.ts'
import type { Config, DeclaredReader, DesiredState } from '../core/desired-state.ts'
import { InvalidFiles, type Problem } from '../core/errors.ts'
import type { RemoteFiles } from '../core/external.ts'
import type { Bucket } from '../core/runtime.ts'
import { type SharedState, sharedStateOf } from '../core/shared-state.ts'
import type { ProjectConfig } from './check/config.ts'
import { configKeys } from './check/schemas.ts'
import { stateFaults } from './check/state.ts'
import { faultsOf } from './check/validate.ts'
import { DeclaredStore } from './declared-store.ts'
import { CONFIG_FILE, type Entry, type Fault, problemIn } from './entry.ts'
import type { Draft } from './tree/bundle-reader.ts'
import { readConfigFile } from './tree/config-reader.ts'
import { Disk } from './tree/disk.ts'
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
  projectConfig: ProjectConfig
  configEntry: Entry
  bundles: ReadonlyMap<string, Draft>
  /** A bundle with a problem is in `broken`, and declares nothing. */
  desired: DesiredState
  problems: readonly Problem[]
}

/** With nothing in it to fall back on, a bundle is in force as it is written or not at all. */
const EMPTY_BUCKET: Bucket = { get: async () => undefined, list: async () => [], put: async () => 'conflict' }

/** Touches no bucket. Throws `InvalidFiles` if the config is refused, with what can be told of the bundles without it. */
export async function readProject(dir: string, catalog: Catalog): Promise<Project> {
  const source = new TreeSource(resolve(dir), catalog)
  const store = new DeclaredStore(source, EMPTY_BUCKET, catalog)
  const { projectConfig, desired, problems } = await store.loadAll().catch((error: unknown) => {
    throw error instanceof InvalidFiles ? new InvalidFiles([...error.problems, ...source.shapeProblems()]) : error
  })
  return {
    config: projectConfig.config,
    projectConfig,
    configEntry: projectConfig.entry,
    bundles: source.drafts,
    desired,
    problems: problems(),
  }
}

export async function readStackName(dir: string): Promise<string | undefined> {
  return (await readAhead(dir, 'stack', configKeys.pick({ stack: true }).strip()))?.stack
}

export async function readSharedState(dir: string): Promise<SharedState | undefined> {
  const schema = configKeys.pick({ stack: true, state: true, secret_store: true, vault_servers: true }).strip()
  const keys = await readAhead(dir, 'state', schema, stateFaults)
  return keys && sharedStateOf(keys)
}

/**
 * The keys that say where the ledger is, and so where the last good config is. It throws `InvalidFiles` if a file that
 * seems to have `key` does not give them: a local run would use another ledger.
 */
async function readAhead<T>(
  dir: string,
  key: string,
  schema: z.ZodType<T>,
  moreFaults: (keys: T) => Fault[] = () => [],
): Promise<T | undefined> {
  const text = await readFile(join(dir, CONFIG_FILE), 'utf8').catch(() => '')
  if (!new RegExp(`^[^#\\n]*\\b${key}["']?[ \\t]*:`, 'm').test(text)) return undefined
  const { entry, problems } = readConfigFile(resolve(dir), new Disk(), schema)
  if (!entry) throw new InvalidFiles(problems)
  const faults = [...faultsOf(entry, schema)]
  if (faults.length === 0) faults.push(...moreFaults(schema.parse(entry.document)))
  if (faults.length > 0) throw new InvalidFiles(faults.map((fault) => problemIn(entry, fault)))
  return schema.parse(entry.document)
}
