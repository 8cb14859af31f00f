import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { type Engine, forJob } from '../../engine/engine.ts'
import { reviewDeclared } from '../../engine/review-declared.ts'
import { scanTarget } from '../../engine/scan-target.ts'

export async function handleScan(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const { targets } = await engine.declared.config()
  const target = targets.get(job.scope)
  if (target) await scanTarget(engine, target, job)
  if (job.scope !== EVERY_SCOPE) return
  await reviewDeclared(engine, await engine.declared.load({ accept: true }))
  await engine.queue.send([...targets.keys()].map((scope) => ({ ...job, scope })))
}
