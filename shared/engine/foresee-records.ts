import type { Address } from '../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { withDispute } from '../ledger/evidence.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'
import { formerRecords, recordOf } from '../ledger/secret-record.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { withStoreChange } from '../rotation/notice.ts'
import { newRecord } from '../rotation/transitions.ts'
import type { Engine } from './engine.ts'
import { bundlesOnRecord, readSecretRecords } from './engine.ts'
import { searchStores } from './search-stores.ts'

/** The records as they will be once the store and these reads have been taken in. */
export async function foreseeRecords(
  engine: Engine,
  desired: DesiredState,
  secrets: readonly DeclaredSecret[],
  states: readonly TargetState[],
  isSuspect?: (secret: DeclaredSecret) => boolean,
): Promise<Map<Address, SecretRecord>> {
  const stored = await readSecretRecords(engine, desired, await bundlesOnRecord(engine, desired.config))
  // A plan may not read values, so it cannot tell that a new one is barred.
  const records = new Map<Address, SecretRecord>(
    [...stored].map(([address, record]) => [address, { ...record, barred: undefined }]),
  )
  const former = [...formerRecords(desired, records).values()]
  const suspects = (secret: DeclaredSecret): boolean => isSuspect?.(secret) || !recordOf(records, secret)
  for (const change of await searchStores(engine, { secrets, records, suspects, former })) {
    const record = recordOf(records, change.secret) ?? newRecord(change.secret)
    records.set(change.secret.address, withStoreChange(record, change, engine.clock.now()))
  }
  for (const [address, holdings] of states.flatMap(({ disputes }) => [...disputes])) {
    const record = recordOf(records, desired.secrets.get(address))
    if (record) records.set(address, withDispute(record, { holdings }))
  }
  return records
}
