import { type Address, parseAddress } from '../../core/address.ts'
import { Journal } from '../../ledger/journal.ts'
import type { Lease } from '../../ledger/lease.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import { type Page, type Rename, targetPage } from '../../ledger/page.ts'
import { keyOf, type TargetLedger, type TargetState } from '../observe/target-state.ts'
import { SETTLE } from '../observe/timing.ts'
import { revertedFindings } from '../plan/change-findings.ts'
import type { Action } from '../plan/permissions.ts'
import type { Result, Task } from './results.ts'

export interface StepOutcome {
  address: Address
  bundle: string
  action: Action
  /** What it changed, by path. */
  paths: string[]
  /** A delivery of a value that it had been sent before. */
  resent?: true
  /** Safe to show. */
  error?: string
}

const MAX_PATHS = 10
const SAVE_EVERY = 200

const DONE: Record<Action, string> = {
  create: 'Created',
  recreate: 'Made anew',
  replace: 'Replaced',
  update: 'Updated',
  deliver: 'Sent a new value of',
  adopt: 'Taken over',
  archive: 'Archived',
  revoke: 'Revoked',
  remove: 'Removed',
  delete: 'Deleted',
}

/** Undefined where there is nothing to tell, as when a resource already held all that its step would have sent. */
export function outcomeOf(result: Result): StepOutcome | undefined {
  const { address, bundle, action, differences, secrets, adopts } = result.task.step
  if (result.type === 'displaced' || (result.type === 'written' && !result.sent && !adopts)) return undefined
  const written = action === 'update' || action === 'deliver' ? [...differences, ...secrets] : []
  const paths = [...new Set(written.map(({ path }) => path))].slice(0, MAX_PATHS)
  const error = result.type === 'failed' ? result.failure.message : undefined
  const resent = result.task.resends || undefined
  return { address, bundle, action: result.type === 'removed' ? result.verb : action, paths, resent, error }
}

/** Saves a target's ledger under its lease, in one write with the events of what was done, so that neither is lost alone. */
export class LedgerWriter {
  readonly #run: LedgerRun
  readonly #lease: Lease
  readonly #unreported: StepOutcome[] = []
  #hasSaved = false

  constructor(run: LedgerRun, lease: Lease) {
    this.#run = run
    this.#lease = lease
  }

  /** Its event goes with the next save. */
  report(outcome: StepOutcome): void {
    this.#unreported.push(outcome)
  }

  /**
   * Makes a write. With no clear reply, or none that the process lives to see, it may yet land. A late secret would
   * replace a newer one, and a late removal would take what has come to use the resource, so the next run waits for those.
   */
  async allowToSettle(tasks: readonly Task[], write: () => Promise<Result[]>): Promise<Result[]> {
    if (tasks.every(({ match }) => match?.resource.secrets.length === 0)) return write()
    this.#lease.lingerIfKilled(SETTLE)
    const results = await write()
    if (results.some((result) => result.type === 'failed' && !result.failure.refused)) this.#lease.linger(SETTLE)
    return results
  }

  /** Markers cover what was done since the last save. */
  get isSaveDue(): boolean {
    return this.#unreported.length >= SAVE_EVERY
  }

  async save(state: TargetState, alongside?: (journal: Journal, draft: Page) => void): Promise<Page> {
    const outcomes = this.#unreported.splice(0)
    const reverted = this.#hasSaved ? [] : revertedFindings(state)
    this.#hasSaved = true
    const name = targetPage(state.target.name)
    await this.#lease.keep()
    return this.#run.ledger.update(name, (draft) => {
      this.#lease.assertHeld()
      const renames = renamesBetween(draft.bindings, state.bindings)
      draft.bindings = state.bindings.copy()
      draft.intents = state.intents.copy()
      draft.attempts = state.attempts.copy()
      if (state.spent.size > 0) draft.spent = [...state.spent]
      const journal = new Journal(this.#run, name, draft)
      journal.renamed(renames)
      for (const finding of reverted) journal.reverted(finding)
      for (const outcome of outcomes) announce(journal, outcome)
      alongside?.(journal, draft)
    })
  }
}

/** The live resources that have left one address and are bound to a new one. */
function renamesBetween(before: Page['bindings'], after: TargetLedger['bindings']): Omit<Rename, 'at'>[] {
  const keyAt = (address: Address, id: string | undefined): string => keyOf(parseAddress(address).kind, id ?? '')
  const changed = after.changedSince(before)
  const left = changed.filter((address) => !after.has(address))
  if (left.length === 0) return []
  const former = new Map(left.map((address) => [keyAt(address, before.get(address)?.id), address]))
  return changed.flatMap((to) => {
    const binding = after.get(to)
    const from = binding && !binding.replaced && !before.has(to) && former.get(keyAt(to, binding.id))
    return from ? [{ from, to }] : []
  })
}

function describeOutcome({ address, action, paths, resent, error }: StepOutcome): string {
  if (error) return `Could not ${action} it: ${error} To try again, run \`driftwarden apply ${address}\`.`
  if (resent) return `Sent the same value of ${paths.join(', ')} again.`
  return `${DONE[action]}${paths.length > 0 ? ` ${paths.join(', ')}` : ''}.`
}

function announce(journal: Journal, outcome: StepOutcome): void {
  const { address, bundle, action, error } = outcome
  const type = error ? 'driftwarden.reconcile.failed' : 'driftwarden.reconcile.applied'
  journal.report(type, { address, bundle, action, severity: error ? 'high' : 'low', message: describeOutcome(outcome) })
}
