import pLimit from 'p-limit'
import type { Address } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import { SECOND } from '../../core/duration.ts'
import type { LedgerRun } from '../../ledger/ledger.ts'
import type { Pause } from '../../ledger/page.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import { isResend } from '../observe/assess.ts'
import { intentFor } from '../observe/intents.ts'
import { createReader } from '../observe/reader.ts'
import type { StateDraft, TargetState } from '../observe/target-state.ts'
import { copyOf } from '../observe/target-state.ts'
import { failuresAt, REMOVAL, workToMatch } from '../plan/attempts.ts'
import { decide } from '../plan/decide.ts'
import type { PlanInput } from '../plan/decision-input.ts'
import type { RunPermissions, Step } from '../plan/permissions.ts'
import { isCreation } from '../plan/permissions.ts'
import { isUsable } from '../plan/plan.ts'
import { decidePruning } from '../plan/prune.ts'
import type { LedgerWriter, StepOutcome } from './ledger-writer.ts'
import { outcomeOf } from './ledger-writer.ts'
import type { WriteInputs } from './prepare.ts'
import type { Result, Task } from './results.ts'
import { recordRead, recordResult } from './results.ts'
import { SecretValues } from './secret-values.ts'
import { failed, type Sender, send } from './send.ts'
import type { Unit } from './units.ts'
import { unitsOf } from './units.ts'

/** How long a run may go on writing after someone has paused it. */
const PAUSE_CHECK = 5 * SECOND

export interface ApplyRequest {
  run: LedgerRun
  client: unknown
  permissions: RunPermissions
  writer: LedgerWriter
  folders: WriteInputs['folders']
  readSecrets(): Promise<SecretRecords>
  readPause(): Promise<Pause | undefined>
}

export interface AppliedSteps {
  /** As the results have left it. The caller saves it. */
  state: TargetState
  outcomes: StepOutcome[]
  /** As it was last read. */
  pause: Pause | undefined
}

/**
 * Takes the steps of a plan, and leaves `state` as it was. Each step is decided again just before it is taken, on what
 * is known by then. A failure holds up only what depends on it.
 */
export async function applySteps(
  request: ApplyRequest,
  state: TargetState,
  steps: readonly Step[],
): Promise<AppliedSteps> {
  if (steps.length === 0) return { state, outcomes: [], pause: request.permissions.pause }
  return new Applier(request, state, steps).run()
}

class Applier {
  readonly #request: ApplyRequest
  readonly #before: TargetState
  readonly #next: StateDraft
  readonly #steps: readonly Step[]
  readonly #sender: Sender
  readonly #outcomes: StepOutcome[] = []
  readonly #failed = new Set<Address>()
  /** Creates whose intent is saved, and that have not been sent yet. No other create goes out. */
  readonly #intended = new Set<Address>()
  #permissions: RunPermissions
  #pauseReadAt: number
  #fatal: { error: unknown } | undefined

  constructor(request: ApplyRequest, state: TargetState, steps: readonly Step[]) {
    this.#request = request
    this.#before = state
    this.#next = copyOf(state)
    this.#steps = steps
    this.#sender = { ...request, state: this.#next, values: new SecretValues(request.run) }
    this.#permissions = request.permissions
    this.#pauseReadAt = state.startedAt.getTime()
  }

  async run(): Promise<AppliedSteps> {
    const next = this.#next
    await this.#saveIntents()
    const writes = this.#steps.filter(({ address }) => next.matches.has(address))
    const sharingAWrite = this.#nextRemovals().filter(({ address }) => next.orphans.get(address)?.kind.batch)
    await this.#runUnits([...writes, ...sharingAWrite])
    // What may be removed depends on what still uses it, which each wave changes.
    for (let wave = this.#nextRemovals(); wave.length > 0 && !this.#isStopping; wave = this.#nextRemovals()) {
      await this.#runUnits(wave)
    }
    if (this.#fatal) throw this.#fatal.error
    this.#withdrawUnsentIntents()
    return { state: next, outcomes: this.#outcomes, pause: this.#permissions.pause }
  }

  /** Saved before any create is sent, so that what it makes can be found whatever becomes of the reply. */
  async #saveIntents(): Promise<void> {
    const next = this.#next
    for (const { address } of this.#steps.filter(isCreation)) {
      const resource = next.desired.resources.get(address)
      if (resource) next.intents.set(address, intentFor(next, resource, this.#now))
      this.#intended.add(address)
    }
    if (this.#intended.size === 0) return
    await this.#request.writer.save(next)
    // From here on, rotation counts the new resources as consumers. So a value read now cannot be revoked under them.
    next.secrets = await this.#request.readSecrets()
  }

  #withdrawUnsentIntents(): void {
    for (const address of this.#intended) {
      const earlier = this.#before.intents.get(address)
      if (earlier) this.#next.intents.set(address, earlier)
      else this.#next.intents.delete(address)
    }
  }

  #nextRemovals(): Step[] {
    const [wave = []] = decidePruning(this.#planInput()).waves
    return wave.filter(({ address }) => !this.#failed.has(address))
  }

  async #runUnits(steps: readonly Step[]): Promise<void> {
    const limit = pLimit(this.#next.target.concurrency)
    const finished = new Map<Unit, Promise<unknown>>()
    for (const unit of unitsOf(this.#next, steps)) {
      const done = Promise.all([...unit.after].map((other) => finished.get(other)))
        .then(() => limit(() => this.#runUnit(unit)))
        .catch((error: unknown) => (this.#fatal ??= { error }))
      finished.set(unit, done)
    }
    await Promise.all(finished.values())
  }

  async #runUnit({ steps }: Unit): Promise<void> {
    if (this.#isStopping) return
    await this.#heedPause()
    const resource = this.#next.matches.get(steps[0]?.address ?? '')?.resource
    if (resource && !resource.kind.batch) await this.#runAlone(resource)
    else await this.#perform(this.#tasksTogether(steps))
    if (this.#request.writer.isSaveDue) await this.#request.writer.save(this.#next)
  }

  async #heedPause(): Promise<void> {
    if (this.#permissions.attended || this.#now.getTime() - this.#pauseReadAt < PAUSE_CHECK) return
    this.#pauseReadAt = this.#now.getTime()
    this.#permissions = { ...this.#permissions, pause: await this.#request.readPause() }
  }

  /** A second write follows only where the first had to put a secret's destination right. */
  async #runAlone(resource: Resource): Promise<void> {
    const first = await this.#taskOnFreshRead(resource)
    if (!first || !(await this.#perform([first]))) return
    const second = first.step.heldBack && (await this.#taskOnFreshRead(resource))
    if (second) await this.#perform([{ ...second, mendsDrift: false }])
  }

  /** An update is decided on a direct read. The state's own will do if it came from one, and no secret is at stake. */
  async #taskOnFreshRead(resource: Resource): Promise<Task | undefined> {
    const { run, client } = this.#request
    const task = this.#writeTask(resource.address)
    const live = task?.match?.live
    if (!task || !live || !resource.kind.get || task.step.action === 'adopt') return task
    if (!this.#before.full && resource.secrets.length === 0) return task
    try {
      recordRead(this.#next, resource, live.id, await resource.kind.get(createReader(this.#next, client), live.id))
    } catch (error) {
      this.#take(failed(run, task, error))
      return undefined
    }
    return this.#writeTask(resource.address)
  }

  #tasksTogether(steps: readonly Step[]): Task[] {
    const sameWrite = new Set<Address>()
    return steps.flatMap((step) => {
      const task = this.#next.matches.has(step.address)
        ? this.#writeTask(step.address, sameWrite)
        : this.#removalTask(step)
      if (task) sameWrite.add(step.address)
      return task ?? []
    })
  }

  #writeTask(address: Address, sameWrite?: ReadonlySet<Address>): Task | undefined {
    const match = this.#next.matches.get(address)
    if (!match) return undefined
    const isReady = (other: Address): boolean =>
      sameWrite?.has(other) || (!this.#failed.has(other) && isUsable(this.#next, other))
    const { step, assessment } = decide(this.#planInput(), match, isReady)
    if (!step || (isCreation(step) && !this.#intended.has(address))) return undefined
    const { resource, ended } = match
    const work = workToMatch(this.#next, resource, assessment.expected)
    return {
      step,
      kind: resource.kind,
      work,
      match,
      assessment,
      mendsDrift: step.differences.length > 0 || Boolean(ended),
      resends: step.action === 'deliver' && step.secrets.every((field) => isResend(this.#next, resource, field)),
    }
  }

  #removalTask(step: Step): Task | undefined {
    const { attended, pause } = this.#permissions
    const orphan = attended || !pause ? this.#next.orphans.get(step.address) : undefined
    return orphan && { step, kind: orphan.kind, work: REMOVAL, orphan, mendsDrift: false }
  }

  /** Resolves to whether the call went well. */
  async #perform(tasks: readonly Task[]): Promise<boolean> {
    const results = await this.#request.writer.allowToSettle(tasks, () => send(this.#sender, tasks))
    for (const result of results) this.#take(result)
    return results.every(({ type }) => type !== 'failed')
  }

  #take(result: Result): void {
    const { run, writer } = this.#request
    const { step, work } = result.task
    const { attended } = this.#permissions
    const earlier = failuresAt(this.#next.attempts.get(step.address), work)?.message
    recordResult(this.#next, result, attended)
    if (isCreation(step) && 'sent' in result && result.sent) this.#intended.delete(step.address)
    if (result.type === 'failed') this.#failed.add(step.address)
    const outcome = this.#next.values.hide(outcomeOf(result))
    if (!outcome) return
    const { address, action, error } = outcome
    this.#outcomes.push(outcome)
    if (!error || attended || !isSameFailure(earlier, error)) writer.report(outcome)
    run.log[error ? 'warn' : 'info']({ address, action, error }, error ? 'a write failed' : 'wrote')
    run.progress(`Writing to ${this.#next.target.name}`, this.#outcomes.length, this.#steps.length)
  }

  /** This run's own intents are left out, or they would pass for creates that an earlier run left unclear. */
  #planInput(): PlanInput {
    return { state: { ...this.#next, intents: this.#before.intents }, permissions: this.#permissions, now: this.#now }
  }

  get #isStopping(): boolean {
    return this.#fatal !== undefined || this.#request.run.shouldStop()
  }

  get #now(): Date {
    return this.#request.run.clock.now()
  }
}
