import type { Address } from '../../core/address.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import { sentence } from '../../core/text.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import { intentFor } from '../observe/intents.ts'
import type { TargetState } from '../observe/target-state.ts'
import type { RunPermissions, Step } from '../plan/permissions.ts'
import type { LedgerWriter, StepOutcome } from './ledger-writer.ts'
import { isCreation, send, type Task } from './tasks.ts'

const MAX_PATHS = 10

export interface Writing {
  run: LedgerRun
  state: TargetState
  permissions: RunPermissions
  writer: LedgerWriter
}

/** Sends tasks to the platform, and enters in the ledger what was intended and what came of it. */
export class Dispatcher {
  /** Decisions must not take this run's own intents for those of an earlier one. */
  readonly earlierIntents: TargetState['intents']
  readonly #writing: Writing
  readonly #outcomes: StepOutcome[] = []
  readonly #failed = new Set<Address>()
  /** Creates whose intent is saved, and that have not been sent yet. */
  readonly #armed = new Set<Address>()
  #expected = 0

  constructor(writing: Writing) {
    this.#writing = writing
    this.earlierIntents = new Map(writing.state.intents)
  }

  /** Saves the intent of every create among these steps, in one write. */
  async expect(steps: readonly Step[]): Promise<void> {
    const { state, writer } = this.#writing
    this.#expected = steps.length
    for (const { address } of steps.filter(isCreation)) {
      const resource = state.desired.resources.get(address)
      if (resource) state.intents.set(address, intentFor(state, resource, this.#now))
      this.#armed.add(address)
    }
    if (this.#armed.size > 0) await writer.save()
  }

  /** No create goes out without its intent. */
  mayTake(step: Step): boolean {
    return !isCreation(step) || this.#armed.has(step.address)
  }

  hasFailed(address: Address): boolean {
    return this.#failed.has(address)
  }

  /** Makes one call for all these tasks, and resolves to whether it went well. */
  async perform(tasks: readonly Task[], countsAsHeal = true): Promise<boolean> {
    const { state, permissions } = this.#writing
    const heals = tasks.filter(({ step }) => step.differences.length > 0 || state.matches.get(step.address)?.ended)
    const healing = new Set(countsAsHeal ? heals : [])
    try {
      const prepared = await Promise.all(tasks.map(async (task) => ({ task, write: await task.prepare() })))
      const writes = prepared.flatMap(({ task, write }) => (write ? [{ task, write }] : []))
      for (const { task, write } of writes) if (write.op === 'create') this.#armed.delete(task.step.address)
      const results = await send(state.reader.client, writes)
      const resultOf = new Map(writes.map(({ task }, index) => [task, results[index]]))
      for (const task of tasks) {
        task.settle(resultOf.get(task), this.#now)
        if (permissions.attended) task.tries.forget()
        else if (healing.has(task)) task.tries.healed(this.#now)
        else task.tries.succeeded()
        if (resultOf.has(task) || task.step.adopts) this.#conclude(task.step)
      }
      return true
    } catch (error) {
      for (const task of tasks) this.fail(task, error)
      return false
    }
  }

  fail({ step, tries }: Task, error: unknown): void {
    if (error instanceof LeaseLost) throw error
    const { run, state, permissions, writer } = this.#writing
    const message = sentence(run.redactor.explain(error))
    const isNews = permissions.attended || !isSameFailure(tries.failures?.message, message)
    tries.failed(message, error instanceof UserError, this.#now)
    this.#failed.add(step.address)

    const refused = error instanceof UserError || (error instanceof RemoteError && error.refused) || undefined
    // A late secret would replace a newer one, and a late removal would take with it what has come to use the resource.
    const harmsIfLate = state.orphans.has(step.address) || state.desired.resources.get(step.address)?.secrets.length
    if (!refused && harmsIfLate) writer.allowToSettle()
    const intent = state.intents.get(step.address)
    if (intent && isCreation(step) && !this.#armed.has(step.address)) {
      state.intents.set(step.address, { ...intent, refused, unclearSince: this.#now.toISOString() })
    }
    this.#conclude(step, message, isNews)
  }

  /** Takes back the intents of creates that were never sent. */
  finish(): StepOutcome[] {
    const { intents } = this.#writing.state
    for (const address of this.#armed) {
      const earlier = this.earlierIntents.get(address)
      if (earlier) intents.set(address, earlier)
      else intents.delete(address)
    }
    return this.#outcomes
  }

  #conclude({ address, bundle, action, differences, secrets }: Step, error?: string, isNews = true): void {
    const { run, state, writer } = this.#writing
    const written = action === 'update' || action === 'deliver' ? [...differences, ...secrets] : []
    const paths = [...new Set(written.map(({ path }) => path))].slice(0, MAX_PATHS)
    const outcome = { address, bundle, action, paths, error }
    this.#outcomes.push(outcome)
    if (isNews) writer.report(outcome)
    run.log[error ? 'warn' : 'info']({ address, action, error }, error ? 'a write failed' : 'wrote')
    run.progress(`Writing to ${state.target.name}`, this.#outcomes.length, this.#expected)
  }

  get #now(): Date {
    return this.#writing.run.clock.now()
  }
}
