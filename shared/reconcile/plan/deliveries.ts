import { millisecondsSince } from '../../core/clock.ts'
import { MINUTE } from '../../core/duration.ts'
import type { FindingDraft } from '../../core/finding.ts'
import { findingKey } from '../../ledger/journal.ts'
import { assess } from '../observe/assess.ts'
import type { TargetState } from '../observe/target-state.ts'
import { failuresAt, workToMatch } from './attempts.ts'
import type { TargetPlan } from './plan.ts'

/** Three runs of the default schedule. */
const LATE = 15 * MINUTE

/** Makes a `stale_secret` quiet while its delivery is under way, and otherwise has it say why it is not. */
export function withDeliveryStatus(
  drafts: readonly FindingDraft[],
  state: TargetState,
  plan: TargetPlan,
  now: Date,
): FindingDraft[] {
  const planned = new Set(
    plan.steps.flatMap(({ address, secrets, heldBack }) => (secrets.length > 0 || heldBack ? address : [])),
  )
  return drafts.map((draft) => {
    const { address, type, message } = draft
    const match = type === 'stale_secret' && state.matches.get(address)
    if (!match) return draft
    const { expected, valueless } = assess(state, match)
    if (valueless.length > 0) return draft

    const open = state.open.get(findingKey(address, type))
    const because = (trouble: string): FindingDraft => ({ ...draft, message: `Its delivery ${trouble}. ${message}` })
    if (failuresAt(state.attempts.get(address), workToMatch(state, match.resource, expected)))
      return because('has failed')
    if (!planned.has(address)) return because('is held')
    // That it is about to be tried again is no news.
    if (open && !open.quiet) return { ...draft, message: open.finding.message }
    if (open && millisecondsSince(open.finding.first_seen, now) >= LATE) return because('is late')
    return { ...draft, quiet: true }
  })
}
