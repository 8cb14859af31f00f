import type { Resource } from '../core/estate.ts'
import type { Live } from '../core/kind.ts'
import { renewalTime } from '../core/rotation-settings.ts'
import { currentValue } from '../ledger/secret-record.ts'
import type { Assessment } from './assess.ts'
import { ownedRecord, secretOwnedBy } from './bind.ts'
import type { Situation } from './decide.ts'
import type { Verdict } from './mandate.ts'
import type { Subject, Survey } from './survey.ts'

/** For a declaration that owns a secret. Its resource cannot be edited, so any drift calls for a new one. */
export function decideMint(
  { survey, mandate, now }: Situation,
  subject: Subject,
  { differences }: Assessment,
): Verdict {
  const { resource, live, ended } = subject
  const { address, bundle, name, policy } = resource
  if (!mandate.attended && policy.mode !== 'auto') return {}
  if (live && differences.length === 0 && !isExpiring(survey, resource, live, now)) return {}

  const revokedByUs = (currentValue(ownedRecord(survey, resource))?.state ?? 'active') !== 'active'
  if (ended && ended !== 'expired' && !revokedByUs && !policy.recreate && !mandate.recreate) {
    const command = signedIn(survey, `rotate ${name}`)
    return { blocked: `It was ${ended}, perhaps on purpose. To mint a new one, run ${command}.` }
  }
  if (mandate.attended) return { step: { address, bundle, action: 'mint', id: live?.id, differences, secrets: [] } }
  // Rotation itself reports a token that is only due.
  return live && differences.length === 0
    ? {}
    : { blocked: `Only a person can mint one. Run ${signedIn(survey, 'rotate --due')}.` }
}

export function isExpiring(survey: Survey, resource: Resource, { createdAt, expiresAt }: Live, now: Date): boolean {
  const secret = survey.estate.secrets.get(secretOwnedBy(resource))
  return createdAt !== undefined && expiresAt !== undefined && now >= renewalTime(createdAt, expiresAt, secret?.before)
}

export function signedIn({ target }: Pick<Survey, 'target'>, command: string): string {
  const variable = target.platform.sessionVariable
  return `\`driftwarden ${command}\`${variable ? ` with ${variable} set` : ''}`
}
