import { millisecondsSince } from '../core/clock.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { MINUTE, toMilliseconds } from '../core/duration.ts'
import { isOpen, nextOpening } from '../core/policy.ts'
import { ROTATION_FLOOR, renewalTime } from '../core/rotation-settings.ts'
import { isBackingOff, LONGEST_BACKOFF } from '../ledger/retry.ts'
import { currentValue, type SecretRecord } from '../ledger/secret-record.ts'
import { pendingValue, versionOf } from './transitions.ts'

/** Room for a scheduled run to come round, and to fail once. */
const EXPIRY_MARGIN = 15 * MINUTE
/** Of the secrets that are due only by age, one run takes this many, or a quarter if that is more. */
const SPREAD = 20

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

export function whyDue(secret: DeclaredSecret, record: SecretRecord | undefined, now: Date): Reason | undefined {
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
  return next && next.at <= now ? next.reason : undefined
}

/** Those that may start now with nobody there, the most pressing first. */
export function unattendedShare(due: readonly Due[], now: Date): Due[] {
  const allowed = due.filter((candidate) => mayStart(candidate, now))
  const dueAt = ({ secret, record }: Due): number => nextRotation(secret, record)?.at.getTime() ?? 0
  const canWait = ({ reason, record }: Due): boolean => reason === 'age' && !expiresBy(record, now)
  const byAge = allowed.filter(canWait).sort((a, b) => dueAt(a) - dueAt(b))
  return [...allowed.filter((candidate) => !canWait(candidate)), ...byAge.slice(0, Math.max(SPREAD, byAge.length / 4))]
}

function mayStart({ secret, record, reason }: Due, now: Date): boolean {
  const { mode, window } = secret.policy
  // Backing off must not be what lets a token run out.
  const isPressing = reason === 'leak' || expiresBy(record, new Date(now.getTime() + LONGEST_BACKOFF))
  if ((isBackingOff(record?.failures, now) && !isPressing) || (reason === 'first' && mode !== 'auto')) return false
  if (reason === 'resume' || reason === 'leak') return true
  const { changedAt, generation = 0 } = record ?? {}
  // A value that was only just noticed was not made by us, so it does not count against the store's quota.
  const ours = generation > 1 || currentValue(record)?.origin !== undefined
  if (reason !== 'version' && ours && changedAt && millisecondsSince(changedAt, now) < ROTATION_FLOOR) return false
  return !window || isOpen(window, now) || expiresBy(record, nextOpening(window, now) ?? now)
}

function expiresBy(record: SecretRecord | undefined, time: Date): boolean {
  const expiresAt = currentValue(record)?.expiresAt
  return expiresAt !== undefined && Date.parse(expiresAt) <= time.getTime() + EXPIRY_MARGIN
}
