import type { Address } from '../../core/address.ts'
import type { FindingDraft, FindingType, Severity } from '../../core/finding.ts'
import { maskTokens } from '../../core/mask.ts'
import type { TargetState } from '../observe/target-state.ts'

/** A finding with no address yet. Its message holds nothing that moves, such as an age, or every scan would change it. */
export type Statement = Pick<FindingDraft, 'type' | 'severity' | 'message'> & Partial<Pick<FindingDraft, 'changes'>>

export function say(type: FindingType, severity: Severity, message: string): Statement {
  return { type, severity, message }
}

export function draftOf(
  { values }: TargetState,
  address: Address,
  bundle: string | null,
  { type, severity, message, changes = [] }: Statement,
): FindingDraft {
  return { address, bundle, type, severity, message: maskTokens(values.hide(message)), changes }
}
