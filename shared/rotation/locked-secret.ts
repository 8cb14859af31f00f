import type { Address } from '../core/address.ts'
import type { Origin } from '../core/desired-state.ts'
import type { Fetch } from '../core/http.ts'
import type { Issuer } from '../core/issuer.ts'
import type { SecretRef } from '../core/placeholder.ts'
import type { Secret } from '../core/secret.ts'
import { Journal } from '../ledger/journal.ts'
import { type Lease, withLease } from '../ledger/lease.ts'
import type { LedgerRun } from '../ledger/ledger.ts'
import { bundlePage } from '../ledger/page.ts'
import type { SecretRecord } from '../ledger/secret-record.ts'

export interface RotationRun extends LedgerRun {
  /** For `verify` requests. */
  fetch: Fetch
  /** The longest that one call to an issuer may take. */
  requestMs: number
  issuerFor(origin: Origin, secret: Address, lease?: Lease): Promise<Issuer>
  /** Another secret of the same bundle. */
  secretBeside(secret: Address, reference: SecretRef): Promise<Secret>
}

export interface SecretName {
  address: Address
  bundle: string
}

/** The sole right, for a while, to issue, promote and revoke one secret's values. */
export interface LockedSecret extends SecretName {
  run: RotationRun
  record: SecretRecord
  lease: Lease
  /** `change` is given the record as it is stored at that moment. */
  save(change: (record: SecretRecord) => SecretRecord, report?: (journal: Journal) => void): Promise<void>
}

/** `initial` stands in while the ledger has no record of the secret. */
export function withSecretLock<T>(
  run: RotationRun,
  { address, bundle }: SecretName,
  initial: SecretRecord,
  work: (locked: LockedSecret) => Promise<T>,
): Promise<T> {
  const name = bundlePage(bundle)
  return withLease(run, { name: `secrets/${address}`, requestMs: run.requestMs }, async (lease) => {
    const locked: LockedSecret = {
      run,
      address,
      bundle,
      lease,
      record: (await run.ledger.read(name)).secrets.get(address) ?? initial,
      async save(change, report) {
        await lease.keep()
        const page = await run.ledger.update(name, (draft) => {
          lease.assertHeld()
          draft.secrets.set(address, change(draft.secrets.get(address) ?? initial))
          report?.(new Journal(run, name, draft))
        })
        locked.record = page.secrets.get(address) ?? initial
      },
    }
    return work(locked)
  })
}

export function reportDone(
  { address, bundle }: SecretName,
  action: string,
  message: string,
): (journal: Journal) => void {
  return (journal) =>
    journal.report('driftwarden.rotation.completed', { address, bundle, action, severity: 'low', message })
}
