import type { DesiredState, Target } from '../../core/desired-state.ts'
import type { FindingDraft } from '../../core/finding.ts'
import { all } from '../../core/parallel.ts'
import { type Delivery, deliver } from '../../engine/deliver.ts'
import { asPerson, assertNotMigrated, bundlesOnRecord, type Engine } from '../../engine/engine.ts'
import { noticeSecrets } from '../../engine/notice-secrets.ts'
import type { Reconciled } from '../../engine/reconcile-target.ts'
import { reconcileTarget } from '../../engine/reconcile-target.ts'
import { retireSecrets } from '../../engine/retire-secrets.ts'
import { reviewDeclared } from '../../engine/review-declared.ts'
import { reviewSecrets } from '../../engine/review-secrets.ts'
import { rotateEach } from '../../engine/rotate-each.ts'
import { permissionsFor, targetsFor } from '../../engine/selection.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import type { StepOutcome } from '../../reconcile/apply/ledger-writer.ts'
import { SETTLE } from '../../reconcile/observe/timing.ts'
import { approvalOf, type RunPermissions } from '../../reconcile/plan/permissions.ts'
import type { RotationResult } from '../../rotation/rotate.ts'
import type { PlannedRotation } from '../queries/describe-plan.ts'
import { type Hold, holdsOf, type Plan } from '../queries/plan.ts'
import { onlyReviewed } from './reviewed-plan.ts'

/** After a create with no clear reply: look for it at once, then let the lists settle before sending it again. */
const WAITS_AFTER_UNCLEAR = [0, SETTLE]

export interface Applied {
  rotations: RotationResult[]
  outcomes: StepOutcome[]
  held: Hold[]
  /** Targets that could not be read. */
  failures: FindingDraft[]
}

/**
 * Carries out a plan. Everything is read and decided again, and nothing irreversible is done that the plan did not show.
 * With `exactly`, no other step is taken either.
 */
export async function apply(base: Engine, plan: Plan, { exactly = false } = {}): Promise<Applied> {
  const engine = asPerson(base)
  const { selection } = plan
  await assertNotMigrated(engine)
  const desired = await engine.declared.load({ accept: true, allowEmpty: selection.prune })
  const wasReviewed = exactly ? onlyReviewed(plan, desired) : undefined
  const scope = { bundles: await bundlesOnRecord(engine, desired.config, selection.bundle) }
  await reviewDeclared(engine, desired)
  const records = await noticeSecrets(engine, desired, { ...scope, suspects: (_secret, record) => !record })
  const rotations = await carryOut(engine, desired, plan.rotations, records)

  const permissions = {
    ...permissionsFor(desired, selection),
    approved: new Set(plan.steps.map(approvalOf)),
    wasReviewed,
  }
  const results = await all(
    targetsFor(desired, selection).map((target) => reconcileUntilClear(engine, target, permissions)),
  )
  // Consumers outside the selection get a new value just as they would from any other rotation.
  const renewed = rotations.filter(({ message }) => !message).map(({ address }) => address)
  const beyond: Delivery | undefined =
    selection.address && renewed.length > 0 ? await deliver(engine, desired, renewed) : undefined
  await retireSecrets(engine, desired, scope)
  await reviewSecrets(engine, desired, scope)
  return {
    rotations,
    outcomes: [...results, ...(beyond ? [beyond] : [])].flatMap(({ outcomes }) => outcomes),
    held: results.flatMap(({ held }) => holdsOf(held())),
    failures: [...results.flatMap(({ failure }) => failure ?? []), ...(beyond?.failures ?? [])],
  }
}

export function carryOut(
  engine: Engine,
  desired: DesiredState,
  planned: readonly PlannedRotation[],
  records: SecretRecords,
  since?: Date,
): Promise<RotationResult[]> {
  const due = planned.flatMap(({ address, reason, generation }) => {
    const [secret, record] = [desired.secrets.get(address), records.get(address)]
    return secret ? [{ secret, reason, record: record && { ...record, generation } }] : []
  })
  return rotateEach(engine, desired, due, true, since)
}

async function reconcileUntilClear(engine: Engine, target: Target, permissions: RunPermissions): Promise<Reconciled> {
  let result = await reconcileTarget(engine, target, permissions)
  for (const wait of WAITS_AFTER_UNCLEAR) {
    if (result.unclear === 0 || engine.shouldStop()) break
    engine.progress(`Waiting to see whether a create reached ${target.name}`, 0, 0)
    await engine.clock.sleep(wait)
    const next = await reconcileTarget(engine, target, permissions)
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
