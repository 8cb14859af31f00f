import type { Address } from '../../core/address.ts'
import { canonicalJson, type Fields } from '../../core/data.ts'
import type { DesiredState, Resource } from '../../core/desired-state.ts'
import { valueAt } from '../../core/field-path.ts'
import type { Change } from '../../core/finding.ts'
import { mask, maskTokens } from '../../core/mask.ts'
import type { Difference } from '../../core/trait.ts'
import { toChange } from '../../drift/changes.ts'
import type { Engine } from '../../engine/engine.ts'
import { findingKey } from '../../ledger/journal.ts'
import { targetPage } from '../../ledger/page.ts'
import type { TargetState } from '../../reconcile/observe/target-state.ts'
import { type Action, isIrreversible, type Step } from '../../reconcile/plan/permissions.ts'
import { widenedByMint, widenedByStep } from '../../reconcile/plan/widening.ts'
import { type Due, REASONS, type Reason } from '../../rotation/schedule.ts'

/** `change`: the declarations have been edited. `drift`: it was wrong before that. */
export type Cause = 'change' | 'drift'

export interface PlannedStep {
  address: Address
  bundle: string
  action: Action
  id?: string
  cause: Cause
  irreversible: boolean
  /** The paths in which it gives more access than there is now. */
  widens: string[]
  /** It takes over a resource that was only matched by name. */
  adopts: boolean
  changes: (Change & { cause: Cause })[]
  /** The write-only fields that it sends. */
  secrets: string[]
}

export interface PlannedRotation {
  address: Address
  bundle: string
  /** The resource that owns it, and what would be minted for that, such as a role and scope. */
  owner?: Address
  settings?: unknown
  action: 'issue' | 'mint' | 'resend'
  reason: Reason
  because: string
  cause: Cause
  /** The generation that it replaces. */
  generation: number
  /** Why it cannot be done from here. */
  blocked?: string
}

/** A step or a mint that gives more access than there is now. */
export interface Widening {
  address: Address
  action: Action | 'mint'
  paths: string[]
}

export function wideningIn(
  states: readonly TargetState[],
  rotations: readonly PlannedRotation[],
  steps: readonly PlannedStep[],
): Widening[] {
  const ofMints = rotations.flatMap(({ owner, blocked }) => {
    const state = owner && !blocked && states.find(({ matches }) => matches.has(owner))
    return state
      ? { address: owner, action: 'mint' as const, paths: shownPaths(state, widenedByMint(state, owner)) }
      : []
  })
  const ofSteps = steps.map(({ address, action, widens }) => ({ address, action, paths: widens }))
  return [...ofMints, ...ofSteps].filter(({ paths }) => paths.length > 0)
}

function shownPaths({ values }: TargetState, paths: readonly string[]): string[] {
  return paths.map((path) => maskTokens(values.hide(path)))
}

export function describeRotation({ secret, record, reason }: Due, blocked: string | undefined): PlannedRotation {
  const { address, bundle, owner, origin } = secret
  return {
    address,
    bundle,
    owner,
    settings: owner && mask(origin?.settings),
    action: owner ? 'mint' : origin ? 'issue' : 'resend',
    reason,
    because: REASONS[reason],
    cause: reason === 'first' || reason === 'version' ? 'change' : 'drift',
    generation: record?.generation ?? 0,
    // What an earlier run has already minted can be finished by anyone.
    blocked: reason === 'resume' ? undefined : blocked,
  }
}

/** Without a baseline, a declaration counts as edited if it differs from the one that its resource last matched. */
export async function describeSteps(
  engine: Engine,
  state: TargetState,
  steps: readonly Step[],
  rotations: readonly PlannedRotation[],
  baseline?: DesiredState,
): Promise<PlannedStep[]> {
  const { bindings, findings } = await engine.ledger.read(targetPage(state.target.name))
  const edited = new Set(rotations.filter(({ cause }) => cause === 'change').map(({ address }) => address))

  const isEdited = (address: Address, resource: Resource | undefined): boolean => {
    if (baseline) return baseline.resources.get(address)?.hash !== resource?.hash
    return resource
      ? bindings.get(resource.movedFrom ?? address)?.applied !== resource.hash &&
          bindings.get(address)?.applied !== resource.hash
      : bindings.get(address)?.orphanedAt === undefined
  }
  const wasThereBefore = ({ address, kind, spec }: Resource, difference: Difference): boolean => {
    const before = baseline?.resources.get(address)?.spec
    const at = (fields: Fields): string => canonicalJson(valueAt(kind.traits, fields, difference.segments))
    if (before) return at(before) === at(spec)
    const change = toChange(difference, state.values)
    const known = findings.get(findingKey(address, 'changed'))?.finding.changes ?? []
    return known.some((one) => one.path === change.path && canonicalJson(one) === canonicalJson(change))
  }

  return steps.map((step) => {
    const { address, bundle, action, id, heldBack } = step
    const differences = [...step.differences, ...(heldBack?.differences ?? [])]
    const secrets = [...step.secrets, ...(heldBack?.secrets ?? [])]
    const resource = state.desired.resources.get(address)
    const follows = [...(resource?.dependsOn ?? []), ...secrets.map((field) => field.address)].some((other) =>
      edited.has(other),
    )
    const cause = isEdited(address, resource) || follows ? 'change' : 'drift'
    if (cause === 'change') edited.add(address)
    const causeOf = (difference: Difference): Cause =>
      resource && !follows && wasThereBefore(resource, difference) ? 'drift' : cause
    const changes = differences.map((difference) => ({
      ...toChange(difference, state.values),
      cause: causeOf(difference),
    }))
    return {
      address,
      bundle,
      action,
      id,
      cause,
      irreversible: isIrreversible(step),
      widens: shownPaths(state, widenedByStep(state, { ...step, differences })),
      adopts: step.adopts === true,
      changes,
      secrets: secrets.map(({ path }) => path),
    }
  })
}
