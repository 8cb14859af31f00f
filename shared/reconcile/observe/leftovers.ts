import { type Address, isOfKind, parseAddress } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Kind } from '../../core/kind.ts'
import { once } from '../../core/once.ts'
import { BINDINGS_BY_ID } from '../../ledger/binding.ts'
import { issuedIds } from '../minting.ts'
import { declaredOn } from './declarations.ts'
import type { Inventory } from './inventory.ts'
import type { Found, StateDraft, TargetState } from './target-state.ts'
import { isFreshlyWritten } from './timing.ts'

export function kindAt({ target }: Pick<TargetState, 'target'>, address: Address): Kind | undefined {
  const { kind } = parseAddress(address)
  return target.kinds.find(({ name }) => name === kind)
}

/** Makes orphans of the bindings that no declaration has, and drops those that leave nothing of ours behind. */
export function findOrphans(state: StateDraft, inventory: Inventory, now: Date): void {
  for (const [address, binding] of state.bindings) {
    const resource = state.desired.resources.get(address)
    const kind = resource?.kind ?? kindAt(state, address)
    if (!kind || (resource && !kind.onlyAsserts?.(resource.spec))) continue
    const live = inventory.get(kind, binding.id)
    // Just after our own write, a read can wrongly deny that it exists, and a binding once dropped is lost for good.
    if (!live && !binding.gone && isFreshlyWritten(binding, now)) continue
    if (!live || live.ended || resource || binding.matched || binding.mode === 'observe') {
      state.bindings.delete(address)
    } else {
      const orphaned = { ...binding, gone: undefined, orphanedAt: binding.orphanedAt ?? now.toISOString() }
      state.bindings.set(address, orphaned)
      state.orphans.set(address, { address, kind, live, binding: orphaned })
    }
  }
  for (const address of state.attempts.keys()) {
    if (!state.desired.resources.has(address) && !state.orphans.has(address)) state.attempts.delete(address)
  }
}

/** What is live and neither bound, nor issued by a rotation, nor part of something declared. */
export function findUnmanaged(state: TargetState, inventory: Inventory, declared: readonly Resource[]): Found[] {
  const isBound = ({ kind, live: { id } }: Found): boolean => {
    for (const [address] of BINDINGS_BY_ID.find(state.bindings, id)) if (isOfKind(address, kind.name)) return true
    return declaredOn(state)
      .withId(id)
      .some((resource) => resource.external && resource.kind === kind)
  }
  const issued = once(() => issuedIds(state))
  const unbound = inventory
    .everyActive()
    .filter((found) => !isBound(found) && !issued().has(found.live.id) && !issued().has(found.live.marker ?? ''))
  if (unbound.length === 0) return []
  const claimantOf = claimants(declared)
  return unbound.filter((found) => !claimantOf(found))
}

/** Finds a declaration whose claims overlap with those of something live. */
export function claimants(declared: Iterable<Resource>): (found: Found) => Resource | undefined {
  const [anyClaim, soleClaim] = [new Map<string, Resource>(), new Map<string, Resource>()]
  for (const resource of declared) {
    for (const { name, shared } of resource.kind.claims?.(resource.spec) ?? []) {
      anyClaim.set(name, resource)
      if (!shared) soleClaim.set(name, resource)
    }
  }
  return ({ kind, live }) =>
    (kind.claims?.(live.spec) ?? []).map(({ name, shared }) => (shared ? soleClaim : anyClaim).get(name)).find(Boolean)
}
