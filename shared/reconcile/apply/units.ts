import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import { inDependencyOrder } from '../../core/order.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import type { Step } from '../plan/permissions.ts'

/** What goes out in one call: one resource, or all that share a document. */
export interface Unit {
  matches: MatchedResource[]
  removals: Step[]
  after: Set<Unit>
}

/** In dependency order. */
export function unitsOf(state: TargetState, matches: readonly MatchedResource[], removals: readonly Step[]): Unit[] {
  const members = [
    ...matches.map((match) => {
      const { kind, spec, address } = match.resource
      return { address, key: kind.batch?.key(spec) ?? match, match, removal: undefined }
    }),
    ...removals.map((removal) => {
      const orphan = state.orphans.get(removal.address)
      return {
        address: removal.address,
        key: orphan?.kind.batch?.key(orphan.live.spec) ?? removal,
        match: undefined,
        removal,
      }
    }),
  ]
  const unitAt = new Map<Address, Unit>()
  const units = [...groupBy(members, ({ key }) => key).values()].map((group) => {
    const unit: Unit = {
      matches: group.flatMap(({ match }) => match ?? []),
      removals: group.flatMap(({ removal }) => removal ?? []),
      after: new Set(),
    }
    for (const { address } of group) unitAt.set(address, unit)
    return unit
  })
  for (const unit of units) {
    for (const address of unit.matches.flatMap(({ resource }) => resource.dependsOn)) {
      const other = unitAt.get(address)
      if (other && other !== unit) unit.after.add(other)
    }
  }
  return inDependencyOrder(units, (unit) => unit.after)
}
