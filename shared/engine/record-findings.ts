import type { Target } from '../core/desired-state.ts'
import type { Finding, FindingDraft } from '../core/finding.ts'
import { Journal } from '../ledger/journal.ts'
import type { Lease } from '../ledger/lease.ts'
import { type Page, targetPage } from '../ledger/page.ts'
import { lastFullRead, readScanStatus } from '../ledger/scan-status.ts'
import type { LedgerWriter } from '../reconcile/apply/ledger-writer.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { withDeliveryStatus } from '../reconcile/plan/deliveries.ts'
import { findingsOf, wasLookedFor } from '../reconcile/plan/findings.ts'
import type { TargetPlan } from '../reconcile/plan/plan.ts'
import { resolutionOf } from '../reconcile/plan/resolutions.ts'
import { recordComparisons } from './comparisons.ts'
import type { Engine } from './engine.ts'
import { alertAbout } from './engine.ts'
import { exposureNotes } from './incidents/exposure-notes.ts'
import { recordEvidence } from './record-evidence.ts'

/**
 * Saves a state's ledger with what was compared and what is wrong, and queues the alerts. `plan` is the service's own,
 * on that state. A scan keeps its time in its status, so that a clean one need not write the page.
 */
export async function recordFindings(
  engine: Engine,
  writer: LedgerWriter,
  state: TargetState,
  plan: TargetPlan,
  { isScan = false } = {},
): Promise<Page> {
  await recordEvidence(engine, state)
  const found = findingsOf(state, plan.held, engine.clock.now())
  const drafts = withDeliveryStatus(found, state, plan, engine.clock.now())
  const lookedFor = (finding: Finding): boolean => wasLookedFor(state, finding)
  const skips = [...state.matches.values()].some(({ lagging }) => lagging)
  const lastScan = skips ? await readScanStatus(engine.bucket, state.target.name) : undefined
  const imminent = new Set(isScan && !state.full ? plan.steps.map(({ address }) => address) : [])
  const notes = await exposureNotes(engine, state, drafts, imminent)
  const page = await writer.save(state, (journal, draft) => {
    const now = engine.clock.now()
    journal.observe(drafts, lookedFor, (finding) => resolutionOf(state, finding))
    journal.annotate(notes)
    recordComparisons(draft, state, lastFullRead(draft, lastScan?.lastRead, now), now)
    if (state.full && !isScan) draft.readAt = state.startedAt.toISOString()
  })
  // The heal queues an alert that waits for its count. Should that fail to run, the schedule sends it without.
  if (![...notes.values()].some(({ text, uncounted }) => text && uncounted)) await alertAbout(engine, page)
  return page
}

/** Every other finding of the target stays as it was. */
export async function recordFailedRead(
  engine: Engine,
  target: Target,
  lease: Lease,
  failure: FindingDraft,
): Promise<void> {
  const name = targetPage(target.name)
  // That finding is kept on the service's page.
  if (engine.ledger.knownDamaged().includes(name)) return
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
