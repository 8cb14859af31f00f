import { UserError } from '../../core/errors.ts'
import type { Resource } from '../../core/estate.ts'
import type { Kind, Live, RemovalVerb, Write } from '../../core/kind.ts'
import { Tries } from '../decide/attempts.ts'
import type { Step } from '../decide/mandate.ts'
import { type Assessment, asMatching, assess } from '../survey/assess.ts'
import { bind, setAside } from '../survey/bind.ts'
import { claimants } from '../survey/leftovers.ts'
import type { Orphan, Subject, Survey } from '../survey/survey.ts'
import { type Prepared, prepareCreate, prepareUpdate, type Supplies } from './prepare.ts'

/** A step on its way to a platform. */
export interface Task {
  step: Step
  kind: Kind
  tries: Tries
  /** Reads the secrets and builds the request. */
  prepare(): Promise<Write | undefined>
  /** Takes the platform's answer into the survey. */
  settle(result: Live | undefined, now: Date): void
}

export function isCreation({ action }: Step): boolean {
  return action === 'create' || action === 'recreate' || action === 'replace'
}

export function writingTask(supplies: Supplies, subject: Subject, step: Step, assessment: Assessment): Task {
  const { survey } = supplies
  const { resource, live } = subject
  let prepared: Prepared | undefined
  return {
    step,
    kind: resource.kind,
    tries: Tries.toMatch(survey, resource, assessment.desired),
    async prepare() {
      prepared =
        live && !isCreation(step)
          ? await prepareUpdate(supplies, resource, live, step, assessment)
          : await prepareCreate(supplies, resource, assessment)
      if (step.action === 'replace' && live) await makeRoom(survey, subject, live, assessment)
      return prepared.write
    },
    settle(result, now) {
      const current = result ?? live
      if (!current) return
      if (isCreation(step)) retire(survey, subject, now)
      const written = result && { writtenAt: now.toISOString(), revision: result.revision, marker: result.marker }
      const binding = bind(survey, resource, current.id, {})
      Object.assign(binding, { createdAt: current.createdAt }, written, prepared?.record(result))
      Object.assign(subject, { live: current, ended: undefined })
      if (assess(survey, subject).differences.length === 0)
        survey.bindings.set(resource.address, asMatching(binding, resource, current))
    },
  }
}

export function removalTask(survey: Survey, { address, kind, live }: Orphan, step: Step): Task {
  return {
    step,
    kind,
    tries: Tries.toRemove(survey, address),
    prepare: async () => ({ op: 'remove', kind: kind.name, live, verb: step.action as RemovalVerb }),
    settle() {
      survey.bindings.delete(address)
      survey.orphans.delete(address)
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
async function makeRoom(survey: Survey, subject: Subject, live: Live, { desired }: Assessment): Promise<void> {
  const { kind } = subject.resource
  const [verb] = kind.removals
  const successor: Resource = { ...subject.resource, spec: desired }
  if (!verb || !claimants([successor])({ kind, live })) return
  await kind.remove?.(survey.reader.client, { live, verb })
  bind(survey, subject.resource, live.id, { gone: true })
  Object.assign(subject, { live: undefined, ended: 'archived' })
}

/** Closes the intent, and turns what the new resource replaces into an orphan. */
function retire(survey: Survey, { resource, live }: Subject, now: Date): void {
  survey.intents.delete(resource.address)
  const old = survey.bindings.get(resource.address)
  if (!old || !live) return
  const address = setAside(survey, resource.address, { ...old, matched: undefined, orphanedAt: now.toISOString() })
  const binding = survey.bindings.get(address)
  if (binding) survey.orphans.set(address, { address, kind: resource.kind, live, binding })
}
