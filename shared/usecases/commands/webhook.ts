import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { type Engine, targetNamed } from '../../engine/engine.ts'

/** Queues a read at the resource that a platform's event is about. False for an event that concerns no kind that is read. */
export async function queueHint(engine: Engine, target: string, event: unknown): Promise<boolean> {
  const { platform, kinds } = targetNamed(await engine.declared.config(), target)
  const names = kinds.map(({ name }) => name)
  const only = platform.hint?.(event, names)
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
