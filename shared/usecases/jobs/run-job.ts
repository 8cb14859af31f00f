import { groupBy } from '../../core/data.ts'
import type { Job } from '../../core/runtime.ts'
import type { Engine } from '../../engine/engine.ts'
import { handleNotify } from './notify.ts'
import { handleReconcile } from './reconcile.ts'
import { handleRotate } from './rotate.ts'
import { handleScan } from './scan.ts'

/** In the order in which one leads to the next. */
const HANDLERS = { rotate: handleRotate, scan: handleScan, reconcile: handleReconcile, notify: handleNotify }

/** More webhooks than this for one target, all waiting at once, become one full scan. */
const MAX_HINTS = 20
/** Work leads to more work for a few rounds only. Whatever is left after these is the next scan's to find. */
const MAX_ROUNDS = 12

export function runJob(engine: Engine, job: Job): Promise<void> {
  return HANDLERS[job.type](engine, job)
}

/** Runs the jobs of an in-memory queue until there are none. Resolves to why any of them failed. */
export async function drain(engine: Engine, queue: { take(): Job[] }): Promise<string[]> {
  const failures = new Set<string>()
  for (let round = 0; round < MAX_ROUNDS && !engine.shouldStop(); round++) {
    const jobs = queue.take()
    if (jobs.length === 0) break
    for (const failure of await runJobs(engine, jobs)) failures.add(failure)
  }
  return [...failures]
}

/** As FIFO queues would: side by side across scopes, and in turn within one. */
export async function runJobs(engine: Engine, jobs: readonly Job[]): Promise<string[]> {
  const failures: string[] = []
  for (const type of Object.keys(HANDLERS)) {
    const groups = groupBy(
      jobs.filter((job) => job.type === type),
      ({ scope }) => (type === 'rotate' ? '' : scope),
    )
    const runs = [...groups.values()].map(async (group) => {
      for (const job of withBurstMerged(group)) {
        await runJob(engine, job).catch((error: unknown) => {
          failures.push(engine.redactor.explain(error))
          engine.log.error(
            { job: job.type, scope: job.scope, trace: job.trace, error: failures.at(-1) },
            'a job failed',
          )
        })
      }
    })
    await Promise.all(runs)
  }
  return failures
}

function withBurstMerged(jobs: Job[]): Job[] {
  const hints = jobs.filter(({ only }) => only && !only.trouble)
  const last = hints.at(-1)
  return last && hints.length > MAX_HINTS
    ? [{ ...last, only: undefined, requestedAt: undefined }, ...jobs.filter((job) => !job.only || job.only.trouble)]
    : jobs
}
