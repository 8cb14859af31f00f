import type { Address } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { patternOf, valueAt } from '../../core/field-path.ts'
import type { Kind } from '../../core/kind.ts'
import type { Difference } from '../../core/trait.ts'
import { compare } from '../../drift/compare.ts'
import { widensAccess } from '../../drift/significance.ts'
import { assess } from '../observe/assess.ts'
import { expectedSpec } from '../observe/expected.ts'
import type { TargetState } from '../observe/target-state.ts'
import type { Step } from './permissions.ts'
import { wasApplied } from './rules.ts'

// A trait says whether the live side has more access than the declared. Of a write, we ask the same of its after and before.

/** The paths in which a step gives more access than there is now. */
export function widenedByStep(state: TargetState, { address, action, differences }: Step): string[] {
  const orphan = state.orphans.get(address)
  // What is archived or revoked stops working. What is only removed from a document may have been a guard.
  if (orphan) return action === 'remove' ? widenedBetween(orphan.kind, orphan.live.spec, {}) : []
  const match = state.matches.get(address)
  if (!match) return []
  return match.live
    ? widenedByMending(match.resource, match.live.spec, differences)
    : widenedByMaking(state, match.resource)
}

/** The same for a token that a rotation mints. One that is only renewed widens nothing. */
export function widenedByMint(state: TargetState, address: Address): string[] {
  const match = state.matches.get(address)
  if (!match) return []
  const { resource, live } = match
  if (live) return widenedByMending(resource, live.spec, assess(state, match).differences)
  return match.ended === 'expired' && wasApplied(resource, state.bindings.get(address))
    ? []
    : widenedByMaking(state, resource)
}

function widenedByMaking({ bindings }: TargetState, resource: Resource): string[] {
  return widenedBetween(resource.kind, {}, expectedSpec(resource, bindings))
}

function widenedBetween({ traits }: Kind, before: Fields, after: Fields): string[] {
  return compare(traits, before, after)
    .filter((difference) => widensAccess(traits, difference, { ...before, ...after }))
    .map(({ path }) => path)
}

/** A pin that only follows its `ref` is passed over, since what it names has a step of its own. */
function widenedByMending(
  { kind: { traits }, spec, refs }: Resource,
  before: Fields,
  differences: readonly Difference[],
): string[] {
  const pins = refs.flatMap(({ address, segments, trait }) =>
    address && trait.pins ? [[...segments.slice(0, -1), trait.pins]] : [],
  )
  const following = new Set(pins.filter((pin) => valueAt(traits, spec, pin) === undefined).map(patternOf))
  return differences
    .filter(({ segments }) => !following.has(patternOf(segments)))
    .filter((one) => widensAccess(traits, { ...one, declared: one.live, live: one.declared }, before))
    .map(({ path }) => path)
}
