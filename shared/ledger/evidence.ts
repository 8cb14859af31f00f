import { randomUUID } from 'node:crypto'
import type { Address } from '../core/address.ts'
import { millisecondsSince } from '../core/clock.ts'
import { MINUTE } from '../core/duration.ts'
import type { SecretVersion } from '../core/runtime.ts'
import { plural, someOf } from '../core/text.ts'
import type { Binding, Sent } from './binding.ts'
import type { Dispute, SecretRecord, SecretValue } from './secret-record.ts'
import { currentValue, isAhead, versionTag } from './secret-record.ts'

// The ledger is a memory, and may be restored from a backup. These functions hold a secret's record against what can
// be seen: the versions in the store, and what the consumers' markers say that they hold.

/** Ends the id of each version that we issue, so that the store tells ours from what someone supplied. */
const ISSUED = 'd21f7a2d'
/** Enough for a message. `recover` reads every consumer again. */
const CONSUMERS_KEPT = 20

export function newIssuedId(): string {
  return randomUUID().slice(0, -ISSUED.length) + ISSUED
}

export function isIssuedId(id: string): boolean {
  return id.endsWith(ISSUED)
}

/** A place in the store, with its versions oldest first. */
export interface StoreListing {
  current?: SecretVersion
  versions: readonly SecretVersion[]
}

/** Versions that we issued and the record lacks. It forgets old ones on purpose, so only later ones count, or the current. */
export function unknownVersions(values: readonly SecretValue[], { current, versions }: StoreListing): string[] {
  const known = new Set(values.map(({ id }) => id))
  const lastKnown = versions.findLastIndex(({ id }) => known.has(id))
  const later =
    lastKnown < 0 ? versions.filter((version) => isLaterThan(values, version)) : versions.slice(lastKnown + 1)
  const ids = [...later, ...(current ? [current] : [])].map(({ id }) => id)
  return [...new Set(ids)].filter((id) => isIssuedId(id) && !known.has(id))
}

export function isLaterThan(values: readonly SecretValue[], { createdAt }: SecretVersion): boolean {
  return values.every((value) => Date.parse(value.createdAt) <= createdAt.getTime())
}

/** What one field was last sent. */
export interface Holding {
  consumer: Address
  sent: Sent
}

export function holdingOf(consumer: Address, binding: Binding | undefined, path: string): Holding | undefined {
  const sent = binding?.sent?.[path]
  return sent && { consumer, sent: { ...sent, at: sent.at ?? binding?.writtenAt } }
}

/** Whether sending the record's value could undo a later one. A supplied value that is the same, or newer, cannot. */
export function contradicts({ sent }: Holding, record: SecretRecord): boolean {
  const current = currentValue(record)
  if (!current || !isAhead(sent, record)) return false
  if (current.origin || isIssuedId(current.id)) return true
  return sent.version !== versionTag(current.id) && !(Date.parse(current.createdAt) > Date.parse(sent.at ?? ''))
}

/** Blocks the secret until `recover`. With no evidence that is new, it gives the same record. */
export function withDispute(
  record: SecretRecord,
  { versions = [], holdings = [] }: { versions?: readonly string[]; holdings?: readonly Holding[] },
): SecretRecord {
  const before = record.dispute ?? { versions: [], consumers: [] }
  const lacking = versions.filter(
    (id) => !before.versions.includes(id) && !record.values.some((value) => value.id === id),
  )
  const ahead = holdings.filter((holding) => contradicts(holding, record)).map(({ consumer }) => consumer)
  if (lacking.length + ahead.length === 0) return record
  const consumers = [...new Set([...before.consumers, ...ahead])].slice(0, CONSUMERS_KEPT)
  return { ...record, dispute: { versions: [...before.versions, ...lacking], consumers, value: record.current } }
}

export function describeDispute(address: Address, dispute: Dispute): string {
  return `${evidenceOf(dispute)} Nothing of it is sent, issued or retired. Run \`driftwarden recover ${address}\`.`
}

export function evidenceOf({ versions, consumers }: Dispute): string {
  const evidence = [
    versions.length > 0 && `the store has ${plural(versions.length, 'value')} that we issued and it lacks`,
    consumers.length > 0 && `a later value than it knows was sent to ${someOf(consumers)}`,
  ]
  return `The ledger is behind, as after a restore: ${evidence.filter(Boolean).join(', and ')}.`
}

/** An older version that is still current after this long is no stale read: someone moved the label back. */
const STALE_FOR = 10 * MINUTE

/** Whether the store's current version is one that the record has yet to take in. */
export function isNewVersion(
  record: SecretRecord | undefined,
  version: SecretVersion | undefined,
  now: Date,
  listed?: readonly SecretVersion[],
): boolean {
  if (!version || version.id === record?.current || record?.rollingBackTo) return false
  const known = record?.values.find(({ id }) => id === version.id)
  if (known && (known.state !== 'active' || record?.dispute)) return false
  const older = known || isOlderThanCurrent(record, version, listed)
  return !older || millisecondsSince(record?.changedAt ?? '', now) > STALE_FOR
}

/**
 * Whether a version was stored before the record's current value. It goes by the store's date for that value if
 * `listed` has it, since the record's own date may come from our clock, which can differ from the store's.
 */
export function isOlderThanCurrent(
  record: SecretRecord | undefined,
  version: SecretVersion,
  listed: readonly SecretVersion[] = [],
): boolean {
  const current = currentValue(record)
  if (!current || version.id === current.id) return false
  return version.createdAt < (listed.find(({ id }) => id === current.id)?.createdAt ?? new Date(current.createdAt))
}
