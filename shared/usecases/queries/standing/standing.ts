import { type Finding, type FindingType, SEVERITIES, type Severity } from '../../../core/finding.ts'
import { countsAsDrift, type OpenFinding } from '../status.ts'

/**
 * - `in_sync`: compared lately, with today's declaration, and nothing is wrong.
 * - `needs_attention`: something is known to be wrong.
 * - `unknown`: nobody can say.
 * - `noted`: all that is wrong is `info`, or silenced.
 */
export const STATES = ['in_sync', 'needs_attention', 'unknown', 'noted'] as const
export type State = (typeof STATES)[number]

/** Why something may not be as it was last seen. */
export const DOUBTS = ['unreadable', 'not_compared', 'not_lately'] as const
/** What the ledger shows to be wrong, whether or not a finding has said so yet. */
export const FAULTS = ['behind', 'overwritten', 'leaked', 'rotation_failed', 'expired', 'due', 'empty'] as const
export type Cause = FindingType | (typeof DOUBTS)[number] | (typeof FAULTS)[number] | 'paused'

export interface Reason {
  cause: Cause
  severity: Severity
  message: string
  since?: string
  /** The first run from this time on tries to put it right. */
  next_try?: string
  silenced_until?: string
  /** The id of the open finding that this repeats. */
  finding?: string
}

/** What is known of a resource, a secret or a target, as of when, and why not more. Every view shows this one. */
export interface Standing {
  state: State
  /** When it was last compared with today's declaration. Of something with parts, the oldest such time. */
  checked_at?: string
  /** The one that decides the state comes first. A pause decides nothing, and comes last. */
  reasons: Reason[]
}

export function standingOf(reasons: readonly Reason[], checkedAt: string | undefined): Standing {
  const rank = (reason: Reason): number => PRECEDENCE.indexOf(stateFor(reason))
  const sorted = reasons.toSorted(
    (a, b) => rank(a) - rank(b) || SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity),
  )
  return { state: sorted[0] ? stateFor(sorted[0]) : 'in_sync', checked_at: checkedAt, reasons: sorted }
}

const PRECEDENCE: readonly State[] = ['needs_attention', 'unknown', 'noted', 'in_sync']

function stateFor(reason: Reason): State {
  if (reason.cause === 'paused') return 'in_sync'
  if (isDoubt(reason)) return 'unknown'
  return countsAsDrift(reason) ? 'needs_attention' : 'noted'
}

/** A standing in a word or two. Of a secret or its consumer, `inSync` is "current". */
export function wordFor({ state, reasons: [first] }: Standing, inSync = 'in sync'): string {
  if (state === 'in_sync' || !first) return inSync
  return state === 'unknown' ? state : first.cause.replaceAll('_', ' ')
}

export function isDoubt({ cause }: Reason): boolean {
  return DOUBTS.some((doubt) => doubt === cause)
}

/** Whether it tells anything that an open finding does not. */
export function isNews({ finding, cause }: Reason): boolean {
  return finding === undefined || cause === 'behind' || cause === 'rotation_failed'
}

export function reasonFor({ id, type, severity, message, first_seen, silenced_until }: OpenFinding): Reason {
  return { cause: type, severity, message, since: first_seen, silenced_until, finding: id }
}

/** Whether a finding says that a whole target, bundle or file is not being compared. */
export function isOutage({ address, type, severity }: Pick<Finding, 'address' | 'type' | 'severity'>): boolean {
  return !address.includes('/') && (type === 'unreadable' || (type === 'blocked' && severity !== 'info'))
}

/** Undefined unless every one is known. */
export function oldest(times: readonly (string | undefined)[]): string | undefined {
  return times.includes(undefined) ? undefined : times.toSorted()[0]
}

/** One of each cause and message, since many parts may give the same. */
export function distinct(reasons: readonly Reason[]): Reason[] {
  const earliestLast = reasons.toSorted((a, b) => (b.since ?? '').localeCompare(a.since ?? ''))
  return [...new Map(earliestLast.map((reason) => [`${reason.cause} ${reason.message}`, reason])).values()]
}
