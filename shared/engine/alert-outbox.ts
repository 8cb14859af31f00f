import { mapValues, own } from '../core/data.ts'
import type { Alert } from '../core/desired-state.ts'
import type { AlertGroups } from '../core/destination.ts'
import { MINUTE } from '../core/duration.ts'
import { all } from '../core/parallel.ts'
import { appendToHistory } from '../ledger/history.ts'
import type { OutboxEntry, Page, PageName } from '../ledger/page.ts'
import type { Engine } from './engine.ts'
import { type PendingAlert, pendingAlertsIn } from './route-alerts.ts'

/** Its holder alone changes what the outboxes say of delivery. One send may wait out a `Retry-After` and try again. */
export const NOTIFY_LEASE = { name: 'notify', requestMs: 2 * MINUTE }

/** What one destination or another has answered to an event in this run. */
interface Answers {
  delivered: string[]
  refused: Record<string, string>
}

/** What one run has yet to send, and what it has sent. */
export class AlertOutbox {
  readonly #engine: Engine
  readonly #alerts: readonly Alert[]
  /** By event. Each is in the history. It outranks the pages, which lack what has not been saved yet. */
  readonly #answers = new Map<string, Answers>()
  readonly #groups = new Map<PageName, Record<string, AlertGroups>>()
  #pending = new Map<string, PendingAlert>()
  #reads = 0

  constructor(engine: Engine, alerts: readonly Alert[]) {
    this.#engine = engine
    this.#alerts = alerts
  }

  /** How often it has been read. What `dueTo` gave before the last time may no longer be due. */
  get reads(): number {
    return this.#reads
  }

  /** Reads every page's outbox, and adds to the history what that lacks, so that nothing is sent before it is there. */
  async read(): Promise<void> {
    const { ledger } = this.#engine
    const pages = await ledger.readAll()
    // An event may be sent twice, and must be the same both times. So one that waits for its count stops waiting first.
    for (const [name, { outbox }] of pages) {
      if (!outbox.some(({ uncounted }) => uncounted)) continue
      const page = await ledger.update(name, (draft) => {
        draft.outbox = draft.outbox.map((entry) => (entry.uncounted ? { ...entry, uncounted: undefined } : entry))
      })
      pages.set(name, page)
    }
    const unseen = [...pages.values()]
      .flatMap(({ outbox }) => outbox)
      .filter(({ event }) => !this.#answers.has(event.id))
    const unrecorded = unseen.flatMap(({ event, inHistory }) => (inHistory ? [] : [event]))
    await appendToHistory(this.#engine.bucket, unrecorded)
    for (const { event } of unseen) this.#answers.set(event.id, { delivered: [], refused: {} })

    const answered = new Map<PageName, Page>()
    for (const [name, page] of pages) {
      answered.set(name, { ...page, outbox: page.outbox.map((entry) => this.#withAnswers(entry)) })
      if (page.outbox.length > 0 && !this.#groups.has(name)) this.#groups.set(name, groupsOn(page, this.#alerts))
    }
    this.#pending = new Map(pendingAlertsIn(this.#engine, answered, this.#alerts).map((item) => [item.event.id, item]))
    // That is final. The end of a silenced finding may stay for a pager, after the opening that shows who never heard of it.
    for (const { event, spared } of this.#pending.values()) this.#answers.get(event.id)?.delivered.push(...spared)
    this.#reads++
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
    this.#answers.get(eventId)?.delivered.push(alert)
    this.#pending.get(eventId)?.owed.delete(alert)
  }

  setAside(eventId: string, alert: string, reason: string): void {
    const [answers, item] = [this.#answers.get(eventId), this.#pending.get(eventId)]
    if (answers) answers.refused[alert] = reason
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

  #withAnswers(entry: OutboxEntry): OutboxEntry {
    const { delivered = [], refused } = this.#answers.get(entry.event.id) ?? {}
    return {
      ...entry,
      delivered: [...new Set([...entry.delivered, ...delivered])],
      refused: { ...entry.refused, ...refused },
    }
  }

  #remainderOf(entry: OutboxEntry): OutboxEntry[] {
    const item = this.#pending.get(entry.event.id)
    if (!item) return [entry]
    if (item.owed.size + item.refused.size === 0) return []
    const refused = item.refused.size > 0 ? Object.fromEntries(item.refused) : undefined
    return [{ ...this.#withAnswers(entry), refused, inHistory: true }]
  }
}

function groupsOn({ alertGroups = {} }: Page, alerts: readonly Alert[]): Record<string, AlertGroups> {
  return Object.fromEntries(alerts.map(({ name }) => [name, revived(own(alertGroups, name))]))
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
