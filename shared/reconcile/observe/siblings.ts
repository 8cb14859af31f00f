import type { Address } from '../../core/address.ts'
import { own } from '../../core/data.ts'
import type { Config, DesiredState, Target } from '../../core/desired-state.ts'
import type { Page } from '../../ledger/page.ts'
import { declaredOn } from './declarations.ts'
import { expectedSpec } from './expected.ts'
import type { Inventory } from './inventory.ts'
import type { SiblingClaim } from './target-state.ts'
import { keyOf } from './target-state.ts'

// Two targets may open one workspace. Each live resource still has one owner, and neither removes what the other has.

/** Another target that opens the same place. */
export interface Sibling {
  name: string
  bindings: Page['bindings']
}

/** Where a workspace is not known, the endpoint is all that there is to go by. */
export function siblingsOf(
  { targets }: Config,
  target: Target,
  workspaces: Readonly<Record<string, string | undefined>>,
): Target[] {
  return [...targets.values()].filter((other) => {
    if (other.name === target.name || other.platform !== target.platform) return false
    const [ours, theirs] = [own(workspaces, target.name), own(workspaces, other.name)]
    return ours && theirs ? ours === theirs : other.settings.endpoint === target.settings.endpoint
  })
}

/** By `keyOf`. A declaration with no binding yet claims whatever has its id or its name. */
export function claimsOf(
  desired: DesiredState,
  siblings: readonly Sibling[],
  inventory: Inventory,
): Map<string, SiblingClaim> {
  const claims = new Map<string, SiblingClaim>()
  const claim = (key: string, address: Address, owns: boolean): void => {
    if (!claims.get(key)?.owns) claims.set(key, { address, owns })
  }
  for (const { name, bindings } of siblings) {
    for (const resource of declaredOn({ desired, target: { name } }).all) {
      const { address, kind, id, policy } = resource
      if (kind.onlyAsserts?.(resource.spec)) continue
      const binding = bindings.get(address)
      const isBound = binding && !binding.gone
      if (isBound) claim(keyOf(kind.name, binding.id), address, !binding.matched && policy.mode !== 'observe')
      if (id) claim(keyOf(kind.name, id), address, false)
      const namesakes = isBound || id ? [] : inventory.named(kind, kind.identity(expectedSpec(resource, bindings)))
      for (const live of namesakes) claim(keyOf(kind.name, live.id), address, false)
    }
  }
  return claims
}
