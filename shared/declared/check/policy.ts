import { mapValues, own } from '../../core/data.ts'
import { highest } from '../../core/finding.ts'
import { MODES, type Policy, type PolicyLayer } from '../../core/policy.ts'
import type { Fault } from '../entry.ts'

type Ceilings = Pick<PolicyLayer, 'mode' | 'prune' | 'recreate'>

/** From the least that may be done to the most. */
const RANKS: Record<keyof Ceilings, readonly unknown[]> = {
  mode: MODES,
  prune: [false, true, 'delete'],
  recreate: [false, true],
}

/** A later layer replaces an earlier one, but `ignore` lists add up, and a path's `severity` can only be raised. */
export function layered(base: Policy, layer: PolicyLayer | undefined): Policy {
  if (!layer) return base
  // A list that stays the same object is parsed only once.
  const ignore = layer.ignore ? [...new Set([...base.ignore, ...layer.ignore])] : base.ignore
  const raised =
    layer.severity &&
    mapValues(layer.severity, (least, path) => highest([least, own(base.severity ?? {}, path) ?? least]))
  return { ...base, ...layer, ignore, ...(raised && { severity: { ...base.severity, ...raised } }) }
}

/** No level can raise a policy above its bundle's limits, which only the administrator's file sets. */
export function clamped(policy: Policy, ceilings: Ceilings): Policy {
  const lowered = above(policy, ceilings).map((key) => [key, ceilings[key]])
  // Most declarations have their bundle's policy, and then share the one object.
  return lowered.length > 0 ? { ...policy, ...Object.fromEntries(lowered) } : policy
}

export function limitFaults(layer: PolicyLayer, ceilings: Ceilings, bundle: string): Fault[] {
  return above(layer, ceilings).map((key) => ({
    path: ['policy', key],
    message: `bundle ${bundle} is limited to ${key}: ${ceilings[key]}; lower this, or have its limits raised`,
  }))
}

function above(layer: PolicyLayer, ceilings: Ceilings): (keyof Ceilings)[] {
  return (['mode', 'prune', 'recreate'] as const).filter(
    (key) => ceilings[key] !== undefined && RANKS[key].indexOf(layer[key]) > RANKS[key].indexOf(ceilings[key]),
  )
}
