import pLimit from 'p-limit'
import type { Clock } from '../core/clock.ts'
import type { Target } from '../core/desired-state.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import { type Fetch, guarded, retryAfterMs } from '../core/http.ts'
import type { LeaseHooks, ReadPace } from '../core/platform.ts'
import { describeCall } from './calls.ts'
import { RateLimiter } from './rate-limiter.ts'

const MAX_THROTTLED_TRIES = 6
const MAX_FAILED_READS = 3
/** A longer wait belongs to the next scheduled run. */
const MAX_WAIT = MINUTE

export interface TransportOptions extends LeaseHooks {
  fetch: Fetch
  clock: Clock
  /** The platform's own. A target's `requests_per_minute` replaces it, and counts writes too. */
  readPace?: ReadPace
  /** Shared with the target's other connections. */
  rateLimiter?: RateLimiter
}

type Limits = Pick<Target, 'concurrency' | 'requestsPerMinute' | 'timeoutMs'>

/**
 * The `fetch` for one target. A throttled request is sent again. After any other failure only a read is, since a write
 * may have landed, and sending it again could make a second resource.
 */
export function createTransport(limits: Limits, options: TransportOptions): Fetch {
  const { fetch, clock, readPace, rateLimiter = new RateLimiter(), beforeWrite, keepAlive } = options
  const send = guarded(fetch, limits.timeoutMs)
  const limit = pLimit(limits.concurrency)
  const ownPace = limits.requestsPerMinute ? { burst: 1, perMinute: limits.requestsPerMinute } : undefined
  let throttledUntil = 0
  let credentialRefused = false

  async function takeTurn(isRead: boolean): Promise<void> {
    const now = clock.now().getTime()
    const earliest = Math.max(now, throttledUntil)
    const pace = ownPace ?? (isRead ? readPace : undefined)
    await wait((pace ? rateLimiter.reserve(pace, earliest) : earliest) - now)
  }

  /** In parts no longer than a request, which is as long as the lease is kept for. No timer is finer than 1 ms. */
  async function wait(milliseconds: number): Promise<void> {
    for (let left = milliseconds; left >= 1; left -= limits.timeoutMs) {
      await keepAlive?.()
      await clock.sleep(Math.min(left, limits.timeoutMs))
    }
  }

  /** How long to wait before trying again, or undefined to give up. */
  function delayAfter(outcome: Response | RemoteError, isRead: boolean, tries: number): number | undefined {
    const backoff = (SECOND / 4) * 2 ** (tries - 1)
    const asked = outcome instanceof Response ? retryAfterMs(outcome, clock.now()) : undefined
    const { status } = outcome
    // Halos answers repeated bad tokens with 429, and trying again only prolongs that.
    if (status === 429) return tries < MAX_THROTTLED_TRIES && !credentialRefused ? (asked ?? backoff) : undefined
    const passing = status === undefined || status === 408 || (status >= 500 && status !== 501)
    return isRead && passing && tries < MAX_FAILED_READS ? (asked ?? backoff) : undefined
  }

  async function attempt(...[url, init]: Parameters<Fetch>): Promise<Response> {
    const method = init?.method ?? 'GET'
    const isRead = method.toUpperCase() === 'GET'
    for (let tries = 1; ; tries++) {
      await takeTurn(isRead)
      await (isRead ? keepAlive : beforeWrite)?.()
      const outcome = await send(url, init).catch((error: RemoteError) => error)
      credentialRefused ||= outcome.status === 401
      const delay = delayAfter(outcome, isRead, tries)
      if (delay === undefined || delay > MAX_WAIT) {
        if (!(outcome instanceof RemoteError)) return outcome
        const call = describeCall(method, url instanceof Request ? url.url : url)
        throw new RemoteError(`${outcome.message} (${call})`, outcome.status)
      }
      // The quota is the target's, so every request to it waits.
      if (outcome.status === 429) throttledUntil = Math.max(throttledUntil, clock.now().getTime() + delay)
      else await wait(delay)
    }
  }

  return (url, init) => limit(() => attempt(url, init))
}
