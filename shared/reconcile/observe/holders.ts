import { type Address, isOfKind } from '../../core/address.ts'
import type { ReadonlyTable } from '../../core/table.ts'
import { BINDINGS_BY_ID, type Binding } from '../../ledger/binding.ts'
import { type Declarations, declaredOn } from './declarations.ts'
import type { TargetState } from './target-state.ts'

/** The address that each live resource is bound to: as it was before a read, with what that read has matched on top. */
export class Holders {
  readonly #bindings: ReadonlyTable<Binding>
  readonly #declared: Declarations
  /** By kind, and then by id. Null where there is none. */
  readonly #known = new Map<string, Map<string, Address | null>>()

  constructor(state: TargetState) {
    this.#bindings = state.bindings.copy()
    this.#declared = declaredOn(state)
  }

  set(kind: string, id: string, address: Address): void {
    this.#of(kind).set(id, address)
  }

  get(kind: string, id: string): Address | undefined {
    const known = this.#of(kind).get(id)
    if (known !== undefined) return known ?? undefined
    let holder = this.#boundTo(kind, id)
    // An `id:` outranks a match by name, whichever declaration comes first.
    for (const resource of this.#declared.withId(id))
      if (resource.kind.name === kind && (!holder || this.#bindings.get(holder)?.matched)) holder = resource.address
    this.#of(kind).set(id, holder ?? null)
    return holder
  }

  #of(kind: string): Map<string, Address | null> {
    const holders = this.#known.get(kind) ?? new Map<string, Address | null>()
    this.#known.set(kind, holders)
    return holders
  }

  /** Of several, the one that was bound last. */
  #boundTo(kind: string, id: string): Address | undefined {
    const bound: Address[] = []
    for (const [address, { gone }] of BINDINGS_BY_ID.find(this.#bindings, id))
      if (!gone && isOfKind(address, kind)) bound.push(address)
    return bound.length > 1 ? [...this.#bindings.keys()].findLast((address) => bound.includes(address)) : bound[0]
  }
}
