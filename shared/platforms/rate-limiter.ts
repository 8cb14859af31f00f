import { MINUTE } from '../core/duration.ts'
import type { ReadPace } from '../core/platform.ts'

/** A token bucket. Connections that share one keep to the pace between them. */
export class RateLimiter {
  /** When a whole burst will be allowed again. */
  #restoredAt = 0

  /** Counts one request, and gives the time at which it may leave: `earliest`, or later. */
  reserve({ burst, perMinute }: ReadPace, earliest: number): number {
    const spacing = MINUTE / perMinute
    const turn = Math.max(earliest, this.#restoredAt - (burst - 1) * spacing)
    this.#restoredAt = Math.max(this.#restoredAt, turn) + spacing
    return turn
  }
}
