import { type Address, isOfKind, parseAddress, SECRET_KIND } from '../../../core/address.ts'
import { timestampAfter } from '../../../core/clock.ts'
import { groupBy } from '../../../core/data.ts'
import type { DeclaredSecret, DesiredState } from '../../../core/desired-state.ts'
import { toMilliseconds } from '../../../core/duration.ts'
import type { DriftEvent } from '../../../core/event.ts'
import { readConsumers } from '../../../engine/consumers.ts'
import { type Engine, readSecretRecords } from '../../../engine/engine.ts'
import { mayHoldAny } from '../../../ledger/history-index.ts'
import { bundlePage } from '../../../ledger/page.ts'
import { type Consumer, currentValue, recordOf, type SecretRecord } from '../../../ledger/secret-record.ts'
import { supersededValues } from '../../../rotation/retire.ts'
import { oldestFirst, walkHistory } from '../history.ts'
import type { KnownRename } from '../history-search.ts'
import { type Period, secondsBetween } from './period.ts'
import {
  asRotation,
  endsValue,
  isNewValue,
  isWithin,
  type RotationEntry,
  type RotationEvent,
  replay,
} from './rotations.ts'

export interface SecretEntry {
  /** For a credential that only `driftwarden.yaml` names, its place in the store. */
  address: string
  /** An issuer's type or the owning kind; null where someone else supplies the value. */
  issuer: string | null
  /** Its period, as it is declared today. */
  every: string | null
  /** `overdue` is late now, and `was_late` has been replaced since. `unknown`: the records cannot show either. */
  status: 'on_time' | 'overdue' | 'was_late' | 'no_schedule' | 'no_value' | 'revoked' | 'unknown' | 'undeclared'
  /** When its current value was made. */
  created_at: string | null
  /** When that value's period ends, or when it expires if that is sooner. */
  due_at: string | null
  /** Older values that we issued, and that still work. */
  overlapping: number
  consumers: { address: Address; path: string; behind: boolean }[]
  rotations: RotationEntry[]
}

interface Evidence extends Period {
  bundle?: string
  desired: DesiredState
  /** Those of the period, oldest first. */
  events: readonly DriftEvent[]
  renames: readonly KnownRename[]
}

const NOTHING_KNOWN = { issuer: null, every: null, created_at: null, due_at: null, overlapping: 0, consumers: [] }

/** Each declared secret, each that had events and is no longer declared, and Driftwarden's own credentials. */
export async function secretEntries(engine: Engine, evidence: Evidence): Promise<SecretEntry[]> {
  const { desired, since, until, bundle } = evidence
  const records = await readSecretRecords(engine, desired)
  const consumersOf = await readConsumers(engine, desired, records)
  const eventsOf = await rotationEvents(engine, evidence)
  const rotationsOf = (address: Address, record?: SecretRecord, every?: string): RotationEntry[] =>
    replay(eventsOf.get(address) ?? [], record, every ? toMilliseconds(every) : undefined).filter(
      ({ at }) => at >= since,
    )

  const declared = [...desired.secrets.values()].map((secret): SecretEntry => {
    const record = recordOf(records, secret)
    const entry = entryOf(secret, record, consumersOf(record), rotationsOf(secret.address, record, secret.every))
    const isKnown = !engine.ledger.knownDamaged().includes(bundlePage(secret.bundle))
    return { ...entry, status: isKnown ? statusOf(entry, record, until) : 'unknown' }
  })
  const former = [...eventsOf.keys()]
    .filter((address) => !desired.secrets.has(address))
    .map(
      (address): SecretEntry => ({ address, ...NOTHING_KNOWN, status: 'undeclared', rotations: rotationsOf(address) }),
    )
  const inBundles = new Set([...desired.secrets.values()].map(({ location }) => location))
  const own = [...new Set(desired.config.secrets.map(({ location }) => location))]
    .filter((location) => bundle === undefined && !inBundles.has(location))
    .map((address): SecretEntry => ({ address, ...NOTHING_KNOWN, status: 'no_schedule', rotations: [] }))
  const chosen = [...declared, ...former].filter(({ address }) => !bundle || parseAddress(address).scope === bundle)
  return [...chosen.sort((a, b) => a.address.localeCompare(b.address)), ...own]
}

function entryOf(
  { address, origin, every }: DeclaredSecret,
  record: SecretRecord | undefined,
  consumers: readonly Consumer[],
  rotations: RotationEntry[],
): Omit<SecretEntry, 'status'> {
  const { createdAt, expiresAt } = currentValue(record) ?? {}
  const endOfPeriod = createdAt && every && timestampAfter(createdAt, toMilliseconds(every))
  return {
    address,
    issuer: origin ? ('kind' in origin ? origin.kind : origin.issuer) : null,
    every: every ?? null,
    created_at: createdAt ?? null,
    due_at: [endOfPeriod, expiresAt].filter(Boolean).sort()[0] ?? null,
    overlapping: record ? supersededValues(record).length : 0,
    consumers: consumers.map(({ generation, ...field }) => ({
      ...field,
      behind: generation < (record?.generation ?? 0),
    })),
    rotations,
  }
}

function statusOf(
  { every, rotations }: Omit<SecretEntry, 'status'>,
  record: SecretRecord | undefined,
  now: string,
): SecretEntry['status'] {
  const value = currentValue(record)
  if (record?.dispute) return 'unknown'
  if (!value) return 'no_value'
  if (value.expiresAt && value.expiresAt <= now) return 'overdue'
  if (value.state !== 'active') return 'revoked'
  // An expiry is a schedule only where an issuer renews the value ahead of it.
  if (!every) return value.expiresAt && value.origin ? 'on_time' : 'no_schedule'
  if (!isWithin(secondsBetween(value.createdAt, now), toMilliseconds(every))) return 'overdue'
  const verdicts = rotations.filter(endsValue).map(({ on_time }) => on_time)
  return verdicts.includes(false) ? 'was_late' : verdicts.includes(null) ? 'unknown' : 'on_time'
}

/** By present address, oldest first. They begin early enough to date the values that were replaced in the period. */
async function rotationEvents(
  engine: Engine,
  { since, events, renames }: Evidence,
): Promise<Map<Address, RotationEvent[]>> {
  const addressOf = presentAddress(renames)
  const ofSecrets = (some: readonly DriftEvent[]): RotationEvent[] =>
    some.filter(({ subject }) => isOfKind(subject, SECRET_KIND)).flatMap(asRotation)
  const bySecret = groupBy(ofSecrets(events), addressOf)
  const undated = new Set([...bySecret].flatMap(([address, its]) => (isDated(its, since) ? [] : address)))
  if (undated.size === 0) return bySecret

  const mayHold = mayHoldAny([...new Set([...undated].map((one) => `${parseAddress(one).scope}/${SECRET_KIND}`))])
  const earlier = walkHistory(engine, {
    matches: (event) => event.time < since && undated.has(addressOf(event)),
    mayBeIn: ({ index }) => mayHold(index),
  })
  for await (const { events, restUntil } of earlier) {
    for (const [address, more] of groupBy(ofSecrets(events), addressOf))
      bySecret.set(address, [...more, ...(bySecret.get(address) ?? [])].sort(oldestFirst))
    for (const address of undated) {
      const settled = bySecret.get(address)?.filter(({ time }) => time >= since || time > restUntil)
      if (isDated(settled ?? [], since)) undated.delete(address)
    }
    if (undated.size === 0) break
  }
  return bySecret
}

/** Whether these events tell the age of each value that they put out of use from `since` on. */
function isDated(events: readonly RotationEvent[], since: string): boolean {
  if (events.find(isNewValue)?.kind === 'first') return true
  return replay(events).every((entry) => entry.at < since || !endsValue(entry) || entry.age_seconds !== null)
}

/** Follows the renames since an event. A name that is used again afterwards is another secret's. */
function presentAddress(renames: readonly KnownRename[]): (event: DriftEvent) => Address {
  const inOrder = renames
    .filter(({ from }) => isOfKind(from, SECRET_KIND))
    .sort((a, b) => ((a.at ?? '~') < (b.at ?? '~') ? -1 : 1))
  return ({ subject, time }) =>
    inOrder.reduce((address, { from, to, at = time }) => (from === address && time <= at ? to : address), subject)
}
