import type { Run } from '../core/run.ts'

/** Remembers reads, failed ones too, so that many requests share one. */
export class Recent<T> {
  readonly #reads = new Map<string, { at: number; by: string; result: Promise<T> }>()

  /** Reads again unless this request made the last read, or that is younger than `maxAge` milliseconds. */
  get(
    { clock, trace }: Pick<Run, 'clock' | 'trace'>,
    name: string,
    maxAge: number,
    read: () => Promise<T>,
  ): Promise<T> {
    const now = clock.now().getTime()
    const last = this.#reads.get(name)
    // A clock that is set back must not keep a read for longer.
    if (last && (last.by === trace || Math.abs(now - last.at) < maxAge)) return last.result
    const result = read()
    this.#reads.set(name, { at: now, by: trace, result })
    return result
  }
}
