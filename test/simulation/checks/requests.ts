import type { Worker } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check } from './check.ts'

const OUTCOME = /^driftwarden\.(reconcile|rotation)\./

interface Accepted {
  key: string
  action: string
  address: string
  endedAt: number
}

/** Promise 14: a request stays in the ledger until an event with its trace says how it ended. */
export class Requests implements Check {
  readonly #byTrace = new Map<string, Accepted>()
  readonly #answered = new Set<string>()

  constructor(private readonly simulation: Simulation) {}

  /** Whether this worker may be reconciling a target in the name of a person. */
  mayBeAnswering({ startedAt }: Worker, target: string) {
    return [...this.#byTrace.values()].some(
      ({ action, address, endedAt }) => action === 'reconcile' && address.startsWith(target) && endedAt >= startedAt,
    )
  }

  /** The caller has been told that it was accepted. */
  accepted({ trace, action }) {
    if (!this.#byTrace.has(trace)) this.simulation.oracle.fail('outcome', `a request to ${action} was not saved`)
  }

  saved(key: string, text: string) {
    const { oracle, scheduler, count } = this.simulation
    const waiting = this.#waiting().filter(([, request]) => request.key === key)
    if (!key.startsWith('ledger/') || (waiting.length === 0 && text.includes('"requests":[]'))) return
    const { requests, outbox } = JSON.parse(text)
    for (const { event } of outbox) if (OUTCOME.test(event.type)) this.#answered.add(event.correlationid)
    this.#hold(key, requests)
    for (const [trace, request] of waiting) {
      if (requests.some((kept) => kept.trace === trace)) continue
      request.endedAt = scheduler.time
      if (this.#answered.has(trace)) count(`request to ${request.action} answered`)
      else if (!requests.some(({ action, address }) => action === request.action && address === request.address))
        oracle.fail('outcome', `a request to ${request.action} ${request.address} was dropped`)
    }
  }

  rewound(key: string, page) {
    for (const [, request] of this.#waiting()) if (request.key === key) request.endedAt = this.simulation.scheduler.time
    this.#hold(key, page?.requests ?? [])
  }

  unfinished() {
    return this.#waiting().map(([, { action, address }]) => `a request to ${action} ${address} has no outcome`)
  }

  #hold(key: string, requests) {
    for (const { trace, action, address } of requests)
      this.#byTrace.set(trace, { key, action, address, endedAt: Number.POSITIVE_INFINITY })
  }

  #waiting() {
    return [...this.#byTrace].filter(([, { endedAt }]) => endedAt === Number.POSITIVE_INFINITY)
  }
}
