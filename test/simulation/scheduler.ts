import { setImmediate } from 'node:timers/promises'
import { Random } from './random.ts'

export const SECOND = 1000
export const MINUTE = 60 * SECOND

const CALL_TIME = 10
const SWITCH_CHANCE = 0.2
const LAMBDA_TIMEOUT = 15 * MINUTE

/** An outside call that has been made, and not yet answered. */
interface Call {
  label: string
  notBefore: number
  /** Absent once it has had its effect. */
  effect?: () => unknown
  outcome?: PromiseSettledResult<unknown>
  resolve(value: unknown): void
  reject(error: unknown): void
}

/** One job or one command, from start to end. */
export class Worker {
  calls: Call[] = []
  frozenUntil = 0
  sleeps = 0
  dead = false
  /** A fault has struck it, so it may not have recorded what it did. */
  metFault = false
  /** How far its clock is ahead. */
  skew = 0
  /** Its time is up once a platform has answered it. */
  isShort = false
  /** A person's command, with its flags. Absent from the service's jobs. */
  command?: { verb: string; prune?: boolean; recreate?: boolean }

  constructor(
    readonly name: string,
    readonly startedAt: number,
  ) {}

  /** Its code unwinds, but nothing that it tries from now on has any effect. */
  kill() {
    this.dead = true
    for (const call of this.calls.splice(0)) call.reject(new Error('killed'))
  }
}

/** Holds every outside call, and lets one through at a time. So the seed alone decides the order, and time is its own. */
export class Scheduler {
  time = Date.parse('2027-01-04T09:00:00Z')
  random = new Random(0)
  readonly workers = new Set<Worker>()
  #delayed: { at: number; effect(): unknown }[] = []
  #started = 0
  #current?: Worker

  readonly now = () => new Date(this.time)

  start(name: string, work: (worker: Worker) => Promise<void>) {
    const worker = new Worker(`${name}#${++this.#started}`, this.time)
    this.workers.add(worker)
    void work(worker).finally(() => {
      // What it left running goes with its process.
      worker.kill()
      this.workers.delete(worker)
    })
  }

  call<T>(worker: Worker, label: string, effect: () => T | Promise<T>, notBefore = 0) {
    return new Promise<T>((resolve, reject) => {
      if (worker.dead) reject(new Error('killed'))
      else worker.calls.push({ label, effect, notBefore, resolve, reject })
    })
  }

  /** Whole seconds hide the engine's jitter, and a worker that keeps polling oversleeps more each time. */
  sleep(worker: Worker, milliseconds: number) {
    const seconds = Math.max(Math.ceil(milliseconds / SECOND), Math.min(++worker.sleeps, 12))
    return this.call(worker, 'sleep', () => undefined, this.time + seconds * SECOND)
  }

  /** A request that its sender has given up on, and that still arrives. */
  delay(milliseconds: number, effect: () => unknown) {
    this.#delayed.push({ at: this.time + milliseconds, effect })
  }

  /** Resolves once every worker has got as far as it can without an answer. */
  async quiet() {
    do await setImmediate()
    while ([...this.workers].some(({ calls }) => calls.length === 0))
  }

  /** Answers one call or, if every worker is asleep or frozen, moves the clock on until one is not. */
  async turn() {
    const isDue = (call: Call) => call.notBefore <= this.time
    const ready = [...this.workers].filter((worker) => worker.frozenUntil <= this.time && worker.calls.some(isDue))
    if (ready.length === 0) return this.#advanceTo(this.#nextWake)
    if (!ready.includes(this.#current) || this.random.chance(SWITCH_CHANCE)) this.#current = this.random.pick(ready)
    const worker = this.#current
    const call = this.random.pick(worker.calls.filter(isDue).sort(byLabel))
    await this.#advanceTo(this.time)
    await this.#land(call)
    if (worker.frozenUntil > this.time) await this.#landAll(worker)
    else if (!worker.dead) {
      worker.calls.splice(worker.calls.indexOf(call), 1)
      if (call.outcome.status === 'fulfilled') call.resolve(call.outcome.value)
      else call.reject(call.outcome.reason)
    }
  }

  get #nextWake() {
    const wakeOf = ({ frozenUntil, calls }: Worker) =>
      Math.max(frozenUntil, Math.min(...calls.map(({ notBefore }) => notBefore)))
    return Math.min(...[...this.workers].map(wakeOf))
  }

  /** Whoever is at work stands still meanwhile. A function that outlives its time limit is killed. */
  async pass(milliseconds: number) {
    for (const worker of this.workers) {
      worker.metFault = true
      await this.#landAll(worker)
    }
    await this.#advanceTo(this.time + milliseconds)
    for (const worker of this.workers)
      if (!worker.command && this.time - worker.startedAt > LAMBDA_TIMEOUT) worker.kill()
  }

  async #advanceTo(time: number) {
    while (this.#delayed[0]?.at <= time) {
      const { at, effect } = this.#delayed.shift()
      this.time = Math.max(this.time, at)
      await effect()
    }
    this.time = time
  }

  /** A request that has left arrives on time, whatever becomes of its sender. Only the answer waits. */
  async #landAll(worker: Worker) {
    for (const call of worker.calls.toSorted(byLabel)) if (!worker.dead && !call.notBefore) await this.#land(call)
  }

  async #land(call: Call) {
    const { effect } = call
    if (!effect) return
    call.effect = undefined
    this.time += CALL_TIME
    try {
      call.outcome = { status: 'fulfilled', value: await effect() }
    } catch (reason) {
      call.outcome = { status: 'rejected', reason }
    }
  }
}

/** The order in which one worker's parallel calls were made depends on how modules load, so it must not count. */
function byLabel(a: Call, b: Call) {
  return Number(a.label > b.label) - Number(a.label < b.label)
}
