import { parseAddress, SECRET_KIND } from '../core/address.ts'
import type { DestinationType } from '../core/destination.ts'
import { MINUTE } from '../core/duration.ts'
import { UserError } from '../core/errors.ts'
import type { Alert } from '../core/estate.ts'
import { type DriftEvent, isFindingEvent } from '../core/event.ts'
import { isAtLeast } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { EVERY_SCOPE, type Job } from '../core/runtime.ts'
import { silenceOn } from '../ledger/controls.ts'
import { appendToHistory } from '../ledger/history.ts'
import { type Lease, withLease } from '../ledger/lease.ts'
import type { OutboxEntry, Page, PageName } from '../ledger/page.ts'
import { credential } from './credentials.ts'
import { type Engine, enqueue, forJob, servicePage } from './engine.ts'

/** One send may wait out a `Retry-After` and try again. */
const LONGEST_SEND = 2 * MINUTE

interface Letter {
  page: PageName
  event: DriftEvent
  /** The destinations that have yet to take it. */
  owed: Set<string>
  delivered: string[]
  /** Under a silence. It goes out if its finding outlasts that. */
  held: boolean
}

/** Moves events from the outboxes to the history and their destinations. Throws if one of those could not take them. */
export async function handleNotify(base: Engine, job: Job): Promise<void> {
  const engine = forJob(base, job)
  const isEmpty = [...(await engine.ledger.readAll()).values()].every(({ outbox }) => outbox.length === 0)
  if (isEmpty) return
  const failures = await withLease(engine, { name: 'notify', requestMs: LONGEST_SEND }, async (lease) => {
    const alerts = [...(await engine.declared.config()).alerts.values()]
    const service = await servicePage(engine)
    const pages = await engine.ledger.readAll()
    const unrecorded = [...pages.values()].flatMap(({ outbox }) => outbox.filter(({ inHistory }) => !inHistory))
    await appendToHistory(
      engine.bucket,
      unrecorded.map(({ event }) => event),
    )

    const letters = [...pages].flatMap(([name, page]) => lettersOf(engine, name, page, alerts, service))
    letters.sort((a, b) => Date.parse(a.event.time) - Date.parse(b.event.time))
    const failures = await all(alerts.map((alert) => sendTo(engine, alert, letters, lease)))
    await clear(engine, letters)
    return failures.flat()
  })
  if (engine.shouldStop()) await enqueue(engine, 'notify', [EVERY_SCOPE])
  if (failures.length > 0) throw new UserError(`alerts are kept, and will be sent again: ${failures.join('; ')}`)
}

function lettersOf(engine: Engine, name: PageName, page: Page, alerts: readonly Alert[], service: Page): Letter[] {
  const open = new Set(Object.values(page.findings).map(({ finding }) => finding.id))
  const unannounced = new Map(
    page.outbox.flatMap(({ event, delivered }) =>
      event.type === 'driftwarden.finding.opened' ? [[event.data.id, delivered]] : [],
    ),
  )

  return page.outbox.map((entry) => {
    const { event, delivered } = entry
    const silenced = silenceOn(service, event.subject, engine.clock.now()) !== undefined
    const held = silenced && isFindingEvent(event) && open.has(event.data.id)
    // Whoever heard that a finding opened hears that it resolved, silence or not.
    const mustHear = (alert: string): boolean =>
      event.type === 'driftwarden.finding.resolved' && (unannounced.get(event.data.id)?.includes(alert) ?? true)
    const owed = alerts
      .filter(
        (alert) =>
          !delivered.includes(alert.name) && isRouted(alert, engine.catalog.destinations.get(alert.type), entry),
      )
      .filter((alert) => !silenced || held || mustHear(alert.name))
    return { page: name, event, owed: new Set(owed.map((alert) => alert.name)), delivered: [...delivered], held }
  })
}

function isRouted(
  { minSeverity, types, targets, bundles }: Alert,
  type: DestinationType | undefined,
  { event, reach }: OutboxEntry,
): boolean {
  if (event.type === 'driftwarden.audit' || !(isAtLeast(reach, minSeverity) || type?.closes?.(event))) return false
  const { scope, kind } = parseAddress(event.subject)
  const topic = isFindingEvent(event)
    ? event.data.type
    : event.type.startsWith('driftwarden.rotation.')
      ? 'rotation'
      : 'reconcile'
  const isOfTarget = kind !== SECRET_KIND && event.source !== '/driftwarden/service'
  return (
    (types?.includes(topic) ?? true) &&
    (!targets || (isOfTarget && targets.includes(scope))) &&
    (!bundles || bundles.some((bundle) => bundle === event.data.bundle))
  )
}

/** Stops at the first failure, so that a destination gets its events in order. Resolves to that failure, if any. */
async function sendTo(engine: Engine, alert: Alert, letters: readonly Letter[], lease: Lease): Promise<string[]> {
  const due = new Map(
    letters.filter(({ owed, held }) => owed.has(alert.name) && !held).map((letter) => [letter.event.id, letter]),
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
      if ((index + 1) % saveEvery === 0) await clear(engine, letters)
    }
    // A destination may leave out events that mean nothing to it.
    for (const letter of due.values()) markDelivered(letter, alert.name)
    return []
  } catch (error) {
    return [`${alert.name}: ${engine.redactor.explain(error)}`]
  }
}

function markDelivered(letter: Letter | undefined, alert: string): void {
  if (letter?.owed.delete(alert)) letter.delivered.push(alert)
}

async function clear({ ledger }: Engine, letters: readonly Letter[]): Promise<void> {
  const byId = new Map(letters.map((letter) => [letter.event.id, letter]))
  const edits = [...new Set(letters.map(({ page }) => page))].map((name) =>
    ledger.update(name, (draft) => {
      draft.outbox = draft.outbox.flatMap((entry): OutboxEntry[] => {
        const letter = byId.get(entry.event.id)
        if (!letter) return [entry]
        return letter.owed.size > 0
          ? [{ ...entry, delivered: [...new Set([...entry.delivered, ...letter.delivered])], inHistory: true }]
          : []
      })
    }),
  )
  await all(edits)
}
