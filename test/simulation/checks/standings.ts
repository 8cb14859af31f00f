import { pino } from 'pino'
import { published } from '../../../shared/declared/published.ts'
import { standings } from '../../../shared/usecases/queries/standings.ts'
import { catalog } from '../../../shared/wiring/catalog.ts'
import { createEngine } from '../../../shared/wiring/engine.ts'
import type { Row } from '../platforms.ts'
import { RESOURCES } from '../resources.ts'
import { MINUTE, SECOND } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { State } from '../state.ts'
import type { Check } from './check.ts'

/** How far a platform's read may lag. */
const LAG = 5 * SECOND
const LATELY = 60 * MINUTE

const log = pino({ enabled: false })

/** Nothing is shown as in sync unless it was as today's declaration has it, during the run whose time is shown. */
export class Standings implements Check {
  /** `struck` is when the earliest worker began that had met a fault by then: a frozen one hears its reply late. */
  readonly #saves: { at: number; struck: number; text: string }[] = []
  readonly #viewers = new Map<State, ReturnType<typeof createEngine>>()

  constructor(private readonly simulation: Simulation) {}

  saved(key: string, text: string) {
    if (!key.startsWith('ledger/targets/') && !key.startsWith('status/')) return
    const { time, workers } = this.simulation.scheduler
    const struck = Math.min(...[...workers].filter(({ metFault }) => metFault).map(({ startedAt }) => startedAt))
    this.#saves.push({ at: time, struck, text })
  }

  /** Asks what a person would be shown now. That meets no fault, and takes no time. */
  async look() {
    const { oracle, scheduler, count } = this.simulation
    // A time that a wrong clock gave cannot be held against what happened.
    if (oracle.wasSkewed || oracle.violations.length > 0) return
    const { resources, targets } = await standings(this.#viewer)
    for (const { address, standing } of resources) {
      const name = address.split('/')[2].replace(/-b$/, '')
      if (!RESOURCES[name]) continue
      count(`shown as ${standing.state}`)
      const target = targets.find((one) => address.startsWith(`${one.name}/`)).standing
      const isExcused = standing.state === 'noted'
      if (target.state === 'in_sync' && standing.state !== 'in_sync' && !isExcused)
        oracle.fail('green', `the target of ${name} is shown as in sync, and ${name} as ${standing.state}`)
      if (standing.state !== 'in_sync') continue
      const isLate = scheduler.time - Date.parse(standing.checked_at) > LATELY
      const fault = isLate ? 'that is not lately' : await this.#faultAt(name, standing.checked_at)
      if (fault) oracle.fail('green', `${name} is shown as in sync at ${standing.checked_at}, but ${fault}`)
    }
  }

  async #faultAt(name: string, time: string) {
    const { oracle, platforms } = this.simulation
    const declared = oracle.revisions.newest.get(name)
    if (!declared) return 'what was last pushed does not declare it'
    const save = this.#saves.find(({ text }) => text.includes(time))
    if (!save) return 'no run recorded that time'
    const from = Math.min(Date.parse(time), save.struck) - LAG
    const isAsDeclared = (row: Row) =>
      row.name === name &&
      (row.url ?? declared.url) === declared.url &&
      (name === 'sealed' || name === 'guide' || row.note === declared.note) &&
      !row.redirected &&
      !row.stopped &&
      !this.#isOverwritten(row)
    if (!platforms.rowsBetween(from, save.at).some(isAsDeclared)) return 'it was not as declared'

    // A new value takes the green away at once, so this is held against today's value and not that time's.
    const isSentOne =
      RESOURCES[name].secret && this.simulation.project.policyOf(name, oracle.revisions.override).mode !== 'observe'
    const value = isSentOne && (await this.#valueOnRecord())
    const holdsIt = (row: Row) =>
      row.name === name && (value.includes(row.holds) || row.holds === 'overwritten' || oracle.isMasked(row))
    if (value && !platforms.rowsBetween(from, Number.POSITIVE_INFINITY).some(holdsIt))
      return 'it has not held the current value since'
  }

  /** Bar an overwrite that looks like our own unrecorded delivery, or that a lost page can no longer tell from one. */
  #isOverwritten({ id, holds }: Row) {
    const { secrets, lost } = this.simulation.oracle
    return holds === 'overwritten' && !secrets.deliveredBy.get(id)?.metFault && !lost.has('targets')
  }

  async #valueOnRecord() {
    const { state, project } = this.simulation
    const record = state.page(`ledger/bundles/${project.bundle}.json`)?.secrets[project.secretAddress]
    return record?.current && (await state.store.read(record.location, record.current))?.reveal()
  }

  get #viewer() {
    const { state, scheduler } = this.simulation
    if (!this.#viewers.has(state)) {
      const runtime = { bucket: state.memory, secrets: state.store }
      const declared = published({ bucket: state.memory, catalog })
      this.#viewers.set(state, createEngine({ runtime, declared, log, clock: scheduler }))
    }
    return this.#viewers.get(state)
  }
}
