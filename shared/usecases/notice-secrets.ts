import type { DeclaredSecret, Estate } from '../core/estate.ts'
import { inParallel } from '../core/parallel.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { findArrivals, recordArrivals } from '../rotation/notice.ts'
import { hasMoved, relocate } from '../rotation/relocate.ts'
import { withIssuers } from './connect.ts'
import { type Engine, readSecretRecords } from './engine.ts'
import { type SecretScope, secretsIn } from './secret-scope.ts'

/** Carries out renames, and records each new value that someone else has put in the store. */
export async function noticeSecrets(engine: Engine, estate: Estate, scope: SecretScope): Promise<SecretRecords> {
  const secrets = secretsIn(estate, scope)
  let records = await readSecretRecords(engine, estate)
  const moved = secrets.filter((secret) => hasMoved(secret, records))
  if (moved.length > 0) {
    await inParallel(moved, (secret) => relocate(withIssuers(engine, estate), secret))
    records = await readSecretRecords(engine, estate)
  }
  const isSuspect = (secret: DeclaredSecret): boolean => scope.suspects?.(secret, records.get(secret.address)) ?? false
  await recordArrivals(engine, secrets, await findArrivals(engine, secrets, records, isSuspect))
  return readSecretRecords(engine, estate)
}
