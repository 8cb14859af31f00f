import type { Address } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import type { Binding } from '../../ledger/binding.ts'
import { ownershipOf } from '../observe/bind.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import { decide } from './decide.ts'
import type { RunPermissions, Step, Verdict } from './permissions.ts'
import { isCreation } from './permissions.ts'
import { decidePruning } from './prune.ts'

export interface TargetPlan {
  /** In the order that they would be taken. */
  steps: Step[]
  /** What a rotation is to make anew. */
  mints: Address[]
  /** What needs work and gets none, with the reason. */
  held: Map<Address, Verdict>
}

/** What a run would do if every step went well, bar those that have `failed`. It is a pure function. */
export function planTarget(
  state: TargetState,
  permissions: RunPermissions,
  now: Date,
  failed?: ReadonlySet<Address>,
): TargetPlan {
  // Later steps are planned as if the earlier ones had been taken.
  const bindings = state.bindings.copy()
  const input = { state: { ...state, bindings }, permissions, now }
  const isReady = (address: Address): boolean => !failed?.has(address) && isUsable(input.state, address)
  const { steps, mints, held }: TargetPlan = { steps: [], mints: [], held: new Map() }
  const specs = new Map<Address, Fields>()

  for (const [address, match] of state.matches) {
    const { step, mint, blocked, waits, assessment } = decide(input, match, isReady)
    if (blocked || waits) held.set(address, { blocked, waits })
    if (mint) mints.push(address)
    if (!step) continue
    steps.push(step)
    if (step.action !== 'deliver') specs.set(address, assessment.expected)
    bindings.set(address, bindingAfter(step, match, bindings.get(address)))
  }

  const pruning = decidePruning(input, specs)
  return { steps: [...steps, ...pruning.waves.flat()], mints, held: new Map([...held, ...pruning.held]) }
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

function bindingAfter(step: Step, { resource, live }: MatchedResource, binding: Binding | undefined): Binding {
  if (!binding || isCreation(step)) {
    return { ...ownershipOf(resource), id: `(the new id of ${step.address})`, version: '(its first version)' }
  }
  const version = step.action === 'update' && live?.version !== undefined ? '(its next version)' : binding.version
  return { ...binding, matched: undefined, version }
}
