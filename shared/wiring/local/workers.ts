import { groupBy } from '../../core/data.ts'
import { SECOND } from '../../core/duration.ts'
import { isFullScan, type Job } from '../../core/runtime.ts'
import type { MemoryQueue } from '../../runtime/local/queue.ts'

/** As a stack's queues have it. After that, the schedule finds whatever is still to do. */
const TRIES = 3
const RETRY_MS = 20 * SECOND

/** Resolves to why any of the jobs failed. */
export type Work = (jobs: Job[]) => Promise<string[]>

/** Starts each job the moment that its lane is free. Jobs wait in the queue, where repeats become one. */
export class Workers {
  readonly #queue: MemoryQueue
  readonly #work: Work
  readonly #stopListening: () => void
  readonly #busy = new Map<string, Promise<void>>()
  readonly #tries = new WeakMap<Job, number>()
  #stopped = false

  constructor(queue: MemoryQueue, work: Work) {
    this.#queue = queue
    this.#work = work
    this.#stopListening = queue.onSend(() => queueMicrotask(() => this.#dispatch()))
  }

  /** Resolves once no job is running or waiting. */
  async idle(): Promise<void> {
    this.#dispatch()
    while (this.#busy.size > 0) await Promise.all(this.#busy.values())
  }

  async stop(): Promise<void> {
    this.#stopped = true
    this.#stopListening()
    await this.idle()
  }

  #dispatch(): void {
    if (this.#stopped) return
    const ready = this.#queue.take((job) => !this.#busy.has(laneOf(job)))
    for (const [lane, jobs] of groupBy(ready, laneOf)) this.#busy.set(lane, this.#run(lane, jobs))
  }

  async #run(lane: string, jobs: Job[]): Promise<void> {
    if ((await this.#work(jobs)).length > 0) this.#retry(jobs)
    this.#busy.delete(lane)
    this.#dispatch()
  }

  #retry(jobs: readonly Job[]): void {
    for (const job of jobs) this.#tries.set(job, (this.#tries.get(job) ?? 0) + 1)
    const again = jobs.filter((job) => (this.#tries.get(job) ?? 0) < TRIES)
    setTimeout(() => this.#queue.send(again), RETRY_MS).unref()
  }
}

/** A target's webhooks and heals take one lease, so they share a lane. Its full scans and alerts hold up neither. */
function laneOf(job: Job): string {
  const { type, scope } = job
  if (isFullScan(job)) return `scans/${scope}`
  return type === 'scan' || type === 'reconcile' ? `targets/${scope}` : type
}
