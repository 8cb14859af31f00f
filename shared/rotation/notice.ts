import { millisecondsSince } from '../core/clock.ts'
import { groupBy } from '../core/data.ts'
import type { DeclaredSecret } from '../core/desired-state.ts'
import { MINUTE } from '../core/duration.ts'
import { inParallel } from '../core/parallel.ts'
import type { Run } from '../core/run.ts'
import type { SecretVersion } from '../core/runtime.ts'
import { Journal } from '../ledger/journal.ts'
import type { LedgerRun } from '../ledger/ledger.ts'
import { bundlePage } from '../ledger/page.ts'
import { currentValue, recordOf, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import { isBarred } from './leak.ts'
import { reportDone } from './locked-secret.ts'
import { isBumped } from './schedule.ts'
import { abandon, makeCurrent, newRecord, pendingValue, versionOf, withValue } from './transitions.ts'

/** An older version that is still current after this long is no stale read: someone moved the label back. */
const STALE_FOR = 10 * MINUTE

/** A current value in the store that someone else put there. */
export interface NewVersion {
  secret: DeclaredSecret
  version: SecretVersion
  barred: boolean
  /** The generation that it was judged against. */
  after: number
}

/** Sweeps the store, and confirms each difference with a direct read. Those in `suspects` are read directly in any case. */
export async function findNewVersions(
  run: Run,
  secrets: readonly DeclaredSecret[],
  records: SecretRecords,
  suspects: (secret: DeclaredSecret) => boolean,
): Promise<NewVersion[]> {
  const others = secrets.filter((secret) => !suspects(secret))
  const swept = others.length > 0 ? await run.secrets.sweep(others.map(({ location }) => location)) : undefined
  const isNew = (secret: DeclaredSecret, version: SecretVersion | undefined): version is SecretVersion =>
    isNewVersion(recordOf(records, secret), version, run.clock.now())
  const candidates = secrets.filter((secret) => suspects(secret) || isNew(secret, swept?.get(secret.location)))

  const newVersions = await inParallel(candidates, async (secret): Promise<NewVersion[]> => {
    const version = await run.secrets.current(secret.location)
    if (!isNew(secret, version)) return []
    const record = recordOf(records, secret)
    const value = record?.barred && (await run.secrets.read(secret.location, version.id))
    const barred = value !== undefined && (await isBarred(run, record, value))
    return [{ secret, version, barred, after: record?.generation ?? 0 }]
  })
  return newVersions.flat()
}

function isNewVersion(record: SecretRecord | undefined, version: SecretVersion | undefined, now: Date): boolean {
  if (!version || version.id === record?.current || record?.rollingBackTo) return false
  const known = record?.values.find(({ id }) => id === version.id)
  if (known && known.state !== 'active') return false
  const older = known || version.createdAt.getTime() < Date.parse(currentValue(record)?.createdAt ?? '')
  return !older || millisecondsSince(record?.changedAt ?? '', now) > STALE_FOR
}

/** A value that someone supplied outranks one that we were in the middle of issuing. */
export function withNewVersion(
  record: SecretRecord,
  { version, barred }: Pick<NewVersion, 'version' | 'barred'>,
  now: Date,
  byPerson = false,
): SecretRecord {
  const { id, createdAt } = version
  const known = record.values.find((value) => value.id === id)
  const value = known ?? { id, state: 'active', createdAt: createdAt.toISOString() }
  if (barred) return withValue(record, { ...value, state: 'ended', leaked: true })
  const pending = pendingValue(record)
  return makeCurrent(withValue(pending ? abandon(record, pending.id, now) : record, value), id, now, byPerson)
}

/** Records new versions, and each `version:` that is no bump, with one write to a bundle's page. It needs no lease. */
export async function recordNewVersions(
  run: LedgerRun,
  secrets: readonly DeclaredSecret[],
  newVersions: readonly NewVersion[],
): Promise<void> {
  const newVersionOf = new Map(newVersions.map((newVersion) => [newVersion.secret, newVersion]))
  const writes = [...groupBy(secrets, ({ bundle }) => bundle)].map(([bundle, ofBundle]) =>
    run.ledger.update(bundlePage(bundle), (draft) => {
      for (const secret of ofBundle) {
        const newVersion = newVersionOf.get(secret)
        let record = draft.secrets[secret.address]
        const isCurrent = newVersion?.after === (record?.generation ?? 0) && !record?.rollingBackTo
        // While a value is pending, the holder of the secret's lease decides.
        if (newVersion && isCurrent && !pendingValue(record)) {
          const replaces = record?.current !== undefined && !newVersion.barred
          record = withNewVersion(record ?? newRecord(secret), newVersion, run.clock.now())
          const message = `Generation ${record.generation} is current: someone put a new value in the store.`
          if (replaces) reportDone(secret, 'notice', message)(new Journal(run, bundlePage(bundle), draft))
        }
        if (record)
          draft.secrets[secret.address] = isBumped(secret, record)
            ? record
            : { ...record, declaredVersion: versionOf(secret) }
      }
    }),
  )
  await Promise.all(writes)
}
