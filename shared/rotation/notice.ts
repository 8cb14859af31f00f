import { millisecondsSince } from '../core/clock.ts'
import { groupBy } from '../core/data.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { MINUTE, SECOND } from '../core/duration.ts'
import { inParallel } from '../core/parallel.ts'
import type { Run } from '../core/run.ts'
import type { SecretVersion } from '../core/runtime.ts'
import { remotePlace } from '../core/secret-location.ts'
import { sentence } from '../core/text.ts'
import {
  isIssuedId,
  isNewVersion,
  isOlderThanCurrent,
  type StoreListing,
  unknownVersions,
  withDispute,
} from '../ledger/evidence.ts'
import { Journal } from '../ledger/journal.ts'
import type { LedgerRun } from '../ledger/ledger.ts'
import { bundlePage } from '../ledger/page.ts'
import { isSameFailure } from '../ledger/retry.ts'
import {
  currentValue,
  isLost,
  recordOf,
  type SecretRecord,
  type SecretRecords,
  type Unverified,
} from '../ledger/secret-record.ts'
import { listStore } from './check-store.ts'
import { isBarred } from './leak.ts'
import { reportDone } from './locked-secret.ts'
import { isBumped } from './schedule.ts'
import { abandon, makeCurrent, newRecord, pendingValue, versionOf, withValue } from './transitions.ts'

/** How long after a value was stored a read may still deny it. */
const STORE_LAG = 2 * MINUTE
const REREADS = 3

/** How the store and a secret's record differ. */
export interface StoreChange {
  secret: DeclaredSecret
  /** A current value that someone else put there. */
  supplied?: SuppliedVersion
  /** Versions that we issued. */
  unknown: string[]
  /** Set where the store has lost the current value, or has it again. */
  lost?: boolean
  /** Set where the version that failed verification is no longer the store's current one. */
  mended?: true
  /** Why a remote store could not be read, so that nothing else is known. False where it can be read again. */
  unreadable?: string | false
  /** The generation that it was judged against. */
  after: number
}

interface SuppliedVersion {
  version: SecretVersion
  barred: boolean
  /** Why it is held back, as of the last try. Finding a change never tries it: `verifySupplied` does. */
  unverified?: Unverified
}

export interface StoreSearch {
  secrets: readonly DeclaredSecret[]
  records: SecretRecords
  /** Those to read directly in any case. */
  suspects(secret: DeclaredSecret): boolean
  /** The records of secrets that are no longer declared. What one of them issued counts as supplied. */
  former?: readonly SecretRecord[]
}

/** Sweeps the store, and confirms each difference with a direct read. */
export async function findStoreChanges(run: Run, search: StoreSearch): Promise<StoreChange[]> {
  const { secrets, records, suspects } = search
  const others = secrets.filter((secret) => !suspects(secret))
  const swept = others.length > 0 ? await run.secrets.sweep(others.map(({ location }) => location)) : undefined
  const seemsChanged = (secret: DeclaredSecret): boolean => {
    const [record, version] = [recordOf(records, secret), swept?.get(secret.location)]
    const isUnknown = (id: string): boolean => !record?.values.some((value) => value.id === id)
    // After a rotation and its rollback, the current version is as it was.
    const { previous = '' } = version ?? {}
    const isStray = secret.origin && isIssuedId(previous) && isUnknown(previous)
    const mayBeLost = isLost(record) || (!version && expectsValue(secret, record))
    const isInDoubt = record?.unverified || record?.unreadable || (!version && remotePlace(secret.location))
    const mayBeNew = version && (isUnknown(version.id) || isNewVersion(record, version, run.clock.now()))
    return Boolean(isStray || mayBeLost || isInDoubt || mayBeNew)
  }
  const candidates = secrets.filter((secret) => suspects(secret) || seemsChanged(secret))
  const changes = await inParallel(candidates, (secret) =>
    readChange(run, secret, search).catch((error: unknown) => {
      if (!remotePlace(secret.location)) throw error
      return unreadableStore(run, secret, records, error)
    }),
  )
  return changes.filter(isAnyChange)
}

/** A remote store that fails holds up only the secrets that rest in it. */
export function unreadableStore(run: Run, secret: DeclaredSecret, records: SecretRecords, error: unknown): StoreChange {
  const after = recordOf(records, secret)?.generation ?? 0
  return { secret, unknown: [], unreadable: sentence(run.redactor.explain(error)), after }
}

function isAnyChange({ supplied, unknown, lost, mended, unreadable }: StoreChange): boolean {
  return unknown.length > 0 || [supplied, lost, mended, unreadable].some((news) => news !== undefined)
}

function expectsValue({ location }: DeclaredSecret, record: SecretRecord | undefined): boolean {
  return record?.location === location && currentValue(record)?.state === 'active'
}

/** Just after a value was stored, one read that finds none is not enough. */
async function staysAbsent(
  { secrets, clock }: Run,
  { location }: DeclaredSecret,
  record?: SecretRecord,
): Promise<boolean> {
  const isFresh = !isLost(record) && millisecondsSince(record?.changedAt ?? '', clock.now()) < STORE_LAG
  for (let again = 0; isFresh && again < REREADS; again++) {
    await clock.sleep(SECOND / 2)
    if (await secrets.current(location)) return false
  }
  return true
}

/** A secret with no issuer needs its versions only to tell a new value from a stale read. */
async function listSupplied({ secrets }: Run, location: string, record?: SecretRecord): Promise<StoreListing> {
  const current = await secrets.current(location)
  const isInDoubt = current && isOlderThanCurrent(record, current)
  return { current, versions: isInDoubt ? await secrets.versions(location) : [] }
}

async function readChange(
  run: Run,
  secret: DeclaredSecret,
  { records, former = [] }: StoreSearch,
): Promise<StoreChange> {
  const { location, origin } = secret
  const record = recordOf(records, secret)
  const listing = origin ? await listStore(run, location) : await listSupplied(run, location, record)
  const known = [record, ...former.filter((other) => other.location === location)].flatMap((one) => one?.values ?? [])
  const version = listing.current
  const lost = !version && expectsValue(secret, record) && (await staysAbsent(run, secret, record))
  const unverified = record?.unverified?.version === version?.id ? record?.unverified : undefined
  const change: StoreChange = {
    secret,
    unknown: origin ? unknownVersions(known, listing) : [],
    lost: lost === isLost(record) ? undefined : lost,
    mended: record?.unverified && !unverified ? true : undefined,
    unreadable: record?.unreadable && false,
    after: record?.generation ?? 0,
  }
  if (!version || change.unknown.includes(version.id)) return change
  if (!isNewVersion(record, version, run.clock.now(), listing.versions)) return change
  const value = record?.barred && (await run.secrets.read(location, version.id))
  const barred = value !== undefined && (await isBarred(run, record, value))
  return { ...change, supplied: { version, barred, unverified: secret.verify && unverified } }
}

export function isUsable(supplied: SuppliedVersion | undefined): boolean {
  return supplied !== undefined && !supplied.barred && !supplied.unverified
}

export function withStoreChange(
  record: SecretRecord,
  { supplied, unknown, lost, mended, unreadable }: StoreChange,
  now: Date,
): SecretRecord {
  if (unreadable) {
    const { since = now.toISOString(), message } = record.unreadable ?? {}
    return isSameFailure(message, unreadable) ? record : { ...record, unreadable: { since, message: unreadable } }
  }
  const read = unreadable === false ? { ...record, unreadable: undefined } : record
  const noted = lost === undefined ? read : { ...read, lost: lost ? record.current : undefined }
  const disputed = withDispute(mended ? { ...noted, unverified: undefined } : noted, { versions: unknown })
  return supplied ? withNewVersion(disputed, supplied, now) : disputed
}

/** A value that someone supplied outranks one that we were in the middle of issuing. */
export function withNewVersion(
  record: SecretRecord,
  { version, barred, unverified }: SuppliedVersion,
  now: Date,
  byPerson = false,
): SecretRecord {
  const { id, createdAt } = version
  const known = record.values.find((value) => value.id === id)
  const value = known ?? { id, state: 'active', createdAt: createdAt.toISOString() }
  if (barred) return withValue(record, { ...value, state: 'ended', leaked: true })
  if (unverified) return { ...record, unverified }
  const pending = pendingValue(record)
  const settled = { ...(pending ? abandon(record, pending.id, now) : record), unverified: undefined }
  const next = makeCurrent(withValue(settled, value), id, now, byPerson)
  // It settles which value is right, but not what became of those that we issued.
  return record.dispute?.versions.length ? next : { ...next, dispute: undefined }
}

/** Records the changes, and each `version:` that is no bump, with one write to a bundle's page. It needs no lease. */
export async function recordStoreChanges(
  run: LedgerRun,
  secrets: readonly DeclaredSecret[],
  changes: readonly StoreChange[],
): Promise<void> {
  const changeOf = new Map(changes.map((change) => [change.secret, change]))
  const writes = [...groupBy(secrets, ({ bundle }) => bundle)].map(([bundle, ofBundle]) =>
    run.ledger.update(bundlePage(bundle), (draft) => {
      for (const secret of ofBundle) {
        const change = changeOf.get(secret)
        let record = draft.secrets.get(secret.address)
        if (change?.after === (record?.generation ?? 0)) {
          // While a value is on its way, the holder of the secret's lease decides about a supplied one.
          const supplied = record?.rollingBackTo || pendingValue(record) ? undefined : change.supplied
          const replaces = record?.current !== undefined && isUsable(supplied)
          if (isAnyChange({ ...change, supplied }))
            record = withStoreChange(record ?? newRecord(secret), { ...change, supplied }, run.clock.now())
          const message = `Generation ${record?.generation} is current: someone put a new value in the store.`
          if (replaces) reportDone(secret, 'notice', message)(new Journal(run, bundlePage(bundle), draft))
        }
        if (record)
          draft.secrets.set(
            secret.address,
            isBumped(secret, record) ? record : { ...record, declaredVersion: versionOf(secret) },
          )
      }
    }),
  )
  await Promise.all(writes)
}
