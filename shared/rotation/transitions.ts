import { randomUUID } from 'node:crypto'
import { timestampAfter } from '../core/clock.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { MINUTE } from '../core/duration.ts'
import type { SecretRecord, SecretValue } from '../ledger/secret-record.ts'

// Every change to a secret's record, as a pure function.

/** Enough for a stale read of the store to show a version that we know. */
const ENDED_KEPT = 10
/** How long after an unclear issue call its token may still turn up. */
const STRAY_SEARCH = 15 * MINUTE

export function newRecord(secret: DeclaredSecret): SecretRecord {
  const { location } = secret
  return { lineage: randomUUID().slice(0, 8), location, generation: 0, declaredVersion: versionOf(secret), values: [] }
}

/** Undefined with no declaration, and empty for a declaration with no `version:`. */
export function versionOf({ implicit, version = '' }: DeclaredSecret): string | undefined {
  return implicit ? undefined : String(version)
}

export function pendingValue(record: SecretRecord | undefined): SecretValue | undefined {
  return record?.values.find(({ state }) => state === 'pending')
}

export function withValue(record: SecretRecord, value: SecretValue): SecretRecord {
  return { ...record, values: [...record.values.filter(({ id }) => id !== value.id), value] }
}

export function amend(record: SecretRecord, id: string, change: Partial<SecretValue>): SecretRecord {
  return { ...record, values: record.values.map((value) => (value.id === id ? { ...value, ...change } : value)) }
}

/** Gives up a value that was never promoted. With no handle, we cannot be sure that nothing was issued. */
export function abandon(record: SecretRecord, id: string, now: Date, refused = false): SecretRecord {
  const unsure = !refused && !record.values.find((value) => value.id === id)?.handle
  const search = unsure
    ? { searchUntil: timestampAfter(now, STRAY_SEARCH) }
    : { searchUntil: undefined, existing: undefined }
  return amend(record, id, { state: 'doomed', ...search })
}

/** Starts a new generation. Making the current value current again means that it is to be sent again. */
export function makeCurrent(record: SecretRecord, id: string, now: Date, byPerson = false): SecretRecord {
  const generation = record.generation + 1
  const changedAt = now.toISOString()
  const again = id === record.current
  const values = record.values.map((value): SecretValue => {
    if (value.id === id)
      return { ...value, state: 'active', generation, supersededAt: undefined, releasedAt: undefined }
    return value.id === record.current ? { ...value, supersededAt: changedAt } : value
  })
  return tidy({
    ...record,
    generation,
    changedAt,
    values,
    current: id,
    previous: again ? record.previous : record.current,
    resend: again ? generation : record.resend,
    urgent: byPerson || undefined,
    lost: again ? record.lost : undefined,
    unverified: again ? record.unverified : undefined,
    withdrawn: undefined,
    rollingBackTo: undefined,
    noRoom: undefined,
    failures: undefined,
  })
}

export function end(record: SecretRecord, id: string): SecretRecord {
  const cleared = { origin: undefined, expiresAt: undefined, searchUntil: undefined, trouble: undefined }
  return tidy(amend(record, id, { state: 'ended', ...cleared }))
}

/** Forgets old values that there is nothing to do about. */
export function tidy(record: SecretRecord): SecretRecord {
  const isSpent = ({ id, state, origin }: SecretValue): boolean =>
    id !== record.current && id !== record.previous && (state === 'ended' || (state === 'active' && !origin))
  const forgotten = new Set(record.values.filter(isSpent).slice(0, -ENDED_KEPT))
  return { ...record, values: record.values.filter((value) => !forgotten.has(value)) }
}

export function hasExpired({ expiresAt }: SecretValue, now: Date): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= now.getTime()
}
