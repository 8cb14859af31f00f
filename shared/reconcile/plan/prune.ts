import type { Address } from '../../core/address.ts'
import { millisecondsSince } from '../../core/clock.ts'
import { type Fields, groupBy } from '../../core/data.ts'
import { MINUTE } from '../../core/duration.ts'
import { fieldsWith } from '../../core/field-path.ts'
import type { Kind, RemovalVerb } from '../../core/kind.ts'
import { isOpen } from '../../core/policy.ts'
import { plural, someOf } from '../../core/text.ts'
import { isBackingOff } from '../../ledger/retry.ts'
import { valueInUse } from '../minting.ts'
import { claimants } from '../observe/leftovers.ts'
import { declaredElsewhere, keyOf, type Orphan, type TargetState, unmanagedAddress } from '../observe/target-state.ts'
import { failuresAt, REMOVAL } from './attempts.ts'
import type { PlanInput } from './decision-input.ts'
import { unreadUsers } from './obstacles.ts'
import { policyOfOrphan } from './orphan-policy.ts'
import { isApproved, type Step, type Verdict } from './permissions.ts'

/** Time to notice a bad push and take it back. */
const GRACE = 15 * MINUTE
/** A push that drops more than this share of a target is more likely a mistake than a clean-up. */
const MAX_SHARE = 1 / 5

export interface Pruning {
  /** Nothing in a wave is used by anything but an earlier wave, or a write to the same document. */
  waves: Step[][]
  held: Map<string, Verdict>
}

interface User {
  address: string
  kind: Kind
  spec: Fields
}

/** Decides which orphans go, and in what order. `specs` stands in for the live spec of what is about to be written. */
export function decidePruning(planInput: PlanInput, specs?: ReadonlyMap<string, Fields>): Pruning {
  const { state, permissions, now } = planInput
  const held = new Map<string, Verdict>()
  const wanted = [...state.orphans.values()].flatMap((orphan) => {
    const verb = verbFor(planInput, orphan)
    return verb ? [{ orphan, step: stepFor(orphan, verb) }] : []
  })
  if (wanted.length === 0) return { waves: [], held }

  const dropped = wanted.filter(({ orphan }) => !orphan.binding.replaced).length
  const tooMany = !permissions.attended && dropped > MAX_SHARE * state.bindings.size
  const claimantOf = claimants([...state.matches.values()].map(({ resource }) => resource))
  const externalOwners = new Map(
    [...state.matches.values()].flatMap(({ resource: { external, kind, id = '', address } }) =>
      external ? [[keyOf(kind.name, id), address] as const] : [],
    ),
  )
  let remaining = wanted.filter(({ orphan, step }) => {
    const claimant = orphan.binding.replaced ? undefined : claimantOf(orphan)
    const owner = externalOwners.get(keyOf(orphan.kind.name, orphan.live.id)) ?? declaredElsewhere(state, orphan)
    const blocked =
      unreadUsers(state, orphan.kind) ??
      (tooMany && !orphan.binding.replaced ? tooManyMessage(state, dropped) : undefined) ??
      (owner && `It now belongs to ${owner}. Run \`driftwarden forget ${orphan.address}\`.`) ??
      (claimant && claimedMessage(state, orphan, claimant.address)) ??
      valueInUse(planInput, orphan)
    if (blocked) held.set(orphan.address, { blocked })
    return !blocked && (isApproved(permissions, step) || (orphan.binding.replaced && step.action !== 'delete'))
  })

  const usersOf = indexUsers(state, specs)
  const going = new Set<string>()
  const stayingUsers = (orphan: Orphan): string[] => usersOf(orphan).filter((address) => !going.has(address))
  const waves: Step[][] = []
  for (;;) {
    const free = remaining.filter(({ orphan }) => stayingUsers(orphan).length === 0)
    if (free.length === 0) break
    for (const { orphan } of free) going.add(orphan.address)
    remaining = remaining.filter(({ orphan }) => !going.has(orphan.address))
    waves.push(free.map(({ step }) => step))
  }
  for (const { orphan } of remaining) {
    const users = someOf(stayingUsers(orphan).sort())
    held.set(orphan.address, { blocked: `Removing it would take down ${users}. Remove or change what uses it first.` })
  }

  // One that must wait holds back every later wave, since they may depend on its going.
  const isDue = ({ address }: Step): boolean =>
    permissions.attended || isTime(planInput, state.orphans.get(address), now)
  const firstLate = waves.findIndex((wave) => !wave.every(isDue))
  return { waves: (firstLate < 0 ? waves : waves.slice(0, firstLate + 1)).map((wave) => wave.filter(isDue)), held }
}

/** Nothing is removed while its files cannot be read, since it may be declared in what was refused. */
function verbFor({ state, permissions }: PlanInput, orphan: Orphan): RemovalVerb | undefined {
  const { binding, address } = orphan
  const { config, broken, configProblems } = state.desired
  if (
    !permissions.covers({ address, bundle: binding.bundle }) ||
    broken.has(binding.bundle) ||
    configProblems.length > 0
  )
    return undefined
  if (!permissions.attended && (policyOfOrphan(state, orphan).mode !== 'auto' || !config.bundles.has(binding.bundle)))
    return undefined
  return allowedRemoval(state, orphan, permissions)
}

/** What its policy, the `--prune` flag and its bundle's limits come to. */
export function allowedRemoval(
  state: TargetState,
  orphan: Orphan,
  flags: { prune?: boolean },
): RemovalVerb | undefined {
  const { kind, binding } = orphan
  const { mode, prune } = policyOfOrphan(state, orphan, flags)
  const limit = state.desired.config.bundles.get(binding.bundle)?.limits.prune
  if (mode === 'observe' || limit === false || !(prune || flags.prune)) return undefined
  const mayDelete = limit !== true
  if (prune === 'delete' && mayDelete && kind.removals.includes('delete')) return 'delete'
  const [gentlest] = kind.removals
  return gentlest !== 'delete' || (flags.prune && mayDelete) ? gentlest : undefined
}

function isTime({ state, permissions }: PlanInput, orphan: Orphan | undefined, now: Date): boolean {
  if (!orphan || permissions.pause || isBackingOff(failuresAt(state.attempts.get(orphan.address), REMOVAL), now))
    return false
  const { replaced, orphanedAt = now.toISOString() } = orphan.binding
  const { window } = policyOfOrphan(state, orphan)
  return (replaced || millisecondsSince(orphanedAt, now) >= GRACE) && isOpen(window, now)
}

function stepFor({ address, binding }: Orphan, action: RemovalVerb): Step {
  return { address, bundle: binding.bundle, action, id: binding.id, differences: [], secrets: [] }
}

function tooManyMessage({ target }: TargetState, count: number): string {
  const share = `Pruning would take ${plural(count, 'resource')}, over a fifth of ${target.name}`
  return `${share}, so it has stopped. If that is meant, run \`driftwarden apply ${target.name} --prune\`.`
}

function claimedMessage({ matches }: TargetState, { address }: Orphan, claimant: Address): string {
  // Forgetting it would leave the claimant blocked for good by what it holds.
  const advice = matches.get(claimant)?.live
    ? `Run \`driftwarden forget ${address}\`.`
    : 'Declare it again without that, run `driftwarden apply`, and only then prune it.'
  return `${claimant} now declares what it holds. ${advice}`
}

/** Finds the live things that ref or mention an orphan: the platform would archive them with it, or they would break. */
function indexUsers(state: TargetState, specs: ReadonlyMap<string, Fields> | undefined): (orphan: Orphan) => string[] {
  const users: User[] = [
    ...[...state.matches].flatMap(([address, { resource, live }]) => {
      const spec = specs?.get(address) ?? live?.spec
      return spec ? [{ address, kind: resource.kind, spec }] : []
    }),
    ...[...state.orphans.values()].map(({ address, kind, live }) => ({ address, kind, spec: live.spec })),
    ...state.unmanaged.map((found) => ({
      address: unmanagedAddress(state, found),
      kind: found.kind,
      spec: found.live.spec,
    })),
  ]
  const uses = users.flatMap((user) => {
    const ids = fieldsWith(user.kind.traits, user.spec, ({ ref }) => ref).map(({ trait, value }) =>
      keyOf(trait.ref ?? '', String(value)),
    )
    return [...ids, ...(user.kind.mentions?.(user.spec) ?? [])].map((used) => ({ used, user }))
  })
  const byUsed = groupBy(uses, ({ used }) => used)

  return ({ address, kind, live }) => {
    const names = (kind.claims?.(live.spec) ?? []).filter(({ shared }) => !shared).map(({ name }) => name)
    const found = [keyOf(kind.name, live.id), ...names]
      .flatMap((used) => byUsed.get(used) ?? [])
      .map(({ user }) => user)
    const leavesWithIt = (user: User): boolean =>
      user.address === address ||
      (state.orphans.has(user.address) &&
        kind.batch !== undefined &&
        user.kind.batch?.key(user.spec) === kind.batch.key(live.spec))
    return [...new Set(found.filter((user) => !leavesWithIt(user)).map((user) => user.address))]
  }
}
