import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import type { SessionHint } from '../../core/session.ts'
import { type Engine, readService, targetNamed } from '../../engine/engine.ts'
import { isContained } from '../../engine/incidents/contain.ts'
import { quarantinesOn } from '../../engine/incidents/guard.ts'

/** Queues a read at the resource that a platform's event is about. False for an event that concerns no kind that is read. */
export async function queueHint(engine: Engine, target: string, event: unknown): Promise<boolean> {
  const { platform, kinds } = targetNamed(await engine.declared.config(), target)
  const session = platform.kinds.flatMap(({ sessions }) => sessions?.hint(event) ?? [])[0]
  if (session) return queueSession(engine, target, session)
  const names = kinds.map(({ name }) => name)
  const only = platform.hint?.(event, names)
  if (only) await engine.queue.send([{ ...scanJob(engine, target), only }])
  return only !== undefined
}

/** A busy workspace tells of thousands of sessions. Only a quarantine, or `contain`, makes one worth a read. */
async function queueSession(engine: Engine, target: string, { id, started }: SessionHint): Promise<boolean> {
  const quarantines = quarantinesOn(await readService(engine), target)
  const contains = async (): Promise<boolean> =>
    [...(await engine.declared.load()).resources.values()].some((one) => one.target === target && isContained(one))
  const matters = started
    ? quarantines.length > 0 || (await contains())
    : quarantines.some(({ running }) => running.some((session) => session.id === id))
  if (matters) await engine.queue.send([{ type: 'scan', scope: target, sessions: { id }, trace: engine.trace }])
  return matters
}

/** One target, or with none given all of them. */
export async function queueScan(engine: Engine, target?: string): Promise<void> {
  if (target !== undefined) targetNamed(await engine.declared.config(), target)
  await engine.queue.send([scanJob(engine, target ?? EVERY_SCOPE)])
}

function scanJob({ clock, trace }: Engine, scope: string): Job {
  return { type: 'scan', scope, requestedAt: clock.now().toISOString(), trace }
}
