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
