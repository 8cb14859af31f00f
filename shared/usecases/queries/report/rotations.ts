import { HOUR, MINUTE, SECOND } from '../../../core/duration.ts'
import { type DriftEvent, isFindingEvent, type OutcomeEvent } from '../../../core/event.ts'
import type { SecretRecord } from '../../../ledger/secret-record.ts'
import { secondsBetween } from './period.ts'

/** A rotation waits for the first run after it falls due. */
const GRACE = HOUR

/**
 * What happened to a secret's value. Only `rotated`, by its issuer, and `supplied`, by a person or another program,
 * replace one value with a new one. `first` had none to replace.
 */
export type RotationKind = 'first' | 'rotated' | 'supplied' | 'resent' | 'rolled_back' | 'revoked' | 'failed'

export interface RotationEntry {
  at: string
  kind: RotationKind
  actor: string
  /** The age of the value that it put out of use. Null if it put none out of use, or the age is not on record. */
  age_seconds: number | null
  /** Whether that age was within the secret's period. Null without an age or a period. */
  on_time: boolean | null
  message: string
}

export type RotationEvent = OutcomeEvent & { kind: RotationKind }

/** Empty for an event that did nothing to a secret's value. */
export function asRotation(event: DriftEvent): RotationEvent[] {
  if (isFindingEvent(event)) return []
  const kind = kindOf(event)
  return kind ? [{ ...event, kind }] : []
}

/** The history cannot be rewritten, so what only the messages of its events say is read from those. */
function kindOf({ type, data: { action, severity, message } }: OutcomeEvent): RotationKind | undefined {
  if (type === 'driftwarden.rotation.failed') return 'failed'
  if (type === 'driftwarden.audit') return action === 'revoke' && !isAboutRequest(message) ? 'revoked' : undefined
  // An `info` one answers a request that found nothing to do.
  if (type !== 'driftwarden.rotation.completed' || severity === 'info') return undefined
  if (action === 'resend') return 'resent'
  if (action === 'rollback') return 'rolled_back'
  if (action === 'recover') return message.includes('with a new value') ? 'rotated' : 'resent'
  if (action !== 'rotate' && action !== 'set' && action !== 'notice') return undefined
  if (message.startsWith('Generation 1 ')) return 'first'
  return action === 'rotate' ? 'rotated' : 'supplied'
}

function isAboutRequest(message: string): boolean {
  return message.startsWith('Asked to revoke it: ')
}

export function isNewValue({ kind }: { kind: RotationKind }): boolean {
  return kind === 'first' || kind === 'rotated' || kind === 'supplied'
}

export function endsValue({ kind }: { kind: RotationKind }): boolean {
  return kind === 'rotated' || kind === 'supplied' || kind === 'rolled_back'
}

export function isWithin(ageSeconds: number, periodMs: number): boolean {
  return ageSeconds * SECOND <= periodMs + Math.min(GRACE, periodMs / 2)
}

/**
 * Replays one secret's events, oldest first, to find how old each value was when it was put out of use. Sending a value
 * again does not make it younger, and nor does going back to it.
 */
export function replay(events: readonly RotationEvent[], record?: SecretRecord, periodMs?: number): RotationEntry[] {
  let current: string | undefined
  let previous: string | undefined
  return events.map((event) => {
    const { time: at, kind, data } = event
    const born = endsValue(event) ? (current ?? bornBefore(at, record)) : undefined
    if (isNewValue(event)) [current, previous] = [at, born]
    if (kind === 'rolled_back') [current, previous] = [previous, born]
    const age_seconds = born === undefined ? null : secondsBetween(born, at)
    const on_time = age_seconds === null || periodMs === undefined ? null : isWithin(age_seconds, periodMs)
    return { at, kind, actor: data.actor, age_seconds, on_time, message: data.message }
  })
}

/** A first value that was found in the store has no event. The record has it, unless many have come since. */
function bornBefore(replacedAt: string, record: SecretRecord | undefined): string | undefined {
  return record?.values.find(
    ({ supersededAt }) => supersededAt && Math.abs(Date.parse(replacedAt) - Date.parse(supersededAt)) < MINUTE,
  )?.createdAt
}
