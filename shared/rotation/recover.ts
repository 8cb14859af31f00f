import { secretCommand } from '../core/address.ts'
import { timestampAfter } from '../core/clock.ts'
import type { DeclaredSecret, Origin } from '../core/desired-state.ts'
import type { SecretVersion } from '../core/runtime.ts'
import { sentence } from '../core/text.ts'
import type { Holding, StoreListing } from '../ledger/evidence.ts'
import { isIssuedId, isLaterThan, unknownVersions } from '../ledger/evidence.ts'
import type { SecretRecord, SecretValue } from '../ledger/secret-record.ts'
import { isAhead, versionTag } from '../ledger/secret-record.ts'
import { listStore } from './check-store.ts'
import { issueNext } from './issue.ts'
import type { LockedSecret } from './locked-secret.ts'
import { reportDone } from './locked-secret.ts'
import { NeedsPerson } from './needs-person.ts'
import { hasExpired, makeCurrent, withValue } from './transitions.ts'
import { verify } from './verify.ts'

export interface Evidence extends StoreListing {
  /** Every field that was sent this secret, as its marker says where it has one. */
  holdings: readonly Holding[]
}

/** The store's current version, unless the evidence says that it is done with, or that the store is behind too. */
export function versionToKeep(record: SecretRecord, { current, holdings }: Evidence): SecretVersion | undefined {
  const known = record.values.find(({ id }) => id === current?.id)
  if (!current || known?.state === 'ended' || known?.state === 'doomed') return undefined
  if (
    !known &&
    !isLaterThan(
      record.values.filter(({ state }) => state !== 'pending'),
      current,
    )
  )
    return undefined
  const [latest] = holdings
    .flatMap(({ sent }) => (isAhead(sent, record) ? sent : []))
    .sort((a, b) => b.generation - a.generation)
  // A rename stores a value again, so the record knows its age better than the store.
  const madeAt = new Date(known?.createdAt ?? current.createdAt)
  const isAsLate = !latest || latest.version === versionTag(current.id) || madeAt > new Date(latest.at ?? '')
  return isAsLate ? current : undefined
}

/**
 * Rebuilds a disputed record. It takes in the versions that it lacked, and makes the right value current in a
 * generation above every consumer's, so that each is sent it. The others are then retired like any old value.
 */
export async function rebuild(
  locked: LockedSecret,
  secret: DeclaredSecret,
  holdings: readonly Holding[],
): Promise<'kept' | 'issued'> {
  const { run } = locked
  const evidence = { ...(await listStore(run, locked.record.location)), holdings }
  const live = await ifStillLive(locked, secret, versionToKeep(locked.record, evidence))
  const kept = live && (await ifVerified(locked, secret, live))
  await locked.save((record) => withLostValues(record, secret, evidence, kept))
  if (!kept) await issueAfresh(locked, secret)

  const id = kept?.id ?? locked.record.current ?? ''
  await locked.save(
    (record) => settled(record, id, evidence, run.clock.now()),
    reportDone(
      locked,
      'recover',
      `The ledger was rebuilt from the evidence, ${kept ? "with the store's current value" : 'with a new value'}.`,
    ),
  )
  return kept ? 'kept' : 'issued'
}

/** A supplied value that fails is passed over where an issuer can make another. */
async function ifVerified(
  { run, record, lease }: LockedSecret,
  secret: DeclaredSecret,
  found: SecretValue,
): Promise<SecretValue | undefined> {
  const isUntried = secret.verify && !found.origin && found.id !== record.current
  const value = isUntried && (await run.secrets.read(record.location, found.id))
  try {
    if (value) await verify(run, secret, value, lease)
    return found
  } catch (error) {
    if (secret.origin) return undefined
    const advice = `Store the right value with ${secretCommand('secret set', secret.address)}.`
    throw new NeedsPerson(`The store's value cannot be used: ${sentence(run.redactor.explain(error))} ${advice}`)
  }
}

async function ifStillLive(
  { run, record, address, lease }: LockedSecret,
  { origin }: DeclaredSecret,
  version: SecretVersion | undefined,
): Promise<SecretValue | undefined> {
  if (!version) return undefined
  const known = record.values.find(({ id }) => id === version.id)
  const value = known ?? lostValue(version, origin)
  if (!value.origin) return value
  const issuer = await run.issuerFor(value.origin, address, lease)
  const stored = issuer.handleIn && (await run.secrets.read(record.location, value.id))
  const handle =
    value.handle ??
    (stored && issuer.handleIn?.(stored)) ??
    (await issuer.strays?.({ id: value.id, at: version.createdAt }))?.[0]
  if (handle ? await issuer.isRevoked?.(handle) : issuer.strays) return undefined
  const live = { ...value, handle, expiresAt: value.expiresAt ?? likelyExpiry(record, version) }
  return hasExpired(live, run.clock.now()) ? undefined : live
}

function lostValue({ id, createdAt }: SecretVersion, origin: Origin | undefined): SecretValue {
  return { id, state: 'active', createdAt: createdAt.toISOString(), origin: isIssuedId(id) ? origin : undefined }
}

/** One that was given up on its way says nothing of how long the issuer's values last. */
export function wasIssuedAndUsed({ origin, generation }: SecretValue): boolean {
  return origin !== undefined && generation !== undefined
}

/** The store keeps no expiry, so it is taken to last as long as the latest value on record did. */
function likelyExpiry({ values }: SecretRecord, { createdAt }: SecretVersion): string | undefined {
  const last = values.findLast(wasIssuedAndUsed)
  return last?.expiresAt && timestampAfter(createdAt, Date.parse(last.expiresAt) - Date.parse(last.createdAt))
}

function withLostValues(
  record: SecretRecord,
  { origin }: DeclaredSecret,
  evidence: Evidence,
  kept: SecretValue | undefined,
): SecretRecord {
  const lacking = new Set([...(record.dispute?.versions ?? []), ...unknownVersions(record.values, evidence)])
  const lost = evidence.versions
    .filter(({ id }) => lacking.has(id) && !record.values.some((value) => value.id === id))
    .map((version) => lostValue(version, origin))
  // One that was pending at the backup may have been delivered since.
  const values = [...record.values, ...lost].map(
    (value): SecretValue => (value.state === 'pending' ? { ...value, state: 'active' } : value),
  )
  const next = { ...record, values, rollingBackTo: undefined }
  return kept ? withValue(next, { ...kept, state: 'active' }) : next
}

async function issueAfresh(locked: LockedSecret, secret: DeclaredSecret): Promise<void> {
  if (!secret.origin) throw new NeedsPerson(supplyAdvice(secret))
  await issueNext(locked, secret, secret.origin, { reason: 'recover', byPerson: true })
}

export function supplyAdvice({ address }: DeclaredSecret): string {
  return `The store is behind too, and it has no issuer. Store the right value with ${secretCommand('secret set', address)}.`
}

function settled(record: SecretRecord, id: string, evidence: Evidence, now: Date): SecretRecord {
  const generation = evidence.holdings.reduce((most, { sent }) => Math.max(most, sent.generation), record.generation)
  const old = { generation, supersededAt: now.toISOString(), releasedAt: heldSince(id, evidence) }
  const values = record.values.map((value) =>
    value.id === id || value.state !== 'active' ? value : { ...value, ...old },
  )
  // Which of the others still works is not known, so there is none to roll back to.
  return makeCurrent(
    { ...record, generation, values, current: id, previous: undefined, dispute: undefined },
    id,
    now,
    true,
  )
}

/** Since when every consumer has held this version, if that is known. The overlap of the others has run from then. */
function heldSince(id: string, { holdings, versions }: Evidence): string | undefined {
  const newest = versions.at(-1)
  // With no holding on record, the consumers' own page may be lost too.
  if (!newest || holdings.length === 0 || !versions.some((version) => version.id === id)) return undefined
  const times = holdings.map(({ sent }) => (sent.version === versionTag(id) ? Date.parse(sent.at ?? '') : Number.NaN))
  const latest = times.reduce((a, b) => Math.max(a, b), newest.createdAt.getTime())
  return Number.isNaN(latest) ? undefined : new Date(latest).toISOString()
}
