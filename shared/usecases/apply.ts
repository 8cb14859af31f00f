import type { Estate, Target } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { approvalOf, type Mandate } from '../reconcile/decide/mandate.ts'
import { SETTLE } from '../reconcile/survey/timing.ts'
import type { StepOutcome } from '../reconcile/write/bookkeeper.ts'
import type { RotationResult } from '../rotation/rotate.ts'
import { type Delivery, deliver } from './deliver.ts'
import type { PlannedRotation } from './describe-plan.ts'
import { asPerson, type Engine, servicePage } from './engine.ts'
import { noticeSecrets } from './notice-secrets.ts'
import { type Hold, holdsOf, type Plan } from './plan.ts'
import { type Reconciled, reconcileTarget } from './reconcile.ts'
import { retireSecrets } from './retire-secrets.ts'
import { reviewDeclared } from './review-declared.ts'
import { reviewSecrets } from './review-secrets.ts'
import { rotateEach } from './rotate.ts'
import { mandateFor, targetsFor } from './selection.ts'

/** After a create with no clear reply: look for it at once, then let the lists settle before sending it again. */
const WAITS_AFTER_UNCLEAR = [0, SETTLE]

export interface Applied {
  rotations: RotationResult[]
  outcomes: StepOutcome[]
  held: Hold[]
  /** Targets that could not be read. */
  failures: Observation[]
}

/** Carries out a plan. Everything is read and decided again, and nothing irreversible is done that the plan did not show. */
export async function apply(base: Engine, plan: Plan): Promise<Applied> {
  const engine = asPerson(base)
  const { selection } = plan
  await servicePage(engine)
  const estate = await engine.declared.load({ accept: true, allowEmpty: selection.prune })
  const scope = {
    bundles: [...estate.config.bundles.keys()].filter((bundle) => bundle === (selection.bundle ?? bundle)),
  }
  await reviewDeclared(engine, estate)
  const records = await noticeSecrets(engine, estate, { ...scope, suspects: (_secret, record) => !record })
  const rotations = await carryOut(engine, estate, plan.rotations, records)

  const mandate = { ...mandateFor(estate, selection), approved: new Set(plan.steps.map(approvalOf)) }
  const results = await all(targetsFor(estate, selection).map((target) => reconcileUntilClear(engine, target, mandate)))
  // Consumers outside the selection get a new value just as they would from any other rotation.
  const renewed = rotations.filter(({ message }) => !message).map(({ address }) => address)
  const beyond: Delivery | undefined =
    selection.address && renewed.length > 0 ? await deliver(engine, estate, renewed) : undefined
  await retireSecrets(engine, estate, scope)
  await reviewSecrets(engine, estate, scope)
  return {
    rotations,
    outcomes: [...results, ...(beyond ? [beyond] : [])].flatMap(({ outcomes }) => outcomes),
    held: results.flatMap(({ held }) => holdsOf(held)),
    failures: [...results.flatMap(({ failure }) => failure ?? []), ...(beyond?.failures ?? [])],
  }
}

export function carryOut(
  engine: Engine,
  estate: Estate,
  planned: readonly PlannedRotation[],
  records: SecretRecords,
  since?: Date,
): Promise<RotationResult[]> {
  const due = planned.flatMap(({ address, reason, generation }) => {
    const [secret, record] = [estate.secrets.get(address), records.get(address)]
    return secret ? [{ secret, reason, record: record && { ...record, generation } }] : []
  })
  return rotateEach(engine, estate, due, true, since)
}

async function reconcileUntilClear(engine: Engine, target: Target, mandate: Mandate): Promise<Reconciled> {
  let result = await reconcileTarget(engine, target, mandate)
  for (const wait of WAITS_AFTER_UNCLEAR) {
    if (result.unclear === 0 || engine.shouldStop()) break
    engine.progress(`Waiting to see whether a create reached ${target.name}`, 0, 0)
    await engine.clock.sleep(wait)
    const next = await reconcileTarget(engine, target, mandate)
    const tried = new Set(next.outcomes.map(({ address }) => address))
    const earlier = result.outcomes.filter(({ address, error }) => !error || !tried.has(address))
    const landed = (outcome: StepOutcome): boolean => next.recovered.has(outcome.address)
    result = {
      ...next,
      outcomes: [
        ...earlier.map((outcome) => (landed(outcome) ? { ...outcome, error: undefined } : outcome)),
        ...next.outcomes,
      ],
    }
  }
  return result
}
