import { canonicalJson } from '../../core/data.ts'
import type { Job, Queue } from '../../core/runtime.ts'

/** Jobs are only hints, so those that are lost with the process are found again by the next scan. */
export class MemoryQueue implements Queue {
  readonly #waiting = new Map<string, Job>()
  readonly #listeners = new Set<() => void>()

  async send(jobs: readonly Job[]): Promise<void> {
    for (const job of jobs) {
      const { trace: _trace, requestedAt: _requestedAt, ...work } = job
      const key = canonicalJson(work)
      const waiting = this.#waiting.get(key)
      this.#waiting.set(key, waiting ? merge(waiting, job) : job)
    }
    if (jobs.length > 0) for (const listener of this.#listeners) listener()
  }

  /** Empties the queue, or part of it. Jobs that ask for the same work come out as one, in the place of the first. */
  take(isWanted: (job: Job) => boolean = () => true): Job[] {
    const taken = [...this.#waiting].filter(([, job]) => isWanted(job))
    for (const [key] of taken) this.#waiting.delete(key)
    return taken.map(([, job]) => job)
  }

  /** Returns a function that stops the listening. */
  onSend(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }
}

/** A scan that began after `requestedAt` lets a job be skipped, so the job with none, or with the later, is kept. */
function merge(first: Job, second: Job): Job {
  if (first.requestedAt === undefined) return first
  return second.requestedAt === undefined || second.requestedAt > first.requestedAt ? second : first
}
