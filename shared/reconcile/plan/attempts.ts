import { millisecondsSince } from '../../core/clock.ts'
import type { Fields } from '../../core/data.ts'
import { digest } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { HOUR } from '../../core/duration.ts'
import type { Attempts } from '../../ledger/binding.ts'
import { recordFor } from '../observe/assess.ts'
import type { TargetState } from '../observe/target-state.ts'

export const MAX_HEALS = 5
/** Drift that returns within this time of a heal counts as that heal being undone. */
const UNDO_WINDOW = 6 * HOUR

/** What is being tried for one address. Counts belong to it, so a new declaration or a new secret value starts afresh. */
export interface Work {
  goal: unknown
  values: unknown
}

export const REMOVAL: Work = { goal: 'removal', values: 'removal' }

export function workToMatch(state: TargetState, resource: Resource, expected: Fields): Work {
  return { goal: expected, values: resource.secrets.map((field) => recordFor(state, field)?.generation) }
}

export function failuresAt(attempts: Attempts | undefined, work: Work): Attempts['failures'] {
  return attempts?.failures && attempts.failures.work === keyOfWork(work) ? attempts.failures : undefined
}

/** How many heals in a row someone had undone by `time`. */
export function healsUndone(attempts: Attempts | undefined, { goal }: Work, time: Date): number {
  const heals = attempts?.heals
  return heals && heals.work === digest(goal) && millisecondsSince(heals.at, time) < UNDO_WINDOW ? heals.count : 0
}

export function afterFailure(
  attempts: Attempts | undefined,
  work: Work,
  { message, needsPerson }: { message: string; needsPerson: boolean },
  now: Date,
): Attempts {
  const count = (failuresAt(attempts, work)?.count ?? 0) + 1
  return { ...attempts, failures: { work: keyOfWork(work), count, at: now.toISOString(), message, needsPerson } }
}

export function afterHeal(attempts: Attempts | undefined, work: Work, now: Date): Attempts {
  return { heals: { work: digest(work.goal), count: healsUndone(attempts, work, now) + 1, at: now.toISOString() } }
}

function keyOfWork({ goal, values }: Work): string {
  return digest([goal, values])
}
