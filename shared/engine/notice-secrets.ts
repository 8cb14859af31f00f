import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import { isOwnLocation } from '../core/secret-location.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { formerRecords } from '../ledger/secret-record.ts'
import { recordStoreChanges, type StoreChange, unreadableStore } from '../rotation/notice.ts'
import { hasMoved, relocate } from '../rotation/relocate.ts'
import { verifySupplied } from '../rotation/verify-supplied.ts'
import { withIssuers } from './connect.ts'
import { bundlesOnRecord, type Engine, readSecretRecords } from './engine.ts'
import { searchStores } from './search-stores.ts'
import { type SecretScope, secretsIn } from './secret-scope.ts'
import { recordDigests } from './value-digests.ts'

/** Carries out renames, and records what the store has that the ledger lacks. */
export async function noticeSecrets(engine: Engine, desired: DesiredState, scope: SecretScope): Promise<SecretRecords> {
  const secrets = secretsIn(desired, scope)
  const bundles = await bundlesOnRecord(engine, desired.config)
  let records = await readSecretRecords(engine, desired, bundles)
  const moved = secrets.filter((secret) => hasMoved(secret, records))
  const stuck = (await inParallel(moved, (secret) => tryToMove(engine, desired, secret, records))).flat()
  if (moved.length > 0) records = await readSecretRecords(engine, desired, bundles)
  const inPlace = secrets.filter((secret) => !stuck.some((change) => change.secret === secret))
  const suspects = (secret: DeclaredSecret): boolean => scope.suspects?.(secret, records.get(secret.address)) ?? false
  const former = [...formerRecords(desired, records).values()]
  const changes = await searchStores(engine, { secrets: inPlace, records, suspects, former })
  await recordStoreChanges(engine, secrets, [
    ...stuck,
    ...(await verifySupplied(withIssuers(engine, desired), changes)),
  ])
  await recordDigests(engine, desired, await readSecretRecords(engine, desired), scope.only === undefined)
  return readSecretRecords(engine, desired)
}

/** A secret that cannot move to an outside place stays where it was, with a finding. */
async function tryToMove(
  engine: Engine,
  desired: DesiredState,
  secret: DeclaredSecret,
  records: SecretRecords,
): Promise<StoreChange[]> {
  try {
    await relocate(withIssuers(engine, desired), secret)
    return []
  } catch (error) {
    // One that is renamed too would pass for a new secret.
    if (isOwnLocation(secret.location) || !records.has(secret.address)) throw error
    return [unreadableStore(engine, secret, records, error)]
  }
}
