import { secretArgument } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Live } from '../../core/kind.ts'
import { renewalTime } from '../../core/rotation-settings.ts'
import { currentValue } from '../../ledger/secret-record.ts'
import { ownedRecord, secretOwnedBy } from '../observe/bind.ts'
import type { TargetState } from '../observe/target-state.ts'
import { type DecisionInput, mayHeal, mayRecreate, stepFor } from './decision-input.ts'
import type { Verdict } from './permissions.ts'

/** For a declaration that owns a secret. Its resource cannot be edited, so any drift calls for a new one. */
export function decideMint(input: DecisionInput): Verdict {
  const { state, permissions, resource, live, ended, differences, now } = input
  if (!mayHeal(input) || (live && differences.length === 0 && !isExpiring(state, resource, live, now))) return {}

  const endedByUs = (currentValue(ownedRecord(state, resource))?.state ?? 'active') !== 'active'
  if (ended && ended !== 'expired' && !endedByUs && !mayRecreate(input)) {
    const command = signedIn(state, `rotate ${secretArgument(secretOwnedBy(resource))}`)
    return { blocked: `It was ${ended}, perhaps on purpose. To mint a new one, run ${command}.` }
  }
  if (permissions.attended) return { step: stepFor(input, 'mint', differences) }
  return { blocked: `Only a person can mint one. Run ${signedIn(state, 'rotate --due')}.` }
}

export function isExpiring(state: TargetState, resource: Resource, { createdAt, expiresAt }: Live, now: Date): boolean {
  const secret = state.desired.secrets.get(secretOwnedBy(resource))
  return createdAt !== undefined && expiresAt !== undefined && now >= renewalTime(createdAt, expiresAt, secret?.before)
}

export function signedIn({ target }: Pick<TargetState, 'target'>, command: string): string {
  const variable = target.platform.sessionVariable
  return `\`driftwarden ${command}\`${variable ? ` with ${variable} set` : ''}`
}
