import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { DeclaredReader } from '../../core/desired-state.ts'
import { isFindingEvent, type Outcome, type OutcomeEvent } from '../../core/event.ts'
import { CONFIG_FILE } from '../../declared/entry.ts'
import { workingTree } from '../../declared/working-tree.ts'
import { type Engine, SERVICE_ACTOR } from '../../engine/engine.ts'
import { type LocalRuntime, localRuntime, makeStateFolder, STATE_FOLDER } from '../../runtime/local/runtime.ts'
import { drain, runJobs } from '../../usecases/jobs/run-job.ts'
import { catalog } from '../catalog.ts'
import { remoteFiles } from '../remote-files.ts'

export interface LocalProject {
  runtime: LocalRuntime
  declared: DeclaredReader
}

/** What came of the work that a command queued. */
export interface Settled {
  /** Rotations and writes to platforms. */
  done: Outcome[]
  failures: string[]
  /** Why alerts could not be sent. They are kept, and the next run sends them. */
  undelivered: string[]
}

/** The working tree as the declared state, and `.driftwarden/` for the rest. A reader never creates that folder. */
export async function openLocal(dir: string, access: 'read' | 'write'): Promise<LocalProject> {
  const state = join(dir, STATE_FOLDER)
  if (access === 'write' && existsSync(join(dir, CONFIG_FILE))) await makeStateFolder(state)
  const cacheDir = existsSync(join(state, '.gitignore')) ? join(state, 'cache') : undefined
  const runtime = localRuntime(dir)
  return { runtime, declared: workingTree({ dir, catalog, bucket: runtime.bucket, cacheDir, remote: remoteFiles() }) }
}

/** Does what a stack's functions would do next. Alerts go last, so that a slow destination holds nothing up. */
export async function settleLocal(engine: Engine, { queue }: LocalRuntime): Promise<Settled> {
  const errors = await drain(engine, { take: () => queue.take(({ type }) => type !== 'notify') })
  const outcomes = await queuedOutcomes(engine)
  const failed = outcomes.filter(({ type }) => type.endsWith('.failed'))
  const alerts = engine.shouldStop() ? [] : queue.take(({ type }) => type === 'notify').slice(0, 1)
  return {
    done: outcomes.filter(({ type }) => !type.endsWith('.failed')).map(({ data }) => data),
    failures: [...errors, ...failed.map(({ data }) => `${data.address}: ${data.message}`)],
    undelivered: await runJobs(engine, alerts),
  }
}

/** A job tells what it did only in its events, which carry the command's correlation id and wait in the outboxes. */
async function queuedOutcomes({ ledger, trace }: Engine): Promise<OutcomeEvent[]> {
  return [...(await ledger.readAll()).values()]
    .flatMap(({ outbox }) => outbox.flatMap(({ event }) => (isFindingEvent(event) ? [] : [event])))
    .filter(({ correlationid, data }) => correlationid === trace && data.actor === SERVICE_ACTOR)
    .sort((a, b) => Date.parse(a.time) - Date.parse(b.time))
}
