import type { Address } from '../../core/address.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import { sentence } from '../../core/text.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import type { Mandate, Step } from '../decide/mandate.ts'
import { intentFor } from '../survey/intents.ts'
import type { Survey } from '../survey/survey.ts'
import type { Bookkeeper, StepOutcome } from './bookkeeper.ts'
import { isCreation, send, type Task } from './tasks.ts'

const MAX_PATHS = 10

export interface Writing {
  run: LedgerRun
  survey: Survey
  mandate: Mandate
  bookkeeper: Bookkeeper
}

/** Sends tasks to the platform, and enters in the books what was intended and what came of it. */
export class Dispatcher {
  /** Decisions must not take this run's own intents for those of an earlier one. */
  readonly earlierIntents: Survey['intents']
  readonly #writing: Writing
  readonly #outcomes: StepOutcome[] = []
  readonly #failed = new Set<Address>()
  /** Creates whose intent is saved, and that have not been sent yet. */
  readonly #armed = new Set<Address>()
  #expected = 0

  constructor(writing: Writing) {
    this.#writing = writing
    this.earlierIntents = new Map(writing.survey.intents)
  }

  /** Saves the intent of every create among these steps, in one write. */
  async expect(steps: readonly Step[]): Promise<void> {
    const { survey, bookkeeper } = this.#writing
    this.#expected = steps.length
    for (const { address } of steps.filter(isCreation)) {
      const resource = survey.estate.resources.get(address)
      if (resource) survey.intents.set(address, intentFor(survey, resource, this.#now))
      this.#armed.add(address)
    }
    if (this.#armed.size > 0) await bookkeeper.save()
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
    const { survey, mandate } = this.#writing
    const heals = tasks.filter(({ step }) => step.differences.length > 0 || survey.subjects.get(step.address)?.ended)
    const healing = new Set(countsAsHeal ? heals : [])
    try {
      const prepared = await Promise.all(tasks.map(async (task) => ({ task, write: await task.prepare() })))
      const writes = prepared.flatMap(({ task, write }) => (write ? [{ task, write }] : []))
      for (const { task, write } of writes) if (write.op === 'create') this.#armed.delete(task.step.address)
      const results = await send(survey.reader.client, writes)
      const resultOf = new Map(writes.map(({ task }, index) => [task, results[index]]))
      for (const task of tasks) {
        task.settle(resultOf.get(task), this.#now)
        if (mandate.attended) task.tries.forget()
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
    const { run, survey, mandate, bookkeeper } = this.#writing
    const message = sentence(run.redactor.explain(error))
    const isNews = mandate.attended || !isSameFailure(tries.failures?.message, message)
    tries.failed(message, error instanceof UserError, this.#now)
    this.#failed.add(step.address)

    const refused = error instanceof UserError || (error instanceof RemoteError && error.refused) || undefined
    // A late secret would replace a newer one, and a late removal would take with it what has come to use the resource.
    const harmsIfLate = survey.orphans.has(step.address) || survey.estate.resources.get(step.address)?.secrets.length
    if (!refused && harmsIfLate) bookkeeper.allowToSettle()
    const intent = survey.intents.get(step.address)
    if (intent && isCreation(step) && !this.#armed.has(step.address)) {
      survey.intents.set(step.address, { ...intent, refused, unclearSince: this.#now.toISOString() })
    }
    this.#conclude(step, message, isNews)
  }

  /** Takes back the intents of creates that were never sent. */
  finish(): StepOutcome[] {
    const { intents } = this.#writing.survey
    for (const address of this.#armed) {
      const earlier = this.earlierIntents.get(address)
      if (earlier) intents.set(address, earlier)
      else intents.delete(address)
    }
    return this.#outcomes
  }

  #conclude({ address, bundle, action, differences, secrets }: Step, error?: string, isNews = true): void {
    const { run, survey, bookkeeper } = this.#writing
    const written = action === 'update' || action === 'deliver' ? [...differences, ...secrets] : []
    const paths = [...new Set(written.map(({ path }) => path))].slice(0, MAX_PATHS)
    const outcome = { address, bundle, action, paths, error }
    this.#outcomes.push(outcome)
    if (isNews) bookkeeper.report(outcome)
    run.log[error ? 'warn' : 'info']({ address, action, error }, error ? 'a write failed' : 'wrote')
    run.progress(`Writing to ${survey.target.name}`, this.#outcomes.length, this.#expected)
  }

  get #now(): Date {
    return this.#writing.run.clock.now()
  }
}
