import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { DeclaredState } from '../core/estate.ts'
import { CONFIG_FILE } from '../declared/entry.ts'
import { workingTree } from '../declared/working-tree.ts'
import { type LocalRuntime, localRuntime, makeStateFolder, STATE_FOLDER } from '../runtime/local/runtime.ts'
import type { Engine } from '../usecases/engine.ts'
import { drain, runJobs } from '../usecases/run-job.ts'
import { catalog } from './catalog.ts'

export interface LocalProject {
  runtime: LocalRuntime
  declared: DeclaredState
}

/** Why queued work failed. */
export interface Unsettled {
  failures: string[]
  /** Their events are kept, and the next run sends them. */
  undelivered: string[]
}

/** The working tree as the declared state, and `.driftwarden/` for the rest. A reader never creates that folder. */
export async function openLocal(dir: string, access: 'read' | 'write'): Promise<LocalProject> {
  const state = join(dir, STATE_FOLDER)
  if (access === 'write' && existsSync(join(dir, CONFIG_FILE))) await makeStateFolder(state)
  const cacheDir = existsSync(join(state, '.gitignore')) ? join(state, 'cache') : undefined
  const runtime = localRuntime(dir)
  return { runtime, declared: workingTree({ dir, catalog, bucket: runtime.bucket, cacheDir }) }
}

/** Does what a stack's functions would do next. Alerts go last, so that a slow destination holds nothing up. */
export async function settleLocal(engine: Engine, { queue }: LocalRuntime): Promise<Unsettled> {
  const failures = await drain(engine, { take: () => queue.take(({ type }) => type !== 'notify') })
  const alerts = engine.shouldStop() ? [] : queue.take(({ type }) => type === 'notify').slice(0, 1)
  return { failures, undelivered: await runJobs(engine, alerts) }
}
