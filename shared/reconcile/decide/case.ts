import type { Address } from '../../core/address.ts'
import type { SecretField } from '../../core/estate.ts'
import { isOpen } from '../../core/policy.ts'
import type { Difference } from '../../core/trait.ts'
import { type Assessment, recordFor } from '../survey/assess.ts'
import type { Subject, Survey } from '../survey/survey.ts'
import type { Action, Mandate, Step } from './mandate.ts'

export interface Situation {
  survey: Survey
  mandate: Mandate
  now: Date
}

/** One declaration, and all that a decision about it may rest on. The functions here are policy, as plain questions. */
export interface Case extends Situation, Subject, Assessment {
  /** Whether a dependency is as it should be, or will be by the time that this is written. */
  isReady(address: Address): boolean
}

export function mayHeal({ mandate, resource }: Case): boolean {
  return mandate.attended || resource.policy.mode === 'auto'
}

export function mayRecreate({ survey, mandate, resource }: Case): boolean {
  const ceiling = survey.estate.config.bundles.get(resource.bundle)?.limits.recreate
  return resource.policy.recreate || (mandate.recreate === true && ceiling !== false)
}

export function isTimeToHeal({ mandate, resource, now }: Case): boolean {
  return mandate.attended || (!mandate.pause && isOpen(resource.policy.window, now))
}

/** No window holds a delivery back, since the old value may already have stopped working. */
export function isTimeToSend({ survey, mandate }: Case, field: SecretField): boolean {
  const { urgent, changedAt = '' } = recordFor(survey, field) ?? {}
  return mandate.attended || !mandate.pause || (urgent === true && changedAt >= mandate.pause.at)
}

export function stepFor(
  { survey, resource: { address, bundle }, live }: Case,
  action: Action,
  differences: readonly Difference[] = [],
  secrets: readonly SecretField[] = [],
): Step {
  const binding = survey.bindings.get(address)
  return { address, bundle, action, id: binding?.id, differences, secrets, adopts: live && binding?.matched }
}
