import type { Address } from '../core/address.ts'
import type { DeclaredSecret, DesiredState, Resource } from '../core/desired-state.ts'
import { currentValue } from '../ledger/secret-record.ts'
import { revokeLeaked, withdrawLeaked } from '../rotation/leak.ts'
import { withSecretLock } from '../rotation/locked-secret.ts'
import { newRecord } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import { type Engine, readSecretRecords } from './engine.ts'

/** What a withdrawal would break, as far as the declarations tell. */
export interface Withdrawal {
  address: Address
  /** The fields that it is taken out of. */
  consumers: { address: Address; path: string }[]
  /** What relies on those, such as the deployments that use their vault. */
  dependents: Address[]
  /** Consumers that are never written, and so keep it. */
  observed: Address[]
}

export function foreseeWithdrawal(desired: DesiredState, secret: DeclaredSecret): Withdrawal {
  const names = new Set(readersOf(desired, secret).map(({ address }) => address))
  const fieldsOf = ({ address, secrets }: Resource): Withdrawal['consumers'] =>
    secrets.flatMap((field) => (names.has(field.address) ? { address, path: field.path } : []))
  const resources = [...desired.resources.values()]
  const holders = resources.filter((resource) => fieldsOf(resource).length > 0)
  const written = holders.filter(({ policy }) => policy.mode !== 'observe')
  const broken = new Set(written.map(({ address }) => address))
  const parents = new Set(
    written.flatMap(({ kind, refs }) =>
      refs.flatMap(({ path, address }) => (path === kind.parent?.field && address) || []),
    ),
  )
  const relies = ({ dependsOn, refs }: Resource): boolean =>
    dependsOn.some((address) => broken.has(address)) ||
    refs.some(({ trait, address = '' }) => trait.usesSecrets && parents.has(address))
  return {
    address: secret.address,
    consumers: written.flatMap(fieldsOf),
    dependents: resources.flatMap((resource) =>
      relies(resource) && !broken.has(resource.address) ? resource.address : [],
    ),
    observed: holders.flatMap(({ address }) => (broken.has(address) ? [] : address)),
  }
}

/**
 * Marks a value that was just revoked, and that nothing has replaced, to be taken out of its consumers. Other bundles
 * that follow the same place in the store hold it too. Resolves to the secrets that are now to be delivered.
 */
export async function withdraw(
  engine: Engine,
  desired: DesiredState,
  secret: DeclaredSecret,
  reason: string,
): Promise<Address[]> {
  const record = (await readSecretRecords(engine, desired, [secret.bundle])).get(secret.address)
  const leaked = currentValue(record)
  if (!leaked?.leaked || record?.dispute) return []
  const withdrawn: Address[] = []
  for (const reader of readersOf(desired, secret)) {
    await withSecretLock(withIssuers(engine, desired), reader, newRecord(reader), async (locked) => {
      if (locked.record.current !== leaked.id) return
      if (currentValue(locked.record)?.state === 'active') await revokeLeaked(locked, reason)
      await withdrawLeaked(locked)
      withdrawn.push(reader.address)
    })
  }
  return withdrawn
}

function readersOf({ secrets }: DesiredState, secret: DeclaredSecret): DeclaredSecret[] {
  const follows = ({ address, location, origin }: DeclaredSecret): boolean =>
    address !== secret.address && location === secret.location && !origin
  return [secret, ...[...secrets.values()].filter(follows)]
}
