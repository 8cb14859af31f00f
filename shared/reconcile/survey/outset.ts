import type { Address } from '../../core/address.ts'
import type { Estate, Resource, Target } from '../../core/estate.ts'
import { inDependencyOrder } from '../../core/order.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import { createReader } from './reader.ts'
import type { Survey } from './survey.ts'

/** A survey that has found nothing yet, with renames carried out, and its declarations in dependency order. */
export function emptySurvey(
  request: { target: Target; client: unknown; page: Page; estate: Estate; everything?: boolean },
  look: { full: boolean; now: Date },
): { survey: Survey; declared: Resource[] } {
  const { target, page, estate } = request
  const bindings = new Map(Object.entries(page.bindings))
  const intents = new Map(Object.entries(page.intents))
  const spent = new Set(page.spent)
  const blocked = openFindings(page).filter(({ type }) => type === 'blocked')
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
    bindings,
    intents,
    attempts: new Map(Object.entries(page.attempts)),
    spent,
    target,
    reader: createReader({ ...request, bindings }, look),
    startedAt: look.now,
    blockedSince: new Map(blocked.map(({ address, first_seen }) => [address, first_seen])),
    estate,
    suspended: new Map(),
    knownUnmanaged: new Set(openFindings(page).flatMap(({ type, address }) => (type === 'unmanaged' ? address : []))),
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
