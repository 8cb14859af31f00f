import type { Address } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import { inDependencyOrder } from '../../core/order.ts'
import type { Step } from '../decide/mandate.ts'
import type { Subject, Survey } from '../survey/survey.ts'

/** What goes out in one call: one resource, or all that share a document. */
export interface Unit {
  subjects: Subject[]
  removals: Step[]
  after: Set<Unit>
}

/** In dependency order. */
export function unitsOf(survey: Survey, subjects: readonly Subject[], removals: readonly Step[]): Unit[] {
  const members = [
    ...subjects.map((subject) => {
      const { kind, spec, address } = subject.resource
      return { address, key: kind.batch?.key(spec) ?? subject, subject, removal: undefined }
    }),
    ...removals.map((removal) => {
      const orphan = survey.orphans.get(removal.address)
      return {
        address: removal.address,
        key: orphan?.kind.batch?.key(orphan.live.spec) ?? removal,
        subject: undefined,
        removal,
      }
    }),
  ]
  const unitAt = new Map<Address, Unit>()
  const units = [...groupBy(members, ({ key }) => key).values()].map((group) => {
    const unit: Unit = {
      subjects: group.flatMap(({ subject }) => subject ?? []),
      removals: group.flatMap(({ removal }) => removal ?? []),
      after: new Set(),
    }
    for (const { address } of group) unitAt.set(address, unit)
    return unit
  })
  for (const unit of units) {
    for (const address of unit.subjects.flatMap(({ resource }) => resource.dependsOn)) {
      const other = unitAt.get(address)
      if (other && other !== unit) unit.after.add(other)
    }
  }
  return inDependencyOrder(units, (unit) => unit.after)
}
