import type { Address } from '../core/address.ts'
import type { DeclaredSecret, DesiredState, Target } from '../core/desired-state.ts'
import { mintingTarget } from '../core/desired-state.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'

export interface SecretScope {
  bundles: readonly string[]
  only?: Address
  /** Secrets to read directly, since a sweep of the store may lag by minutes. */
  suspects?(secret: DeclaredSecret, record: SecretRecord | undefined): boolean
}

export function secretsIn({ secrets }: DesiredState, { bundles, only }: SecretScope): DeclaredSecret[] {
  return [...secrets.values()].filter(
    ({ bundle, address }) => bundles.includes(bundle) && address === (only ?? address),
  )
}

/** The targets that mint these secrets. */
export function owningTargets({ secrets, config }: DesiredState, addresses: readonly string[]): Target[] {
  const names = new Set(addresses.map((address) => mintingTarget(secrets.get(address)?.origin)))
  return [...config.targets.values()].filter(({ name }) => names.has(name))
}
