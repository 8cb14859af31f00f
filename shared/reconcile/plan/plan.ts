import type { Address } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import { ownershipOf } from '../observe/bind.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import { decide } from './decide.ts'
import type { RunPermissions, Step, Verdict } from './permissions.ts'
import { decidePruning } from './prune.ts'

export interface TargetPlan {
  /** In the order that they would be taken. */
  steps: Step[]
  held: Map<Address, Verdict>
}

/** What a run would do if every step went well, bar those that have `failed`. It changes nothing. */
export function planTarget(
  real: TargetState,
  permissions: RunPermissions,
  now: Date,
  failed?: ReadonlySet<Address>,
): TargetPlan {
  const state = { ...real, bindings: new Map(real.bindings) }
  const planInput = { state, permissions, now }
  const isReady = (address: Address): boolean => !failed?.has(address) && isUsable(state, address)
  const steps: Step[] = []
  const held = new Map<Address, Verdict>()
  const specs = new Map<Address, Fields>()
  for (const [address, match] of state.matches) {
    const { step, blocked, waits, assessment } = decide(planInput, match, isReady)
    if (blocked || waits) held.set(address, { blocked, waits })
    if (!step) continue
    steps.push(step)
    if (step.action === 'mint') continue
    if (step.action !== 'deliver') specs.set(address, assessment.expected)
    pretendTaken(state, match, step)
  }
  const pruning = decidePruning(planInput, specs)
  return { steps: [...steps, ...pruning.waves.flat()], held: new Map([...held, ...pruning.held]) }
}

/** Whether others may be pointed at it: it exists, it is the one that was meant, and any version to pin is a good one. */
export function isUsable({ desired, bindings, matches }: TargetState, address: Address): boolean {
  const resource = desired.resources.get(address)
  const binding = bindings.get(address)
  if (!resource || resource.kind.onlyAsserts?.(resource.spec)) return true
  // What is only mentioned, by a name, is for the platform to check.
  if (resource.kind.recognisedBy === 'identity' && resource.policy.mode === 'observe') return true
  if (!binding || binding.gone || (binding.matched && resource.policy.mode !== 'observe')) return false
  return binding.version !== undefined || matches.get(address)?.live?.version === undefined
}

function pretendTaken({ bindings }: TargetState, { resource, live }: MatchedResource, { action }: Step): void {
  const { address } = resource
  const binding = bindings.get(address)
  if (!binding || action === 'create' || action === 'recreate' || action === 'replace') {
    bindings.set(address, {
      ...ownershipOf(resource),
      id: `(the new id of ${address})`,
      version: '(its first version)',
    })
  } else {
    const version = action === 'update' && live?.version !== undefined ? '(its next version)' : binding.version
    bindings.set(address, { ...binding, matched: undefined, version })
  }
}
