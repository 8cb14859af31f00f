import type { Address } from '../../core/address.ts'
import type { SecretField } from '../../core/desired-state.ts'
import type { RemovalVerb } from '../../core/kind.ts'
import type { Difference } from '../../core/trait.ts'
import type { Pause } from '../../ledger/page.ts'

/** What a run is allowed to do. */
export interface RunPermissions {
  /** A person asked for it, so `manual` resources are written too, and no pause, window or backoff is heeded. */
  attended: boolean
  covers(thing: { address: Address; bundle: string }): boolean
  /** Take over what is only matched by name. */
  adopt?: boolean
  prune?: boolean
  recreate?: boolean
  pause?: Pause
  /** If given, the only steps that cannot be undone and may be taken, by `approvalOf`. */
  approved?: ReadonlySet<string>
}

export function unattended(pause: Pause | undefined): RunPermissions {
  return { attended: false, covers: () => true, pause }
}

/** `recreate` follows an archive or a deletion, `replace` an immutable field, and `mint` is left to rotation. */
export type Action = 'create' | 'recreate' | 'replace' | 'update' | 'deliver' | 'adopt' | 'mint' | RemovalVerb

export interface Step {
  address: Address
  bundle: string
  action: Action
  /** The live resource that it acts on. */
  id?: string
  /** The differences that it mends. */
  differences: readonly Difference[]
  secrets: readonly SecretField[]
  adopts?: boolean
  /** Secrets wait for this step to put their destination right. */
  heldBack?: boolean
}

/** Any mix of a step to take, a reason that a person is needed, and something that must happen first. */
export interface Verdict {
  step?: Step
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

export function isApproved({ approved }: RunPermissions, step: Step): boolean {
  return !approved || !isIrreversible(step) || approved.has(approvalOf(step))
}
