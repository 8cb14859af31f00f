import type { Alert } from '../../core/desired-state.ts'
import { MINUTE } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'
import { all } from '../../core/parallel.ts'
import { EVERY_SCOPE, type Job } from '../../core/runtime.ts'
import { credential } from '../../engine/credentials.ts'
import { assertNotMigrated, type Engine, enqueue, forJob } from '../../engine/engine.ts'
import { type PendingAlert, pendingAlertsIn } from '../../engine/route-alerts.ts'
import { appendToHistory } from '../../ledger/history.ts'
import { type Lease, withLease } from '../../ledger/lease.ts'
import type { OutboxEntry } from '../../ledger/page.ts'

/** One send may wait out a `Retry-After` and try again. */
const LONGEST_SEND = 2 * MINUTE

/** Moves events from the outboxes to the history and their destinations. Throws if one of those could not take them. */
export async function handleNotify(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const isEmpty = [...(await engine.ledger.readAll()).values()].every(({ outbox }) => outbox.length === 0)
  if (isEmpty) return
  const failures = await withLease(engine, { name: 'notify', requestMs: LONGEST_SEND }, async (lease) => {
    const alerts = [...(await engine.declared.config()).alerts.values()]
    await assertNotMigrated(engine)
    const pages = await engine.ledger.readAll()
    const unrecorded = [...pages.values()].flatMap(({ outbox }) => outbox.filter(({ inHistory }) => !inHistory))
    await appendToHistory(
      engine.bucket,
      unrecorded.map(({ event }) => event),
    )

    const pending = pendingAlertsIn(engine, pages, alerts)
    const failures = await all(alerts.map((alert) => sendTo(engine, alert, pending, lease)))
    await clear(engine, pending)
    return failures.flat()
  })
  if (engine.shouldStop()) await enqueue(engine, 'notify', [EVERY_SCOPE])
  if (failures.length > 0) throw new UserError(`alerts are kept, and will be sent again: ${failures.join('; ')}`)
}

/** Stops at the first failure, so that a destination gets its events in order. Resolves to that failure, if any. */
async function sendTo(engine: Engine, alert: Alert, pending: readonly PendingAlert[], lease: Lease): Promise<string[]> {
  const due = new Map(
    pending.filter(({ owed, held }) => owed.has(alert.name) && !held).map((item) => [item.event.id, item]),
  )
  const type = engine.catalog.destinations.get(alert.type)
  if (due.size === 0 || !type) return []
  try {
    const { fetch, clock } = engine
    const destination = await type.open(alert.settings, {
      fetch,
      clock,
      credential: (reference) => credential(engine, 'alerts', reference),
    })
    const batches = destination.batches([...due.values()].map(({ event }) => event))
    const saveEvery = Math.max(25, Math.ceil(batches.length / 8))
    for (const [index, batch] of batches.entries()) {
      if (engine.shouldStop()) return []
      await lease.keep()
      await destination.send(batch)
      for (const { id } of batch) markDelivered(due.get(id), alert.name)
      engine.log.info(
        {
          alert: alert.name,
          events: batch.length,
          traces: [...new Set(batch.map((event) => event.correlationid))].slice(0, 20),
        },
        'alerted',
      )
      if ((index + 1) % saveEvery === 0) await clear(engine, pending)
    }
    // A destination may leave out events that mean nothing to it.
    for (const item of due.values()) markDelivered(item, alert.name)
    return []
  } catch (error) {
    return [`${alert.name}: ${engine.redactor.explain(error)}`]
  }
}

function markDelivered(item: PendingAlert | undefined, alert: string): void {
  if (item?.owed.delete(alert)) item.delivered.push(alert)
}

async function clear({ ledger }: Engine, pending: readonly PendingAlert[]): Promise<void> {
  const byId = new Map(pending.map((item) => [item.event.id, item]))
  const edits = [...new Set(pending.map(({ page }) => page))].map((name) =>
    ledger.update(name, (draft) => {
      draft.outbox = draft.outbox.flatMap((entry): OutboxEntry[] => {
        const item = byId.get(entry.event.id)
        if (!item) return [entry]
        return item.owed.size > 0
          ? [{ ...entry, delivered: [...new Set([...entry.delivered, ...item.delivered])], inHistory: true }]
          : []
      })
    }),
  )
  await all(edits)
}
