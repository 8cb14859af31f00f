import { randomUUID } from 'node:crypto'
import { addressOf, plainName, SECRET_KIND, secretCommand } from '../../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Secret } from '../../core/secret.ts'
import { describeFlaw, flawsFor, flawsIn } from '../../core/secret-flaws.ts'
import { EXPIRY_FORMS } from '../../core/secret-json.ts'
import { secretLocation } from '../../core/secret-location.ts'
import { audit } from '../../engine/audit.ts'
import { withIssuers } from '../../engine/connect.ts'
import { type Delivery, deliver } from '../../engine/deliver.ts'
import { asPerson, assertNotMigrated, type Engine } from '../../engine/engine.ts'
import {
  findSecret,
  findSecretToRevoke,
  findWritableSecret,
  type SecretChoice,
  secretsMatching,
} from '../../engine/find-secret.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { type Revocation, revokeAndReplace } from '../../engine/revoke.ts'
import { secretUsers } from '../../engine/secret-users.ts'
import { foreseeWithdrawal, type Withdrawal, withdraw } from '../../engine/withdraw.ts'
import { currentValue, type SecretRecord, withFlawsOf } from '../../ledger/secret-record.ts'
import { isBarred } from '../../rotation/leak.ts'
import { type LockedSecret, reportDone, withSecretLock } from '../../rotation/locked-secret.ts'
import { withNewVersion } from '../../rotation/notice.ts'
import { rollBack } from '../../rotation/rollback.ts'
import { amend, newRecord } from '../../rotation/transitions.ts'
import { verify } from '../../rotation/verify.ts'

// What a person can do to one secret. Each ends by delivering the result.

export interface SecretChange {
  address: string
  generation: number
  delivery: Delivery
}

export interface Stored {
  /** Where another program finds it. */
  locations: string[]
  /** Absent for a secret of `driftwarden.yaml`, and for one that nothing names yet. */
  change?: SecretChange
  unused?: true
  /** It was the current value already, and keeps its age. */
  unchanged?: true
  /** What is probably a slip in the value, which was stored as it is. */
  warnings?: string[]
}

/** An `expiresAt` on the value is a person's word on when it ends, and outranks what its text says. */
export async function setSecret(engine: Engine, choice: SecretChoice, value: Secret): Promise<Stored> {
  engine.redactor.remember(value)
  const desired = await load(engine)
  const declared = secretsMatching(desired, choice)
  const configured = desired.config.secrets.filter(
    ({ name, location }) => (name === choice.name && !choice.bundle) || location === choice.name,
  )
  const apart = configured.filter(({ location }) => !declared.some((secret) => secret.location === location))
  if (declared.length > 0 && apart.length > 0) {
    const names = [...declared.map(({ address }) => address), ...apart.map(({ location }) => location)]
    throw new UserError(`${choice.name} names more than one secret: use one of ${names.join(', ')} in its place`)
  }
  const secret = declared.length > 0 ? findSecret(desired, choice) : undefined
  if (value.expiresAt && !secret) {
    throw new UserError(
      `no bundle names the secret ${choice.name}, so nothing would remind you of its expiry: declare it first, or leave out --expires`,
    )
  }
  if (value.expiresAt && value.expiresAt <= engine.clock.now()) {
    throw new UserError(
      `${value.expiresAt.toISOString()} has passed, so nothing was stored: give --expires a later time`,
    )
  }
  const flaws = flawsFor(flawsIn(value), (secret && secretUsers(desired, engine.catalog).get(secret.address)) ?? [])
  // Nothing reads the expiry of a credential that `driftwarden.yaml` names.
  if (apart.length === 0 && flaws.some(({ type }) => type === 'unclear_expiry')) {
    throw new UserError(`expires_at does not name one instant, so nothing was stored: give ${EXPIRY_FORMS}`)
  }
  const warnings = flaws.filter(({ type }) => type === 'white_space').map(describeFlaw)
  const warned = warnings.length > 0 && { warnings }
  if (secret) return { ...(await setDeclared(engine, desired, secret, value)), ...warned }

  // It may be stored ahead of the declaration that will use it.
  const locations =
    apart.length > 0 ? [...new Set(apart.map(({ location }) => location))] : [futureLocation(desired, choice)]
  const held = await Promise.all(locations.map((location) => storeUnlessHeld(engine, location, value)))
  const unchanged = held.every(Boolean) || undefined
  await audit(engine, 'secret set', choice.name, unchanged ? 'Was given the value that it had.' : 'Stored a new value.')
  return {
    locations: locations.map((location) => engine.secrets.describe(location)),
    unchanged,
    unused: apart.length === 0 || undefined,
    ...warned,
  }
}

export async function rollback(base: Engine, choice: SecretChoice): Promise<SecretChange> {
  const engine = asPerson(base)
  const desired = await load(engine)
  const secret = findWritableSecret(desired, choice)
  await refresh(engine, desired, secret)
  const generation = await withSecretLock(withIssuers(engine, desired), secret, newRecord(secret), async (locked) => {
    await rollBack(locked)
    return locked.record.generation
  })
  return { address: secret.address, generation, delivery: await deliver(engine, desired, [secret.address]) }
}

/** Reads only. */
export async function planWithdrawal(engine: Engine, choice: SecretChoice): Promise<Withdrawal> {
  const desired = await load(engine)
  return foreseeWithdrawal(desired, await findSecretToRevoke(engine, desired, choice))
}

export async function revoke(
  base: Engine,
  choice: SecretChoice,
  reason: string,
  options: { withdraw?: boolean } = {},
): Promise<Revocation & { withdrawn?: boolean; delivery: Delivery }> {
  const engine = asPerson(base)
  const desired = await load(engine)
  const secret = await findSecretToRevoke(engine, desired, choice)
  await refresh(engine, desired, secret).catch((error: unknown) => {
    engine.log.warn(
      { error: engine.redactor.explain(error) },
      'the store could not be read; revoking what is on record',
    )
  })
  const revocation = await revokeAndReplace(engine, desired, secret, reason)
  if (!desired.secrets.has(secret.address)) await reviewSecrets(engine, desired, { bundles: [secret.bundle] })
  if (!options.withdraw) return { ...revocation, delivery: await deliver(engine, desired, [secret.address]) }

  const withdrawn = await withdraw(engine, desired, secret, reason)
  const { observed } = foreseeWithdrawal(desired, secret)
  return {
    ...revocation,
    todo: [
      ...revocation.todo,
      ...observed.map((address) => `${address} is only observed: take the value out of it by hand.`),
    ],
    withdrawn: withdrawn.length > 0,
    delivery: await deliver(engine, desired, [...new Set([secret.address, ...withdrawn])]),
  }
}

async function setDeclared(
  engine: Engine,
  desired: DesiredState,
  secret: DeclaredSecret,
  value: Secret,
): Promise<Stored> {
  const { address, location } = secret
  await refresh(engine, desired, secret)
  const { generation, unchanged } = await withSecretLock(
    withIssuers(engine, desired),
    secret,
    newRecord(secret),
    async (locked) => {
      const current = currentValue(locked.record)
      if (secret.owner && current?.state === 'active' && current.handle) {
        throw new UserError(
          `a stored value would have the token of ${secret.owner} revoked: to replace that, run ${secretCommand('rotate', address)}`,
        )
      }
      if (await isBarred(engine, locked.record, value)) {
        throw new UserError(
          `that value of ${secret.name} was revoked as leaked, and is barred for good: supply a new one`,
        )
      }
      await verify(locked.run, secret, value, locked.lease).catch((error: unknown) => {
        throw new UserError(`${engine.redactor.explain(error)}, so nothing was stored`)
      })
      const isSettled = current?.state === 'active' && !locked.record.dispute
      if (isSettled && (await holds(engine, value, location, current.id))) {
        await sendAgain(locked, current.id, value)
        return { generation: locked.record.generation, unchanged: true as const }
      }
      const version = { id: await store(engine, location, value), createdAt: engine.clock.now() }
      const asCurrent = (record: SecretRecord): SecretRecord =>
        record.current === version.id
          ? { ...record, urgent: true }
          : withNewVersion(record, { version, barred: false }, engine.clock.now(), true)
      await locked.save(
        (record) => withExpiryOf(withFlawsOf(asCurrent(record), version.id, value), version.id, value),
        reportDone(locked, 'set', `Generation ${locked.record.generation + 1} is current: a new value was stored.`),
      )
      return { generation: locked.record.generation }
    },
  )
  return {
    locations: [engine.secrets.describe(location)],
    unchanged,
    change: { address, generation, delivery: await deliver(engine, desired, [address]) },
  }
}

async function sendAgain(locked: LockedSecret, id: string, value: Secret): Promise<void> {
  const { secrets, clock } = locked.run
  // The store's label may have moved since it was read.
  await secrets.promote(locked.record.location, id)
  const supplied = { version: { id, createdAt: clock.now() }, barred: false }
  await locked.save(
    (record) => withExpiryOf(withNewVersion(record, supplied, clock.now(), true), id, value),
    reportDone(locked, 'resend', 'It was given the value that it had, so nothing was replaced: that is sent again.'),
  )
}

function withExpiryOf(record: SecretRecord, id: string, { expiresAt }: Secret): SecretRecord {
  return expiresAt ? amend(record, id, { expiresAt: expiresAt.toISOString() }) : record
}

/** Resolves to whether it was the current value already. */
async function storeUnlessHeld(engine: Engine, location: string, value: Secret): Promise<boolean> {
  const current = await engine.secrets.current(location)
  const isHeld = current !== undefined && (await holds(engine, value, location, current.id))
  await (isHeld ? engine.secrets.promote(location, current.id) : store(engine, location, value))
  return isHeld
}

/** A person may be allowed to store a secret and not to read it. The value then counts as new. */
async function holds({ secrets }: Engine, value: Secret, location: string, version: string): Promise<boolean> {
  const stored = await secrets.read(location, version).catch(() => undefined)
  return stored?.reveal() === value.reveal()
}

async function store({ secrets }: Engine, location: string, value: Secret): Promise<string> {
  const version = randomUUID()
  await secrets.stage(location, version, value)
  await secrets.promote(location, version)
  return version
}

function futureLocation({ config }: DesiredState, { name, bundle }: SecretChoice): string {
  const [only, ...others] = bundle ? [bundle] : config.bundles.keys()
  if (!plainName.safeParse(name).success)
    throw new UserError(`${name} cannot name a secret: use letters, digits, ".", "_" and "-"`)
  if (!only || others.length > 0) {
    throw new UserError(
      `nothing names the secret ${name} yet: to store it as ${addressOf('BUNDLE', SECRET_KIND, name)}, add --bundle`,
    )
  }
  return secretLocation({ bundle: only }, name)
}

async function load(engine: Engine): Promise<DesiredState> {
  await assertNotMigrated(engine)
  return engine.declared.load()
}

async function refresh(engine: Engine, desired: DesiredState, secret: DeclaredSecret): Promise<void> {
  await noticeSecrets(engine, desired, { bundles: [secret.bundle], only: secret.address, suspects: () => true })
}
