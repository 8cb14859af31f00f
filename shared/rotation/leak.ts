import type { Run } from '../core/run.ts'
import type { Secret } from '../core/secret.ts'
import { fingerprinter } from '../ledger/fingerprint.ts'
import type { SecretRecord, SecretValue } from '../ledger/secret-record.ts'
import type { LockedSecret } from './locked-secret.ts'
import { revokeDoomed } from './retire.ts'

/** Revokes and bars the current value, and each older one of ours that still works, since any may be the one that leaked. */
export async function revokeLeaked(locked: LockedSecret, reason: string): Promise<void> {
  await locked.save(
    (record) => {
      const isSuspect = ({ id, state, origin }: SecretValue): boolean =>
        state === 'active' && (id === record.current || origin !== undefined)
      const values = record.values.map(
        (value): SecretValue => (isSuspect(value) ? { ...value, state: 'doomed', leaked: true } : value),
      )
      return { ...record, values, rollingBackTo: undefined }
    },
    (journal) => journal.audit('revoke', locked.address, reason),
  )
  await revokeDoomed(locked)
}

/** Starts a generation with no value. Its delivery overwrites the leaked one in each consumer, with a stand-in. */
export async function withdrawLeaked(locked: LockedSecret): Promise<void> {
  const changedAt = locked.run.clock.now().toISOString()
  await locked.save(
    (record) => {
      const generation = record.generation + 1
      return { ...record, generation, changedAt, withdrawn: generation, resend: generation, urgent: true }
    },
    (journal) => journal.audit('withdraw', locked.address, 'The leaked value is taken out of its consumers.'),
  )
}

export async function isBarred(run: Run, record: SecretRecord | undefined, value: Secret): Promise<boolean> {
  return record?.barred?.includes(await fingerprinter(run.secrets)(value)) ?? false
}
