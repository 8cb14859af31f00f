import { type Address, covers, parseAddress } from '../../core/address.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import { InvalidFiles } from '../../core/errors.ts'
import type { FindingDraft } from '../../core/finding.ts'
import { all } from '../../core/parallel.ts'
import { Table } from '../../core/table.ts'
import { asPerson, assertBundleExists, type Engine } from '../../engine/engine.ts'
import { findLeftBehind } from '../../engine/left-behind.ts'
import { readTargets } from '../../engine/read-target.ts'
import { unreadableParts } from '../../engine/review-declared.ts'
import { assertAddressExists, permissionsFor, type Selection, targetsFor } from '../../engine/selection.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'
import { findingsOf } from '../../reconcile/plan/findings.ts'
import type { RunPermissions, Verdict } from '../../reconcile/plan/permissions.ts'
import { planTarget, type TargetPlan } from '../../reconcile/plan/plan.ts'
import { findingsForAPerson } from '../../rotation/findings.ts'
import { declaredBreaches } from '../../rules/declarations.ts'
import { describeSteps, type PlannedRotation, type PlannedStep, type Widening, wideningIn } from './describe-plan.ts'
import { foreseeRotations } from './foresee-rotations.ts'
import { type Basis, basisOf } from './plan-basis.ts'

export interface Hold {
  address: Address
  /** A person must act. Otherwise it only waits for something else. */
  blocked: boolean
  reason: string
}

/** What `apply` would do. It is plain data, and holds no secret. */
export interface Plan {
  /** What a reviewer should read first. */
  widening: Widening[]
  selection: Selection
  rotations: PlannedRotation[]
  steps: PlannedStep[]
  held: Hold[]
  /** What is wrong and no step mends, such as drift in `observe` mode and what cannot be read. */
  findings: FindingDraft[]
  basis: Basis
}

/** Records and sends nothing. With a `baseline`, what differs from that is this change, and the rest is older drift. */
export async function plan(base: Engine, selection: Selection = {}, baseline?: DesiredState): Promise<Plan> {
  const engine = asPerson(base)
  const desired = await engine.declared.load({ allowEmpty: selection.prune })
  if (desired.configProblems.length > 0) throw new InvalidFiles(desired.configProblems)
  assertBundleExists(desired.config, selection.bundle)
  const permissions = permissionsFor(desired, selection)
  const { states, failures } = await readTargets(engine, desired, targetsFor(desired, selection), selection.recreate)
  if (failures.length === 0) assertAddressExists(desired, selection, states)

  const { rotations, records } = await foreseeRotations(engine, desired, permissions, states)
  const now = engine.clock.now()
  // `apply` waits out a create that got no clear reply, and may then send it again only if the plan showed it.
  const foreseen = (state: TargetState): TargetState => ({
    ...state,
    secrets: records,
    disputes: new Map(),
    intents: new Table(),
  })
  const plans = states.map((state) => ({ state, ...planTarget(foreseen(state), permissions, now) }))
  const described = await all(plans.map(({ state, steps }) => describeSteps(engine, state, steps, rotations, baseline)))
  const broken = unreadableParts(desired, now).filter(({ bundle }) => bundle === (selection.bundle ?? bundle))
  const unmended = [
    ...plans.flatMap((planned) => leftOver(planned, now)),
    ...(await unmendedSecrets(engine, desired, records)),
  ].filter((finding) => isSelected(finding, selection, permissions))
  return {
    widening: wideningIn(states, rotations, described.flat()),
    selection,
    rotations,
    steps: described.flat(),
    held: plans.flatMap(({ state, held }) => state.values.hide(holdsOf(held))),
    findings: [...broken, ...failures, ...unmended],
    basis: basisOf(desired, selection, states),
  }
}

export function holdsOf(held: ReadonlyMap<Address, Verdict>): Hold[] {
  return [...held].map(([address, { blocked, waits = '' }]) => ({
    address,
    blocked: Boolean(blocked),
    reason: blocked ?? waits,
  }))
}

function leftOver({ state, steps, mints, held }: TargetPlan & { state: TargetState }, now: Date): FindingDraft[] {
  const handled = new Set([...steps.map(({ address }) => address), ...mints, ...held.keys()])
  const mended = new Set([
    ...steps.flatMap(({ address, action }) => (action === 'deliver' || action === 'adopt' ? [] : address)),
    ...mints,
  ])
  return findingsOf(state, new Map(), now).filter(({ address, type }) =>
    type === 'violation'
      ? !mended.has(address) || declaredBreaches(state.desired).has(address)
      : !handled.has(address) || type === 'unhealthy' || type === 'blocked',
  )
}

/** What only a person can do about secrets. The rest is in the plan's rotations. */
async function unmendedSecrets(engine: Engine, desired: DesiredState, records: SecretRecords): Promise<FindingDraft[]> {
  const leftBehind = await findLeftBehind(engine, desired, records)
  return [...records].flatMap(([address, record]) =>
    findingsForAPerson({
      address,
      bundle: parseAddress(address).scope,
      record,
      secret: desired.secrets.get(address),
      isLeftBehind: leftBehind.has(address),
    }),
  )
}

function isSelected({ address, bundle }: FindingDraft, selection: Selection, permissions: RunPermissions): boolean {
  return bundle
    ? permissions.covers({ address, bundle })
    : !selection.bundle && covers(selection.address ?? address, address)
}
