import type { Run } from '../core/run.ts'
import type { StoreListing } from '../ledger/evidence.ts'
import { describeDispute, unknownVersions, withDispute } from '../ledger/evidence.ts'
import type { LockedSecret } from './locked-secret.ts'
import { NeedsPerson } from './needs-person.ts'

export async function listStore({ secrets }: Run, location: string): Promise<StoreListing> {
  const [current, versions] = await Promise.all([secrets.current(location), secrets.versions(location)])
  return { current, versions }
}

/** Holds the record against the store's versions, and saves a dispute if it lacks any of ours. */
export async function checkStore(locked: LockedSecret): Promise<void> {
  const versions = unknownVersions(locked.record.values, await listStore(locked.run, locked.record.location))
  if (versions.length > 0) await locked.save((record) => withDispute(record, { versions }))
}

export function assertUndisputed({ address, record }: LockedSecret): void {
  if (record.dispute) throw new NeedsPerson(describeDispute(address, record.dispute))
}
