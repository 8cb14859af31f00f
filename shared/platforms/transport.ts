import type { Clock } from '../core/clock.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import type { Target } from '../core/estate.ts'
import { type Fetch, guarded, retryAfterMs } from '../core/http.ts'
import { slotsFor } from '../core/slots.ts'

const MAX_THROTTLED_TRIES = 6
const MAX_FAILED_READS = 3
/** A longer wait belongs to the next scheduled run. */
const MAX_WAIT = MINUTE

export interface TransportOptions {
  fetch: Fetch
  clock: Clock
  /** Awaited just before each write leaves, so that none is sent on a lease that has run out. */
  beforeWrite?(): Promise<void>
}

type Limits = Pick<Target, 'concurrency' | 'requestsPerMinute' | 'timeoutMs'>

/** One target's way out. A throttled request is sent again; after any other failure, only a read is. */
export function createTransport(limits: Limits, { fetch, clock, beforeWrite }: TransportOptions): Fetch {
  const send = guarded(fetch, limits.timeoutMs)
  const slots = slotsFor(limits.concurrency)
  const spacing = limits.requestsPerMinute ? MINUTE / limits.requestsPerMinute : 0
  let nextTurn = 0
  let credentialRefused = false

  async function takeTurn(): Promise<void> {
    const now = clock.now().getTime()
    const turn = Math.max(now, nextTurn)
    nextTurn = turn + spacing
    if (turn > now) await clock.sleep(turn - now)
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
    const isRead = (init?.method ?? 'GET').toUpperCase() === 'GET'
    for (let tries = 1; ; tries++) {
      await takeTurn()
      if (!isRead) await beforeWrite?.()
      const outcome = await send(url, init).catch((error: RemoteError) => error)
      credentialRefused ||= outcome.status === 401
      const delay = delayAfter(outcome, isRead, tries)
      if (delay === undefined || delay > MAX_WAIT) {
        if (outcome instanceof RemoteError) throw outcome
        return outcome
      }
      // The quota is the target's, so every request to it waits.
      if (outcome.status === 429) nextTurn = Math.max(nextTurn, clock.now().getTime() + delay)
      else await clock.sleep(delay)
    }
  }

  return (url, init) => slots.add(() => attempt(url, init), { throwOnTimeout: true })
}
