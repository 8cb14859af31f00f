import { parseAddress, SECRET_KIND } from '../core/address.ts'
import type { Alert } from '../core/desired-state.ts'
import { type DriftEvent, isFindingEvent, isReverted, ROTATION_DROPPED } from '../core/event.ts'
import { type FindingType, isAtLeast } from '../core/finding.ts'
import { silenceOn } from '../ledger/controls.ts'
import { hasFailedRotation } from '../ledger/failed-rotations.ts'
import { openFindings } from '../ledger/journal.ts'
import { type OutboxEntry, type Page, type PageName, SERVICE_PAGE } from '../ledger/page.ts'
import type { Engine } from './engine.ts'

export interface PendingAlert {
  page: PageName
  event: DriftEvent
  /** The destinations that have yet to take it. */
  owed: Set<string>
  /** Those that it is routed to, and that are not to hear of it after all. */
  spared: string[]
  /** By destination: why it was set aside. Those are not owed it. */
  refused: Map<string, string>
  /** Under a silence. It goes out if its finding outlasts that. */
  held: boolean
}

/** Every event in the outboxes, oldest first, with the destinations that it is owed to. */
export function pendingAlertsIn(
  engine: Engine,
  pages: ReadonlyMap<PageName, Page>,
  alerts: readonly Alert[],
): PendingAlert[] {
  return [...pages]
    .flatMap(([name, page]) => pendingAlertsOf(engine, name, page, alerts, pages.get(SERVICE_PAGE)))
    .sort((a, b) => Date.parse(a.event.time) - Date.parse(b.event.time))
}

function pendingAlertsOf(
  engine: Engine,
  name: PageName,
  page: Page,
  alerts: readonly Alert[],
  service?: Page,
): PendingAlert[] {
  const open = new Set(openFindings(page).map(({ id }) => id))
  const openings = new Map(
    page.outbox.flatMap((entry) =>
      entry.event.type === 'driftwarden.finding.opened' ? [[entry.event.data.id, entry]] : [],
    ),
  )
  return page.outbox.map((entry) => {
    const { event, delivered } = entry
    const silence = service && silenceOn(service, event.subject, engine.clock.now())
    const silenced = silence !== undefined
    const held = silenced && isFindingEvent(event) && open.has(event.data.id)
    // Whoever heard that a finding opened hears that it resolved, silence or not.
    const mustHear = (alert: string): boolean => {
      if (event.type !== 'driftwarden.finding.resolved') return false
      const opening = openings.get(event.data.id)
      if (!opening || opening.delivered.includes(alert)) return true
      // One from before the silence may have been sent by a run that could not record that.
      return silenced && opening.event.time < silence.at
    }
    const isWanted = (alert: Alert): boolean => {
      const closes = engine.catalog.destinations.get(alert.type)?.closes
      // Later events have gone ahead of it, and a pager would be left as this one says.
      if (closes && entry.redriven && isOutdated(event, page, open)) return false
      return !silenced || held || mustHear(alert.name) || closes?.(event) === true
    }
    const routed = alerts.filter((alert) => !delivered.includes(alert.name) && isRouted(engine, alert, name, entry))
    const untaken = routed.filter(isWanted).map((alert) => alert.name)
    const spared = routed.map((alert) => alert.name).filter((alert) => !untaken.includes(alert))
    const refused = new Map(Object.entries(entry.refused ?? {}).filter(([alert]) => untaken.includes(alert)))
    const owed = new Set(untaken.filter((alert) => !refused.has(alert)))
    return { page: name, event, owed, spared, refused, held }
  })
}

/** Whether what an event tells is no longer so. */
function isOutdated(event: DriftEvent, page: Page, open: ReadonlySet<string>): boolean {
  if (isFindingEvent(event)) return event.type !== 'driftwarden.finding.resolved' && !open.has(event.data.id)
  const hasFailed = hasFailedRotation(page, event.subject)
  // The end of one failed rotation must not end the next.
  return event.type === 'driftwarden.rotation.failed' ? !hasFailed : hasFailed
}

function isRouted({ catalog }: Engine, alert: Alert, page: PageName, entry: OutboxEntry): boolean {
  const { event, reach } = entry
  const { type, minSeverity, types, targets, bundles } = alert
  const destination = catalog.destinations.get(type)
  if (destination?.forPeople && isRoutine(entry)) return false
  // Its opening says that it is over. Only a pager must hear that again.
  if (destination?.forPeople && !destination.closes && isReverted(event)) return false
  const isNews = event.type !== 'driftwarden.audit' && isAtLeast(reach, minSeverity)
  if (!isNews && !destination?.closes?.(event)) return false
  const { scope, kind } = parseAddress(event.subject)
  const isOfTarget = kind !== SECRET_KIND && page !== SERVICE_PAGE
  return (
    (!types || types.includes(topicOf(event))) &&
    (!targets || (isOfTarget && targets.includes(scope))) &&
    (!bundles || bundles.some((bundle) => bundle === event.data.bundle))
  )
}

/** A rotation's own event speaks for the deliveries that follow it. */
function isRoutine({ event, quiet }: OutboxEntry): boolean {
  return quiet === true || (event.type === 'driftwarden.reconcile.applied' && event.data.action === 'deliver')
}

function topicOf(event: DriftEvent): FindingType | 'reconcile' | 'rotation' {
  if (isFindingEvent(event)) return event.data.type
  if (event.type === 'driftwarden.drift.accepted') return 'changed'
  const isOfRotation = event.type.startsWith('driftwarden.rotation.') || event.data.action === ROTATION_DROPPED
  return isOfRotation ? 'rotation' : 'reconcile'
}
