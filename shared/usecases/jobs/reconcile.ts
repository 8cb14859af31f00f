import { covers } from '../../core/address.ts'
import type { Job } from '../../core/runtime.ts'
import { type Engine, enqueue, forJob } from '../../engine/engine.ts'
import { reconcileTarget, reconcileUnattended } from '../../engine/reconcile-target.ts'
import { DamagedPage, onlyDamage } from '../../ledger/damage.ts'
import { targetPage } from '../../ledger/page.ts'
import type { RunPermissions } from '../../reconcile/plan/permissions.ts'

export async function handleReconcile(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const desired = await engine.declared.load()
  const target = desired.config.targets.get(job.scope)
  if (!target) return
  const name = targetPage(target.name)
  const page = await engine.ledger.read(name).catch(onlyDamage)
  // A scan reports it, and trying again would not help.
  if (page instanceof DamagedPage) return
  for (const { id, actor, address } of page.requests) {
    // With an empty approval, a request made through the API can mend things, and can never remove or replace them.
    const permissions: RunPermissions = {
      attended: true,
      covers: (thing) => covers(address, thing.address),
      approved: new Set(),
    }
    await reconcileTarget({ ...engine, actor }, target, permissions)
    if (engine.shouldStop()) break
    await engine.ledger.update(name, (draft) => {
      draft.requests = draft.requests.filter((request) => request.id !== id)
    })
  }
  if (!engine.shouldStop()) await reconcileUnattended(engine, desired, target)
  if (engine.shouldStop()) await enqueue(engine, 'reconcile', [target.name])
}
