import { addressOf, parseAddress, SECRET_KIND } from '../../core/address.ts'
import { type Fields, isFields } from '../../core/data.ts'
import type { DeclaredSecret } from '../../core/desired-state.ts'
import { hostRefusal, iamRefusal, vaultRefusal } from '../../core/grants.ts'
import type { Reach } from '../../core/issuer.ts'
import type { Policy } from '../../core/policy.ts'
import { type RotationSettings, rotationSettings } from '../../core/rotation-settings.ts'
import { secretLocation } from '../../core/secret-location.ts'
import type { Path } from '../entry.ts'
import type { Grant } from './config.ts'
import { addressClaims, type Declaration, type Input, type KeyClaim, type Reference, Refusal } from './declaration.ts'
import { grantedLocation } from './store.ts'

const rotationKeys = rotationSettings.strip()

export function checkSecret(input: Input): Declaration {
  const { entry, document, scope } = input
  const { name: bundle } = scope.grant
  const settings: Fields = isFields(document.spec.issuer) ? document.spec.issuer : {}
  const issuer = scope.catalog.issuers.get(String(settings.type))
  const reach = issuer?.reach(settings) ?? {}
  assertGranted(reach, scope.grant, ['spec', 'issuer'])
  const declared = declaredSecret(input)
  const verify = declared.verify ?? issuer?.verify?.(settings)
  const secret = {
    ...declared,
    ...(issuer && { origin: { issuer: issuer.name, settings } }),
    ...(verify && { verify }),
  }
  const needs = issuer?.needs(settings) ?? []
  const references = needs.map((need) => secretReference(bundle, need.secret, ['spec', 'issuer']))
  const claims = secretClaims(secret)
  // A rotation needs both of a user's slots. IAM reads a name in any case.
  if (reach.iamUser) claims.push({ key: `the IAM user ${reach.iamUser.toLowerCase()}`, path: ['spec', 'issuer'] })
  return { address: secret.address, bundle, entry, secret, claims, references }
}

function assertGranted({ urls = [], vaultServer, iamUser }: Reach, grant: Grant, path: Path): void {
  const refusal = [
    ...urls.map((url) => hostRefusal(grant, url)),
    vaultServer && vaultRefusal(grant, vaultServer),
    iamUser && iamRefusal(grant, iamUser),
  ].find(Boolean)
  if (refusal) throw new Refusal(path, refusal)
}

export function declaredSecret({ entry, document, policy, scope: { grant } }: Input): DeclaredSecret {
  const { name, moved_from: former } = document
  const { store, ...rotation }: RotationSettings = rotationKeys.parse(document.spec)
  if (rotation.verify) assertGranted({ urls: [rotation.verify.url] }, grant, ['spec', 'verify', 'url'])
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
