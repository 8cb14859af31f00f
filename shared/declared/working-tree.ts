import { readFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import * as z from 'zod'
import type { Catalog } from '../core/catalog.ts'
import type { Config, DeclaredReader, DesiredState } from '../core/desired-state.ts'
import { InvalidFiles, type Problem } from '../core/errors.ts'
import type { RemoteFiles } from '../core/external.ts'
import type { Bucket } from '../core/runtime.ts'
import type { ProjectConfig } from './check/config.ts'
import { stackName } from './check/schemas.ts'
import { faultsOf } from './check/validate.ts'
import { DeclaredStore } from './declared-store.ts'
import { CONFIG_FILE, type Entry, problemIn } from './entry.ts'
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

/** Throws `InvalidFiles` if a file that seems to name a stack does not parse: a local run would use another ledger. */
export async function readStackName(dir: string): Promise<string | undefined> {
  const text = await readFile(join(dir, CONFIG_FILE), 'utf8').catch(() => '')
  if (!/^[^#\n]*\bstack["']?[ \t]*:/m.test(text)) return undefined
  const schema = z.object({ stack: stackName.optional() })
  const { entry, problems } = readConfigFile(resolve(dir), new Disk(), schema)
  if (!entry) throw new InvalidFiles(problems)
  const faults = faultsOf(entry, schema)
  if (faults.length > 0) throw new InvalidFiles(faults.map((fault) => problemIn(entry, fault)))
  return schema.parse(entry.document).stack
}
