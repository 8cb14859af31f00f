import type { Finding } from '../shared/core/finding.ts'
import type { Delivery } from '../shared/engine/deliver.ts'
import type { Applied } from '../shared/usecases/commands/apply.ts'
import type { Standings } from '../shared/usecases/queries/standings.ts'

export const EXIT = { ok: 0, error: 1, drift: 2, interrupted: 130 } as const
export type ExitCode = (typeof EXIT)[keyof typeof EXIT]

/** An error outranks drift: what could not be read or written may hide more of it. */
export function exitFor({ failed, drift }: { failed: boolean; drift: boolean }): ExitCode {
  return failed ? EXIT.error : drift ? EXIT.drift : EXIT.ok
}

/** With nothing known to be wrong, what has not been checked counts as an error: 0 must mean that all is well. */
export function exitOfStandings({ summary, standing: { state } }: Standings): ExitCode {
  return exitFor({ failed: summary.unreadable > 0 || state === 'unknown', drift: state === 'needs_attention' })
}

export function exitOfDelivery(delivery: Delivery, rotations: Applied['rotations'] = [], todo = false): ExitCode {
  const outcomes = rotations.map(({ outcome }) => outcome)
  return exitFor({
    failed: delivery.failures.length > 0 || delivery.outcomes.some(({ error }) => error) || outcomes.includes('failed'),
    drift: delivery.behind.length > 0 || outcomes.includes('blocked') || todo,
  })
}

export function isUnreadable({ type }: Pick<Finding, 'type'>): boolean {
  return type === 'unreadable'
}
