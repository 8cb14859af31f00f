import { addressOf, parseAddress, SECRET_KIND } from '../../core/address.ts'
import { type Fields, isFields } from '../../core/data.ts'
import type { DeclaredSecret } from '../../core/desired-state.ts'
import type { Policy } from '../../core/policy.ts'
import { type RotationSettings, rotationSettings } from '../../core/rotation-settings.ts'
import { secretLocation } from '../../core/secret-location.ts'
import type { Path } from '../entry.ts'
import { addressClaims, type Declaration, type Input, type KeyClaim, type Reference } from './declaration.ts'
import { grantedLocation } from './store.ts'

const rotationKeys = rotationSettings.strip()

export function checkSecret(input: Input): Declaration {
  const { entry, document, scope } = input
  const { name: bundle } = scope.grant
  const settings: Fields = isFields(document.spec.issuer) ? document.spec.issuer : {}
  const issuer = scope.catalog.issuers.get(String(settings.type))
  const secret = { ...declaredSecret(input), ...(issuer && { origin: { issuer: issuer.name, settings } }) }
  const needs = issuer?.needs(settings) ?? []
  const references = needs.map((need) => secretReference(bundle, need.secret, ['spec', 'issuer']))
  return { address: secret.address, bundle, entry, secret, claims: secretClaims(secret), references }
}

export function declaredSecret({ entry, document, policy, scope: { grant } }: Input): DeclaredSecret {
  const { name, moved_from: former } = document
  const { store, ...rotation }: RotationSettings = rotationKeys.parse(document.spec)
  return {
    ...rotation,
    address: addressOf(grant.name, SECRET_KIND, name),
    name,
    bundle: grant.name,
    policy,
    ...(former !== undefined && { movedFrom: addressOf(grant.name, SECRET_KIND, former) }),
    file: entry.file,
    line: entry.line,
    location: store === undefined ? secretLocation({ bundle: grant.name }, name) : grantedLocation(store, grant),
  }
}

/** A secret that a declaration names and nobody declares. */
export function implicitSecret(address: string, { bundle, entry }: Declaration, policy: Policy): DeclaredSecret {
  const { name } = parseAddress(address)
  const { file, line } = entry
  return { address, name, bundle, policy, file, line, location: secretLocation({ bundle }, name), implicit: true }
}

export function secretClaims(secret: DeclaredSecret): KeyClaim[] {
  const claims = addressClaims(secret)
  if (secret.origin) claims.push({ key: `issuing into ${secret.location}`, path: ['spec', 'store'] })
  return claims
}

export function secretReference(bundle: string, name: string, path: Path): Reference {
  return { by: 'secret', key: addressOf(bundle, SECRET_KIND, name), path }
}
