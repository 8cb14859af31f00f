import type { DeclaredSecret } from '../core/desired-state.ts'
import { secretLocation } from '../core/secret-location.ts'
import { withLease } from '../ledger/lease.ts'
import { bundlePage } from '../ledger/page.ts'
import { recordOf, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import type { RotationRun } from './locked-secret.ts'

/** Whether a rename or a changed `store:` has yet to be carried out. */
export function hasMoved(secret: DeclaredSecret, records: SecretRecords): boolean {
  const record = recordOf(records, secret)
  return record !== undefined && (record.location !== secret.location || !records.has(secret.address))
}

/** Moves a secret's record, and copies its working values along unless the new place has a value of its own. */
export async function relocate(run: RotationRun, secret: DeclaredSecret): Promise<void> {
  const { address, bundle, location, movedFrom } = secret
  const name = bundlePage(bundle)
  await withLease(run, { name: `secrets/${address}`, requestMs: run.requestMs }, async (lease) => {
    const { secrets } = await run.ledger.read(name)
    const from = secrets[address] ? address : (movedFrom ?? address)
    const record = secrets[from]
    if (!record) return
    const moved = record.location === location ? record : await carry(run, secret, record)
    await lease.keep()
    await run.ledger.update(name, (draft) => {
      lease.assertHeld()
      delete draft.secrets[from]
      draft.secrets[address] = moved
    })
  })
}

async function carry(
  { secrets: store, clock }: RotationRun,
  { bundle, location }: DeclaredSecret,
  record: SecretRecord,
): Promise<SecretRecord> {
  const there = await store.current(location)
  const isOurs = record.values.some(({ id }) => id === there?.id)
  // A bundle may have lost its grant to an outside location, so nothing is copied out of one.
  if (!record.location.startsWith(secretLocation({ bundle }, '')) || (there && !isOurs)) {
    const supersededAt = clock.now().toISOString()
    const values = record.values.map((value) => (value.id === record.current ? { ...value, supersededAt } : value))
    return { ...record, location, values, current: undefined, previous: undefined }
  }
  for (const { id, state } of record.values) {
    const value = state === 'ended' ? undefined : await store.read(record.location, id)
    if (value) await store.stage(location, id, value)
    if (value && id === record.current) await store.promote(location, id)
  }
  return { ...record, location }
}
