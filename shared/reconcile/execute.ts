import type { Address } from '../core/address.ts'
import { SECOND } from '../core/duration.ts'
import { RemoteError, UserError } from '../core/errors.ts'
import type { DeclaredState } from '../core/estate.ts'
import { type Slots, slotsFor } from '../core/slots.ts'
import { sentence } from '../core/text.ts'
import { LeaseLost } from '../ledger/lease.ts'
import type { LedgerRun } from '../ledger/ledger.ts'
import type { Pause } from '../ledger/page.ts'
import { isSameFailure } from '../ledger/retry.ts'
import type { SecretRecords } from '../ledger/secret-record.ts'
import { see } from './bind.ts'
import type { Bookkeeper, StepOutcome } from './bookkeeper.ts'
import type { Situation } from './case.ts'
import { decide } from './decide.ts'
import { intentFor } from './intents.ts'
import type { Mandate, Step } from './mandate.ts'
import { isUsable, planTarget } from './plan.ts'
import type { Supplies } from './prepare.ts'
import { decidePruning } from './prune.ts'
import { SecretValues } from './secret-values.ts'
import type { Subject, Survey } from './survey.ts'
import { isCreation, removalTask, send, type Task, writingTask } from './tasks.ts'
import { type Unit, unitsOf } from './units.ts'

/** How long a run may go on writing after someone has paused it. */
const PAUSE_CHECK = 5 * SECOND

export interface Execution {
  run: LedgerRun
  survey: Survey
  mandate: Mandate
  bookkeeper: Bookkeeper
  folders: Pick<DeclaredState, 'folder'>
  readSecrets(): Promise<SecretRecords>
  readPause(): Promise<Pause | undefined>
}

/**
 * Takes the steps that a mandate allows, each decided again just before it is taken. A failure holds up only what
 * depends on it. The caller saves the books afterwards.
 */
export function execute(execution: Execution): Promise<StepOutcome[]> {
  return new Executor(execution).run()
}

class Executor {
  readonly #execution: Execution
  readonly #survey: Survey
  readonly #supplies: Supplies
  readonly #slots: Slots
  readonly #outcomes: StepOutcome[] = []
  readonly #failed = new Set<Address>()
  /** Creates whose intent is saved and that have not been sent yet. No other create may go out. */
  readonly #armed = new Set<Address>()
  /** Decisions must not take this run's own intents for those of an earlier one. */
  readonly #earlierIntents: Survey['intents']
  #planned = 0
  #pauseReadAt: number
  #fatal: { error: unknown } | undefined

  constructor(execution: Execution) {
    const { run, survey, folders } = execution
    this.#execution = execution
    this.#survey = survey
    this.#supplies = { survey, folders, values: new SecretValues(run.secrets) }
    this.#slots = slotsFor(survey.target.concurrency)
    this.#earlierIntents = new Map(survey.intents)
    this.#pauseReadAt = survey.startedAt.getTime()
  }

  async run(): Promise<StepOutcome[]> {
    const survey = this.#survey
    const steps = planTarget(survey, this.#execution.mandate, this.#now).steps.filter(({ action }) => action !== 'mint')
    this.#planned = steps.length
    if (steps.length === 0) return []
    await this.#arm(steps.filter(isCreation))

    const subjects = steps.flatMap(({ address }) => survey.subjects.get(address) ?? [])
    const sharingAWrite = this.#nextRemovals().filter(({ address }) => survey.orphans.get(address)?.kind.batch)
    await this.#runUnits(unitsOf(survey, subjects, sharingAWrite))
    for (let wave = this.#nextRemovals(); wave.length > 0 && !this.#isStopping; wave = this.#nextRemovals()) {
      await this.#runUnits(unitsOf(survey, [], wave))
    }
    for (const address of this.#armed) this.#disarm(address)
    if (this.#fatal) throw this.#fatal.error
    return this.#outcomes
  }

  async #arm(creations: readonly Step[]): Promise<void> {
    if (creations.length === 0) return
    const survey = this.#survey
    for (const { address } of creations) {
      const resource = survey.estate.resources.get(address)
      if (resource) survey.intents.set(address, intentFor(survey, resource, this.#now))
      this.#armed.add(address)
    }
    await this.#execution.bookkeeper.save()
    // From here on, rotation counts these as consumers. So a value read now cannot be revoked under them.
    survey.secrets = await this.#execution.readSecrets()
  }

  #disarm(address: Address): void {
    const earlier = this.#earlierIntents.get(address)
    if (earlier) this.#survey.intents.set(address, earlier)
    else this.#survey.intents.delete(address)
  }

  #nextRemovals(): Step[] {
    const [wave = []] = decidePruning(this.#situation()).waves
    return wave.filter(({ address }) => !this.#failed.has(address))
  }

  async #runUnits(units: readonly Unit[]): Promise<void> {
    const finished = new Map<Unit, Promise<unknown>>()
    for (const unit of units) {
      const ready = Promise.all([...unit.after].map((other) => finished.get(other)))
      const done = ready.then(() => this.#slots.add(() => this.#runUnit(unit)))
      finished.set(
        unit,
        done.catch((error: unknown) => (this.#fatal ??= { error })),
      )
    }
    await Promise.all(finished.values())
  }

  async #runUnit({ subjects, removals }: Unit): Promise<void> {
    if (this.#isStopping) return
    await this.#heedPause()
    const [only] = subjects
    if (only && !only.resource.kind.batch) await this.#runAlone(only)
    else await this.#perform([...this.#tasksTogether(subjects), ...this.#removalTasks(removals)])
    if (this.#execution.bookkeeper.isSaveDue) await this.#execution.bookkeeper.save()
  }

  async #heedPause(): Promise<void> {
    const { mandate, readPause } = this.#execution
    if (mandate.attended || this.#now.getTime() - this.#pauseReadAt < PAUSE_CHECK) return
    this.#pauseReadAt = this.#now.getTime()
    mandate.pause = await readPause()
  }

  /** A second write follows only where the first had to put a secret's destination right. */
  async #runAlone(subject: Subject): Promise<void> {
    const first = await this.#freshTask(subject)
    if (!first || !(await this.#perform([first]))) return
    const second = first.step.heldBack && (await this.#freshTask(subject))
    if (second) await this.#perform([second], false)
  }

  /** An update is decided on a direct read. The survey's own will do, if it made one and no secret is at stake. */
  async #freshTask(subject: Subject): Promise<Task | undefined> {
    const task = this.#taskFor(subject)
    const { resource, live } = subject
    const { reader, bindings } = this.#survey
    if (!task || !live || !resource.kind.get || task.step.action === 'adopt') return task
    if (!reader.full && resource.secrets.length === 0) return task
    try {
      const ours = !bindings.get(resource.address)?.matched
      see(this.#survey, subject, live.id, await resource.kind.get(reader, live.id), ours)
    } catch (error) {
      this.#fail(task, error)
      return undefined
    }
    return this.#taskFor(subject)
  }

  #tasksTogether(subjects: readonly Subject[]): Task[] {
    const writing = new Set<Address>()
    return subjects.flatMap((subject) => {
      const task = this.#taskFor(subject, writing)
      if (task) writing.add(task.step.address)
      return task ?? []
    })
  }

  #taskFor(subject: Subject, sameWrite?: ReadonlySet<Address>): Task | undefined {
    const isReady = (address: Address): boolean =>
      sameWrite?.has(address) || (!this.#failed.has(address) && isUsable(this.#survey, address))
    const { step, assessment } = decide(this.#situation(), subject, isReady)
    if (!step || (isCreation(step) && !this.#armed.has(step.address))) return undefined
    return writingTask(this.#supplies, subject, step, assessment)
  }

  #removalTasks(removals: readonly Step[]): Task[] {
    const { attended, pause } = this.#execution.mandate
    if (pause && !attended) return []
    return removals.flatMap((step) => {
      const orphan = this.#survey.orphans.get(step.address)
      return orphan ? removalTask(this.#survey, orphan, step) : []
    })
  }

  /** Resolves to whether it went well. */
  async #perform(tasks: readonly Task[], countsAsHeal = true): Promise<boolean> {
    const healing = new Set(
      tasks.filter(({ step }) => step.differences.length > 0 || this.#survey.subjects.get(step.address)?.ended),
    )
    try {
      const prepared = await Promise.all(tasks.map(async (task) => ({ task, write: await task.prepare() })))
      const writes = prepared.flatMap(({ task, write }) => (write ? [{ task, write }] : []))
      for (const { task, write } of writes) if (write.op === 'create') this.#armed.delete(task.step.address)
      const results = await send(this.#survey.reader.client, writes)
      const resultOf = new Map(writes.map(({ task }, index) => [task, results[index]]))
      for (const task of tasks) {
        task.settle(resultOf.get(task), this.#now)
        if (this.#execution.mandate.attended) task.tries.forget()
        else if (countsAsHeal && healing.has(task)) task.tries.healed(this.#now)
        else task.tries.succeeded()
        if (resultOf.has(task) || task.step.adopts) this.#conclude(task.step)
      }
      return true
    } catch (error) {
      for (const task of tasks) this.#fail(task, error)
      return false
    }
  }

  #fail({ step, tries }: Task, error: unknown): void {
    if (error instanceof LeaseLost) throw error
    const { run, mandate, bookkeeper } = this.#execution
    const message = sentence(run.redactor.explain(error))
    const isNews = mandate.attended || !isSameFailure(tries.failures?.message, message)
    tries.failed(message, error instanceof UserError, this.#now)
    this.#failed.add(step.address)

    const refused = error instanceof UserError || (error instanceof RemoteError && error.refused) || undefined
    if (!refused && this.#survey.estate.resources.get(step.address)?.secrets.length) bookkeeper.allowToSettle()
    const intent = this.#survey.intents.get(step.address)
    if (intent && isCreation(step) && !this.#armed.has(step.address)) {
      this.#survey.intents.set(step.address, { ...intent, refused, unclearSince: this.#now.toISOString() })
    }
    this.#conclude(step, message, isNews)
  }

  #conclude({ address, bundle, action, differences, secrets }: Step, error?: string, isNews = true): void {
    const { run, bookkeeper } = this.#execution
    const paths =
      action === 'update' || action === 'deliver'
        ? [...new Set([...differences, ...secrets].map(({ path }) => path))]
        : []
    const outcome = { address, bundle, action, paths: paths.slice(0, 10), error }
    this.#outcomes.push(outcome)
    if (isNews) bookkeeper.report(outcome)
    run.log[error ? 'warn' : 'info']({ address, action, error }, error ? 'a write failed' : 'wrote')
    run.progress(`Writing to ${this.#survey.target.name}`, this.#outcomes.length, this.#planned)
  }

  #situation(): Situation {
    const survey = { ...this.#survey, intents: this.#earlierIntents }
    return { survey, mandate: this.#execution.mandate, now: this.#now }
  }

  get #isStopping(): boolean {
    return this.#fatal !== undefined || this.#execution.run.shouldStop()
  }

  get #now(): Date {
    return this.#execution.run.clock.now()
  }
}
