import { MINUTE } from '../core/duration.ts'
import type { ReadPace } from '../core/platform.ts'

/** A token bucket. Connections that share one keep to the pace between them. */
export class RateLimiter {
  /** When a whole burst will be allowed again. */
  #restoredAt = 0

  /** Gives the time at which a request may leave: `earliest`, or later. It is counted unless that is after `latest`. */
  reserve({ burst, perMinute }: ReadPace, earliest: number, latest = Infinity): number {
    const spacing = MINUTE / perMinute
    const turn = Math.max(earliest, this.#restoredAt - (burst - 1) * spacing)
    if (turn <= latest) this.#restoredAt = Math.max(this.#restoredAt, turn) + spacing
    return turn
  }
}
