import { millisecondsSince } from '../core/clock.ts'
import { toMilliseconds } from '../core/duration.ts'
import type { Secret } from '../core/secret.ts'
import { fingerprinter } from '../ledger/fingerprint.ts'
import { LeaseLost } from '../ledger/lease.ts'
import { isSameFailure } from '../ledger/retry.ts'
import type { Consumer } from '../ledger/secret-record.ts'
import { currentValue, handlesOf, type SecretRecord, type SecretValue } from '../ledger/secret-record.ts'
import { type LockedSecret, type RotationRun, type SecretName, withSecretLock } from './locked-secret.ts'
import { amend, end, hasExpired, tidy } from './transitions.ts'

const DEFAULT_OVERLAP = '1h'

export function holdersOf(value: SecretValue, consumers: readonly Consumer[]): Consumer[] {
  return consumers.filter(({ generation }) => generation <= (value.generation ?? 0))
}

/** Values of ours that still work, and that another has replaced. */
export function supersededValues({ values, current, rollingBackTo }: SecretRecord): SecretValue[] {
  return values.filter(
    ({ id, state, origin }) => state === 'active' && origin && id !== current && id !== rollingBackTo,
  )
}

/** Starts the overlap of each old value that nobody holds, and stops it again for one that somebody turns out to hold. */
export function noteReleases(record: SecretRecord, consumers: readonly Consumer[], now: Date): SecretRecord {
  return supersededValues(record).reduce((noted, value) => {
    if (hasExpired(value, now)) return end(noted, value.id)
    const releasedAt = holdersOf(value, consumers).length === 0 ? (value.releasedAt ?? now.toISOString()) : undefined
    return amend(noted, value.id, { releasedAt })
  }, record)
}

export function pastOverlap(record: SecretRecord, overlap: string | undefined, now: Date): SecretValue[] {
  if (record.dispute) return []
  const length = toMilliseconds(overlap ?? DEFAULT_OVERLAP)
  return supersededValues(record).filter(({ releasedAt }) => releasedAt && millisecondsSince(releasedAt, now) >= length)
}

/** Revokes the old values whose overlap is over. One that cannot be revoked stays, so that a rollback can use it. */
export async function retire(locked: LockedSecret, overlap: string | undefined): Promise<void> {
  const { run, address } = locked
  // Whatever the ledger says, the store's current value is in use.
  const inUse = (await run.secrets.current(locked.record.location))?.id
  for (const { id, origin } of pastOverlap(locked.record, overlap, run.clock.now())) {
    if (id === inUse && locked.record.current) continue
    const revocable = origin && (await run.issuerFor(origin, address).catch(() => undefined))
    const change = revocable && !revocable.revoke ? { origin: undefined } : ({ state: 'doomed' } as const)
    await locked.save((record) => (record.current === id ? record : tidy(amend(record, id, change))))
  }
}

/** Lets go of an undeclared secret's last value once it has been pruned, or declaring it again would send a dead one. */
export async function dropIfRevoked(run: RotationRun, name: SecretName, record: SecretRecord): Promise<void> {
  const last = currentValue(record)
  if (last?.state !== 'active' || !last.origin || !last.handle || hasExpired(last, run.clock.now())) return
  const { id, origin, handle } = last
  // Its target may have gone too. One that is only unreadable has a finding of its own, and the next run asks again.
  const revoked = await run
    .issuerFor(origin, name.address)
    .then((issuer) => issuer.isRevoked?.(handle))
    .catch(() => false)
  if (!revoked) return
  await withSecretLock(run, name, record, (locked) =>
    locked.save((stored) => (stored.current === id ? { ...end(stored, id), current: undefined } : stored)),
  )
}

/** A value that cannot be revoked now stays doomed, with the reason, and is tried again by each later run. */
export async function revokeDoomed(locked: LockedSecret, inHand?: ReadonlyMap<string, Secret>): Promise<void> {
  const { run, record } = locked
  const doomed = record.values.filter(({ state, leaked }) => state === 'doomed' && (leaked || !record.dispute))
  // The current one goes last: it may be the very token that the others are revoked with.
  for (const value of doomed.toSorted((a, b) => Number(a.id === record.current) - Number(b.id === record.current))) {
    try {
      const outcome = await revoke(locked, value, inHand?.get(value.id))
      const fingerprint = value.leaked && (await fingerprintOf(locked, value))
      await locked.save((stored) => ({
        ...withOutcome(stored, value.id, outcome),
        barred: fingerprint ? [...(stored.barred ?? []), fingerprint] : stored.barred,
      }))
    } catch (error) {
      if (error instanceof LeaseLost) throw error
      const trouble = run.redactor.explain(error)
      if (!isSameFailure(value.trouble, trouble)) await locked.save((stored) => amend(stored, value.id, { trouble }))
    }
  }
}

/** `searching`: a stray may still turn up. */
type Outcome = 'ended' | 'searching' | 'left_to_expire'

function withOutcome(record: SecretRecord, id: string, outcome: Outcome): SecretRecord {
  if (outcome === 'searching') return amend(record, id, { trouble: undefined })
  return end(outcome === 'left_to_expire' ? amend(record, id, { leftToExpire: true }) : record, id)
}

async function revoke(locked: LockedSecret, doomed: SecretValue, inHand: Secret | undefined): Promise<Outcome> {
  const { run, address, lease, record } = locked
  const { id, origin, createdAt, searchUntil } = doomed
  if (!origin || hasExpired(doomed, run.clock.now())) return 'ended'
  const issuer = await run.issuerFor(origin, address, lease)
  // A handle is enough, so a store that is down need not stand in the way.
  const value = inHand ?? (doomed.handle ? undefined : await run.secrets.read(record.location, id))
  if ((await isStillInUse(locked, doomed.handle, value)) || (await wasStoredAgain(locked, doomed))) return 'ended'

  const handle = doomed.handle ?? (value && issuer.handleIn?.(value))
  // A key that was issued later is no stray of this one.
  const existing = doomed.existing && [...doomed.existing, ...handlesOf(record)]
  // Judged before the listing, which says nothing of the time that passes after it.
  const mayTurnUp = issuer.strays && searchUntil && Date.parse(searchUntil) > run.clock.now().getTime()
  const strays = handle ? [] : ((await issuer.strays?.({ id, at: new Date(createdAt), existing })) ?? [])
  for (const found of strays.length > 0 ? strays : [handle]) {
    await lease.keep()
    if ((await issuer.revoke?.({ id, handle: found, value })) === 'left_to_expire') return 'left_to_expire'
  }
  return mayTurnUp && strays.length === 0 ? 'searching' : 'ended'
}

/** Some issuers answer a second request with the same token. */
async function isStillInUse(
  { run, record }: LockedSecret,
  handle: string | undefined,
  value: Secret | undefined,
): Promise<boolean> {
  const working = record.values.filter(({ state }) => state === 'active' || state === 'pending')
  if (handle) return working.some((other) => other.handle === handle)
  const others = value ? await Promise.all(working.map(({ id }) => run.secrets.read(record.location, id))) : []
  return others.some((other) => other?.reveal() === value?.reveal())
}

/** Someone may store a value of ours as a new version, as a restore does. Revoking the old one would kill both. */
async function wasStoredAgain({ run, record }: LockedSecret, { id, leaked }: SecretValue): Promise<boolean> {
  const current = currentValue(record)
  if (leaked || current?.state !== 'active' || current.origin) return false
  const [old, stored] = await Promise.all([id, current.id].map((version) => run.secrets.read(record.location, version)))
  return old !== undefined && old.reveal() === stored?.reveal()
}

async function fingerprintOf({ run, record }: LockedSecret, { id }: SecretValue): Promise<string | undefined> {
  const value = await run.secrets.read(record.location, id)
  return value && fingerprinter(run.secrets)(value)
}
