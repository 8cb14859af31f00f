import { secretArgument } from '../../core/address.ts'
import type { Resource } from '../../core/estate.ts'
import type { Live } from '../../core/kind.ts'
import { renewalTime } from '../../core/rotation-settings.ts'
import { currentValue } from '../../ledger/secret-record.ts'
import { ownedRecord, secretOwnedBy } from '../survey/bind.ts'
import type { Survey } from '../survey/survey.ts'
import { type Case, mayHeal, mayRecreate, stepFor } from './case.ts'
import type { Verdict } from './mandate.ts'

/** For a declaration that owns a secret. Its resource cannot be edited, so any drift calls for a new one. */
export function decideMint(at: Case): Verdict {
  const { survey, mandate, resource, live, ended, differences, now } = at
  if (!mayHeal(at) || (live && differences.length === 0 && !isExpiring(survey, resource, live, now))) return {}

  const endedByUs = (currentValue(ownedRecord(survey, resource))?.state ?? 'active') !== 'active'
  if (ended && ended !== 'expired' && !endedByUs && !mayRecreate(at)) {
    const command = signedIn(survey, `rotate ${secretArgument(secretOwnedBy(resource))}`)
    return { blocked: `It was ${ended}, perhaps on purpose. To mint a new one, run ${command}.` }
  }
  if (mandate.attended) return { step: stepFor(at, 'mint', differences) }
  return { blocked: `Only a person can mint one. Run ${signedIn(survey, 'rotate --due')}.` }
}

export function isExpiring(survey: Survey, resource: Resource, { createdAt, expiresAt }: Live, now: Date): boolean {
  const secret = survey.estate.secrets.get(secretOwnedBy(resource))
  return createdAt !== undefined && expiresAt !== undefined && now >= renewalTime(createdAt, expiresAt, secret?.before)
}

export function signedIn({ target }: Pick<Survey, 'target'>, command: string): string {
  const variable = target.platform.sessionVariable
  return `\`driftwarden ${command}\`${variable ? ` with ${variable} set` : ''}`
}
