import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { formerRecords } from '../ledger/secret-record.ts'
import { findStoreChanges, recordStoreChanges } from '../rotation/notice.ts'
import { hasMoved, relocate } from '../rotation/relocate.ts'
import { verifySupplied } from '../rotation/verify-supplied.ts'
import { withIssuers } from './connect.ts'
import { bundlesOnRecord, type Engine, readSecretRecords } from './engine.ts'
import { type SecretScope, secretsIn } from './secret-scope.ts'
import { recordDigests } from './value-digests.ts'

/** Carries out renames, and records what the store has that the ledger lacks. */
export async function noticeSecrets(engine: Engine, desired: DesiredState, scope: SecretScope): Promise<SecretRecords> {
  const secrets = secretsIn(desired, scope)
  const bundles = await bundlesOnRecord(engine, desired.config)
  let records = await readSecretRecords(engine, desired, bundles)
  const moved = secrets.filter((secret) => hasMoved(secret, records))
  if (moved.length > 0) {
    await inParallel(moved, (secret) => relocate(withIssuers(engine, desired), secret))
    records = await readSecretRecords(engine, desired, bundles)
  }
  const suspects = (secret: DeclaredSecret): boolean => scope.suspects?.(secret, records.get(secret.address)) ?? false
  const former = [...formerRecords(desired, records).values()]
  const changes = await findStoreChanges(engine, { secrets, records, suspects, former })
  await recordStoreChanges(engine, secrets, await verifySupplied(withIssuers(engine, desired), changes))
  await recordDigests(engine, desired, await readSecretRecords(engine, desired), scope.only === undefined)
  return readSecretRecords(engine, desired)
}
