import { DAY, HOUR, MINUTE, SECOND } from '../../../core/duration.ts'
import type { DriftEntry } from './drift.ts'
import type { RotationEntry, RotationKind } from './rotations.ts'
import type { ScanGap } from './scan-gaps.ts'
import type { SecretEntry } from './secrets.ts'

// The words that Markdown and CSV share.

export const STATUSES: Record<SecretEntry['status'], string> = {
  overdue: 'overdue',
  was_late: 'was rotated late',
  unknown: 'cannot be shown',
  no_schedule: 'no schedule',
  revoked: 'revoked, and not replaced',
  no_value: 'no value',
  undeclared: 'no longer declared',
  on_time: 'on time',
}

export const ROTATION_KINDS: Record<RotationKind, string> = {
  first: 'first value',
  rotated: 'rotated',
  supplied: 'new value supplied',
  resent: 'sent again, not rotated',
  rolled_back: 'rolled back, not rotated',
  revoked: 'barred as leaked',
  failed: 'failed',
}

export const OUTCOMES: Record<DriftEntry['outcome'], string> = {
  healed: 'healed',
  accepted: 'accepted',
  accepted_by_owner: 'accepted by its owner',
  reverted: 'undone before it was found',
  ended: 'put back or declared by someone else',
  open: 'still open',
  unwatched: 'no longer watched, and may still hold',
  unknown: 'no end on record',
}

export const CAUSES: Record<ScanGap['cause'], string> = {
  no_scan: 'no scan ran',
  unreadable: 'scans could not read it',
  no_record: 'before the first scan on record',
}

export function timeliness({ on_time }: RotationEntry): string {
  return on_time === null ? '' : on_time ? 'on time' : 'late'
}

/** In its two largest units, so that a value which is a few hours late does not round to its period. */
export function lengthOf(seconds: number): string {
  const milliseconds = seconds * SECOND
  const parts = [
    [Math.floor(milliseconds / DAY), 'd'],
    [Math.floor((milliseconds % DAY) / HOUR), 'h'],
    [Math.floor((milliseconds % HOUR) / MINUTE), 'm'],
    [Math.floor((milliseconds % MINUTE) / SECOND), 's'],
  ] as const
  const first = parts.findIndex(([count]) => count > 0)
  const shown = parts.slice(first, first + 2).filter(([count]) => count > 0)
  return shown.map((part) => part.join('')).join(' ') || '0s'
}
