import { randomUUID } from 'node:crypto'
import { addressOf, plainName, SECRET_KIND, secretCommand } from '../core/address.ts'
import { UserError } from '../core/errors.ts'
import type { DeclaredSecret, Estate } from '../core/estate.ts'
import type { Secret } from '../core/secret.ts'
import { describeFlaw, flawsFor, flawsIn } from '../core/secret-flaws.ts'
import { EXPIRY_FORMS } from '../core/secret-json.ts'
import { currentValue, type SecretRecord, withFlawsOf } from '../ledger/secret-record.ts'
import { reportDone, withCustody } from '../rotation/custody.ts'
import { isBarred } from '../rotation/leak.ts'
import { withArrival } from '../rotation/notice.ts'
import { rollBack } from '../rotation/rollback.ts'
import { newRecord } from '../rotation/transitions.ts'
import { audit } from './audit.ts'
import { withIssuers } from './connect.ts'
import { type Delivery, deliver } from './deliver.ts'
import { asPerson, type Engine, servicePage } from './engine.ts'
import { findSecret, findWritableSecret, type SecretChoice, secretsMatching } from './find-secret.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { type Revocation, revokeAndReplace } from './revoke.ts'
import { secretUsers } from './secret-users.ts'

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
  /** What is probably a slip in the value, which was stored as it is. */
  warnings?: string[]
}

export async function setSecret(engine: Engine, choice: SecretChoice, value: Secret): Promise<Stored> {
  engine.redactor.remember(value)
  const estate = await load(engine)
  const declared = secretsMatching(estate, choice)
  const configured = estate.config.secrets.filter(
    ({ name, location }) => (name === choice.name && !choice.bundle) || location === choice.name,
  )
  const apart = configured.filter(({ location }) => !declared.some((secret) => secret.location === location))
  if (declared.length > 0 && apart.length > 0) {
    const names = [...declared.map(({ address }) => address), ...apart.map(({ location }) => location)]
    throw new UserError(`${choice.name} names more than one secret: use one of ${names.join(', ')} in its place`)
  }
  const secret = declared.length > 0 ? findSecret(estate, choice) : undefined
  const flaws = flawsFor(flawsIn(value), (secret && secretUsers(estate, engine.catalog).get(secret.address)) ?? [])
  // Nothing reads the expiry of a credential that `driftwarden.yaml` names.
  if (apart.length === 0 && flaws.some(({ type }) => type === 'unclear_expiry')) {
    throw new UserError(`expires_at does not name one instant, so nothing was stored: give ${EXPIRY_FORMS}`)
  }
  const warnings = flaws.filter(({ type }) => type === 'white_space').map(describeFlaw)
  const warned = warnings.length > 0 && { warnings }
  if (secret) return { ...(await setDeclared(engine, estate, secret, value)), ...warned }

  // It may be stored ahead of the declaration that will use it.
  const locations =
    apart.length > 0 ? [...new Set(apart.map(({ location }) => location))] : [futureLocation(estate, choice)]
  for (const location of locations) await store(engine, location, value)
  await audit(engine, 'secret set', choice.name, 'Stored a new value.')
  return {
    locations: locations.map((location) => engine.secrets.describe(location)),
    unused: apart.length === 0 || undefined,
    ...warned,
  }
}

export async function rollback(base: Engine, choice: SecretChoice): Promise<SecretChange> {
  const engine = asPerson(base)
  const estate = await load(engine)
  const secret = findWritableSecret(estate, choice)
  await refresh(engine, estate, secret)
  const generation = await withCustody(withIssuers(engine, estate), secret, newRecord(secret), async (custody) => {
    await rollBack(custody)
    return custody.record.generation
  })
  return { address: secret.address, generation, delivery: await deliver(engine, estate, [secret.address]) }
}

export async function revoke(
  base: Engine,
  choice: SecretChoice,
  reason: string,
): Promise<Revocation & { delivery: Delivery }> {
  const engine = asPerson(base)
  const estate = await load(engine)
  const secret = findWritableSecret(estate, choice)
  await refresh(engine, estate, secret).catch((error: unknown) => {
    engine.log.warn(
      { error: engine.redactor.explain(error) },
      'the store could not be read; revoking what is on record',
    )
  })
  const revocation = await revokeAndReplace(engine, estate, secret, reason)
  return { ...revocation, delivery: await deliver(engine, estate, [secret.address]) }
}

async function setDeclared(engine: Engine, estate: Estate, secret: DeclaredSecret, value: Secret): Promise<Stored> {
  const { address, location } = secret
  await refresh(engine, estate, secret)
  const generation = await withCustody(withIssuers(engine, estate), secret, newRecord(secret), async (custody) => {
    const current = currentValue(custody.record)
    if (secret.owner && current?.state === 'active' && current.handle) {
      throw new UserError(
        `a stored value would have the token of ${secret.owner} revoked: to replace that, run ${secretCommand('rotate', address)}`,
      )
    }
    if (await isBarred(engine, custody.record, value)) {
      throw new UserError(
        `that value of ${secret.name} was revoked as leaked, and is barred for good: supply a new one`,
      )
    }
    const version = { id: await store(engine, location, value), createdAt: engine.clock.now() }
    const asCurrent = (record: SecretRecord): SecretRecord =>
      record.current === version.id
        ? { ...record, urgent: true }
        : withArrival(record, { version, barred: false }, engine.clock.now(), true)
    await custody.save(
      (record) => withFlawsOf(asCurrent(record), version.id, value),
      reportDone(custody, 'set', `Generation ${custody.record.generation + 1} is current: a new value was stored.`),
    )
    return custody.record.generation
  })
  return {
    locations: [engine.secrets.describe(location)],
    change: { address, generation, delivery: await deliver(engine, estate, [address]) },
  }
}

async function store({ secrets }: Engine, location: string, value: Secret): Promise<string> {
  const version = randomUUID()
  await secrets.stage(location, version, value)
  await secrets.promote(location, version)
  return version
}

function futureLocation({ config }: Estate, { name, bundle }: SecretChoice): string {
  const [only, ...others] = bundle ? [bundle] : config.bundles.keys()
  if (!plainName.safeParse(name).success)
    throw new UserError(`${name} cannot name a secret: use letters, digits, ".", "_" and "-"`)
  if (!only || others.length > 0) {
    throw new UserError(
      `nothing names the secret ${name} yet: to store it as ${addressOf('BUNDLE', SECRET_KIND, name)}, add --bundle`,
    )
  }
  return `bundles/${only}/${name}`
}

async function load(engine: Engine): Promise<Estate> {
  await servicePage(engine)
  return engine.declared.load()
}

async function refresh(engine: Engine, estate: Estate, secret: DeclaredSecret): Promise<void> {
  await noticeSecrets(engine, estate, { bundles: [secret.bundle], only: secret.address, suspects: () => true })
}
