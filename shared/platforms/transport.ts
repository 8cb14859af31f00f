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
/** How long after the deadline a first try may still leave, so that a step of several requests is not left half done. */
const TIME_TO_FINISH = MINUTE
/** How long after that the last reply may take, whatever the target's `timeout`. */
const LAST_REPLY = 30 * SECOND

export interface TransportOptions extends LeaseHooks {
  fetch: Fetch
  clock: Clock
  /** The platform's own. A target's `requests_per_minute` replaces it, and counts writes too. */
  readPace?: ReadPace
  /** Shared with the target's other connections. */
  rateLimiter?: RateLimiter
  /** Nothing is tried again after this, and every request has ended a minute and a half later. */
  deadline?: Date
}

type Limits = Pick<Target, 'concurrency' | 'requestsPerMinute' | 'timeoutMs'>

/**
 * The `fetch` for one target. A throttled request is sent again. After any other failure only a read is, since a write
 * may have landed, and sending it again could make a second resource.
 */
export function createTransport(limits: Limits, options: TransportOptions): Fetch {
  const { fetch, clock, readPace, rateLimiter = new RateLimiter(), beforeWrite, keepAlive, givesWay } = options
  const deadline = options.deadline?.getTime() ?? Infinity
  const limit = pLimit(limits.concurrency)
  const ownPace = limits.requestsPerMinute ? { burst: 1, perMinute: limits.requestsPerMinute } : undefined
  let throttledUntil = 0
  let credentialRefused = false
  let lastStart = deadline + TIME_TO_FINISH
  const now = (): number => clock.now().getTime()

  /** False, at once, where the turn would come too late. */
  async function takeTurn(isRead: boolean, latest: number): Promise<boolean> {
    const asked = now()
    const earliest = Math.max(asked, throttledUntil)
    const pace = ownPace ?? (isRead ? readPace : undefined)
    // One that gives way takes a turn only when that has come, so it never stands in line ahead of another.
    const soon = givesWay?.() ? Math.min(earliest + 1, latest) : latest
    const turn = pace ? rateLimiter.reserve(pace, earliest, soon) : earliest
    if (turn > latest) return false
    await wait(turn - asked)
    return turn <= soon || takeTurn(isRead, latest)
  }

  async function send(...[url, init]: Parameters<Fetch>): Promise<Response | RemoteError> {
    const left = Math.max(SECOND, deadline + TIME_TO_FINISH + LAST_REPLY - now())
    const outcome = await guarded(fetch, Math.min(limits.timeoutMs, left))(url, init).catch(
      (error: RemoteError) => error,
    )
    // A platform that does not answer will finish no step, so those in line behind this request get no extra time.
    if (outcome.status === undefined && now() >= deadline) lastStart = deadline
    return outcome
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

  async function attempt(...[url, init]: Parameters<Fetch>): Promise<Response | RemoteError> {
    const isRead = (init?.method ?? 'GET').toUpperCase() === 'GET'
    // As a 429, it is known to have had no effect, and to be worth another run.
    let outcome: Response | RemoteError = new RemoteError('the run was out of time, so a request was not sent', 429)
    for (let tries = 1; await takeTurn(isRead, tries === 1 ? lastStart : deadline); tries++) {
      await (isRead ? keepAlive : beforeWrite)?.()
      outcome = await send(url, init)
      credentialRefused ||= outcome.status === 401
      const delay = delayAfter(outcome, isRead, tries)
      if (delay === undefined || delay > MAX_WAIT) break
      // The quota is the target's, so every request to it waits.
      if (outcome.status === 429) throttledUntil = Math.max(throttledUntil, now() + delay)
      else if (now() + delay < deadline) await wait(delay)
      else break
    }
    return outcome
  }

  return async (url, init) => {
    const outcome = await limit(() => attempt(url, init))
    if (!(outcome instanceof RemoteError)) return outcome
    const call = describeCall(init?.method ?? 'GET', url instanceof Request ? url.url : url)
    throw new RemoteError(`${outcome.message} (${call})`, outcome.status)
  }
}
