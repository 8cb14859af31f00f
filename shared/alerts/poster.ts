import type { DestinationContext } from '../core/destination.ts'
import { SECOND } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import { retryAfterMs } from '../core/http.ts'

const MAX_TRIES = 3
/** In all, for one request. A longer wait belongs to the next run. */
const MAX_WAIT = 30 * SECOND

export interface Receiver {
  /** Stands for the URL in errors, since a URL can be a secret. */
  name: string
  url: string
  /** The least time between two requests. */
  spacing?: number
  /** What can safely be quoted from a refusal. By default nothing: error pages often repeat the URL. */
  reason?(body: string): string | undefined
}

export type Post = (body: string, headers?: Record<string, string>) => Promise<Response>

/** Posts JSON at the receiver's pace, waits out a short Retry-After, and throws on anything but a 2xx. */
export function createPoster({ name, url, spacing = 0, reason }: Receiver, { fetch, clock }: DestinationContext): Post {
  let nextTurn = 0
  return async (body, headers) => {
    let waited = 0
    for (let tries = 1; ; tries++) {
      const early = nextTurn - clock.now().getTime()
      if (early > 0) await clock.sleep(early)
      nextTurn = clock.now().getTime() + spacing
      const response = await fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', 'user-agent': 'driftwarden', ...headers },
        body,
      })
      if (response.ok) return response

      const { status } = response
      const asked = status === 429 || status === 503 ? retryAfterMs(response, clock.now()) : undefined
      if (asked === undefined || waited + asked > MAX_WAIT || tries === MAX_TRIES) {
        const why = reason?.(await response.text())
        throw new RemoteError(`${name} answered ${status}${why ? `: ${why}` : ''}`, status)
      }
      waited += asked
      nextTurn = Math.max(nextTurn, clock.now().getTime() + asked)
    }
  }
}
