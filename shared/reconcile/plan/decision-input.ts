import type { Address } from '../../core/address.ts'
import type { SecretField } from '../../core/desired-state.ts'
import { isOpen } from '../../core/policy.ts'
import type { Difference } from '../../core/trait.ts'
import { type Assessment, isForeignVersion, recordFor } from '../observe/assess.ts'
import { quarantineOver } from '../observe/quarantines.ts'
import { isStop, isStopByHand } from '../observe/stops.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import type { Action, RunPermissions, Step } from './permissions.ts'

export interface PlanInput {
  state: TargetState
  permissions: RunPermissions
  now: Date
}

/** One declaration, and all that a decision about it may rest on. The functions here are policy, as plain questions. */
export interface DecisionInput extends PlanInput, MatchedResource, Assessment {
  /** Whether a dependency is as it should be, or will be by the time that this is written. */
  isReady(address: Address): boolean
  /** The declaration may not be written, and its secrets may. */
  onlyDeliver?: true
}

export function mayHeal({ permissions, resource, onlyDeliver }: DecisionInput): boolean {
  return !onlyDeliver && (permissions.attended || resource.policy.mode === 'auto')
}

export function mayMend({ state, permissions, resource }: DecisionInput, difference: Difference): boolean {
  if (isForeignVersion(resource, difference)) return false
  if (isStop(resource, difference) && quarantineOver(state, resource)) return false
  return permissions.attended || !isStopByHand(resource, state.bindings.get(resource.address), difference)
}

export function mayRecreate({ state, permissions, resource }: DecisionInput): boolean {
  const ceiling = state.desired.config.bundles.get(resource.bundle)?.limits.recreate
  return resource.policy.recreate || (permissions.recreate === true && ceiling !== false)
}

export function isTimeToHeal({ permissions, resource, now }: DecisionInput): boolean {
  return permissions.attended || (!permissions.pause && isOpen(resource.policy.window, now))
}

/** No window holds a delivery back, since the old value may already have stopped working. */
export function isTimeToSend({ state, permissions }: DecisionInput, field: SecretField): boolean {
  const { urgent, changedAt = '' } = recordFor(state, field) ?? {}
  return permissions.attended || !permissions.pause || (urgent === true && changedAt >= permissions.pause.at)
}

export function stepFor(
  { state, resource: { address, bundle }, live }: DecisionInput,
  action: Action,
  differences: readonly Difference[] = [],
  secrets: readonly SecretField[] = [],
): Step {
  const binding = state.bindings.get(address)
  return { address, bundle, action, id: binding?.id, differences, secrets, adopts: live && binding?.matched }
}
