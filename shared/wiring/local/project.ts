import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { systemClock } from '../../core/clock.ts'
import type { DeclaredReader } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import { isFindingEvent, type Outcome, type OutcomeEvent } from '../../core/event.ts'
import type { Runtime } from '../../core/runtime.ts'
import type { SharedState } from '../../core/shared-state.ts'
import { CONFIG_FILE } from '../../declared/entry.ts'
import { readSharedState, workingTree } from '../../declared/working-tree.ts'
import { type Engine, SERVICE_ACTOR } from '../../engine/engine.ts'
import { Ledger } from '../../ledger/ledger.ts'
import {
  type LocalRuntime,
  localRuntime,
  makeStateFolder,
  type ProcessRuntime,
  STATE_FOLDER,
} from '../../runtime/local/runtime.ts'
import { assertConditionalWrites } from '../../runtime/shared-bucket.ts'
import { drain, runJobs } from '../../usecases/jobs/run-job.ts'
import { catalog } from '../catalog.ts'
import { remoteFiles } from '../remote-files.ts'
import type { Surroundings } from './shared-runtime.ts'

export interface LocalProject<R extends ProcessRuntime = ProcessRuntime> {
  runtime: R
  declared: DeclaredReader
  /** Set where other processes share the ledger. */
  state?: SharedState
}

/** What came of the work that a command queued. */
export interface Settled {
  /** Rotations and writes to platforms. */
  done: Outcome[]
  failures: string[]
  /** Why alerts could not be sent. They are kept, and the next run sends them. */
  undelivered: string[]
}

type Access = 'read' | 'write'

/** The working tree as the declared state, and the rest where `driftwarden.yaml` says. */
export async function openProject(dir: string, access: Access, surroundings: Surroundings): Promise<LocalProject> {
  const state = await readSharedState(dir)
  if (!state) return openLocal(dir, access)
  const project = await openShared(dir, state, access, surroundings)
  // Starting afresh would forget every binding and secret, and issue each secret a second time.
  if ((await hasLedger(localRuntime(dir))) && !(await hasLedger(project.runtime))) {
    throw new UserError(
      `${state.url} is empty, and ${STATE_FOLDER} has a ledger: run \`driftwarden migrate\` to move it there, or remove that folder to start afresh`,
    )
  }
  return project
}

/** On `.driftwarden/`, whatever `driftwarden.yaml` says. A reader never creates that folder. */
export async function openLocal(dir: string, access: Access): Promise<LocalProject<LocalRuntime>> {
  if (access === 'write' && existsSync(join(dir, CONFIG_FILE))) await makeStateFolder(join(dir, STATE_FOLDER))
  const runtime = localRuntime(dir)
  return { runtime, declared: declaredIn(dir, runtime) }
}

/** It creates nothing in the folder, which a container may mount read-only. */
export async function openShared(
  dir: string,
  state: SharedState,
  access: Access,
  surroundings: Surroundings,
): Promise<LocalProject> {
  const runtime = (await import('./shared-runtime.ts')).sharedRuntime(state, surroundings)
  if (access === 'write') await assertConditionalWrites(runtime.bucket, state.url)
  return { runtime, declared: declaredIn(dir, runtime), state }
}

function declaredIn(dir: string, { bucket }: Runtime): DeclaredReader {
  const folder = join(dir, STATE_FOLDER)
  const cacheDir = existsSync(join(folder, '.gitignore')) ? join(folder, 'cache') : undefined
  return workingTree({ dir, catalog, bucket, cacheDir, remote: remoteFiles() })
}

async function hasLedger({ bucket }: Runtime): Promise<boolean> {
  return (await new Ledger(bucket, systemClock).names()).length > 0
}

/** Does what a stack's functions would do next. Alerts go last, so that a slow destination holds nothing up. */
export async function settleLocal(engine: Engine, { queue }: ProcessRuntime): Promise<Settled> {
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
