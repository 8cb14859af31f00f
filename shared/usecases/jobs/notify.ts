import { millisecondsSince } from '../../core/clock.ts'
import { HOUR, SECOND } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'
import type { Job } from '../../core/runtime.ts'
import { plural } from '../../core/text.ts'
import { NOTIFY_LEASE } from '../../engine/alert-outbox.ts'
import { AlertRun } from '../../engine/alert-run.ts'
import type { Sent } from '../../engine/alert-sender.ts'
import { SecretNotSet } from '../../engine/credentials.ts'
import { assertNotMigrated, type Engine, forJob, goOn } from '../../engine/engine.ts'
import { collectChunks } from '../../ledger/collect-chunks.ts'
import { copyOlderByAddress } from '../../ledger/history.ts'
import { withLease } from '../../ledger/lease.ts'

/** The next run's alerts wait for this one's upkeep. */
const TIME_FOR_UPKEEP = 2 * SECOND
/** Once a day. What is left waits for the next. */
const TIME_TO_COLLECT = 20 * SECOND
/** A destination is pushed before its secret can be set. For this long, alerts that wait for it are no sign of trouble. */
const TIME_TO_SET_SECRET = HOUR

/** Moves events from the outboxes to the history and their destinations. Throws if one of those did not take them. */
export async function handleNotify(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const isEmpty = [...(await engine.ledger.readAll()).values()].every(({ outbox }) => outbox.length === 0)
  if (isEmpty) return tendLedger(engine)
  const { results, shouldGoOn } = await withLease(engine, NOTIFY_LEASE, async (lease) => {
    const config = await engine.declared.config()
    await assertNotMigrated(engine)
    return new AlertRun(engine, config, lease).send()
  })
  if (shouldGoOn) await goOn(engine, job)
  else await tendHistory(engine).then(() => tendLedger(engine))
  // The next run meets the same failures, and reports them. Were this one retried, that run would have to wait.
  const troubles = shouldGoOn ? results.filter(({ refusals }) => refusals.length > 0) : results
  const trouble = describeTrouble(engine, troubles)
  if (!trouble) return
  const isSetup = troubles.every((sent) => isAtMostUnset(sent, engine.clock.now()))
  throw isSetup ? new SecretNotSet(trouble) : new UserError(trouble)
}

/** Whether nothing is wrong with a destination, unless that its secret is still to be set. */
function isAtMostUnset({ refusals, failure }: Sent, now: Date): boolean {
  if (refusals.length > 0) return false
  if (!failure) return true
  const isRecent = failure.left.every(({ time }) => millisecondsSince(time, now) < TIME_TO_SET_SECRET)
  return failure.error instanceof SecretNotSet && isRecent
}

/** Until it is done, a search for one address is slower, and no less complete. So it never fails the job. */
async function tendHistory({ bucket, clock, log, redactor, shouldStop }: Engine): Promise<void> {
  if (shouldStop()) return
  const end = clock.now().getTime() + TIME_FOR_UPKEEP
  await copyOlderByAddress(bucket, () => clock.now().getTime() < end).catch((error: unknown) => {
    log.warn({ error: redactor.explain(error) }, 'could not copy older events by address')
  })
}

/** This is the one job that may delete. A chunk that stays does no harm, so this never fails the job either. */
async function tendLedger(engine: Engine): Promise<void> {
  const { clock, log, redactor } = engine
  const end = clock.now().getTime() + TIME_TO_COLLECT
  try {
    const deleted = await collectChunks({
      ...engine,
      shouldStop: () => engine.shouldStop() || clock.now().getTime() > end,
    })
    if (deleted > 0) log.info({ deleted }, 'deleted unused chunks')
  } catch (error) {
    log.warn({ error: redactor.explain(error) }, 'could not collect unused chunks')
  }
}

function describeTrouble({ redactor }: Engine, results: readonly Sent[]): string {
  const failures = results.flatMap(({ alert, failure }) =>
    failure ? `${alert}: ${redactor.explain(failure.error)}` : [],
  )
  const refused = results.flatMap(({ alert, refusals }) =>
    refusals.length > 0 ? `${alert} refused ${plural(refusals.length, 'event')} (${refusals[0]})` : [],
  )
  return [
    ...(refused.length > 0
      ? [`alerts were set aside until you run \`driftwarden redrive\`: ${refused.join('; ')}`]
      : []),
    ...(failures.length > 0 ? [`alerts are kept, and will be sent again: ${failures.join('; ')}`] : []),
  ].join('. Other ')
}
