import { millisecondsSince } from '../core/clock.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { HOUR, MINUTE, toMilliseconds } from '../core/duration.ts'
import { isOpen, nextOpening } from '../core/policy.ts'
import { ROTATION_FLOOR, renewalTime } from '../core/rotation-settings.ts'
import type { Cadence } from '../ledger/cadence.ts'
import { isBackingOff, LONGEST_BACKOFF } from '../ledger/retry.ts'
import { currentValue, type SecretRecord } from '../ledger/secret-record.ts'
import { wouldLapse } from './lifetime.ts'
import { pendingValue, versionOf } from './transitions.ts'

/** Room for a scheduled run to come round, and to fail once. */
const EXPIRY_MARGIN = 15 * MINUTE
/** Of the secrets that are due only by age, one run takes this many, or a quarter if that is more. */
const SPREAD = 20
/** The share of its period by which a rotation may be early, or put off for the sake of spreading. */
const TOLERANCE = 0.1
const EARLIEST = 3 * HOUR

export const REASONS = {
  first: 'it has no value yet',
  version: 'its version was changed',
  leak: 'its value was revoked',
  age: 'it is as old as `every` allows',
  expiry: 'it expires soon',
  resume: 'an earlier rotation did not finish',
  drift: 'what is live is missing, ending or not as declared',
  asked: 'someone asked',
  recover: 'the ledger and the store were both behind',
} as const
export type Reason = keyof typeof REASONS

export interface Due {
  secret: DeclaredSecret
  record: SecretRecord | undefined
  reason: Reason
}

/** When the current value falls due by the clock, and why. */
export function nextRotation(
  secret: DeclaredSecret,
  record: SecretRecord | undefined,
): { at: Date; reason: 'age' | 'expiry' } | undefined {
  const current = currentValue(record)
  if (current?.state !== 'active') return undefined
  const { createdAt, restoredAt = createdAt, expiresAt } = current
  const byExpiry = expiresAt ? renewalTime(createdAt, expiresAt, secret.before) : undefined
  const byAge = secret.every ? new Date(Date.parse(restoredAt) + toMilliseconds(secret.every)) : undefined
  if (byExpiry && !(byAge && byAge < byExpiry)) return { at: byExpiry, reason: 'expiry' }
  return byAge && { at: byAge, reason: 'age' }
}

export function isBumped(secret: DeclaredSecret, record: SecretRecord): boolean {
  const version = versionOf(secret)
  return Boolean(version) && record.declaredVersion !== undefined && record.declaredVersion !== version
}

/** Given a `cadence`, that includes a value whose age comes round so soon that this run is the nearest to it. */
export function whyDue(
  secret: DeclaredSecret,
  record: SecretRecord | undefined,
  now: Date,
  cadence?: Cadence,
): Reason | undefined {
  const current = currentValue(record)
  if (secret.policy.mode === 'observe' || record?.dispute) return undefined
  if (record?.rollingBackTo) return 'resume'
  if (!secret.origin) return record && current?.state === 'active' && isBumped(secret, record) ? 'version' : undefined
  if (pendingValue(record)) return 'resume'
  if (current && current.state !== 'active') return 'leak'
  if (record && isBumped(secret, record)) return 'version'
  // Whether a resource that owns a secret needs its first is for a read at its platform to say.
  if (!current) return secret.owner ? undefined : 'first'
  const next = nextRotation(secret, record)
  const early = next?.reason === 'age' && cadence ? headStart(secret, cadence, now) : 0
  return next && next.at.getTime() - early <= now.getTime() ? next.reason : undefined
}

/** Without it, a run that starts seconds earlier than the last would find nothing due, and a whole period would be lost. */
function headStart({ every = '', policy: { window } }: DeclaredSecret, { longest }: Cadence, now: Date): number {
  // The last rotation may have come at the very end of its window, and the clocks may have gone forward since.
  const forWindow = window && isOpen(window, now) ? toMilliseconds(window.duration) + HOUR : 0
  return Math.min(toMilliseconds(every) * TOLERANCE, Math.max(forWindow, Math.min(longest / 2, EARLIEST)))
}

/** What a run with nobody there finds due. Unlike a person's, it answers for the time until the next. */
export function dueUnattended(
  secret: DeclaredSecret,
  record: SecretRecord | undefined,
  now: Date,
  cadence: Cadence,
): Due | undefined {
  const isOursToRenew = secret.origin && secret.policy.mode !== 'observe' && !record?.dispute
  const reason = whyDue(secret, record, now, cadence) ?? (isOursToRenew && wouldLapse(record, cadence, now) && 'expiry')
  return reason ? { secret, record, reason } : undefined
}

/** Those that may start now with nobody there, the most pressing first. */
export function unattendedShare(due: readonly Due[], now: Date, cadence: Cadence): Due[] {
  const allowed = due.filter((candidate) => mayStart(candidate, now, cadence))
  const dueAt = ({ secret, record }: Due): number => nextRotation(secret, record)?.at.getTime() ?? 0
  const nextRun = new Date(now.getTime() + cadence.usual)
  const canWait = ({ reason, record, secret: { every = '', policy } }: Due): boolean =>
    reason === 'age' &&
    !expiresBy(record, nextRun) &&
    cadence.usual <= toMilliseconds(every) * TOLERANCE &&
    isOpen(policy.window, nextRun)
  const byAge = allowed.filter(canWait).sort((a, b) => dueAt(a) - dueAt(b))
  return [...allowed.filter((candidate) => !canWait(candidate)), ...byAge.slice(0, Math.max(SPREAD, byAge.length / 4))]
}

function mayStart({ secret, record, reason }: Due, now: Date, cadence: Cadence): boolean {
  const { mode, window } = secret.policy
  // Backing off must not be what lets a token run out.
  const isPressing = reason === 'leak' || expiresBy(record, new Date(now.getTime() + LONGEST_BACKOFF))
  if ((isBackingOff(record?.failures, now) && !isPressing) || (reason === 'first' && mode !== 'auto')) return false
  if (reason === 'resume' || reason === 'leak' || wouldLapse(record, cadence, now)) return true
  const { changedAt, generation = 0 } = record ?? {}
  // A value that was only just noticed was not made by us, so it does not count against the store's quota.
  const ours = generation > 1 || currentValue(record)?.origin !== undefined
  const isTooSoon = changedAt && millisecondsSince(changedAt, now) < ROTATION_FLOOR * (1 - TOLERANCE)
  if (reason !== 'version' && ours && isTooSoon) return false
  return !window || isOpen(window, now) || expiresBy(record, nextOpening(window, now) ?? now)
}

function expiresBy(record: SecretRecord | undefined, time: Date): boolean {
  const expiresAt = currentValue(record)?.expiresAt
  return expiresAt !== undefined && Date.parse(expiresAt) <= time.getTime() + EXPIRY_MARGIN
}
