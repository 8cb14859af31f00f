import PQueue from 'p-queue'

type Task = () => Promise<unknown>

/** p-queue's own shifts an array for each task, which is quadratic once tens of thousands wait. */
class FirstInFirstOut {
  readonly #arriving: Task[] = []
  #leaving: Task[] = []

  get size(): number {
    return this.#arriving.length + this.#leaving.length
  }

  enqueue(task: Task): void {
    this.#arriving.push(task)
  }

  dequeue(): Task | undefined {
    if (this.#leaving.length === 0) this.#leaving = this.#arriving.splice(0).reverse()
    return this.#leaving.pop()
  }

  filter(): Task[] {
    return [...this.#leaving.toReversed(), ...this.#arriving]
  }

  setPriority(): never {
    throw new Error('tasks run in the order in which they came')
  }
}

export type Slots = Pick<PQueue, 'add'>

/** Runs so many tasks at once, in the order in which they were added. */
export function slotsFor(concurrency: number): Slots {
  return new PQueue({ concurrency, queueClass: FirstInFirstOut })
}
