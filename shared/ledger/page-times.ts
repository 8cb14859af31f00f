import type { Table } from '../core/table.ts'
import type { Page } from './page.ts'
import type { SecretRecord, SecretValue } from './secret-record.ts'

// Every time on a page that our own clock gave. A platform's, such as a binding's `createdAt`, is not among them.

/**
 * What a time is used for, which decides the safe way to correct it.
 * - `age`: something is due once this is long enough ago, or is looked for from then on.
 * - `wait`: something is removed or revoked once this is long enough ago. Without it, the wait starts again.
 * - `moment`: when something happened. A backoff or another short wait may run from it.
 * - `change`: the same, where it must not seem to have happened during the run that corrects it.
 * - `event`: its place in the order of alerts.
 * - `search`: the end of a short search.
 * - `end`: rightly in the future, but it may have been counted from the time `from`.
 */
export type Role = 'age' | 'wait' | 'moment' | 'change' | 'event' | 'search' | 'end'

export interface RecordedTime {
  time: string
  role: Role
  /** With `field`, it names this time within its page. */
  place: string
  field: string
  from?: string
}

/** Gives the time to keep. Only for a `wait` may that be undefined. */
export type Visit = (recorded: RecordedTime) => string | undefined

/** The page with each time as `visit` gives it. What does not change is shared. */
export function mapTimes(page: Page, visit: Visit): Page {
  function at<T extends object>(entry: T, place: string, roles: { [Field in keyof T]?: Role }, from?: string): T {
    let result = entry
    for (const field in roles) {
      const [time, role] = [entry[field], roles[field]]
      if (typeof time !== 'string' || !role) continue
      const kept = visit({ time, role, place, field, from })
      if (kept !== time) result = { ...result, [field]: kept }
    }
    return result
  }
  const ofValue = (value: SecretValue, address: string): SecretValue => {
    const place = `${address} ${value.id}`
    const timed = at(value, place, VALUE_ROLES)
    // An issuer may give a lifetime, which we add to our clock. A platform's own token has the platform's expiry.
    return value.origin && 'issuer' in value.origin ? at(timed, place, { expiresAt: 'end' }, value.createdAt) : timed
  }
  const ofSecret = (record: SecretRecord, address: string): SecretRecord => ({
    ...at(record, address, { changedAt: 'change' }),
    failures: record.failures && at(record.failures, `${address} failures`, { at: 'moment' }),
    unverified: record.unverified && at(record.unverified, `${address} unverified`, { at: 'moment' }),
    unreadable: record.unreadable && at(record.unreadable, `${address} unreadable`, { since: 'moment' }),
    values: record.values.map((value) => ofValue(value, address)),
  })
  return {
    ...page,
    bindings: each(page.bindings, (binding, address) =>
      at(binding, address, { orphanedAt: 'wait', writtenAt: 'moment' }),
    ),
    intents: each(page.intents, (intent, address) => at(intent, address, { at: 'age', unclearSince: 'wait' })),
    attempts: each(page.attempts, ({ heals, failures, ...rest }, address) => ({
      ...rest,
      heals: heals && at(heals, `${address} heals`, { at: 'moment' }),
      failures: failures && at(failures, `${address} failures`, { at: 'moment' }),
    })),
    secrets: each(page.secrets, ofSecret),
    findings: each(page.findings, (open, key) => ({
      ...open,
      finding: at(open.finding, key, { first_seen: 'moment' }),
    })),
    outbox: page.outbox.map((entry) => ({ ...entry, event: at(entry.event, entry.event.id, { time: 'event' }) })),
    requests: page.requests.map((request) => ({
      ...at(request, request.id, { at: 'moment' }),
      waiting: request.waiting && at(request.waiting, `${request.id} waiting`, { since: 'moment', at: 'moment' }),
    })),
    ...(page.quarantines && {
      quarantines: page.quarantines.map((one) => ({
        ...at(one, `quarantine ${one.id}`, { at: 'moment' }),
        release: one.release && at(one.release, `release ${one.id}`, { at: 'moment' }),
      })),
    }),
    pauses: page.pauses.map((pause) => at(pause, `pause ${pause.target}`, { at: 'moment' })),
    silences: page.silences.map((silence) =>
      at(silence, `silence ${silence.address}`, { at: 'moment', until: 'end' }, silence.at),
    ),
  }
}

const VALUE_ROLES = {
  createdAt: 'age',
  restoredAt: 'age',
  supersededAt: 'moment',
  releasedAt: 'wait',
  searchUntil: 'search',
} as const

function each<T>(entries: Table<T>, map: (entry: T, key: string) => T): Table<T> {
  const result = entries.copy()
  for (const [key, entry] of entries) {
    const mapped = map(entry, key)
    if (mapped !== entry) result.set(key, mapped)
  }
  return result
}
