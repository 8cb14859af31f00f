import { millisecondsSince } from '../core/clock.ts'
import { SECOND } from '../core/duration.ts'
import type { Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import type { Hint } from '../core/platform.ts'
import { EVERY_SCOPE, type Job } from '../core/runtime.ts'
import { pauseOn } from '../ledger/controls.ts'
import type { Lease } from '../ledger/lease.ts'
import { targetPage } from '../ledger/page.ts'
import { readScanStatus, type ScanStatus, writeScanStatus } from '../ledger/scan-status.ts'
import { unattended } from '../reconcile/decide/mandate.ts'
import type { Survey } from '../reconcile/survey/survey.ts'
import { Bookkeeper } from '../reconcile/write/bookkeeper.ts'
import { connect } from './connect.ts'
import { type Engine, enqueue, forJob, servicePage } from './engine.ts'
import { reviewDeclared } from './review-declared.ts'
import type { Look } from './visit.ts'
import { holdingTarget, isSurvey, look, recordFailedLook, recordSurvey } from './visit.ts'

/** A webhook that has waited this long stands in a burst, which one full scan clears sooner than a read for each. */
const BACKLOG = 5 * SECOND

export async function handleScan(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const { targets } = await engine.declared.config()
  const target = targets.get(job.scope)
  if (target) await scanTarget(engine, target, job)
  if (job.scope !== EVERY_SCOPE) return
  await reviewDeclared(engine, await engine.declared.load({ accept: true }))
  await engine.queue.send([...targets.keys()].map((scope) => ({ ...job, scope })))
}

export async function scanTargets(engine: Engine, targets: Iterable<Target>): Promise<void> {
  await all([...targets].map((target) => scanTarget(engine, target, {})))
}

type ScanRequest = Pick<Job, 'only' | 'requestedAt'>

/** Compares a target with its declarations, records the findings, and queues whatever can be done about them. */
async function scanTarget(engine: Engine, target: Target, request: ScanRequest): Promise<void> {
  const { bucket, clock } = engine
  const service = unattended(pauseOn(await servicePage(engine), target.name))
  const last = request.requestedAt ? await readScanStatus(bucket, target.name) : undefined
  const { trouble } = request.only ?? {}
  if (!trouble && last?.readable && request.requestedAt && last.startedAt > request.requestedAt) return

  const hasWork = await holdingTarget(engine, target, async (lease) => {
    const startedAt = clock.now().toISOString()
    const hint = request.only && (await follow(engine, target, request.only, lease))
    const focus = hint && !isBacklogged(request, last, clock.now()) ? { live: hint } : undefined
    // The files are read under the lease, or what its last holder has just applied would look like drift.
    const survey = await lookWithSteadyFiles(engine, target, { focus, lease })
    const readable = isSurvey(survey)
    if (readable && hint?.trouble) noteTrouble(survey, hint)
    const plan = readable
      ? await recordSurvey(engine, survey, new Bookkeeper(engine, lease, survey), service)
      : await recordFailedLook(engine, target, lease, survey)
    if (!readable || survey.reader.full) {
      const status = {
        startedAt,
        finishedAt: clock.now().toISOString(),
        readable,
        resources: readable ? survey.subjects.size : 0,
      }
      await writeScanStatus(bucket, target.name, status)
      engine.log.info({ target: target.name, ...status }, 'scanned')
    }
    // No later read can show this trouble, so the message must come again.
    if (!readable && trouble) throw new Error(survey.message)
    return plan !== undefined && plan.steps.length > 0
  })
  // A request is saved before it is queued, so one that still waits may have lost its message.
  const { requests } = await engine.ledger.read(targetPage(target.name))
  if (hasWork || requests.length > 0) await enqueue(engine, 'reconcile', [target.name])
}

/** Another tool takes no lease of ours. If its files moved during the read, so may what is live, and both are read again. */
async function lookWithSteadyFiles(engine: Engine, target: Target, options: Look): Promise<Survey | Observation> {
  const estate = await engine.declared.load({ accept: true })
  const survey = await look(engine, estate, target, options)
  const after = estate.external.size > 0 ? await engine.declared.load({ accept: true }) : estate
  return after === estate ? survey : look(engine, after, target, options)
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

function noteTrouble({ subjects, bindings }: Survey, { kind, id, trouble }: Hint): void {
  for (const [address, { resource, live }] of subjects) {
    const binding = resource.kind.name === kind && live?.id === id && bindings.get(address)
    if (binding) bindings.set(address, { ...binding, trouble })
  }
}
