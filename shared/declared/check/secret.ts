import { addressOf, parseAddress, SECRET_KIND } from '../../core/address.ts'
import { type Fields, isFields } from '../../core/data.ts'
import type { DeclaredSecret } from '../../core/desired-state.ts'
import { globSource } from '../../core/ignore-path.ts'
import type { Policy } from '../../core/policy.ts'
import { type RotationSettings, rotationSettings } from '../../core/rotation-settings.ts'
import { secretLocation } from '../../core/secret-location.ts'
import type { Path } from '../entry.ts'
import type { Grant } from './config.ts'
import { addressClaims, type Declaration, type Input, type KeyClaim, type Reference, Refusal } from './declaration.ts'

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
    location: store === undefined ? secretLocation({ bundle: grant.name }, name) : granted(store, grant),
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

/** `store:` reaches only what the administrator has granted, so that no bundle can read another's secrets. */
function granted(store: string, { name, secrets = [] }: Grant): string {
  const refusal = (message: string): Refusal => new Refusal(['spec', 'store'], message)
  // A step such as `..` would lead out of a grant, where the store is a folder.
  const steps = store.replace(/^\//, '').split('/')
  if (store.length > 2048 || steps.some((step) => !/^[\w+=.@:!-]+$/.test(step) || /^\.+$/.test(step))) {
    throw refusal('write the name or ARN of a secret, with no empty, "." or ".." part')
  }
  if (steps[0]?.toLowerCase() === 'internal') throw refusal("internal/ is for Driftwarden's own keys: use another name")
  if (!secrets.some((glob) => new RegExp(`^${globSource(glob, '.*')}$`).test(store))) {
    throw refusal(`bundle ${name} is not granted this secret: have it added to bundles.${name}.secrets`)
  }
  return store
}
