import type { Address } from '../../core/address.ts'
import type { SecretField } from '../../core/desired-state.ts'
import type { RemovalVerb } from '../../core/kind.ts'
import type { Difference } from '../../core/trait.ts'
import type { Pause } from '../../ledger/page.ts'
import type { TargetState } from '../observe/target-state.ts'

/** What a run is allowed to do. */
export interface RunPermissions {
  /** A person asked for it, so `manual` resources are written too, and no pause, window or backoff is heeded. */
  readonly attended: boolean
  covers(thing: { address: Address; bundle: string }): boolean
  /** Take over what is only matched by name. */
  readonly adopt?: boolean
  readonly prune?: boolean
  readonly recreate?: boolean
  readonly pause?: Pause
  /** If given, the only steps that cannot be undone and may be taken, by `approvalOf`. */
  readonly approved?: ReadonlySet<string>
  /** If given, no other step is taken for a declaration. */
  wasReviewed?(step: Step, state: TargetState): boolean
}

export const everything: RunPermissions['covers'] = () => true

/** What the service may do with nobody there. */
export function unattended(pause: Pause | undefined): RunPermissions {
  return { attended: false, covers: everything, pause }
}

/** `recreate` follows an archive or a deletion, and `replace` a change to an immutable field. */
export type Action = 'create' | 'recreate' | 'replace' | 'update' | 'deliver' | 'adopt' | RemovalVerb

/** One write that the planner wants. */
export interface Step {
  readonly address: Address
  readonly bundle: string
  readonly action: Action
  /** The live resource that it acts on. */
  readonly id?: string
  /** The differences that it mends. */
  readonly differences: readonly Difference[]
  readonly secrets: readonly SecretField[]
  readonly adopts?: boolean
  /** What a second write sends, once this step has put the destination of its secrets right. */
  readonly heldBack?: Pick<Step, 'differences' | 'secrets'>
}

/** Any mix of a step to take, a reason that a person is needed, and something that must happen first. */
export interface Verdict {
  step?: Step
  /** A rotation, and not a step, is to make it anew. */
  mint?: true
  blocked?: string
  waits?: string
}

const IRREVERSIBLE: ReadonlySet<Action> = new Set(['recreate', 'replace', 'archive', 'revoke', 'remove', 'delete'])

export function isIrreversible({ action }: Pick<Step, 'action'>): boolean {
  return IRREVERSIBLE.has(action)
}

export function approvalOf({ address, action, id }: Pick<Step, 'address' | 'action' | 'id'>): string {
  return `${action} ${address} ${id}`
}

/** What is live may move between a plan and its apply. Nothing irreversible is done that the person did not see. */
export function isApproved({ approved }: RunPermissions, step: Step): boolean {
  return !approved || !isIrreversible(step) || approved.has(approvalOf(step))
}

export function isCreation({ action }: Pick<Step, 'action'>): boolean {
  return action === 'create' || action === 'recreate' || action === 'replace'
}
