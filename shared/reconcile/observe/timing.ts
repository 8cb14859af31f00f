import { millisecondsSince } from '../../core/clock.ts'
import { MINUTE, SECOND } from '../../core/duration.ts'
import type { Binding, CreateIntent } from '../../ledger/binding.ts'

/** How long a platform's lists get to show a create whose reply was lost, before it is sent again. */
export const SETTLE = 10 * SECOND

/** How long after our write a read may still show what came before it. */
const LAG = 2 * MINUTE

export function isFreshlyWritten(binding: Binding | undefined, now: Date): boolean {
  return binding?.writtenAt !== undefined && millisecondsSince(binding.writtenAt, now) < LAG
}

/** Whether a read that began at `lookedAt`, and found nothing, proves that the create did not land. */
export function hasSettled(intent: CreateIntent, lookedAt: Date): boolean {
  if (intent.refused) return true
  return intent.unclearSince !== undefined && millisecondsSince(intent.unclearSince, lookedAt) >= SETTLE
}
