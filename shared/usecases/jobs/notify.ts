import { millisecondsSince } from '../../core/clock.ts'
import type { Alert } from '../../core/desired-state.ts'
import { HOUR } from '../../core/duration.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import type { DriftEvent } from '../../core/event.ts'
import { isAtLeast } from '../../core/finding.ts'
import { all } from '../../core/parallel.ts'
import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { plural } from '../../core/text.ts'
import { AlertOutbox, NOTIFY_LEASE } from '../../engine/alert-outbox.ts'
import { SecretNotSet } from '../../engine/credentials.ts'
import { assertNotMigrated, type Engine, enqueue, forJob } from '../../engine/engine.ts'
import { openDestination } from '../../engine/open-destination.ts'
import { appendToHistory } from '../../ledger/history.ts'
import { type Lease, withLease } from '../../ledger/lease.ts'

/** These find fault with the event. Any other status is about the destination, and would meet every event. */
const REFUSED_FOR_GOOD: readonly (number | undefined)[] = [400, 413, 422]
/** A receiver that refuses this many in a row is likely to refuse all, so the rest wait for the next run. */
const MAX_REFUSED_IN_A_ROW = 25
/** A destination is pushed before its secret can be set. For this long, alerts that wait for it are no sign of trouble. */
const TIME_TO_SET_SECRET = HOUR

/** Moves events from the outboxes to the history and their destinations. Throws if one of those did not take them. */
export async function handleNotify(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const isEmpty = [...(await engine.ledger.readAll()).values()].every(({ outbox }) => outbox.length === 0)
  if (isEmpty) return
  const results = await withLease(engine, NOTIFY_LEASE, async (lease) => {
    const config = await engine.declared.config()
    const alerts = [...config.alerts.values()]
    await assertNotMigrated(engine)
    const pages = await engine.ledger.readAll()
    const unrecorded = [...pages.values()].flatMap(({ outbox }) => outbox.filter(({ inHistory }) => !inHistory))
    await appendToHistory(
      engine.bucket,
      unrecorded.map(({ event }) => event),
    )

    const outbox = new AlertOutbox(engine, pages, alerts)
    const sender = { ...engine, dashboardUrl: config.http.url ?? engine.dashboardUrl }
    const results = await all(alerts.map((alert) => sendTo(sender, alert, outbox, lease)))
    await outbox.save()
    return results
  })
  if (engine.shouldStop()) await enqueue(engine, 'notify', [EVERY_SCOPE])
  const trouble = describeTrouble(results)
  if (!trouble) return
  const isSetup = results.every(
    ({ refusals, failure, awaitsSecret }) => refusals.length === 0 && (!failure || awaitsSecret),
  )
  throw isSetup ? new SecretNotSet(trouble) : new UserError(trouble)
}

interface Sent {
  alert: string
  /** Why each event was set aside. */
  refusals: string[]
  /** Why the rest were left for a later run. */
  failure?: string
  awaitsSecret?: boolean
}

/** Goes on past an event that is refused for good. It stops at any other failure, so that events arrive in order. */
async function sendTo(engine: Engine, alert: Alert, outbox: AlertOutbox, lease: Lease): Promise<Sent> {
  const due = outbox.dueTo(alert.name).map(({ event }) => withLink(event, engine.dashboardUrl))
  const sent: Sent = { alert: alert.name, refusals: [] }
  if (due.length === 0) return sent
  try {
    const destination = await openDestination(engine, alert)
    let refusedInARow = 0

    const send = async (batch: readonly DriftEvent[]): Promise<void> => {
      const [first] = batch
      if (!first || engine.shouldStop() || refusedInARow === MAX_REFUSED_IN_A_ROW) return
      await lease.keep()
      try {
        await destination.send(batch, outbox.groupsFor(first.id, alert.name))
      } catch (error) {
        if (!(error instanceof RemoteError && REFUSED_FOR_GOOD.includes(error.status))) throw error
        if (batch.length > 1) return sendHalves(batch)
        const reason = engine.redactor.explain(error)
        outbox.setAside(first.id, alert.name, reason)
        sent.refusals.push(reason)
        refusedInARow++
        engine.log.warn({ alert: alert.name, event: first.id, error: reason }, 'an event was set aside')
        return
      }
      refusedInARow = 0
      for (const { id } of batch) outbox.markDelivered(id, alert.name)
      const traces = [...new Set(batch.map((event) => event.correlationid))].slice(0, 20)
      engine.log.info({ alert: alert.name, events: batch.length, traces }, 'alerted')
    }
    // Finds the one at fault in a few calls, without turning a digest into a message for each event.
    const sendHalves = async (batch: readonly DriftEvent[]): Promise<void> => {
      await send(batch.slice(0, batch.length >> 1))
      await send(batch.slice(batch.length >> 1))
    }

    const batches = destination.batches(due)
    const saveEvery = Math.max(25, Math.ceil(batches.length / 8))
    for (const [index, batch] of batches.entries()) {
      await send(batch)
      if ((index + 1) % saveEvery === 0) await outbox.save()
    }
    return sent
  } catch (error) {
    const isRecent = ({ time }: DriftEvent): boolean => millisecondsSince(time, engine.clock.now()) < TIME_TO_SET_SECRET
    const awaitsSecret = error instanceof SecretNotSet && due.every(isRecent)
    return { ...sent, failure: engine.redactor.explain(error), awaitsSecret }
  }
}

function withLink(event: DriftEvent, dashboard: string | undefined): DriftEvent {
  if (!dashboard || !isAtLeast(event.data.severity, 'high')) return event
  return {
    ...event,
    link: `${dashboard.replace(/\/+$/, '')}/resource?${new URLSearchParams({ address: event.subject })}`,
  }
}

function describeTrouble(results: readonly Sent[]): string {
  const failures = results.flatMap(({ alert, failure }) => (failure ? `${alert}: ${failure}` : []))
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
