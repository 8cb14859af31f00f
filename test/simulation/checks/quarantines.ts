import type { Worker } from '../scheduler.ts'
import type { Simulation } from '../simulation.ts'
import type { Check, Request, Write } from './check.ts'

const SERVICE = 'ledger/service.json'
/** Longer than any read is stale. */
const SETTLED = 10_000

/** No bystander is interrupted, only `release` resumes what a quarantine paused, and no exposed session gets a token. */
export class Quarantines implements Check {
  /** By agent id, the stretches in which the bucket had a quarantine of it that nobody had released. */
  readonly #inForce = new Map<string, { from: number; until: number }[]>()
  /** By the id of each deployment that a quarantine has paused or was about to, the agent whose quarantine it is. */
  readonly #paused = new Map<string, string>()
  /** The deployments that a person had paused well before a quarantine was asked for. */
  readonly #pausedByHand = new Set<string>()
  readonly #released = new Set<string>()

  constructor(private readonly simulation: Simulation) {}

  asked() {
    const { platforms, scheduler } = this.simulation
    const lately = platforms.rowsBetween(scheduler.time - SETTLED, scheduler.time)
    for (const { id } of platforms.named('nightly')) {
      if (!this.#paused.has(id) && lately.every((row) => row.id !== id || row.stopped)) this.#pausedByHand.add(id)
    }
  }

  /** A migration writes to another bucket, and starts or ends nothing. */
  saved(key: string, text: string, by: Worker) {
    if (key === SERVICE && by.command?.verb !== 'migrate') this.rewound(key, JSON.parse(text))
  }

  rewound(key: string, page) {
    if (key !== SERVICE) return
    const now = this.simulation.scheduler.time
    const { quarantines = [] } = page ?? {}
    for (const { id, release, launchers } of quarantines) {
      const stretches = this.#inForce.get(id) ?? []
      if (release) this.#released.add(id)
      else if (stretches.at(-1)?.until !== Infinity)
        this.#inForce.set(id, [...stretches, { from: now, until: Infinity }])
      for (const launcher of launchers) if (launcher.resume) this.#paused.set(launcher.id, id)
    }
    for (const [agent, stretches] of this.#inForce) {
      const last = stretches.at(-1)
      if (!quarantines.some(({ id, release }) => id === agent && !release)) last.until = Math.min(last.until, now)
    }
  }

  toSession({ worker, path }: Request, { id, agent, isExposed }) {
    const { oracle, count } = this.simulation
    if (path.endsWith('/events')) {
      count('session interrupted')
      if (!this.#mayHaveSeen(worker, agent)) oracle.fail('bystander', `${id} was interrupted`)
      return
    }
    count('token sent to a session')
    if (isExposed || this.#mustHaveSeen(worker, agent)) oracle.fail('destination', `${id} was sent a token`)
  }

  wrote(write: Write) {
    const { oracle, count } = this.simulation
    const { worker, path, name, row } = write
    if (path.endsWith('/pause') && this.explains(write)) count('paused by a quarantine')
    if (!path.endsWith('/unpause')) return
    if (this.#pausedByHand.delete(row.id) && worker.command?.verb !== 'apply')
      oracle.fail('safer side', `${name} was paused by a person, and resumed by a release`)
    if (this.#mustHaveSeen(worker, this.#paused.get(row.id)))
      oracle.fail('quarantine', `${name} was resumed with no release`)
    if (this.explains(write)) count('resumed by a release')
  }

  /** Whether it is a quarantine's or a release's own write, which no policy, pause or window holds back. */
  explains({ worker, path, row }: Write) {
    const agent = this.#paused.get(row?.id)
    if (path.endsWith('/pause')) return this.#mayHaveSeen(worker, agent)
    return path.endsWith('/unpause') && this.#released.has(agent)
  }

  checkStopped() {
    const { platforms, oracle, count } = this.simulation
    for (const [agent, stretches] of this.#inForce) {
      if (stretches.at(-1).until !== Infinity) continue
      const running = platforms.runningSessions().filter((session) => session.agent === agent)
      const active = platforms.named('nightly').filter(({ uses, stopped }) => uses.includes(agent) && !stopped)
      for (const { id } of [...running, ...active]) oracle.fail('quarantine', `${id} is still at work`)
      count('quarantine held to the end')
    }
  }

  #mayHaveSeen({ startedAt }: Worker, agent: string | undefined) {
    return this.#inForce.get(agent)?.some(({ until }) => until >= startedAt) ?? false
  }

  #mustHaveSeen({ startedAt }: Worker, agent: string | undefined) {
    return this.#inForce.get(agent)?.some(({ from, until }) => from < startedAt && until === Infinity) ?? false
  }
}
