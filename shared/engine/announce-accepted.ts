import type { Resource } from '../core/desired-state.ts'
import { isAtLeast } from '../core/finding.ts'
import { maskTokens } from '../core/mask.ts'
import { clip } from '../core/text.ts'
import { type Edit, riskOf } from '../drift/risk.ts'
import { Journal } from '../ledger/journal.ts'
import { targetPage } from '../ledger/page.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import { alertAbout, type Engine } from './engine.ts'

const LONGEST_LIST = 1000

/**
 * Records who accepted what. A change that would have paged is sent to the destinations too, since its finding is about
 * to end as quietly as one that was mended.
 */
export async function announceAccepted(
  engine: Engine,
  { values }: TargetState,
  resource: Resource,
  edit: Edit,
): Promise<void> {
  if (edit.differences.length === 0) return
  const { address, bundle, target } = resource
  const { severity, ranked, widens } = riskOf(resource, [edit])
  const paths = clip(maskTokens(values.hide(ranked.map(({ path }) => path).join(', '))), LONGEST_LIST)
  const message = `${engine.actor} accepted a change to ${paths}${widens ? ', which gives it more access' : ''}.`
  const name = targetPage(target)
  const page = await engine.ledger.update(name, (draft) => {
    const journal = new Journal(engine, name, draft)
    if (!isAtLeast(severity, 'high')) journal.audit('accept', address, message)
    else journal.report('driftwarden.drift.accepted', { action: 'accept', address, bundle, severity, message })
  })
  await alertAbout(engine, page)
}
