import type { FindingDraft } from '../core/finding.ts'
import type { Run } from '../core/run.ts'
import { type DamagedPage, damageFinding } from './damage.ts'
import { Journal, openFindings, SERVICE_ACTOR } from './journal.ts'
import type { LedgerRun } from './ledger.ts'
import { draftOf, emptyPage, type Page, SERVICE_PAGE } from './page.ts'
import { overlay } from './salvage.ts'

// A damaged service page cannot wait for `recover`, since a pause and every alert about damage are saved on it. So a
// stand-in takes its place: all that can still be told of it, a pause on everything, and a finding that says why.

const REASON = 'service.json was damaged, so earlier pauses are unknown. Run `driftwarden recover`, then `resume`.'
const FINDING = damageFinding(SERVICE_PAGE)

export function isStandInFinding({ address, type }: FindingDraft): boolean {
  return address === FINDING.address && type === FINDING.type
}

export function isStandIn(page: Page): boolean {
  return openFindings(page).some(isStandInFinding)
}

export async function standInFor(run: LedgerRun, damage: DamagedPage): Promise<Page> {
  // A stack's functions may not read earlier versions. `recover` looks again, with a person's rights.
  const earlier = await run.ledger.earlier(SERVICE_PAGE).catch(() => undefined)
  const page = draftOf(overlay(earlier?.page ?? emptyPage(), await run.ledger.salvage(damage)))
  if (page.pauses.every(({ target }) => target !== undefined))
    page.pauses.push({ actor: SERVICE_ACTOR, at: run.clock.now().toISOString(), reason: REASON })
  new Journal(run, SERVICE_PAGE, page).observe([FINDING], () => false)
  return page
}

/** Resolves the stand-in's finding. Its pause stays, since an earlier version may lack the last one that a person made. */
export function endStandIn(run: Run, draft: Page): void {
  new Journal(run, SERVICE_PAGE, draft).observe([], isStandInFinding)
}
