import type { Resource } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Kind, Live, RemovalVerb, Write } from '../../core/kind.ts'
import { type Assessment, asMatching, assess } from '../observe/assess.ts'
import { bind, setAside } from '../observe/bind.ts'
import { claimants } from '../observe/leftovers.ts'
import type { MatchedResource, Orphan, TargetState } from '../observe/target-state.ts'
import { Tries } from '../plan/attempts.ts'
import type { Step } from '../plan/permissions.ts'
import { type Prepared, prepareCreate, prepareUpdate, type Supplies } from './prepare.ts'

/** A step on its way to a platform. */
export interface Task {
  step: Step
  kind: Kind
  tries: Tries
  /** Reads the secrets and builds the request. */
  prepare(): Promise<Write | undefined>
  /** Takes the platform's answer into the read. */
  settle(result: Live | undefined, now: Date): void
}

export function isCreation({ action }: Step): boolean {
  return action === 'create' || action === 'recreate' || action === 'replace'
}

export function writingTask(supplies: Supplies, match: MatchedResource, step: Step, assessment: Assessment): Task {
  const { state } = supplies
  const { resource, live } = match
  let prepared: Prepared | undefined
  return {
    step,
    kind: resource.kind,
    tries: Tries.toMatch(state, resource, assessment.expected),
    async prepare() {
      prepared =
        live && !isCreation(step)
          ? await prepareUpdate(supplies, resource, live, step, assessment)
          : await prepareCreate(supplies, resource, assessment)
      if (step.action === 'replace' && live) await makeRoom(state, match, live, assessment)
      return prepared.write
    },
    settle(result, now) {
      const current = result ?? live
      if (!current) return
      if (isCreation(step)) retire(state, match, now)
      const written = result && { writtenAt: now.toISOString(), revision: result.revision, marker: result.marker }
      const binding = bind(state, resource, current.id, {})
      Object.assign(binding, { createdAt: current.createdAt }, written, prepared?.record(result))
      Object.assign(match, { live: current, ended: undefined })
      if (assess(state, match).differences.length === 0)
        state.bindings.set(resource.address, asMatching(binding, resource, current))
    },
  }
}

export function removalTask(state: TargetState, { address, kind, live }: Orphan, step: Step): Task {
  return {
    step,
    kind,
    tries: Tries.toRemove(state, address),
    prepare: async () => ({ op: 'remove', kind: kind.name, live, verb: step.action as RemovalVerb }),
    settle() {
      state.bindings.delete(address)
      state.orphans.delete(address)
    },
  }
}

/** One result for each write. A removal may turn out gentler than was asked, and then its step says so. */
export async function send(
  client: unknown,
  tasks: readonly { task: Task; write: Write }[],
): Promise<(Live | undefined)[]> {
  const [first] = tasks
  if (!first) return []
  const { task, write } = first
  const { kind } = task
  if (kind.batch)
    return kind.batch.write(
      client,
      tasks.map(({ write }) => write),
    )
  if (write.op === 'create' && kind.create) return [await kind.create(client, write)]
  if (write.op === 'update' && kind.update) return [await kind.update(client, write)]
  if (write.op !== 'remove' || !kind.remove) throw new UserError(`${kind.name} has no way to ${write.op}.`)
  task.step.action = await kind.remove(client, write)
  return [undefined]
}

/** A replacement comes first and the old one goes last, unless both would hold a name that must be unique. */
async function makeRoom(
  state: TargetState,
  match: MatchedResource,
  live: Live,
  { expected }: Assessment,
): Promise<void> {
  const { kind } = match.resource
  const [verb] = kind.removals
  const successor: Resource = { ...match.resource, spec: expected }
  if (!verb || !claimants([successor])({ kind, live })) return
  await kind.remove?.(state.reader.client, { live, verb })
  bind(state, match.resource, live.id, { gone: true })
  Object.assign(match, { live: undefined, ended: 'archived' })
}

/** Closes the intent, and turns what the new resource replaces into an orphan. */
function retire(state: TargetState, { resource, live }: MatchedResource, now: Date): void {
  state.intents.delete(resource.address)
  const old = state.bindings.get(resource.address)
  if (!old || !live) return
  const address = setAside(state, resource.address, { ...old, matched: undefined, orphanedAt: now.toISOString() })
  const binding = state.bindings.get(address)
  if (binding) state.orphans.set(address, { address, kind: resource.kind, live, binding })
}
