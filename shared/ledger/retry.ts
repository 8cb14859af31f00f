import { millisecondsSince, timestampAfter } from '../core/clock.ts'
import { HOUR, MINUTE } from '../core/duration.ts'

export const LONGEST_BACKOFF = HOUR

/** The first failure is tried again by the next run. Later ones wait 1, 2, 4… minutes, and at most an hour. */
export function backoffAfter(failures: number): number {
  return failures < 2 ? 0 : Math.min(LONGEST_BACKOFF, MINUTE * 2 ** (failures - 2))
}

/** A failure that is dated further ahead than its own backoff had a wrong clock, and holds nothing back. */
export function isBackingOff(failures: { count: number; at: string } | undefined, now: Date): boolean {
  return failures !== undefined && Math.abs(millisecondsSince(failures.at, now)) < backoffAfter(failures.count)
}

/** The first run from this time on tries again. */
export function nextTryAfter(failures: { count: number; at: string }, now: Date): Date {
  return isBackingOff(failures, now) ? new Date(timestampAfter(failures.at, backoffAfter(failures.count))) : now
}

/** Request ids and timestamps differ from one try to the next, and that is no news. */
export function isSameFailure(first: string | undefined, second: string): boolean {
  const gist = (message: string): string => message.replace(/[\w:.-]{8,}/g, (word) => (/\d/.test(word) ? '' : word))
  return first !== undefined && gist(first) === gist(second)
}
