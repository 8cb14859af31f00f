import type { DeclaredReader } from '../core/desired-state.ts'
import { InvalidFiles, type Problem } from '../core/errors.ts'
import type { SharedState } from '../core/shared-state.ts'
import { published } from '../declared/published.ts'
import { type Project, readProject, readSharedState, readStackName } from '../declared/working-tree.ts'
import { assertBundleExists, type Engine } from '../engine/engine.ts'
import { catalog } from './catalog.ts'
import { createEngine, type EngineOptions } from './engine.ts'
import { openProject, type Settled, settleLocal } from './local/project.ts'

export type Caller = Omit<EngineOptions, 'runtime' | 'declared'>

export interface Place {
  dir: string
  /** Absent for a local run. */
  stack?: string
}

/** What a command works on: a project's folder, with its own state, a shared bucket or a deployed stack. */
export interface Workspace extends Place {
  engine: Engine
  /** Set for a project with `state:`. */
  state?: SharedState
  /** Runs the work that a command has queued. A stack's functions do that by themselves. */
  settle(): Promise<Settled>
}

/** A stack that is asked for by name wins over the one in `driftwarden.yaml`. */
export async function locate({ dir, stack }: Place): Promise<Place> {
  return { dir, stack: stack ?? (await readStackName(dir)) }
}

export function sharedStateIn(dir: string): Promise<SharedState | undefined> {
  return readSharedState(dir)
}

export async function openWorkspace(place: Place, access: 'read' | 'write', caller: Caller): Promise<Workspace> {
  if (place.stack === undefined) {
    const { runtime, declared, state } = await openProject(place.dir, access, caller)
    const engine = createEngine({ ...caller, runtime, declared })
    return { ...place, engine, state, settle: () => settleLocal(engine, runtime) }
  }
  const { connectStack } = await import('./stack/connect.ts')
  const { actor = caller.actor, assertWritable, ...runtime } = await connectStack(place.stack)
  // Before a secret is stored that the ledger could then not record.
  if (access === 'write') assertWritable()
  const declared: DeclaredReader = published({ bucket: runtime.bucket, catalog })
  const engine = createEngine({ ...caller, actor, runtime, declared })
  return { ...place, engine, settle: async () => ({ done: [], failures: [], undelivered: [] }) }
}

/** The files by themselves, which is what a stack is sent. */
export function readFiles(dir: string): Promise<Project> {
  return readProject(dir, catalog)
}

/** Throws every problem of the files, or those of one bundle. */
export async function readValidFiles(dir: string, bundle?: string): Promise<Project> {
  const project = await readFiles(dir)
  assertBundleExists(project.config, bundle)
  const problems: readonly Problem[] =
    bundle === undefined ? project.problems : (project.desired.broken.get(bundle) ?? [])
  if (problems.length > 0) throw new InvalidFiles(problems)
  return project
}
