import { EVERY_SCOPE, type Job } from '../core/runtime.ts'
import { type Engine, targetNamed } from './engine.ts'

/** Queues a look at the resource that a platform's event is about. False for an event that concerns no kind. */
export async function queueHint(engine: Engine, target: string, event: unknown): Promise<boolean> {
  const only = targetNamed(await engine.declared.config(), target).platform.hint?.(event)
  if (only) await engine.queue.send([{ ...scanJob(engine, target), only }])
  return only !== undefined
}

/** One target, or with none given all of them. */
export async function queueScan(engine: Engine, target?: string): Promise<void> {
  if (target !== undefined) targetNamed(await engine.declared.config(), target)
  await engine.queue.send([scanJob(engine, target ?? EVERY_SCOPE)])
}

function scanJob({ clock, trace }: Engine, scope: string): Job {
  return { type: 'scan', scope, requestedAt: clock.now().toISOString(), trace }
}
