import { type Address, covers } from '../core/address.ts'
import { InvalidFiles } from '../core/errors.ts'
import type { Estate } from '../core/estate.ts'
import type { Observation } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import type { Mandate, Verdict } from '../reconcile/decide/mandate.ts'
import { planTarget, type TargetPlan } from '../reconcile/decide/plan.ts'
import { findingsOf } from '../reconcile/findings.ts'
import type { Survey } from '../reconcile/survey/survey.ts'
import { describeSteps, type PlannedRotation, type PlannedStep } from './describe-plan.ts'
import { asPerson, checkBundleName, type Engine } from './engine.ts'
import { foreseeRotations } from './foresee-rotations.ts'
import { unreadableParts } from './review-declared.ts'
import { checkAddress, mandateFor, type Selection, targetsFor } from './selection.ts'
import { lookAtEach } from './visit.ts'

export interface Hold {
  address: Address
  /** A person must act. Otherwise it only waits for something else. */
  blocked: boolean
  reason: string
}

/** What `apply` would do. It is plain data, and holds no secret. */
export interface Plan {
  selection: Selection
  rotations: PlannedRotation[]
  steps: PlannedStep[]
  held: Hold[]
  /** What is wrong and no step mends, such as drift in `observe` mode and what cannot be read. */
  findings: Observation[]
}

/** Records and sends nothing. With a `baseline`, what differs from that is this change, and the rest is older drift. */
export async function plan(base: Engine, selection: Selection = {}, baseline?: Estate): Promise<Plan> {
  const engine = asPerson(base)
  const estate = await engine.declared.load({ allowEmpty: selection.prune })
  if (estate.configProblems.length > 0) throw new InvalidFiles(estate.configProblems)
  checkBundleName(estate.config, selection.bundle)
  const mandate = mandateFor(estate, selection)
  const { surveys, failures } = await lookAtEach(engine, estate, targetsFor(estate, selection), selection.recreate)
  if (failures.length === 0) checkAddress(estate, selection, surveys)

  const { rotations, records } = await foreseeRotations(engine, estate, mandate, surveys)
  const now = engine.clock.now()
  // `apply` waits out a create that got no clear reply, and may then send it again only if the plan showed it.
  const foreseen = (survey: Survey): Survey => ({ ...survey, secrets: records, intents: new Map() })
  const plans = surveys.map((survey) => ({ survey, ...planTarget(foreseen(survey), mandate, now) }))
  const described = await all(
    plans.map(({ survey, steps }) => describeSteps(engine, survey, steps, rotations, baseline)),
  )
  const broken = unreadableParts(estate, now).filter(({ bundle }) => bundle === (selection.bundle ?? bundle))
  const unmended = plans
    .flatMap((planned) => leftOver(planned, now))
    .filter((finding) => isSelected(finding, selection, mandate))
  return {
    selection,
    rotations,
    steps: described.flat(),
    held: plans.flatMap(({ held }) => holdsOf(held)),
    findings: [...broken, ...failures, ...unmended],
  }
}

export function holdsOf(held: ReadonlyMap<Address, Verdict>): Hold[] {
  return [...held].map(([address, { blocked, waits = '' }]) => ({
    address,
    blocked: Boolean(blocked),
    reason: blocked ?? waits,
  }))
}

function leftOver({ survey, steps, held }: TargetPlan & { survey: Survey }, now: Date): Observation[] {
  const handled = new Set([...steps.map(({ address }) => address), ...held.keys()])
  return findingsOf(survey, new Map(), now).filter(
    ({ address, type }) => !handled.has(address) || type === 'unhealthy' || type === 'blocked',
  )
}

function isSelected({ address, bundle }: Observation, selection: Selection, mandate: Mandate): boolean {
  return bundle
    ? mandate.covers({ address, bundle })
    : !selection.bundle && covers(selection.address ?? address, address)
}
