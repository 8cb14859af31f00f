import { sameJson } from '../core/data.ts'
import type { Config } from '../core/desired-state.ts'
import { SECOND } from '../core/duration.ts'
import type { Lease } from '../ledger/lease.ts'
import { AlertOutbox } from './alert-outbox.ts'
import { AlertSender, type Sent } from './alert-sender.ts'
import type { Engine } from './engine.ts'

/** How long a new event can go unseen by a run that is busy with older ones. */
const REREAD_AFTER = 2 * SECOND

export interface AlertRunResult {
  results: Sent[]
  /** It stopped early, and a run that starts at once would get further. */
  shouldGoOn: boolean
}

/**
 * Sends every destination what it is owed, side by side. No other run can start while this one holds the lease, and a
 * pager's pace can make it last minutes. So it keeps reading the outboxes, and sends what is new as well.
 */
export class AlertRun {
  readonly #engine: Engine
  readonly #config: Config
  readonly #lease: Lease
  readonly #outbox: AlertOutbox
  readonly #senders: AlertSender[]
  readonly #busy = new Map<AlertSender, Promise<void>>()
  #readAt = 0
  #reading: Promise<void> | undefined
  #isReconfigured = false

  constructor(engine: Engine, config: Config, lease: Lease) {
    const alerts = [...config.alerts.values()]
    this.#engine = engine
    this.#config = config
    this.#lease = lease
    this.#outbox = new AlertOutbox(engine, alerts)
    const forSenders: Engine = {
      ...engine,
      dashboardUrl: config.http.url ?? engine.dashboardUrl,
      clock: { now: () => engine.clock.now(), sleep: (milliseconds) => this.#sleep(milliseconds) },
      shouldStop: () => this.#isReconfigured || engine.shouldStop(),
    }
    const shared = { outbox: this.#outbox, lease, catchUp: () => this.#catchUp() }
    this.#senders = alerts.map((alert) => new AlertSender(forSenders, alert, shared))
  }

  async send(): Promise<AlertRunResult> {
    await this.#outbox.read()
    this.#readAt = this.#now()
    this.#startSenders()
    while (this.#busy.size > 0) await Promise.all(this.#busy.values())
    await this.#outbox.save()
    const results = this.#senders.map(({ sent }) => sent)
    const hasAdvanced = results.some(({ delivered, refusals }) => delivered + refusals.length > 0)
    return { results, shouldGoOn: this.#isReconfigured || (hasAdvanced && this.#engine.shouldStop()) }
  }

  #startSenders(): void {
    for (const sender of this.#senders) {
      if (this.#busy.has(sender) || !sender.hasWork()) continue
      const sending = sender.sendDue().finally(() => this.#busy.delete(sender))
      this.#busy.set(sender, sending)
    }
  }

  /** One destination's wait for a `Retry-After` must not keep new events from the others. */
  async #sleep(milliseconds: number): Promise<void> {
    let left = milliseconds
    for (; left > REREAD_AFTER; left -= REREAD_AFTER) {
      await this.#engine.clock.sleep(REREAD_AFTER)
      await this.#catchUp()
    }
    await this.#engine.clock.sleep(left)
  }

  async #catchUp(): Promise<void> {
    if (Math.abs(this.#now() - this.#readAt) < REREAD_AFTER || this.#engine.shouldStop()) return
    this.#reading ??= this.#reread().finally(() => {
      this.#readAt = this.#now()
      this.#reading = undefined
    })
    await this.#reading
  }

  /** A failure here is no destination's, and what was already read can still be sent. */
  async #reread(): Promise<void> {
    const { declared, log, redactor } = this.#engine
    try {
      // A new event must not leave its outbox unseen by a destination that was added meanwhile.
      this.#isReconfigured ||= !sameJson([...(await declared.config()).alerts], [...this.#config.alerts])
      if (this.#isReconfigured) return
      await this.#lease.keep()
      await this.#outbox.read()
      this.#startSenders()
    } catch (error) {
      log.warn({ error: redactor.explain(error) }, 'could not look for new alerts')
    }
  }

  #now(): number {
    return this.#engine.clock.now().getTime()
  }
}
