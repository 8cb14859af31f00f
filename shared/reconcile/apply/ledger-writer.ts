import type { Address } from '../../core/address.ts'
import { Journal } from '../../ledger/journal.ts'
import type { Lease } from '../../ledger/lease.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import { type Page, targetPage } from '../../ledger/page.ts'
import type { TargetState } from '../observe/target-state.ts'
import { SETTLE } from '../observe/timing.ts'
import type { Action } from '../plan/permissions.ts'

export interface StepOutcome {
  address: Address
  bundle: string
  action: Action
  /** What it changed, by path. */
  paths: string[]
  /** Safe to show. */
  error?: string
}

const DONE: Record<Action, string> = {
  create: 'Created',
  recreate: 'Made anew',
  replace: 'Replaced',
  update: 'Updated',
  deliver: 'Sent a new value of',
  adopt: 'Taken over',
  mint: 'Minted',
  archive: 'Archived',
  revoke: 'Revoked',
  remove: 'Removed',
  delete: 'Deleted',
}

/** Saves a read's working copy of the ledger, together with the events of what was done to it. */
export class LedgerWriter {
  readonly #run: LedgerRun
  readonly #lease: Lease
  readonly #state: TargetState
  readonly #unreported: StepOutcome[] = []

  constructor(run: LedgerRun, lease: Lease, state: TargetState) {
    this.#run = run
    this.#lease = lease
    this.#state = state
  }

  report(outcome: StepOutcome): void {
    this.#unreported.push(outcome)
  }

  /** A write with no clear reply may yet land, or not show at once. This keeps the next run behind it. */
  allowToSettle(): void {
    this.#lease.linger(SETTLE)
  }

  /** Saving after a fixed share of the page keeps a large run's bytes in step with its work. Markers cover the gaps. */
  get isSaveDue(): boolean {
    const { bindings, intents } = this.#state
    return this.#unreported.length >= Math.max(200, (bindings.size + intents.size) / 4)
  }

  async save(alongside?: (journal: Journal, draft: Page) => void): Promise<Page> {
    const outcomes = this.#unreported.splice(0)
    const { target, bindings, intents, attempts, spent } = this.#state
    const name = targetPage(target.name)
    await this.#lease.keep()
    return this.#run.ledger.update(name, (draft) => {
      this.#lease.assertHeld()
      draft.bindings = Object.fromEntries(bindings)
      draft.intents = Object.fromEntries(intents)
      draft.attempts = Object.fromEntries(attempts)
      if (spent.size > 0) draft.spent = [...spent]
      const journal = new Journal(this.#run, name, draft)
      for (const outcome of outcomes) announce(journal, outcome)
      alongside?.(journal, draft)
    })
  }
}

export function describeOutcome({ address, action, paths, error }: StepOutcome): string {
  if (error) return `Could not ${action} it: ${error} To try again, run \`driftwarden apply ${address}\`.`
  return `${DONE[action]}${paths.length > 0 ? ` ${paths.join(', ')}` : ''}.`
}

function announce(journal: Journal, outcome: StepOutcome): void {
  const { address, bundle, action, error } = outcome
  const type = error ? 'driftwarden.reconcile.failed' : 'driftwarden.reconcile.applied'
  journal.report(type, { address, bundle, action, severity: error ? 'high' : 'low', message: describeOutcome(outcome) })
}
