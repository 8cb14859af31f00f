import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { diagnoseHint } from '../../engine/diagnose.ts'
import { type Engine, forJob } from '../../engine/engine.ts'
import { guardSessions } from '../../engine/incidents/guard.ts'
import { reviewDeclared } from '../../engine/review-declared.ts'
import { scanTarget } from '../../engine/scan-target.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'

export async function handleScan(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const { targets } = await engine.declared.config()
  const target = targets.get(job.scope)
  if (job.sessions) return target && guardSessions(engine, target, job.sessions.id)
  const only = target && job.only && (await diagnoseHint(engine, target, job.only))
  const scanned = target && (await scanTarget(engine, target, { only, job }).catch(onlyDamage))
  // A damaged page is a finding, and no failure of the job: trying again would not help.
  if (scanned instanceof DamagedPage || job.scope === EVERY_SCOPE)
    await reviewDeclared(engine, await engine.declared.load({ accept: true }))
  if (job.scope === EVERY_SCOPE) await engine.queue.send([...targets.keys()].map((scope) => ({ ...job, scope })))
}
