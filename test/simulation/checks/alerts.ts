import { isDeepStrictEqual } from 'node:util'
import type { Worker } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check } from './check.ts'

/** Promise 9, and silences: what the alert receiver hears. */
export class Alerts implements Check {
  /** The findings that were announced and not resolved, by id. */
  readonly open = new Map<string, { id: string; source: string; address: string; type: string; message: string }>()
  readonly silences = new Map<string, { from: number; until: number }>()
  readonly #events = new Map<string, string>()
  readonly #findings = new Set<string>()
  /** Those of a page that was put back, whose events may come again. */
  readonly #replayed = new Set<string>()

  constructor(private readonly simulation: Simulation) {}

  saying(words: string) {
    return [...this.open.values()].filter(({ message }) => message.includes(words))
  }

  alerted(worker: Worker, body: string) {
    const { oracle, count } = this.simulation
    const event = JSON.parse(body)
    const { id, type, source, data } = event
    if (this.#events.has(id)) {
      // A time that a wrong clock gave is corrected.
      const [first, again] = [JSON.parse(this.#events.get(id)), event].map((one) =>
        oracle.wasSkewed ? one.data.message : one,
      )
      if (!isDeepStrictEqual(first, again)) oracle.fail('events', 'a redelivered event differs')
      return count('event redelivered')
    }
    this.#events.set(id, body)
    if (!type.startsWith('driftwarden.finding.')) return
    const verb = type.split('.')[2]
    count(`finding ${verb}`)
    // A silence may have kept back an opening of which the engine cannot tell whether it was sent.
    const mayBeUnheard = verb === 'resolved' && this.silences.has(data.address.split('/')[0])
    if (!this.#replayed.has(data.id) && !mayBeUnheard) this.#checkTurn(verb, { ...data, source })
    if (verb !== 'resolved' && this.#isSilenced(worker, data.address))
      oracle.fail('silence', `${data.address} was announced`)
    this.#findings.add(data.id)
    if (verb === 'resolved') this.open.delete(data.id)
    else this.open.set(data.id, { ...data, source })
  }

  /** The receiver is told nothing of a restore, so from here on it is held against the page as that is now. */
  rewound(key: string, page) {
    const source = `/driftwarden/${key.slice('ledger/'.length, -'.json'.length)}`
    if (key === 'ledger/service.json') for (const silence of this.silences.values()) silence.until = 0
    for (const [id, finding] of this.open) {
      if (finding.source !== source) continue
      this.open.delete(id)
      this.#replayed.add(id)
    }
    for (const { finding, reach } of Object.values(page?.findings ?? {})) {
      if (reach !== 'info') this.open.set(finding.id, { ...finding, source })
      this.#replayed.add(finding.id)
    }
    for (const { event } of page?.outbox ?? []) {
      this.#events.delete(event.id)
      this.#replayed.add(event.data.id)
    }
  }

  unfinished() {
    const { pages } = this.simulation.state
    const findings = pages.flatMap((page) => Object.values(page.findings).map(({ finding }) => finding))
    const unannounced = findings.filter(({ id, severity }) => severity !== 'info' && !this.open.has(id))
    const isOver = ({ id }) => !findings.some((finding) => finding.id === id)
    // A fast clock takes a silence for over, and its run may announce something without recording that.
    for (const { id, address } of this.simulation.oracle.wasSkewed ? [...this.open.values()].filter(isOver) : [])
      if (this.silences.has(address.split('/')[0])) this.open.delete(id)
    const unresolved = [...this.open.values()].filter(isOver)
    return [
      ...unannounced.map(({ address, type }) => `${address} ${type} was never announced`),
      ...unresolved.map(({ address, type }) => `${address} ${type} was never resolved`),
      ...(pages.some(({ outbox }) => outbox.length > 0) ? ['an outbox is not empty'] : []),
    ]
  }

  #checkTurn(verb: string, finding) {
    const { oracle } = this.simulation
    const keyOf = ({ source, address, type }) => `${source} ${address} ${type}`
    const key = keyOf(finding)
    if (verb === 'opened' ? this.#findings.has(finding.id) : !this.open.has(finding.id))
      oracle.fail('events', `${key} was ${verb} out of turn`)
    const isSame = (other) => keyOf(other) === key && !this.#replayed.has(other.id)
    // A change that was over before it was found is announced and resolved at once, beside any that is open.
    const isOver = finding.message.includes('has since been undone')
    if (verb === 'opened' && !isOver && [...this.open.values()].some(isSame))
      oracle.fail('events', `${key} is open twice`)
  }

  #isSilenced({ startedAt }: Worker, address: string) {
    const { from, until } = this.silences.get(address.split('/')[0]) ?? {}
    return startedAt > from && this.simulation.scheduler.time < until && !this.simulation.oracle.wasSkewed
  }
}
