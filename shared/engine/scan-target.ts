import { millisecondsSince } from '../core/clock.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import type { FindingDraft } from '../core/finding.ts'
import { once } from '../core/once.ts'
import { all } from '../core/parallel.ts'
import type { Hint } from '../core/platform.ts'
import type { Job } from '../core/runtime.ts'
import type { FullRead } from '../ledger/comparisons.ts'
import { pauseOn } from '../ledger/controls.ts'
import { DamagedPage, onlyDamage } from '../ledger/damage.ts'
import type { Lease } from '../ledger/lease.ts'
import { type Page, targetPage } from '../ledger/page.ts'
import { isDue } from '../ledger/requests.ts'
import type { ScanStatus } from '../ledger/scan-status.ts'
import { readScanStatus, unlessInFuture, writeScanStatus } from '../ledger/scan-status.ts'
import { LedgerWriter } from '../reconcile/apply/ledger-writer.ts'
import { changedSince } from '../reconcile/observe/listing.ts'
import { NeedsFullRead } from '../reconcile/observe/observe.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { revertedFindings } from '../reconcile/plan/change-findings.ts'
import { unattended } from '../reconcile/plan/permissions.ts'
import { planTarget } from '../reconcile/plan/plan.ts'
import { connect, connectAhead } from './connect.ts'
import { type Engine, enqueue, goOn, servicePage } from './engine.ts'
import { contain } from './incidents/contain.ts'
import { quarantinesOn, tendQuarantines } from './incidents/guard.ts'
import { basisOf, type ListedAhead, listAhead } from './list-ahead.ts'
import type { ReadOptions } from './read-target.ts'
import { readTarget, wasRead, withTarget } from './read-target.ts'
import { recordFailedRead, recordFindings } from './record-findings.ts'

/** A webhook that has waited this long stands in a burst, which one full scan clears sooner than a read for each. */
const BACKLOG = 5 * SECOND
/** What others change during a scan is read again. Past this many, the scan starts over if that takes fewer requests. */
const FEW_REREADS = 100
/** After this many listings that came to nothing, the target is read under its lease. */
const MAX_LISTINGS = 3

export async function scanTargets(engine: Engine, targets: Iterable<Target>): Promise<void> {
  await all([...targets].map((target) => scanTarget(engine, target)))
}

interface ScanRequest {
  only?: Hint
  /** With one, what does not fit this run goes on in another. */
  job?: Job
}

interface Scanned {
  hasWork: boolean
  /** The changes that it found already undone, which no later `status` shows. */
  reverted: FindingDraft[]
}

const NOTHING: Scanned = { hasWork: false, reverted: [] }

/**
 * Compares a target with its declarations, records the findings, and queues whatever can be done about them. Resolves to
 * the changes that it found already undone.
 */
export async function scanTarget(engine: Engine, target: Target, request: ScanRequest = {}): Promise<FindingDraft[]> {
  const { bucket, clock } = engine
  const controls = await servicePage(engine)
  const { only, job } = request
  const requestedAt = job?.requestedAt
  const last = requestedAt ? unlessInFuture(await readScanStatus(bucket, target.name), clock.now()) : undefined
  if (only?.trouble === undefined && last?.readable && requestedAt && last.startedAt > requestedAt) return []

  // Ahead of the read, so that a quarantine holds even where the target cannot be read in full.
  if (quarantinesOn(controls, target.name).length > 0)
    await withTarget(engine, target, (lease) => tendQuarantines(engine, target, lease))
  const scan = new Scan(engine, target, controls, only && (await follow(engine, target, only)))
  let scanned = isBacklogged(requestedAt, last, clock.now()) ? undefined : await scan.ofHint()
  // A webhook's own queue is not held up by a full scan, unless it tells of what no read can show.
  if (!scanned && job && only && only.trouble === undefined) await engine.queue.send([{ ...job, only: undefined }])
  else scanned ??= await scan.inFull(only ? undefined : job)

  // A request that is still there has lost its message, or waits for another try.
  const { requests } = await engine.ledger.read(targetPage(target.name))
  if (scanned?.hasWork || requests.some((waiting) => isDue(waiting, clock.now())))
    await enqueue(engine, 'reconcile', [target.name])
  return scanned?.reverted ?? []
}

class Scan {
  readonly #engine: Engine
  readonly #target: Target
  readonly #controls: Page
  readonly #hint: Hint | undefined

  constructor(engine: Engine, target: Target, controls: Page, hint: Hint | undefined) {
    this.#engine = engine
    this.#target = target
    this.#controls = controls
    this.#hint = hint
  }

  /** Undefined where a direct read would not be enough. */
  async ofHint(): Promise<Scanned | undefined> {
    const live = this.#hint
    if (!live) return undefined
    return withTarget(this.#engine, this.#target, (lease) =>
      this.#readAndRecord({ lease, focus: { live, orNothing: true } }),
    ).catch((error: unknown) => (error instanceof NeedsFullRead ? undefined : Promise.reject(error)))
  }

  async inFull(job: Job | undefined): Promise<Scanned> {
    const [engine, target] = [this.#engine, this.#target]
    for (let count = 0; count < MAX_LISTINGS && target.platform.listsInParts; count++) {
      let held: Lease | undefined
      const connection = once(() => connectAhead(engine, target, () => held))
      const listed = await listAhead(engine, target, connection, job !== undefined).catch(onlyDamage)
      if (listed instanceof DamagedPage) break
      if (listed.outcome === 'part') {
        if (job && listed.madeProgress) await goOn(engine, job)
        return NOTHING
      }
      const scanned = await withTarget(engine, target, (lease) => {
        held = lease
        return this.#conclude(listed, { lease, connection })
      })
      if (listed.outcome === 'whole') {
        await listed.done()
        // What was asked for after an earlier run began these lists has yet to be looked at.
        const isLater = job?.requestedAt !== undefined && job.requestedAt > listed.listing.startedAt.toISOString()
        if (scanned && listed.isResumed && isLater) await goOn(engine, job)
      }
      if (scanned) return scanned
    }
    return withTarget(engine, target, (lease) => this.#readAndRecord({ lease }))
  }

  /** Undefined where too much has changed since the lists were begun. */
  async #conclude(listed: Exclude<ListedAhead, { outcome: 'part' }>, options: Leased): Promise<Scanned | undefined> {
    const [engine, target] = [this.#engine, this.#target]
    const { startedAt } = listed.outcome === 'whole' ? listed.listing : listed
    const last = unlessInFuture(await readScanStatus(engine.bucket, target.name), engine.clock.now())
    // No older read is saved over a newer.
    if (last && Date.parse(last.startedAt) > startedAt.getTime()) return this.#hint ? undefined : NOTHING
    if (listed.outcome === 'failed')
      return this.#readAndRecord({ ...options, connection: () => Promise.reject(listed.error) }, startedAt)

    const { listing, basis } = listed
    // The files are read under the lease, or what its last holder has just applied would look like drift.
    const desired = await engine.declared.load({ accept: true })
    const page = await engine.ledger.read(targetPage(target.name))
    const rereads = changedSince(listing, { page, desired, target }).length
    if (basisOf(desired, target) !== basis || rereads > Math.max(FEW_REREADS, listing.parts.size)) return undefined
    return this.#readAndRecord({ ...options, listing }, startedAt, desired)
  }

  async #readAndRecord(options: Leased, startedAt = this.#engine.clock.now(), given?: DesiredState): Promise<Scanned> {
    const [engine, target, hint, { lease }] = [this.#engine, this.#target, this.#hint, options]
    const { bucket, clock } = engine
    const desired = given ?? (await engine.declared.load({ accept: true }))
    const state = await readWithSteadyFiles(engine, desired, target, { ...options, hint })
    const saveStatus = async (resources: number, lastRead?: FullRead): Promise<void> => {
      const times = { startedAt: startedAt.toISOString(), finishedAt: clock.now().toISOString() }
      const status = { ...times, readable: lastRead !== undefined, resources }
      await writeScanStatus(bucket, target.name, { ...status, lastRead })
      engine.log.info({ target: target.name, ...status }, 'scanned')
      if (!hint) engine.onScanned?.()
    }
    if (!wasRead(state)) {
      await recordFailedRead(engine, target, lease, state)
      await saveStatus(0)
      // No later read can show this trouble, so the message must come again.
      if (hint?.trouble) throw new Error(state.message)
      return NOTHING
    }
    await contain(engine, () => connect(engine, target, lease), state)
    const plan = planTarget(state, unattended(pauseOn(this.#controls, target.name)), clock.now())
    const writer = new LedgerWriter(engine, lease)
    const { revision = 0 } = await recordFindings(engine, writer, state, plan, { isScan: true })
    if (state.full) await saveStatus(state.matches.size, { at: state.startedAt.toISOString(), revision })
    return { hasWork: plan.steps.length > 0, reverted: revertedFindings(state) }
  }
}

type Leased = ReadOptions & { lease: Lease }

/** Another tool takes no lease of ours. If its files moved during the read, so may what is live, and both are read again. */
async function readWithSteadyFiles(
  engine: Engine,
  desired: DesiredState,
  target: Target,
  options: ReadOptions,
): Promise<TargetState | FindingDraft> {
  const state = await readTarget(engine, desired, target, options)
  const after = desired.external.size > 0 ? await engine.declared.load({ accept: true }) : desired
  return after === desired ? state : readTarget(engine, after, target, { ...options, listing: undefined })
}

/** Undefined where the resource cannot be told, which makes the scan a full one. */
async function follow(engine: Engine, target: Target, hint: Hint): Promise<Hint | undefined> {
  if (engine.catalog.kinds.has(hint.kind)) return hint
  try {
    return await target.platform.follow?.(await connect(engine, target), hint)
  } catch (error) {
    engine.log.warn({ error: engine.redactor.explain(error) }, 'a webhook could not be followed')
    return undefined
  }
}

function isBacklogged(requestedAt: string | undefined, last: ScanStatus | undefined, now: Date): boolean {
  const fullScan = last ? Date.parse(last.finishedAt) - Date.parse(last.startedAt) : 0
  return requestedAt !== undefined && millisecondsSince(requestedAt, now) > Math.max(BACKLOG, 3 * fullScan)
}
