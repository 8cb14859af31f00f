import type { Address } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import { ownershipOf } from '../survey/bind.ts'
import type { Subject, Survey } from '../survey/survey.ts'
import { decide } from './decide.ts'
import type { Mandate, Step, Verdict } from './mandate.ts'
import { decidePruning } from './prune.ts'

export interface TargetPlan {
  /** In the order that they would be taken. */
  steps: Step[]
  held: Map<Address, Verdict>
}

/** What a run would do if every step went well, bar those that have `failed`. It changes nothing. */
export function planTarget(real: Survey, mandate: Mandate, now: Date, failed?: ReadonlySet<Address>): TargetPlan {
  const survey = { ...real, bindings: new Map(real.bindings) }
  const situation = { survey, mandate, now }
  const isReady = (address: Address): boolean => !failed?.has(address) && isUsable(survey, address)
  const steps: Step[] = []
  const held = new Map<Address, Verdict>()
  const specs = new Map<Address, Fields>()
  for (const [address, subject] of survey.subjects) {
    const { step, blocked, waits, assessment } = decide(situation, subject, isReady)
    if (blocked || waits) held.set(address, { blocked, waits })
    if (!step) continue
    steps.push(step)
    if (step.action === 'mint') continue
    if (step.action !== 'deliver') specs.set(address, assessment.desired)
    pretendTaken(survey, subject, step)
  }
  const pruning = decidePruning(situation, specs)
  return { steps: [...steps, ...pruning.waves.flat()], held: new Map([...held, ...pruning.held]) }
}

/** Whether others may be pointed at it: it exists, it is the one that was meant, and any version to pin is a good one. */
export function isUsable({ estate, bindings, subjects }: Survey, address: Address): boolean {
  const resource = estate.resources.get(address)
  const binding = bindings.get(address)
  if (!resource || resource.kind.onlyAsserts?.(resource.spec)) return true
  // What is only mentioned, by a name, is for the platform to check.
  if (resource.kind.recognisedBy === 'identity' && resource.policy.mode === 'observe') return true
  if (!binding || binding.gone || (binding.matched && resource.policy.mode !== 'observe')) return false
  return binding.version !== undefined || subjects.get(address)?.live?.version === undefined
}

function pretendTaken({ bindings }: Survey, { resource, live }: Subject, { action }: Step): void {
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
