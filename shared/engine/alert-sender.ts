import type { Alert } from '../core/desired-state.ts'
import type { Destination } from '../core/destination.ts'
import { RemoteError } from '../core/errors.ts'
import type { DriftEvent } from '../core/event.ts'
import { isAtLeast } from '../core/finding.ts'
import type { Lease } from '../ledger/lease.ts'
import type { AlertOutbox } from './alert-outbox.ts'
import type { Engine } from './engine.ts'
import { openDestination } from './open-destination.ts'

/** These find fault with the event. Any other status is about the destination, and would meet every event. */
const REFUSED_FOR_GOOD: readonly (number | undefined)[] = [400, 413, 422]
/** A receiver that refuses this many in a row is likely to refuse all, so the rest wait for the next run. */
const MAX_REFUSED_IN_A_ROW = 25

export interface Sent {
  alert: string
  delivered: number
  /** Why each event was set aside. */
  refusals: string[]
  /** Why the rest were left for a later run, and which those are. */
  failure?: { error: unknown; left: DriftEvent[] }
}

interface Shared {
  outbox: AlertOutbox
  lease: Lease
  /** Called between sends. It may read the outbox again. */
  catchUp(): Promise<void>
}

/** Sends one destination what it is owed, for the length of one run. */
export class AlertSender {
  readonly sent: Sent
  readonly #engine: Engine
  readonly #alert: Alert
  readonly #shared: Shared
  #destination: Destination | undefined
  #refusedInARow = 0
  #unsaved = 0

  constructor(engine: Engine, alert: Alert, shared: Shared) {
    this.#engine = engine
    this.#alert = alert
    this.#shared = shared
    this.sent = { alert: alert.name, delivered: 0, refusals: [] }
  }

  /** After a failure, only an event that has come since is worth another try in this run. */
  hasWork(): boolean {
    const tried = new Set(this.sent.failure?.left.map(({ id }) => id))
    return !this.#mustStop() && this.#due().some(({ id }) => !tried.has(id))
  }

  /** Goes on past an event that is refused for good. It stops at any other failure, so that events arrive in order. */
  async sendDue(): Promise<void> {
    this.sent.failure = undefined
    let due: DriftEvent[] = []
    try {
      while (this.hasWork()) {
        due = this.#due()
        await this.#sendUntilReread(due)
      }
    } catch (error) {
      this.sent.failure = { error, left: due }
      // The run itself reports it only when it ends, which may be minutes away.
      this.#engine.log.info({ alert: this.#alert.name, error: this.#engine.redactor.explain(error) }, 'could not alert')
    }
  }

  /** Once the outbox has been read again, the destination may put something new ahead of the rest. */
  async #sendUntilReread(due: readonly DriftEvent[]): Promise<void> {
    const { outbox, catchUp } = this.#shared
    const { reads } = outbox
    this.#destination ??= await openDestination(this.#engine, this.#alert)
    const batches = this.#destination.batches(due.map((event) => withLink(event, this.#engine.dashboardUrl)))
    const saveEvery = Math.max(25, Math.ceil(batches.length / 8))
    for (const batch of batches) {
      await this.#send(this.#destination, batch)
      if (++this.#unsaved >= saveEvery) {
        this.#unsaved = 0
        await outbox.save()
      }
      if (this.#mustStop()) return
      await catchUp()
      if (outbox.reads !== reads) return
    }
  }

  async #send(destination: Destination, batch: readonly DriftEvent[]): Promise<void> {
    const [first] = batch
    if (!first || this.#mustStop()) return
    const { outbox, lease } = this.#shared
    const { name: alert } = this.#alert
    await lease.keep()
    try {
      await destination.send(batch, outbox.groupsFor(first.id, alert))
    } catch (error) {
      if (!(error instanceof RemoteError && REFUSED_FOR_GOOD.includes(error.status))) throw error
      if (batch.length === 1) return this.#setAside(first, error)
      // Halves find the one at fault in a few calls, without turning a digest into a message for each event.
      await this.#send(destination, batch.slice(0, batch.length >> 1))
      return this.#send(destination, batch.slice(batch.length >> 1))
    }
    this.#refusedInARow = 0
    this.sent.delivered += batch.length
    for (const { id } of batch) outbox.markDelivered(id, alert)
    const traces = [...new Set(batch.map((event) => event.correlationid))].slice(0, 20)
    this.#engine.log.info({ alert, events: batch.length, traces }, 'alerted')
  }

  #setAside({ id }: DriftEvent, error: unknown): void {
    const reason = this.#engine.redactor.explain(error)
    this.#shared.outbox.setAside(id, this.#alert.name, reason)
    this.sent.refusals.push(reason)
    this.#refusedInARow++
    this.#engine.log.warn({ alert: this.#alert.name, event: id, error: reason }, 'an event was set aside')
  }

  #due(): DriftEvent[] {
    return this.#shared.outbox.dueTo(this.#alert.name).map(({ event }) => event)
  }

  #mustStop(): boolean {
    return this.#engine.shouldStop() || this.#refusedInARow === MAX_REFUSED_IN_A_ROW
  }
}

function withLink(event: DriftEvent, dashboard: string | undefined): DriftEvent {
  if (!dashboard || !isAtLeast(event.data.severity, 'high')) return event
  return {
    ...event,
    link: `${dashboard.replace(/\/+$/, '')}/resource?${new URLSearchParams({ address: event.subject })}`,
  }
}
