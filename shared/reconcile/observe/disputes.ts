import type { Address } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Holding } from '../../ledger/evidence.ts'
import { contradicts, holdingOf } from '../../ledger/evidence.ts'
import { recordFor } from './assess.ts'
import type { TargetState } from './target-state.ts'

/** By secret: the fields of these resources that hold a later value than its record knows. */
export function disputesIn(
  known: Pick<TargetState, 'desired' | 'bindings' | 'secrets'>,
  resources: Iterable<Resource>,
): Map<Address, Holding[]> {
  const disputes = new Map<Address, Holding[]>()
  for (const resource of resources) {
    for (const field of resource.secrets) {
      const [holding, record] = [
        holdingOf(resource.address, known.bindings.get(resource.address), field.path),
        recordFor(known, field),
      ]
      if (!holding || !record || !contradicts(holding, record)) continue
      const holdings = disputes.get(field.address) ?? []
      holdings.push(holding)
      disputes.set(field.address, holdings)
    }
  }
  return disputes
}
