import type { Address } from '../../core/address.ts'
import type { Estate, Resource, Target } from '../../core/estate.ts'
import { inDependencyOrder } from '../../core/order.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import { createReader } from './reader.ts'
import type { Books, Survey } from './survey.ts'

/** As much of a survey as needs no declaration, which is enough to start reading. */
export type Outset = Books & Pick<Survey, 'target' | 'reader' | 'startedAt' | 'blockedSince'>

export function outsetOf(
  { target, client, page }: { target: Target; client: unknown; page: Page },
  look: { full: boolean; now: Date },
): Outset {
  const bindings = new Map(Object.entries(page.bindings))
  const blocked = openFindings(page).filter(({ type }) => type === 'blocked')
  return {
    bindings,
    intents: new Map(Object.entries(page.intents)),
    attempts: new Map(Object.entries(page.attempts)),
    spent: new Set(page.spent),
    target,
    reader: createReader(client, bindings, look),
    startedAt: look.now,
    blockedSince: new Map(blocked.map(({ address, first_seen }) => [address, first_seen])),
  }
}

/** A survey that has found nothing yet, with renames carried out, and its declarations in dependency order. */
export function withDeclarations(outset: Outset, estate: Estate): { survey: Survey; declared: Resource[] } {
  const { target, bindings, intents, spent } = outset
  const declared = inDependencyOrder(
    [...estate.resources.values()].filter((resource) => resource.target === target.name),
    (resource) => resource.dependsOn.map((address) => estate.resources.get(address)),
  )
  for (const { address, movedFrom, bundle } of declared) {
    if (!movedFrom || estate.resources.has(movedFrom)) continue
    rename(bindings, movedFrom, address, bundle)
    rename(intents, movedFrom, address, bundle)
  }
  for (const [address, binding] of bindings) {
    if (binding.spent && !estate.resources.has(address)) for (const fingerprint of binding.spent) spent.add(fingerprint)
  }
  const survey: Survey = {
    ...outset,
    estate,
    secrets: new Map(),
    subjects: new Map(),
    orphans: new Map(),
    unmanaged: [],
    cleared: new Set(),
    recovered: new Set(),
  }
  return { survey, declared }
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
