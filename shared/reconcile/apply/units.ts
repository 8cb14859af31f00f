import { groupBy } from '../../core/data.ts'
import { inDependencyOrder } from '../../core/order.ts'
import type { TargetState } from '../observe/target-state.ts'
import type { Step } from '../plan/permissions.ts'

/** What goes out in one call: one resource's step, or all the steps that share a document. */
export interface Unit {
  steps: Step[]
  after: Set<Unit>
}

/** In dependency order. */
export function unitsOf({ matches, orphans }: TargetState, steps: readonly Step[]): Unit[] {
  const documentOf = ({ address }: Step): string | undefined => {
    const [resource, orphan] = [matches.get(address)?.resource, orphans.get(address)]
    return resource ? resource.kind.batch?.key(resource.spec) : orphan?.kind.batch?.key(orphan.live.spec)
  }
  const units = [...groupBy(steps, (step) => documentOf(step) ?? step).values()].map(
    (group): Unit => ({ steps: group, after: new Set() }),
  )
  const unitAt = new Map(units.flatMap((unit) => unit.steps.map(({ address }) => [address, unit] as const)))
  for (const unit of units) {
    for (const address of unit.steps.flatMap((step) => matches.get(step.address)?.resource.dependsOn ?? [])) {
      const other = unitAt.get(address)
      if (other && other !== unit) unit.after.add(other)
    }
  }
  return inDependencyOrder(units, (unit) => unit.after)
}
