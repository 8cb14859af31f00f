import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import { inParallel } from '../core/parallel.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { findNewVersions, recordNewVersions } from '../rotation/notice.ts'
import { hasMoved, relocate } from '../rotation/relocate.ts'
import { withIssuers } from './connect.ts'
import { type Engine, readSecretRecords } from './engine.ts'
import { type SecretScope, secretsIn } from './secret-scope.ts'

/** Carries out renames, and records each new value that someone else has put in the store. */
export async function noticeSecrets(engine: Engine, desired: DesiredState, scope: SecretScope): Promise<SecretRecords> {
  const secrets = secretsIn(desired, scope)
  let records = await readSecretRecords(engine, desired)
  const moved = secrets.filter((secret) => hasMoved(secret, records))
  if (moved.length > 0) {
    await inParallel(moved, (secret) => relocate(withIssuers(engine, desired), secret))
    records = await readSecretRecords(engine, desired)
  }
  const isSuspect = (secret: DeclaredSecret): boolean => scope.suspects?.(secret, records.get(secret.address)) ?? false
  await recordNewVersions(engine, secrets, await findNewVersions(engine, secrets, records, isSuspect))
  return readSecretRecords(engine, desired)
}
