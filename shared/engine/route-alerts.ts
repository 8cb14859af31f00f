import { parseAddress, SECRET_KIND } from '../core/address.ts'
import type { Alert } from '../core/desired-state.ts'
import { type DriftEvent, isFindingEvent } from '../core/event.ts'
import { type FindingType, isAtLeast } from '../core/finding.ts'
import { silenceOn } from '../ledger/controls.ts'
import { openFindings } from '../ledger/journal.ts'
import { type OutboxEntry, type Page, type PageName, SERVICE_PAGE } from '../ledger/page.ts'
import type { Engine } from './engine.ts'

export interface PendingAlert {
  page: PageName
  event: DriftEvent
  /** The destinations that have yet to take it. */
  owed: Set<string>
  delivered: string[]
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
  const openingHeardBy = new Map(
    page.outbox.flatMap(({ event, delivered }) =>
      event.type === 'driftwarden.finding.opened' ? [[event.data.id, delivered]] : [],
    ),
  )
  return page.outbox.map((entry) => {
    const { event, delivered } = entry
    const silenced = service !== undefined && silenceOn(service, event.subject, engine.clock.now()) !== undefined
    const held = silenced && isFindingEvent(event) && open.has(event.data.id)
    // Whoever heard that a finding opened hears that it resolved, silence or not.
    const mustHear = (alert: string): boolean =>
      event.type === 'driftwarden.finding.resolved' && (openingHeardBy.get(event.data.id)?.includes(alert) ?? true)
    const owed = alerts
      .filter((alert) => isRouted(engine, alert, name, entry))
      .map((alert) => alert.name)
      .filter((alert) => !delivered.includes(alert) && (!silenced || held || mustHear(alert)))
    return { page: name, event, owed: new Set(owed), delivered: [...delivered], held }
  })
}

function isRouted({ catalog }: Engine, alert: Alert, page: PageName, { event, reach }: OutboxEntry): boolean {
  const { type, minSeverity, types, targets, bundles } = alert
  const isSevereEnough = isAtLeast(reach, minSeverity) || catalog.destinations.get(type)?.closes?.(event)
  if (event.type === 'driftwarden.audit' || !isSevereEnough) return false
  const { scope, kind } = parseAddress(event.subject)
  const isOfTarget = kind !== SECRET_KIND && page !== SERVICE_PAGE
  return (
    (!types || types.includes(topicOf(event))) &&
    (!targets || (isOfTarget && targets.includes(scope))) &&
    (!bundles || bundles.some((bundle) => bundle === event.data.bundle))
  )
}

function topicOf(event: DriftEvent): FindingType | 'reconcile' | 'rotation' {
  if (isFindingEvent(event)) return event.data.type
  return event.type.startsWith('driftwarden.rotation.') ? 'rotation' : 'reconcile'
}
