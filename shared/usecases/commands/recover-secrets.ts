import type { Address } from '../../core/address.ts'
import { covers, secretCommand } from '../../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../../core/desired-state.ts'
import { inParallel } from '../../core/parallel.ts'
import { sentence } from '../../core/text.ts'
import { whyOnlyAPerson, withIssuers } from '../../engine/connect.ts'
import type { Delivery } from '../../engine/deliver.ts'
import { deliver } from '../../engine/deliver.ts'
import type { Engine } from '../../engine/engine.ts'
import { asPerson } from '../../engine/engine.ts'
import { foreseeRecords } from '../../engine/foresee-records.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import type { MarkersRead } from '../../engine/read-markers.ts'
import { checkMarkers, readMarkers } from '../../engine/read-markers.ts'
import { scanTargets } from '../../engine/scan-target.ts'
import { owningTargets } from '../../engine/secret-scope.ts'
import type { Holding } from '../../ledger/evidence.ts'
import { evidenceOf, holdingOf } from '../../ledger/evidence.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import { targetPage } from '../../ledger/page.ts'
import type { SecretRecord } from '../../ledger/secret-record.ts'
import { recordOf } from '../../ledger/secret-record.ts'
import { listStore } from '../../rotation/check-store.ts'
import type { LockedSecret } from '../../rotation/locked-secret.ts'
import { withSecretLock } from '../../rotation/locked-secret.ts'
import { NeedsPerson } from '../../rotation/needs-person.ts'
import { rebuild, supplyAdvice, versionToKeep, wasIssuedAndUsed } from '../../rotation/recover.ts'
import { newRecord } from '../../rotation/transitions.ts'

/** What the evidence says of one secret whose record is behind, and what recovering it would do. */
export interface SecretRecovery {
  address: Address
  bundle: string
  evidence: string
  /** `keep` the store's current value, or `issue` a new one because the store is behind too. */
  action: 'keep' | 'issue'
  /** Why it cannot be done from here. */
  blocked?: string
}

export interface RecoveredSecret {
  address: Address
  outcome: 'kept' | 'issued' | 'blocked' | 'failed'
  generation: number
  /** Why it is blocked or failed, or what is left for a person to do. */
  message?: string
}

export interface RecoveredSecrets {
  secrets: RecoveredSecret[]
  delivery: Delivery
}

const STRAYS =
  'Values that were issued after the backup are in neither the ledger nor the store: revoke them at the issuer.'

/** Holds each chosen secret against the store and its consumers' markers. It records nothing. */
export async function planSecretRecovery(
  base: Engine,
  { address: start, bundle }: { address?: string; bundle?: string },
): Promise<SecretRecovery[]> {
  const engine = asPerson(base)
  const desired = await engine.declared.load()
  const isChosen = ({ address, owner = address, ...secret }: DeclaredSecret): boolean =>
    secret.bundle === (bundle ?? secret.bundle) &&
    (start === undefined || covers(start, address) || covers(start, owner))
  const secrets = [...desired.secrets.values()].filter(isChosen)
  const read = await readMarkers(
    engine,
    desired,
    secrets.map(({ address }) => address),
  )
  const records = await foreseeRecords(engine, desired, secrets, read.states, ({ origin }) => origin !== undefined)

  const planned = await inParallel(secrets, async (secret): Promise<SecretRecovery[]> => {
    const { address } = secret
    const record = recordOf(records, secret)
    if (!record?.dispute) return []
    const holdings = await holdingsOf(engine, desired, read, record)
    const keeps = versionToKeep(record, { ...(await listStore(engine, record.location)), holdings }) !== undefined
    const cannotIssue = secret.origin ? await whyOnlyAPerson(engine, desired, address) : supplyAdvice(secret)
    const blocked = whyUnread(read, address) ?? (keeps ? undefined : cannotIssue)
    return [
      {
        address,
        bundle: secret.bundle,
        evidence: evidenceOf(record.dispute),
        action: keeps ? 'keep' : 'issue',
        blocked,
      },
    ]
  })
  return planned.flat()
}

/** Reads the evidence again, rebuilds each record that is still behind, and delivers the result. */
export async function recoverSecrets(base: Engine, addresses: readonly Address[]): Promise<RecoveredSecrets> {
  const engine = asPerson(base)
  const desired = await engine.declared.load()
  const secrets = addresses.flatMap((address) => desired.secrets.get(address) ?? [])
  const bundles = [...new Set(secrets.map(({ bundle }) => bundle))]
  await noticeSecrets(engine, desired, { bundles, suspects: ({ address }) => addresses.includes(address) })
  const read = await checkMarkers(engine, desired, addresses)

  const results: RecoveredSecret[] = []
  for (const secret of secrets) {
    await withSecretLock(withIssuers(engine, desired), secret, newRecord(secret), async (locked) => {
      if (!locked.record.dispute) return
      const result = await rebuildOne(locked, secret, read, await holdingsOf(engine, desired, read, locked.record))
      results.push({ address: secret.address, generation: locked.record.generation, ...result })
    })
  }
  const delivery = await deliver(engine, desired, addresses)
  await scanTargets(engine, owningTargets(desired, addresses))
  return { secrets: results, delivery }
}

async function rebuildOne(
  locked: LockedSecret,
  secret: DeclaredSecret,
  read: MarkersRead,
  holdings: readonly Holding[],
): Promise<Pick<RecoveredSecret, 'outcome' | 'message'>> {
  const unread = whyUnread(read, secret.address)
  if (unread) return { outcome: 'blocked', message: unread }
  const wasLost = !locked.record.values.some(wasIssuedAndUsed)
  try {
    const outcome = await rebuild(locked, secret, holdings)
    if (outcome === 'issued') return { outcome, message: STRAYS }
    const advice = `Its expiry is not on record. If it has one, run ${secretCommand('rotate', secret.address)}.`
    return { outcome, message: wasLost && secret.origin && !secret.owner ? advice : undefined }
  } catch (error) {
    if (error instanceof LeaseLost) throw error
    return {
      outcome: error instanceof NeedsPerson ? 'blocked' : 'failed',
      message: sentence(locked.run.redactor.explain(error)),
    }
  }
}

function whyUnread({ unread }: MarkersRead, address: Address): string | undefined {
  const failure = unread.get(address)
  return failure && `What its consumers on ${failure.address} hold is not known. ${failure.message}`
}

/** As they were just read, or else as the ledger has them. A consumer on a damaged page is among the `unread`. */
async function holdingsOf(
  { ledger }: Engine,
  { config }: DesiredState,
  { states }: MarkersRead,
  { lineage }: SecretRecord,
): Promise<Holding[]> {
  const { sound } = await ledger.pages(targetPage(''))
  const holdings = [...config.targets.keys()].flatMap((name) => {
    const read = states.find(({ target }) => target.name === name)?.bindings
    const bindings = [...(read ?? sound.get(targetPage(name))?.bindings ?? [])]
    return bindings.flatMap(([address, binding]) =>
      Object.keys(binding.gone ? {} : (binding.sent ?? {})).flatMap((path) => holdingOf(address, binding, path) ?? []),
    )
  })
  return holdings.filter(({ sent }) => sent.lineage === lineage)
}
