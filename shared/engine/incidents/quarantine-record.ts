import { parseAddress } from '../../core/address.ts'
import type { Severity } from '../../core/finding.ts'
import { Journal } from '../../ledger/journal.ts'
import { SERVICE_PAGE } from '../../ledger/page.ts'
import { isSameQuarantine, type Quarantine } from '../../ledger/quarantine.ts'
import { alertAbout, type Engine, updateService } from '../engine.ts'
import { type Known, type Subject, subjectOf } from './subject.ts'

export const INCIDENT_ACTIONS = ['quarantine', 'release', 'contain'] as const

/** An event about something that was done to a subject's sessions or launchers. */
export interface Report {
  action: (typeof INCIDENT_ACTIONS)[number]
  address: string
  bundle: string | null
  failed: boolean
  severity: Severity
  message: string
}

export function announce(journal: Journal, { failed, ...outcome }: Report): void {
  journal.report(failed ? 'driftwarden.reconcile.failed' : 'driftwarden.reconcile.applied', outcome)
}

/**
 * Changes a quarantine as it is stored now, since a person may release or renew it at any time. `change` gives
 * undefined to end it. Its events go in the same write. Resolves to the quarantine as that left it.
 */
export async function amendQuarantine(
  engine: Engine,
  which: Quarantine,
  change: (current: Quarantine, journal: Journal) => Quarantine | undefined,
): Promise<Quarantine | undefined> {
  const page = await updateService(engine, (draft) => {
    const journal = new Journal(engine, SERVICE_PAGE, draft)
    draft.quarantines = draft.quarantines?.flatMap((one) =>
      isSameQuarantine(one, which) ? (change(one, journal) ?? []) : one,
    )
  })
  await alertAbout(engine, page)
  return page.quarantines?.find((one) => isSameQuarantine(one, which))
}

export function subjectOfQuarantine({ catalog }: Engine, known: Known, { address, id }: Quarantine): Subject {
  const kind = catalog.kinds.get(parseAddress(address).kind)
  if (!kind) throw new Error(`${address} is of a kind that this Driftwarden lacks`)
  const subject = subjectOf(known, kind, id)
  return subject.binding ? subject : subjectOf(known, kind, id, address)
}
