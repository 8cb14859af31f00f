import type { Address } from '../core/address.ts'
import type { DeclaredSecret, Estate } from '../core/estate.ts'
import { recordOf, type SecretRecord, type SecretRecords } from '../ledger/secret-record.ts'
import type { Mandate } from '../reconcile/decide/mandate.ts'
import { planTarget } from '../reconcile/decide/plan.ts'
import type { Survey } from '../reconcile/survey/survey.ts'
import { findArrivals, withArrival } from '../rotation/notice.ts'
import { type Due, whyDue } from '../rotation/schedule.ts'
import { makeCurrent, newRecord, withValue } from '../rotation/transitions.ts'
import { whyOnlyAPerson } from './connect.ts'
import { describeRotation, type PlannedRotation } from './describe-plan.ts'
import { type Engine, readSecretRecords } from './engine.ts'

export interface Foresight {
  rotations: PlannedRotation[]
  /** As they will be once those rotations are done. */
  records: SecretRecords
}

/** What is due, by the store, the ledger, and what the surveys show of resources that own a secret. It records nothing. */
export async function foreseeRotations(
  engine: Engine,
  estate: Estate,
  mandate: Mandate,
  surveys: readonly Survey[],
): Promise<Foresight> {
  const now = engine.clock.now()
  const fields = [...estate.resources.values()].filter(mandate.covers).flatMap(({ secrets }) => secrets)
  const needed = new Set(fields.map(({ address }) => address))
  const isSelected = ({ address, owner = address, bundle }: DeclaredSecret): boolean =>
    mandate.covers({ address, bundle }) || mandate.covers({ address: owner, bundle })
  const secrets = [...estate.secrets.values()].filter((secret) => isSelected(secret) || needed.has(secret.address))
  const records = await recordsWithArrivals(engine, estate, secrets)
  const { minted, withheld } = verdictsOnOwners(surveys, mandate, now)

  const rotations: PlannedRotation[] = []
  for (const secret of secrets) {
    const { owner = '' } = secret
    const record = recordOf(records, secret)
    const reason = whyDue(secret, record, now) ?? (minted.has(owner) && (record?.current ? 'drift' : 'first'))
    // A secret that is only needed by what was selected gets its first value, and is otherwise left alone.
    if (!reason || withheld.has(owner) || !(isSelected(secret) || reason === 'first')) continue
    const rotation = await describeDue(engine, estate, { secret, record, reason })
    rotations.push(rotation)
    if (!rotation.blocked) records.set(secret.address, rotated(record ?? newRecord(secret), now))
  }
  return { rotations, records }
}

export async function describeDue(engine: Engine, estate: Estate, due: Due): Promise<PlannedRotation> {
  return describeRotation(due, await whyOnlyAPerson(engine, estate, due.secret.address))
}

async function recordsWithArrivals(
  engine: Engine,
  estate: Estate,
  secrets: readonly DeclaredSecret[],
): Promise<Map<Address, SecretRecord>> {
  // A plan may not read values, so it cannot tell that a new one is barred.
  const stored = [...(await readSecretRecords(engine, estate))]
  const records = new Map<Address, SecretRecord>(
    stored.map(([address, record]) => [address, { ...record, barred: undefined }]),
  )
  for (const arrival of await findArrivals(engine, secrets, records, (secret) => !recordOf(records, secret))) {
    const record = recordOf(records, arrival.secret) ?? newRecord(arrival.secret)
    records.set(arrival.secret.address, withArrival(record, arrival, engine.clock.now()))
  }
  return records
}

function verdictsOnOwners(
  surveys: readonly Survey[],
  mandate: Mandate,
  now: Date,
): Record<'minted' | 'withheld', Set<Address>> {
  const plans = surveys
    .filter(({ target }) => target.platform.kinds.some(({ issuer }) => issuer))
    .map((survey) => planTarget(survey, mandate, now))
  return {
    minted: new Set(plans.flatMap(({ steps }) => steps.map(({ address }) => address))),
    withheld: new Set(plans.flatMap(({ held }) => [...held.keys()])),
  }
}

function rotated(record: SecretRecord, now: Date): SecretRecord {
  return makeCurrent(withValue(record, { id: 'next', state: 'pending', createdAt: now.toISOString() }), 'next', now)
}
