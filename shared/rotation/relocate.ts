import type { DeclaredSecret } from '../core/desired-state.ts'
import { secretLocation } from '../core/secret-location.ts'
import { isIssuedId, isLaterThan, unknownVersions, withDispute } from '../ledger/evidence.ts'
import { Journal } from '../ledger/journal.ts'
import { type Lease, withLease } from '../ledger/lease.ts'
import { bundlePage } from '../ledger/page.ts'
import { recordOf, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import { listStore } from './check-store.ts'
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
    const from = secrets.has(address) ? address : (movedFrom ?? address)
    const record = secrets.get(from)
    if (!record) return
    const moved = record.location === location ? record : await carry(run, secret, record, lease)
    await lease.keep()
    await run.ledger.update(name, (draft) => {
      lease.assertHeld()
      draft.secrets.delete(from)
      draft.secrets.set(address, moved)
      if (from !== address) new Journal(run, name, draft).renamed([{ from, to: address }])
    })
  })
}

async function carry(
  run: RotationRun,
  secret: DeclaredSecret,
  record: SecretRecord,
  lease: Lease,
): Promise<SecretRecord> {
  const { secrets: store, clock } = run
  const { bundle, location, origin } = secret
  const isOwn = (place: string): boolean => place.startsWith(secretLocation({ bundle }, ''))
  const there = await store.current(location)
  const isKnown = record.values.some(({ id }) => id === there?.id)
  // What a rename left behind is older than the value that is coming back, and may have been revoked.
  const isLeftOver =
    there &&
    isOwn(location) &&
    !isLaterThan(
      record.values.filter(({ id }) => id === record.current),
      there,
    )
  const isTaken = there && !isKnown && !isLeftOver
  // The move was made before, and a restore has forgotten it. The next look at the store finds what came after.
  if (isTaken && origin && isIssuedId(there.id)) return { ...record, location }
  // A bundle may have lost its grant to an outside location, so nothing is copied out of one.
  if (isTaken || !isOwn(record.location)) {
    const supersededAt = clock.now().toISOString()
    const values = record.values.map((value) => (value.id === record.current ? { ...value, supersededAt } : value))
    return { ...record, location, values, current: undefined, previous: undefined }
  }
  // What the ledger lacks moves too, so that `recover` finds it.
  const listing = await listStore(run, record.location)
  const unknown = origin ? unknownVersions(record.values, listing) : []
  const current = unknown.find((id) => id === listing.current?.id) ?? record.current
  for (const id of [...record.values.flatMap(({ id, state }) => (state === 'ended' ? [] : id)), ...unknown]) {
    const value = await store.read(record.location, id)
    if (value) await store.stage(location, id, value)
    if (!value || id !== current) continue
    // A run that has stood still must not put this value back over one that has been issued since.
    await lease.keep()
    await store.promote(location, id)
  }
  return withDispute({ ...record, location }, { versions: unknown })
}
