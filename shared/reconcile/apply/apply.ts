import pLimit from 'p-limit'
import type { Address } from '../../core/address.ts'
import type { DeclaredReader } from '../../core/desired-state.ts'
import { SECOND } from '../../core/duration.ts'
import type { Pause } from '../../ledger/page.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import { see } from '../observe/bind.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import { decide } from '../plan/decide.ts'
import type { PlanInput } from '../plan/decision-input.ts'
import type { Step } from '../plan/permissions.ts'
import { isUsable, planTarget } from '../plan/plan.ts'
import { decidePruning } from '../plan/prune.ts'
import { Dispatcher, type Writing } from './dispatch.ts'
import type { StepOutcome } from './ledger-writer.ts'
import type { Supplies } from './prepare.ts'
import { SecretValues } from './secret-values.ts'
import { isCreation, removalTask, type Task, writingTask } from './tasks.ts'
import { type Unit, unitsOf } from './units.ts'

/** How long a run may go on writing after someone has paused it. */
const PAUSE_CHECK = 5 * SECOND

export interface Execution extends Writing {
  folders: Pick<DeclaredReader, 'folder'>
  readSecrets(): Promise<SecretRecords>
  readPause(): Promise<Pause | undefined>
}

/**
 * Takes the steps that permissions allows, each decided again just before it is taken. A failure holds up only what
 * depends on it. The caller saves the ledger afterwards.
 */
export function execute(execution: Execution): Promise<StepOutcome[]> {
  return new Executor(execution).run()
}

class Executor {
  readonly #execution: Execution
  readonly #state: TargetState
  readonly #supplies: Supplies
  readonly #limit: ReturnType<typeof pLimit>
  readonly #dispatcher: Dispatcher
  #pauseReadAt: number
  #fatal: { error: unknown } | undefined

  constructor(execution: Execution) {
    const { run, state, folders } = execution
    this.#execution = execution
    this.#state = state
    this.#supplies = { state, folders, values: new SecretValues(run) }
    this.#limit = pLimit(state.target.concurrency)
    this.#dispatcher = new Dispatcher(execution)
    this.#pauseReadAt = state.startedAt.getTime()
  }

  async run(): Promise<StepOutcome[]> {
    const state = this.#state
    const steps = planTarget(state, this.#execution.permissions, this.#now).steps.filter(
      ({ action }) => action !== 'mint',
    )
    if (steps.length === 0) return []
    await this.#dispatcher.expect(steps)
    // From here on, rotation counts new resources as consumers. So a value read now cannot be revoked under them.
    if (steps.some(isCreation)) state.secrets = await this.#execution.readSecrets()

    const matches = steps.flatMap(({ address }) => state.matches.get(address) ?? [])
    const sharingAWrite = this.#nextRemovals().filter(({ address }) => state.orphans.get(address)?.kind.batch)
    await this.#runUnits(unitsOf(state, matches, sharingAWrite))
    for (let wave = this.#nextRemovals(); wave.length > 0 && !this.#isStopping; wave = this.#nextRemovals()) {
      await this.#runUnits(unitsOf(state, [], wave))
    }
    const outcomes = this.#dispatcher.finish()
    if (this.#fatal) throw this.#fatal.error
    return outcomes
  }

  #nextRemovals(): Step[] {
    const [wave = []] = decidePruning(this.#planInput()).waves
    return wave.filter(({ address }) => !this.#dispatcher.hasFailed(address))
  }

  async #runUnits(units: readonly Unit[]): Promise<void> {
    const finished = new Map<Unit, Promise<unknown>>()
    for (const unit of units) {
      const ready = Promise.all([...unit.after].map((other) => finished.get(other)))
      const done = ready.then(() => this.#limit(() => this.#runUnit(unit)))
      finished.set(
        unit,
        done.catch((error: unknown) => (this.#fatal ??= { error })),
      )
    }
    await Promise.all(finished.values())
  }

  async #runUnit({ matches, removals }: Unit): Promise<void> {
    if (this.#isStopping) return
    await this.#heedPause()
    const [only] = matches
    if (only && !only.resource.kind.batch) await this.#runAlone(only)
    else await this.#dispatcher.perform([...this.#tasksTogether(matches), ...this.#removalTasks(removals)])
    if (this.#execution.writer.isSaveDue) await this.#execution.writer.save()
  }

  async #heedPause(): Promise<void> {
    const { permissions, readPause } = this.#execution
    if (permissions.attended || this.#now.getTime() - this.#pauseReadAt < PAUSE_CHECK) return
    this.#pauseReadAt = this.#now.getTime()
    permissions.pause = await readPause()
  }

  /** A second write follows only where the first had to put a secret's destination right. */
  async #runAlone(match: MatchedResource): Promise<void> {
    const first = await this.#freshTask(match)
    if (!first || !(await this.#dispatcher.perform([first]))) return
    const second = first.step.heldBack && (await this.#freshTask(match))
    if (second) await this.#dispatcher.perform([second], false)
  }

  /** An update is decided on a direct read. The read's own will do, if it made one and no secret is at stake. */
  async #freshTask(match: MatchedResource): Promise<Task | undefined> {
    const task = this.#taskFor(match)
    const { resource, live } = match
    const { reader, bindings } = this.#state
    if (!task || !live || !resource.kind.get || task.step.action === 'adopt') return task
    if (!reader.full && resource.secrets.length === 0) return task
    try {
      const ours = !bindings.get(resource.address)?.matched
      see(this.#state, match, live.id, await resource.kind.get(reader, live.id), ours)
    } catch (error) {
      this.#dispatcher.fail(task, error)
      return undefined
    }
    return this.#taskFor(match)
  }

  #tasksTogether(matches: readonly MatchedResource[]): Task[] {
    const writing = new Set<Address>()
    return matches.flatMap((match) => {
      const task = this.#taskFor(match, writing)
      if (task) writing.add(task.step.address)
      return task ?? []
    })
  }

  #taskFor(match: MatchedResource, sameWrite?: ReadonlySet<Address>): Task | undefined {
    const isReady = (address: Address): boolean =>
      sameWrite?.has(address) || (!this.#dispatcher.hasFailed(address) && isUsable(this.#state, address))
    const { step, assessment } = decide(this.#planInput(), match, isReady)
    if (!step || !this.#dispatcher.mayTake(step)) return undefined
    return writingTask(this.#supplies, match, step, assessment)
  }

  #removalTasks(removals: readonly Step[]): Task[] {
    const { attended, pause } = this.#execution.permissions
    if (pause && !attended) return []
    return removals.flatMap((step) => {
      const orphan = this.#state.orphans.get(step.address)
      return orphan ? removalTask(this.#state, orphan, step) : []
    })
  }

  #planInput(): PlanInput {
    const state = { ...this.#state, intents: this.#dispatcher.earlierIntents }
    return { state, permissions: this.#execution.permissions, now: this.#now }
  }

  get #isStopping(): boolean {
    return this.#fatal !== undefined || this.#execution.run.shouldStop()
  }

  get #now(): Date {
    return this.#execution.run.clock.now()
  }
}
