import type { Address } from '../../core/address.ts'
import { SECOND } from '../../core/duration.ts'
import type { DeclaredState } from '../../core/estate.ts'
import { type Slots, slotsFor } from '../../core/slots.ts'
import type { Pause } from '../../ledger/page.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import type { Situation } from '../decide/case.ts'
import { decide } from '../decide/decide.ts'
import type { Step } from '../decide/mandate.ts'
import { isUsable, planTarget } from '../decide/plan.ts'
import { decidePruning } from '../decide/prune.ts'
import { see } from '../survey/bind.ts'
import type { Subject, Survey } from '../survey/survey.ts'
import type { StepOutcome } from './bookkeeper.ts'
import { Dispatcher, type Writing } from './dispatch.ts'
import type { Supplies } from './prepare.ts'
import { SecretValues } from './secret-values.ts'
import { isCreation, removalTask, type Task, writingTask } from './tasks.ts'
import { type Unit, unitsOf } from './units.ts'

/** How long a run may go on writing after someone has paused it. */
const PAUSE_CHECK = 5 * SECOND

export interface Execution extends Writing {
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
  readonly #dispatcher: Dispatcher
  #pauseReadAt: number
  #fatal: { error: unknown } | undefined

  constructor(execution: Execution) {
    const { run, survey, folders } = execution
    this.#execution = execution
    this.#survey = survey
    this.#supplies = { survey, folders, values: new SecretValues(run) }
    this.#slots = slotsFor(survey.target.concurrency)
    this.#dispatcher = new Dispatcher(execution)
    this.#pauseReadAt = survey.startedAt.getTime()
  }

  async run(): Promise<StepOutcome[]> {
    const survey = this.#survey
    const steps = planTarget(survey, this.#execution.mandate, this.#now).steps.filter(({ action }) => action !== 'mint')
    if (steps.length === 0) return []
    await this.#dispatcher.expect(steps)
    // From here on, rotation counts new resources as consumers. So a value read now cannot be revoked under them.
    if (steps.some(isCreation)) survey.secrets = await this.#execution.readSecrets()

    const subjects = steps.flatMap(({ address }) => survey.subjects.get(address) ?? [])
    const sharingAWrite = this.#nextRemovals().filter(({ address }) => survey.orphans.get(address)?.kind.batch)
    await this.#runUnits(unitsOf(survey, subjects, sharingAWrite))
    for (let wave = this.#nextRemovals(); wave.length > 0 && !this.#isStopping; wave = this.#nextRemovals()) {
      await this.#runUnits(unitsOf(survey, [], wave))
    }
    const outcomes = this.#dispatcher.finish()
    if (this.#fatal) throw this.#fatal.error
    return outcomes
  }

  #nextRemovals(): Step[] {
    const [wave = []] = decidePruning(this.#situation()).waves
    return wave.filter(({ address }) => !this.#dispatcher.hasFailed(address))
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
    else await this.#dispatcher.perform([...this.#tasksTogether(subjects), ...this.#removalTasks(removals)])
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
    if (!first || !(await this.#dispatcher.perform([first]))) return
    const second = first.step.heldBack && (await this.#freshTask(subject))
    if (second) await this.#dispatcher.perform([second], false)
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
      this.#dispatcher.fail(task, error)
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
      sameWrite?.has(address) || (!this.#dispatcher.hasFailed(address) && isUsable(this.#survey, address))
    const { step, assessment } = decide(this.#situation(), subject, isReady)
    if (!step || !this.#dispatcher.mayTake(step)) return undefined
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

  #situation(): Situation {
    const survey = { ...this.#survey, intents: this.#dispatcher.earlierIntents }
    return { survey, mandate: this.#execution.mandate, now: this.#now }
  }

  get #isStopping(): boolean {
    return this.#fatal !== undefined || this.#execution.run.shouldStop()
  }

  get #now(): Date {
    return this.#execution.run.clock.now()
  }
}
