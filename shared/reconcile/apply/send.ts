import { RemoteError, UserError } from '../../core/errors.ts'
import type { Kind, Live, RemovalVerb, Write } from '../../core/kind.ts'
import type { Run } from '../../core/run.ts'
import { sentence } from '../../core/text.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import { claimants } from '../observe/leftovers.ts'
import { isCreation } from '../plan/permissions.ts'
import type { Prepared, WriteInputs } from './prepare.ts'
import { prepareCreate, prepareUpdate } from './prepare.ts'
import type { Result, Task } from './results.ts'
export interface Sender extends WriteInputs {
  run: Run
  client: unknown
}

/** Makes one call for all these tasks. It records nothing, and throws only if the lease is lost. */
export async function send(sender: Sender, tasks: readonly Task[]): Promise<Result[]> {
  const { run, client } = sender
  const results: Result[] = []
  let sent = false
  try {
    // Every request is built first, so that a secret with no value stops the task before anything is removed.
    const requests = await Promise.all(tasks.map(async (task) => ({ task, ...(await prepare(sender, task)) })))
    for (const task of tasks) results.push(...(await makeRoom(sender, task)))
    const writes = requests.flatMap(({ write }) => write ?? [])
    sent = true
    const { replies, verb } = await call(client, tasks[0]?.kind, writes)
    const replyTo = new Map(writes.map((write, index) => [write, replies[index]]))
    const at = run.clock.now()
    const done = requests.map(({ task, write, holds }): Result => {
      if (!task.match) return { type: 'removed', task, at, verb: verb ?? (task.step.action as RemovalVerb) }
      const reply = write && replyTo.get(write)
      return {
        type: 'written',
        task,
        at,
        resource: task.match.resource,
        sent: Boolean(write),
        reply,
        holds: holds(reply),
      }
    })
    return [...results, ...done]
  } catch (error) {
    return [...results, ...tasks.map((task) => failed(run, task, error, sent))]
  }
}

export function failed({ redactor, clock }: Run, task: Task, error: unknown, sent = false): Result {
  if (error instanceof LeaseLost) throw error
  const needsPerson = error instanceof UserError
  const refused = needsPerson || (error instanceof RemoteError && error.refused)
  const failure = { message: sentence(redactor.explain(error)), needsPerson, refused }
  return { type: 'failed', task, at: clock.now(), sent, failure }
}

async function prepare(inputs: WriteInputs, task: Task): Promise<Prepared> {
  const { step, kind } = task
  if (!task.match) {
    return {
      write: { op: 'remove', kind: kind.name, live: task.orphan.live, verb: step.action as RemovalVerb },
      holds: () => ({}),
    }
  }
  const { resource, live } = task.match
  return live && !isCreation(step)
    ? prepareUpdate(inputs, resource, live, step, task.assessment)
    : prepareCreate(inputs, resource, task.assessment)
}

/** A replacement comes first and the old one goes last, unless both would hold a name that must be unique. */
async function makeRoom({ run, client }: Sender, task: Task): Promise<Result[]> {
  const { step, kind, match } = task
  const [verb] = kind.removals
  if (step.action !== 'replace' || !verb || !match?.live) return []
  const { resource, live } = match
  if (!claimants([{ ...resource, spec: task.assessment.expected }])({ kind, live })) return []
  await kind.remove?.(client, { live, verb })
  return [{ type: 'displaced', task, at: run.clock.now(), resource, id: live.id }]
}

/** One reply for each write. A removal may turn out gentler than was asked, and then `verb` says how. */
async function call(
  client: unknown,
  kind: Kind | undefined,
  writes: readonly Write[],
): Promise<{ replies: (Live | undefined)[]; verb?: RemovalVerb }> {
  const [write] = writes
  if (!kind || !write) return { replies: [] }
  if (kind.batch) return { replies: await kind.batch.write(client, writes) }
  if (write.op === 'create' && kind.create) return { replies: [await kind.create(client, write)] }
  if (write.op === 'update' && kind.update) return { replies: [await kind.update(client, write)] }
  if (write.op === 'remove' && kind.remove) return { replies: [], verb: await kind.remove(client, write) }
  throw new UserError(`${kind.name} has no way to ${write.op}.`)
}
