import type { Job } from '../../shared/core/runtime.ts'
import { MINUTE, SECOND } from './scheduler.ts'
import type { Simulation } from './simulation.ts'

const ATTEMPTS = 2

interface Message {
  job: Job
  notBefore: number
  attempt: number
}

/** The queues, with no order and no groups: any message may go to any worker, at any time. */
export class Queues {
  #waiting: Message[] = []

  constructor(private readonly simulation: Simulation) {}

  send(jobs: readonly Job[]) {
    const { scheduler, faults, oracle } = this.simulation
    oracle.shown('a queue', JSON.stringify(jobs))
    for (const job of jobs) {
      const isFaulty = faults.includes('message') && scheduler.random.chance(0.5)
      const fate = isFaulty ? scheduler.random.pick(['dropped', 'repeated', 'late']) : undefined
      if (fate) this.simulation.count(`message ${fate}`)
      if (fate === 'dropped') continue
      const notBefore = fate === 'late' ? scheduler.time + scheduler.random.pick([1, 5, 30]) * MINUTE : 0
      const same = this.#waiting.find((other) => !other.notBefore && workOf(other.job) === workOf(job))
      if (same && !fate) same.job = job
      else this.#waiting.push({ job, notBefore, attempt: 1 })
      if (fate === 'repeated') this.#waiting.push({ job, notBefore, attempt: 1 })
    }
  }

  /** Alerts wait for the other work but for a small chance, since each run of them costs the same. */
  take(isIdle: boolean) {
    const { scheduler } = this.simulation
    const due = this.#waiting.filter(({ notBefore }) => notBefore <= scheduler.time)
    if (due.length === 0 || !(isIdle || scheduler.random.chance(0.03))) return undefined
    const work = due.filter(({ job }) => job.type !== 'notify')
    const message = scheduler.random.pick(isIdle && work.length > 0 ? work : due)
    this.#waiting = this.#waiting.filter((other) => other !== message)
    return message
  }

  retry({ job, attempt }: Message) {
    const notBefore = this.simulation.scheduler.time + 20 * SECOND
    if (attempt < ATTEMPTS) this.#waiting.push({ job, notBefore, attempt: attempt + 1 })
  }
}

const workOf = ({ type, scope, only, location }: Job) => `${type} ${scope} ${only?.id} ${location}`
