import { type Address, parseAddress } from '../../core/address.ts'
import type { Resource } from '../../core/estate.ts'
import type { Kind } from '../../core/kind.ts'
import { recordOf } from '../../ledger/secret-record.ts'
import type { Inventory } from './inventory.ts'
import { keyOf } from './match.ts'
import type { Found, Survey } from './survey.ts'
import { isFreshlyWritten } from './timing.ts'

export function kindAt({ target }: Pick<Survey, 'target'>, address: Address): Kind | undefined {
  const { kind } = parseAddress(address)
  return target.kinds.find(({ name }) => name === kind)
}

/** Makes orphans of the bindings that no declaration has, and drops those that leave nothing of ours behind. */
export function findOrphans(survey: Survey, inventory: Inventory, now: Date): void {
  for (const [address, binding] of survey.bindings) {
    const resource = survey.estate.resources.get(address)
    const kind = resource?.kind ?? kindAt(survey, address)
    if (!kind || (resource && !kind.onlyAsserts?.(resource.spec))) continue
    const live = inventory.get(kind, binding.id)
    // Just after our own write, a read can wrongly deny that it exists, and a binding once dropped is lost for good.
    if (!live && !binding.gone && isFreshlyWritten(binding, now)) continue
    if (!live || live.ended || resource || binding.matched || binding.mode === 'observe') {
      survey.bindings.delete(address)
    } else {
      const orphaned = { ...binding, gone: undefined, orphanedAt: binding.orphanedAt ?? now.toISOString() }
      survey.bindings.set(address, orphaned)
      survey.orphans.set(address, { address, kind, live, binding: orphaned })
    }
  }
  for (const address of survey.attempts.keys()) {
    if (!survey.estate.resources.has(address) && !survey.orphans.has(address)) survey.attempts.delete(address)
  }
}

/** What is live and neither bound, nor issued by a rotation, nor part of something declared. */
export function findUnmanaged(survey: Survey, inventory: Inventory, declared: readonly Resource[]): Found[] {
  const bound = new Set([...survey.bindings].map(([address, { id }]) => keyOf(parseAddress(address).kind, id)))
  for (const { external, kind, id } of declared) if (external && id) bound.add(keyOf(kind.name, id))
  const inUse = new Set([...survey.estate.secrets.values()].map((secret) => recordOf(survey.secrets, secret)))
  // No rotation will ever retire the last value of a secret that is no longer declared.
  const tended = [...survey.secrets.values()].flatMap((record) =>
    record.values.filter(({ id }) => inUse.has(record) || id !== record.current),
  )
  const issued = new Set(tended.flatMap(({ id, handle }) => [id, handle ?? id]))
  const unbound = inventory
    .everyActive()
    .filter(
      ({ kind, live }) =>
        !bound.has(keyOf(kind.name, live.id)) && !issued.has(live.id) && !issued.has(live.marker ?? ''),
    )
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
