import type { Address } from '../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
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
