import { mapValues, own } from '../core/data.ts'
import type { Alert } from '../core/desired-state.ts'
import type { AlertGroups } from '../core/destination.ts'
import { MINUTE } from '../core/duration.ts'
import { all } from '../core/parallel.ts'
import type { OutboxEntry, Page, PageName } from '../ledger/page.ts'
import type { Engine } from './engine.ts'
import { type PendingAlert, pendingAlertsIn } from './route-alerts.ts'

/** Its holder alone changes what the outboxes say of delivery. One send may wait out a `Retry-After` and try again. */
export const NOTIFY_LEASE = { name: 'notify', requestMs: 2 * MINUTE }

/** What one run has yet to send, and what it has sent. */
export class AlertOutbox {
  readonly #engine: Engine
  readonly #pending: Map<string, PendingAlert>
  readonly #groups: Map<PageName, Record<string, AlertGroups>>

  constructor(engine: Engine, pages: ReadonlyMap<PageName, Page>, alerts: readonly Alert[]) {
    this.#engine = engine
    const pending = pendingAlertsIn(engine, pages, alerts)
    this.#pending = new Map(pending.map((item) => [item.event.id, item]))
    const groupsOn = (page: PageName): Record<string, AlertGroups> =>
      Object.fromEntries(alerts.map(({ name }) => [name, revived(own(pages.get(page)?.alertGroups ?? {}, name))]))
    this.#groups = new Map([...new Set(pending.map(({ page }) => page))].map((page) => [page, groupsOn(page)]))
  }

  /** Oldest first. */
  dueTo(alert: string): PendingAlert[] {
    return [...this.#pending.values()].filter(({ owed, held }) => owed.has(alert) && !held)
  }

  /** Those of the page that an event is on. */
  groupsFor(eventId: string, alert: string): AlertGroups | undefined {
    const item = this.#pending.get(eventId)
    return item && this.#groups.get(item.page)?.[alert]
  }

  markDelivered(eventId: string, alert: string): void {
    const item = this.#pending.get(eventId)
    if (item?.owed.delete(alert)) item.delivered.push(alert)
  }

  setAside(eventId: string, alert: string, reason: string): void {
    const item = this.#pending.get(eventId)
    if (item?.owed.delete(alert)) item.refused.set(alert, reason)
  }

  /** Takes off the pages each event that no destination still waits for. */
  async save(): Promise<void> {
    const edits = [...this.#groups].map(([name, groups]) =>
      this.#engine.ledger.update(name, (draft) => {
        draft.outbox = draft.outbox.flatMap((entry) => this.#remainderOf(entry))
        draft.alertGroups = stored(groups)
      }),
    )
    await all(edits)
  }

  #remainderOf(entry: OutboxEntry): OutboxEntry[] {
    const item = this.#pending.get(entry.event.id)
    if (!item) return [entry]
    if (item.owed.size + item.refused.size === 0) return []
    const delivered = [...new Set([...entry.delivered, ...item.delivered])]
    const refused = item.refused.size > 0 ? Object.fromEntries(item.refused) : undefined
    return [{ ...entry, delivered, refused, inHistory: true }]
  }
}

function revived(groups: Record<string, string[]> = {}): AlertGroups {
  return new Map(Object.entries(groups).map(([key, members]) => [key, new Set(members)]))
}

function stored(byAlert: Record<string, AlertGroups>): Page['alertGroups'] {
  const inUse = Object.entries(byAlert).filter(([, groups]) => groups.size > 0)
  if (inUse.length === 0) return undefined
  return mapValues(Object.fromEntries(inUse), (groups) =>
    mapValues(Object.fromEntries(groups), (members) => [...members]),
  )
}
