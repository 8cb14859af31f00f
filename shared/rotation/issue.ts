import { canonicalJson } from '../core/data.ts'
import type { DeclaredSecret, Origin } from '../core/desired-state.ts'
import { RemoteError, UserError } from '../core/errors.ts'
import type { Issued, Issuer } from '../core/issuer.ts'
import type { Secret } from '../core/secret.ts'
import { newIssuedId } from '../ledger/evidence.ts'
import { LeaseLost } from '../ledger/lease.ts'
import { handlesOf, type SecretValue, withFlawsOf } from '../ledger/secret-record.ts'
import { isBarred } from './leak.ts'
import { type LockedSecret, reportDone } from './locked-secret.ts'
import { NeedsPerson } from './needs-person.ts'
import { revokeDoomed } from './retire.ts'
import { REASONS, type Reason } from './schedule.ts'
import { abandon, amend, hasExpired, makeCurrent, pendingValue, versionOf, withValue } from './transitions.ts'
import { verify } from './verify.ts'

/** After this many unclear failures, a pending value is given up for a fresh one. */
const MAX_RESUMES = 3

export interface RotationCause {
  reason: Reason
  byPerson: boolean
}

interface Staged {
  id: string
  value: Secret
  vetted?: boolean
}

/** Record intent, issue, store as pending, verify, promote. It picks up wherever an earlier run stopped. */
export async function issueNext(
  locked: LockedSecret,
  secret: DeclaredSecret,
  origin: Origin,
  cause: RotationCause,
): Promise<void> {
  const { run, lease } = locked
  const issuer = await run.issuerFor(origin, secret.address, lease)
  const { id, value, vetted } =
    (await resume(locked, issuer, origin)) ?? (await issue(locked, issuer, secret, origin, cause))
  // Once the store has it as current, others may be using it, and there is no going back.
  if (!vetted && ((await run.secrets.current(locked.record.location))?.id !== id || !locked.record.current)) {
    await vet(locked, issuer, secret, { id, value })
  }
  await lease.keep()
  await run.secrets.promote(locked.record.location, id)
  await locked.save(
    (record) => ({
      ...makeCurrent(record, id, run.clock.now(), cause.byPerson),
      declaredVersion: versionOf(secret),
    }),
    reportDone(
      locked,
      'rotate',
      `Generation ${locked.record.generation + 1} is current, because ${REASONS[cause.reason]}.`,
    ),
  )
}

/** The value that an earlier run stored. If that run lost it instead, whatever it issued is revoked. */
async function resume(locked: LockedSecret, issuer: Issuer, origin: Origin): Promise<Staged | undefined> {
  const { run, record } = locked
  const pending = pendingValue(record)
  if (!pending) return undefined
  const usable = !hasExpired(pending, run.clock.now()) && canonicalJson(pending.origin) === canonicalJson(origin)
  const value = await run.secrets.read(record.location, pending.id)
  const promoted = value && record.current && (await run.secrets.current(record.location))?.id === pending.id
  if (value && (usable || promoted)) return { id: pending.id, value }
  if (!(usable && issuer.repeatable)) await giveUp(locked, pending.id)
  return undefined
}

async function issue(
  locked: LockedSecret,
  issuer: Issuer,
  secret: DeclaredSecret,
  origin: Origin,
  cause: RotationCause,
): Promise<Staged> {
  if (issuer.needsPerson) throw new NeedsPerson(issuer.needsPerson)
  const { run, lease } = locked
  const { id, createdAt, existing } = pendingValue(locked.record) ?? (await recordIntent(locked, issuer, origin, cause))

  let issued: Issued | undefined
  try {
    await lease.keep()
    issued = await issuer.issue({ id, at: new Date(createdAt), existing })
    const { handle, value } = issued
    run.redactor.remember(value)
    await locked.save((record) =>
      withFlawsOf(
        amend(record, id, { handle, existing: undefined, expiresAt: value.expiresAt?.toISOString() }),
        id,
        value,
      ),
    )
    // A first version may be current as soon as it is stored, and whoever reads that place would see it.
    const vetted =
      (secret.verify ?? issuer.verify) !== undefined && !(await run.secrets.current(locked.record.location))
    if (vetted) await assertSound(locked, issuer, secret, value)
    await run.secrets.stage(locked.record.location, id, value)
    return { id, value, vetted }
  } catch (error) {
    if (!(error instanceof LeaseLost) && (isRefusal(error) || !issuer.repeatable || hasTriedEnough(locked))) {
      await giveUp(locked, id, { refused: !issued && isRefusal(error), issued })
    }
    throw error
  }
}

async function recordIntent(
  locked: LockedSecret,
  issuer: Issuer,
  origin: Origin,
  { byPerson }: RotationCause,
): Promise<SecretValue> {
  const { existing, blocked } = (await issuer.prepare?.(handlesOf(locked.record))) ?? {}
  // A person is told at once. What the service meets is kept for a finding.
  if (blocked && !byPerson && blocked !== locked.record.noRoom)
    await locked.save((record) => ({ ...record, noRoom: blocked }))
  if (blocked) throw new NeedsPerson(blocked)
  const createdAt = locked.run.clock.now().toISOString()
  const intent: SecretValue = { id: newIssuedId(), state: 'pending', createdAt, origin, existing }
  await locked.save((record) => ({ ...withValue(record, intent), noRoom: undefined }))
  return intent
}

async function vet(locked: LockedSecret, issuer: Issuer, secret: DeclaredSecret, { id, value }: Staged): Promise<void> {
  try {
    await assertSound(locked, issuer, secret, value)
  } catch (error) {
    if (!(error instanceof LeaseLost) && (isRefusal(error) || hasTriedEnough(locked))) await giveUp(locked, id)
    throw error
  }
}

async function assertSound(
  { run, record, lease }: LockedSecret,
  issuer: Issuer,
  secret: DeclaredSecret,
  value: Secret,
): Promise<void> {
  if (await isBarred(run, record, value))
    throw new UserError('the issuer handed out a value that was revoked as leaked')
  await issuer.verify?.(value)
  await verify(run, secret, value, lease)
}

/** The ledger learns of it first, so that no later run can promote a value that is about to be revoked. */
async function giveUp(
  locked: LockedSecret,
  id: string,
  { refused, issued }: { refused?: boolean; issued?: Issued } = {},
): Promise<void> {
  await locked.save((record) => {
    const named = issued?.handle ? amend(record, id, { handle: issued.handle }) : record
    return abandon(named, id, locked.run.clock.now(), refused)
  })
  await revokeDoomed(locked, issued && new Map([[id, issued.value]]))
}

function isRefusal(error: unknown): boolean {
  return error instanceof UserError || (error instanceof RemoteError && error.refused)
}

function hasTriedEnough({ record }: LockedSecret): boolean {
  return ((record.failures?.count ?? 0) + 1) % MAX_RESUMES === 0
}
