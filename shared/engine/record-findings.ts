import type { Target } from '../core/desired-state.ts'
import type { Finding, FindingDraft } from '../core/finding.ts'
import { Journal } from '../ledger/journal.ts'
import type { Lease } from '../ledger/lease.ts'
import { targetPage } from '../ledger/page.ts'
import type { LedgerWriter } from '../reconcile/apply/ledger-writer.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { findingsOf, resolutionOf, wasLookedFor } from '../reconcile/plan/findings.ts'
import type { RunPermissions } from '../reconcile/plan/permissions.ts'
import type { TargetPlan } from '../reconcile/plan/plan.ts'
import { planTarget } from '../reconcile/plan/plan.ts'
import type { Engine } from './engine.ts'
import { alertAbout } from './engine.ts'

/** Saves the ledger with what is wrong now, and gives what unattended work there is left to do. */
export async function recordFindings(
  engine: Engine,
  state: TargetState,
  writer: LedgerWriter,
  service: RunPermissions,
): Promise<TargetPlan> {
  const now = engine.clock.now()
  const plan = planTarget(state, service, now)
  const drafts = findingsOf(state, plan.held, now)
  const lookedFor = (finding: Finding): boolean => wasLookedFor(state, finding)
  const page = await writer.save((journal) =>
    journal.observe(drafts, lookedFor, (finding) => resolutionOf(state, finding)),
  )
  await alertAbout(engine, page)
  return plan
}

/** Every other finding of the target stays as it was. */
export async function recordFailedRead(
  engine: Engine,
  target: Target,
  lease: Lease,
  failure: FindingDraft,
): Promise<void> {
  const name = targetPage(target.name)
  await lease.keep()
  const page = await engine.ledger.update(name, (draft) => {
    lease.assertHeld()
    // Not being able to read says nothing new about whose account it is.
    new Journal(engine, name, draft).observe(
      [failure],
      ({ address, type }) => address === target.name && type === 'unreadable',
    )
  })
  await alertAbout(engine, page)
}
