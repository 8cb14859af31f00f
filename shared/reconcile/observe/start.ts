import type { Address } from '../../core/address.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import { inDependencyOrder } from '../../core/order.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import { createReader } from './reader.ts'
import type { TargetState } from './target-state.ts'

/** A read that has found nothing yet, with renames carried out, and its declarations in dependency order. */
export function startReading(
  request: { target: Target; client: unknown; page: Page; desired: DesiredState; everything?: boolean },
  look: { full: boolean; now: Date },
): { state: TargetState; declared: Resource[] } {
  const { target, page, desired } = request
  const bindings = new Map(Object.entries(page.bindings))
  const intents = new Map(Object.entries(page.intents))
  const spent = new Set(page.spent)
  const blocked = openFindings(page).filter(({ type }) => type === 'blocked')
  const declared = inDependencyOrder(
    [...desired.resources.values()].filter((resource) => resource.target === target.name),
    (resource) => resource.dependsOn.map((address) => desired.resources.get(address)),
  )
  for (const { address, movedFrom, bundle } of declared) {
    if (!movedFrom || desired.resources.has(movedFrom)) continue
    rename(bindings, movedFrom, address, bundle)
    rename(intents, movedFrom, address, bundle)
  }
  for (const [address, binding] of bindings) {
    if (binding.spent && !desired.resources.has(address))
      for (const fingerprint of binding.spent) spent.add(fingerprint)
  }
  const state: TargetState = {
    bindings,
    intents,
    attempts: new Map(Object.entries(page.attempts)),
    spent,
    target,
    reader: createReader({ ...request, bindings }, look),
    startedAt: look.now,
    blockedSince: new Map(blocked.map(({ address, first_seen }) => [address, first_seen])),
    desired,
    suspended: new Map(),
    knownUnmanaged: new Set(openFindings(page).flatMap(({ type, address }) => (type === 'unmanaged' ? address : []))),
    secrets: new Map(),
    matches: new Map(),
    orphans: new Map(),
    unmanaged: [],
    cleared: new Set(),
    recovered: new Set(),
  }
  return { state, declared }
}

function rename<T extends { bundle: string }>(
  entries: Map<Address, T>,
  from: Address,
  to: Address,
  bundle: string,
): void {
  const entry = entries.get(from)
  if (entry?.bundle !== bundle || entries.has(to)) return
  entries.set(to, entry)
  entries.delete(from)
}
