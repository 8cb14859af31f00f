import { timestampAfter } from '../core/clock.ts'
import { HOUR } from '../core/duration.ts'
import type { WorkRequest } from './page.ts'
import { backoffAfter, isBackingOff, isSameFailure } from './retry.ts'

// When a request that could not be done is tried again, and when it is given up.

/** A request overwrites what is live in a person's name, so it must not run long after they asked. */
export const LONGEST_WAIT = 6 * HOUR

/** Undefined before it has had to wait, and for a revocation, which is never given up. */
export function givesUpAt({ action, waiting }: WorkRequest): string | undefined {
  return waiting && action !== 'revoke' ? timestampAfter(waiting.since, LONGEST_WAIT) : undefined
}

export function hasWaitedTooLong(request: WorkRequest, now: Date): boolean {
  const end = givesUpAt(request)
  return end !== undefined && new Date(end) <= now
}

/** The first run from this time on takes it up. A leak does not back off. */
export function nextTry({ action, waiting }: WorkRequest, now: Date): Date {
  if (!waiting || action === 'revoke' || !isBackingOff(waiting, now)) return now
  return new Date(timestampAfter(waiting.at, backoffAfter(waiting.count)))
}

/** Whether there is something to do about it: to try it, or to give it up. */
export function isDue(request: WorkRequest, now: Date): boolean {
  return nextTry(request, now) <= now || hasWaitedTooLong(request, now)
}

/** The request with why it must wait. Only a try that was really made adds to the backoff. */
export function withWait(request: WorkRequest, reason: string, wasTried: boolean, now: Date): WorkRequest {
  const time = now.toISOString()
  const before = request.waiting ?? { reason, since: time, count: 0, at: time }
  const waiting = {
    ...(wasTried ? { count: before.count + 1, at: time } : before),
    reason: isSameFailure(before.reason, reason) ? before.reason : reason,
    since: before.since,
  }
  return { ...request, waiting }
}

/** Any other is about a secret, and its address starts with a bundle's name. */
export function isAboutTarget({ action }: Pick<WorkRequest, 'action'>): boolean {
  return action === 'reconcile' || action === 'investigate'
}
