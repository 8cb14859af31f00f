import type { Job } from '../../core/runtime.ts'
import { type Engine, forJob, goOn } from '../../engine/engine.ts'
import { reconcileUnattended } from '../../engine/reconcile-target.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'
import { type Page, targetPage } from '../../ledger/page.ts'
import { answerRequests, hasAnsweredOne } from './answer-requests.ts'
import { tryInvestigateRequest } from './investigate-request.ts'
import { tryReconcileRequest } from './reconcile-request.ts'

/** Answers what people have asked for on a target, and then heals and delivers what the service may by itself. */
export async function handleReconcile(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const page = targetPage(job.scope)
  // A scan reports the damage, and trying again would not help.
  const before = await engine.ledger.read(page).catch(onlyDamage)
  if (before instanceof DamagedPage) return
  const errors = await answerRequests(engine, [page], (asker, request) =>
    (request.action === 'investigate' ? tryInvestigateRequest : tryReconcileRequest)(asker, request),
  )
  const desired = await engine.declared.load()
  const target = desired.config.targets.get(job.scope)
  if (target && !engine.shouldStop()) await reconcileUnattended(engine, desired, target)
  if (engine.shouldStop() && hasGotSomewhere(before, await engine.ledger.read(page))) await goOn(engine, job)
  if (errors.length > 0) throw errors[0]
}

function hasGotSomewhere(before: Page, after: Page): boolean {
  return hasAnsweredOne(before, after) || after.bindings.changedSince(before.bindings).length > 0
}
