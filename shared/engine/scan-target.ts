import { millisecondsSince } from '../core/clock.ts'
import type { Target } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import type { FindingDraft } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import type { Hint } from '../core/platform.ts'
import type { Job } from '../core/runtime.ts'
import type { FullRead } from '../ledger/comparisons.ts'
import { pauseOn } from '../ledger/controls.ts'
import type { Lease } from '../ledger/lease.ts'
import { targetPage } from '../ledger/page.ts'
import { isDue } from '../ledger/requests.ts'
import type { ScanStatus } from '../ledger/scan-status.ts'
import { readScanStatus, unlessInFuture, writeScanStatus } from '../ledger/scan-status.ts'
import { LedgerWriter } from '../reconcile/apply/ledger-writer.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { revertedFindings } from '../reconcile/plan/change-findings.ts'
import { unattended } from '../reconcile/plan/permissions.ts'
import { planTarget } from '../reconcile/plan/plan.ts'
import { connect } from './connect.ts'
import type { Engine } from './engine.ts'
import { enqueue, servicePage } from './engine.ts'
import { contain } from './incidents/contain.ts'
import { quarantinesOn, tendQuarantines } from './incidents/guard.ts'
import type { ReadOptions } from './read-target.ts'
import { readTarget, wasRead, withTarget } from './read-target.ts'
import { recordFailedRead, recordFindings } from './record-findings.ts'

/** A webhook that has waited this long stands in a burst, which one full scan clears sooner than a read for each. */
const BACKLOG = 5 * SECOND

export async function scanTargets(engine: Engine, targets: Iterable<Target>): Promise<void> {
  await all([...targets].map((target) => scanTarget(engine, target, {})))
}

type ScanRequest = Pick<Job, 'only' | 'requestedAt'>

/**
 * Compares a target with its declarations, records the findings, and queues whatever can be done about them. Resolves to
 * the changes that it found already undone, which no later `status` shows.
 */
export async function scanTarget(engine: Engine, target: Target, request: ScanRequest): Promise<FindingDraft[]> {
  const { bucket, clock } = engine
  const controls = await servicePage(engine)
  const service = unattended(pauseOn(controls, target.name))
  const last = request.requestedAt ? unlessInFuture(await readScanStatus(bucket, target.name), clock.now()) : undefined
  const { trouble } = request.only ?? {}
  if (trouble === undefined && last?.readable && request.requestedAt && last.startedAt > request.requestedAt) return []

  const { hasWork, reverted } = await withTarget(engine, target, async (lease) => {
    const startedAt = clock.now().toISOString()
    // Ahead of the read, so that a quarantine holds even where the target cannot be read in full.
    if (quarantinesOn(controls, target.name).length > 0) await tendQuarantines(engine, target, lease)
    const hint = request.only && (await follow(engine, target, request.only, lease))
    const focus = hint && !isBacklogged(request, last, clock.now()) ? { live: hint } : undefined
    // The files are read under the lease, or what its last holder has just applied would look like drift.
    const state = await readWithSteadyFiles(engine, target, { focus, hint, lease })
    const saveStatus = async (resources: number, lastRead?: FullRead): Promise<void> => {
      const readable = lastRead !== undefined
      const status = { startedAt, finishedAt: clock.now().toISOString(), readable, resources }
      await writeScanStatus(bucket, target.name, { ...status, lastRead })
      engine.log.info({ target: target.name, ...status }, 'scanned')
    }
    if (!wasRead(state)) {
      await recordFailedRead(engine, target, lease, state)
      await saveStatus(0)
      // No later read can show this trouble, so the message must come again.
      if (trouble) throw new Error(state.message)
      return { hasWork: false, reverted: [] }
    }
    await contain(engine, () => connect(engine, target, lease), state)
    const plan = planTarget(state, service, clock.now())
    const { revision = 0 } = await recordFindings(engine, new LedgerWriter(engine, lease), state, plan, {
      isScan: true,
    })
    if (state.full) await saveStatus(state.matches.size, { at: state.startedAt.toISOString(), revision })
    return { hasWork: plan.steps.length > 0, reverted: revertedFindings(state) }
  })
  // A request that is still there has lost its message, or waits for another try.
  const { requests } = await engine.ledger.read(targetPage(target.name))
  if (hasWork || requests.some((waiting) => isDue(waiting, clock.now())))
    await enqueue(engine, 'reconcile', [target.name])
  return reverted
}

/** Another tool takes no lease of ours. If its files moved during the read, so may what is live, and both are read again. */
async function readWithSteadyFiles(
  engine: Engine,
  target: Target,
  options: ReadOptions,
): Promise<TargetState | FindingDraft> {
  const desired = await engine.declared.load({ accept: true })
  const state = await readTarget(engine, desired, target, options)
  const after = desired.external.size > 0 ? await engine.declared.load({ accept: true }) : desired
  return after === desired ? state : readTarget(engine, after, target, options)
}

/** Undefined where the resource cannot be told, which makes the scan a full one. */
async function follow(engine: Engine, target: Target, hint: Hint, lease: Lease): Promise<Hint | undefined> {
  if (engine.catalog.kinds.has(hint.kind)) return hint
  try {
    return await target.platform.follow?.(await connect(engine, target, lease), hint)
  } catch (error) {
    engine.log.warn({ error: engine.redactor.explain(error) }, 'a webhook could not be followed')
    return undefined
  }
}

function isBacklogged({ requestedAt }: Pick<Job, 'requestedAt'>, last: ScanStatus | undefined, now: Date): boolean {
  const fullScan = last ? Date.parse(last.finishedAt) - Date.parse(last.startedAt) : 0
  return requestedAt !== undefined && millisecondsSince(requestedAt, now) > Math.max(BACKLOG, 3 * fullScan)
}
