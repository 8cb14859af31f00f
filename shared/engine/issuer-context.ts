import { type Address, addressOf, parseAddress, SECRET_KIND, secretArgument } from '../core/address.ts'
import type { DesiredState } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { hostRefusal } from '../core/grants.ts'
import type { Fetch } from '../core/http.ts'
import type { IssuerContext } from '../core/issuer.ts'
import type { SecretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { secretLocation } from '../core/secret-location.ts'
import type { Lease } from '../ledger/lease.ts'
import { connectVault } from './connect-vault.ts'
import { storedSecret } from './credentials.ts'
import type { Engine } from './engine.ts'

/** What the issuer of one secret may use. Given a lease, it sends no request that could outlast it. */
export function issuerContext(engine: Engine, desired: DesiredState, address: Address, lease?: Lease): IssuerContext {
  const { config } = desired
  const grant = config.bundles.get(parseAddress(address).scope)
  const keepLease = async (): Promise<void> => lease?.keep()
  const leased =
    (fetch: Fetch): Fetch =>
    (url, init) =>
      keepLease().then(() => fetch(url, init))
  return {
    address,
    clock: engine.clock,
    keepLease,
    async fetch(url, init) {
      // A declaration's URLs have been checked, but an old value is revoked with the settings that it was issued by.
      const refusal = grant && hostRefusal(grant, url instanceof Request ? url.url : url)
      if (refusal) throw new UserError(refusal)
      return leased(engine.fetch)(url, init)
    },
    vault: (server) =>
      connectVault({ ...engine, fetchTrusting: (ca) => leased(engine.fetchTrusting(ca)) }, config, server),
    secret: (reference) => secretBeside(engine, desired, address, reference),
    protect: (value) => engine.redactor.remember(new Secret(value)),
  }
}

/** Another secret of the bundle that `address` is in. */
export function secretBeside(
  engine: Engine,
  { secrets }: DesiredState,
  address: Address,
  { secret: name, key }: SecretRef,
): Promise<Secret> {
  const bundle = parseAddress(address).scope
  const other = addressOf(bundle, SECRET_KIND, name)
  const location = secrets.get(other)?.location ?? secretLocation({ bundle }, name)
  return storedSecret(engine, location, { secret: secretArgument(other), key })
}
