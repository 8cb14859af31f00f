import type { Address } from '../../core/address.ts'
import type { DeclaredSecret, DesiredState } from '../../core/desired-state.ts'
import { whyOnlyAPerson } from '../../engine/connect.ts'
import type { Engine } from '../../engine/engine.ts'
import { foreseeRecords } from '../../engine/foresee-records.ts'
import { readCadence } from '../../ledger/cadence.ts'
import { describeDispute } from '../../ledger/evidence.ts'
import { recordOf, type SecretRecord, type SecretRecords } from '../../ledger/secret-record.ts'
import { mintsSomething } from '../../reconcile/minting.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'
import type { RunPermissions } from '../../reconcile/plan/permissions.ts'
import { planTarget } from '../../reconcile/plan/plan.ts'
import { type Due, whyDue } from '../../rotation/schedule.ts'
import { makeCurrent, newRecord, withValue } from '../../rotation/transitions.ts'
import { describeRotation, type PlannedRotation } from './describe-plan.ts'

export interface Foresight {
  rotations: PlannedRotation[]
  /** As they will be once those rotations are done. */
  records: SecretRecords
}

/** What is due, by the store, the ledger, and what the reads show of resources that own a secret. It records nothing. */
export async function foreseeRotations(
  engine: Engine,
  desired: DesiredState,
  permissions: RunPermissions,
  states: readonly TargetState[],
): Promise<Foresight> {
  const now = engine.clock.now()
  const fields = [...desired.resources.values()].filter(permissions.covers).flatMap(({ secrets }) => secrets)
  const needed = new Set(fields.map(({ address }) => address))
  const isSelected = ({ address, owner = address, bundle }: DeclaredSecret): boolean =>
    permissions.covers({ address, bundle }) || permissions.covers({ address: owner, bundle })
  const secrets = [...desired.secrets.values()].filter((secret) => isSelected(secret) || needed.has(secret.address))
  const records = await foreseeRecords(engine, desired, secrets, states)
  const { minted, withheld } = verdictsOnOwners(states, permissions, now)

  const cadence = await readCadence(engine, desired)
  const rotations: PlannedRotation[] = []
  for (const secret of secrets) {
    const { owner = '' } = secret
    const record = recordOf(records, secret)
    const reason = whyDue(secret, record, now, cadence) ?? (minted.has(owner) && (record?.current ? 'drift' : 'first'))
    // A secret that is only needed by what was selected gets its first value, and is otherwise left alone.
    if (!reason || withheld.has(owner) || !(isSelected(secret) || reason === 'first')) continue
    const rotation = await describeDue(engine, desired, { secret, record, reason })
    rotations.push(rotation)
    if (!rotation.blocked) records.set(secret.address, rotated(record ?? newRecord(secret), now))
  }
  return { rotations, records }
}

export async function describeDue(engine: Engine, desired: DesiredState, due: Due): Promise<PlannedRotation> {
  const [{ address }, dispute] = [due.secret, due.record?.dispute]
  return describeRotation(
    due,
    dispute ? describeDispute(address, dispute) : await whyOnlyAPerson(engine, desired, address),
  )
}

function verdictsOnOwners(
  states: readonly TargetState[],
  permissions: RunPermissions,
  now: Date,
): Record<'minted' | 'withheld', Set<Address>> {
  const plans = states
    .filter(({ target }) => mintsSomething(target.platform))
    .map((state) => planTarget(state, permissions, now))
  return {
    minted: new Set(plans.flatMap(({ mints }) => mints)),
    withheld: new Set(plans.flatMap(({ held }) => [...held.keys()])),
  }
}

function rotated(record: SecretRecord, now: Date): SecretRecord {
  return makeCurrent(withValue(record, { id: 'next', state: 'pending', createdAt: now.toISOString() }), 'next', now)
}
