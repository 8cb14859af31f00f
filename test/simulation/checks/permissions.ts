import { WINDOW_MINUTES } from '../project.ts'
import { RESOURCES } from '../resources.ts'
import { MINUTE, type Worker } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check, Write } from './check.ts'

const HOUR = 60 * MINUTE

/** Promises 5 and 13: what may be created or changed, and what only a person may. */
export class Permissions implements Check {
  /** Since when each target has surely been paused. `*` is the whole service. */
  readonly pauses = new Map<string, number>()
  /** Nobody can tell whether a sealed value exists, so once its create has begun, any write to it is a delivery. */
  #sealingBegan = false

  constructor(private readonly simulation: Simulation) {}

  saved(key: string, text: string) {
    if (key !== 'ledger/targets/gateway.json' || this.#sealingBegan) return
    const { intents, bindings } = JSON.parse(text)
    const address = 'gateway/pistra.secret/sealed'
    this.#sealingBegan = address in intents || (address in bindings && !bindings[address].matched)
  }

  rewound(key: string) {
    if (key === 'ledger/service.json') this.pauses.clear()
  }

  wrote(write: Write) {
    const { oracle, count } = this.simulation
    const { worker, name, old, row, carriesSecret } = write
    if (oracle.quarantines.explains(write)) return
    if (!RESOURCES[name]) return oracle.fail('hands off', `${name} was written`)
    const modes = oracle.revisions.policiesSeenBy(worker, name).map(({ mode }) => mode)
    if (modes.every((mode) => mode === 'observe')) oracle.fail('hands off', `${name} was written`)
    if (!this.#isAttended(worker, name)) this.#checkUnattended(write, modes)
    if (name === 'reader' && old && row && old.version !== row.version && !oracle.lost.has('targets'))
      oracle.fail('safer side', 'an agent was moved onto a version that someone uploaded')
    if (!old) this.#created(write)
    else if (row && !carriesSecret) count(worker.command ? 'updated by apply' : 'healed unattended')
  }

  #checkUnattended({ worker, name, old, row, carriesSecret }: Write, modes: string[]) {
    const { oracle } = this.simulation
    if (old?.stopped && row && !row.stopped) oracle.fail('safer side', `${name} was resumed unattended`)
    if ((old && carriesSecret) || (name === 'sealed' && this.#sealingBegan)) return
    if (!modes.includes('auto')) oracle.fail('hands off', `${name} is manual, and was written unattended`)
    const pausedAt = (target: string) => Math.min(...['*', target].map((scope) => this.pauses.get(scope) ?? Infinity))
    if (this.#targetsOf(name).every((target) => worker.startedAt > pausedAt(target)))
      oracle.fail('hands off', `${name} was written during a pause`)
    if (!this.#sawWindowOpen(worker)) oracle.fail('hands off', `${name} was written outside its window`)
  }

  #created({ name, row, before }: Write) {
    const { oracle, count } = this.simulation
    count(oracle.ended.has(name) ? 'made anew' : 'created')
    const isSame = (other) =>
      other.name === name && other.url === row.url && (!row.url || other.uses[0] === row.uses[0])
    if (before.some(isSame)) oracle.fail('no duplicate', `there are two of ${name}`)
  }

  #isAttended(worker: Worker, name: string) {
    const { requests } = this.simulation.oracle
    return worker.command || this.#targetsOf(name).some((target) => requests.mayBeAnswering(worker, target))
  }

  /** What was handed over may still be written by either. */
  #targetsOf(name: string) {
    const { project, oracle } = this.simulation
    return oracle.handedOver.has(name) ? ['prod', 'twin'] : [project.targetOf(name)]
  }

  #sawWindowOpen({ startedAt }: Worker) {
    const { project, scheduler } = this.simulation
    const sinceOpening = startedAt % HOUR
    return (
      !project.setup.window ||
      sinceOpening <= WINDOW_MINUTES * MINUTE ||
      scheduler.time - startedAt >= HOUR - sinceOpening
    )
  }
}
