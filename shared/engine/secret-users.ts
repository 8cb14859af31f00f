import { type Address, addressOf, SECRET_KIND } from '../core/address.ts'
import type { Catalog } from '../core/catalog.ts'
import { groupBy } from '../core/data.ts'
import type { DesiredState } from '../core/desired-state.ts'

/** For each secret, the fields and issuers that use it, with the key that each picks. */
export function secretUsers(
  { resources, secrets }: DesiredState,
  { issuers }: Catalog,
): Map<Address, { key?: string }[]> {
  const fields = [...resources.values()].flatMap((resource) => resource.secrets)
  const needs = [...secrets.values()].flatMap(({ bundle, origin }) => {
    const references = origin && 'issuer' in origin ? issuers.get(origin.issuer)?.needs(origin.settings) : undefined
    return (references ?? []).map(({ secret, key }) => ({ address: addressOf(bundle, SECRET_KIND, secret), key }))
  })
  return groupBy([...fields, ...needs], ({ address }) => address)
}

/** The secrets that go with a refresh token. The platform renews such a grant, so their own expiry ends nothing. */
export function renewedSecrets({ resources }: DesiredState): Set<Address> {
  const grants = [...resources.values()].filter(({ secrets }) => secrets.some(({ trait }) => trait.secret === 'once'))
  return new Set(grants.flatMap(({ secrets }) => secrets.map(({ address }) => address)))
}
