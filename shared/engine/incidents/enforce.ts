import { SECOND } from '../../core/duration.ts'
import { RemoteError } from '../../core/errors.ts'
import { inParallel } from '../../core/parallel.ts'
import { type Session, versionsIn } from '../../core/session.ts'
import { plural, sentence, someOf } from '../../core/text.ts'
import { LeaseLost } from '../../ledger/lease.ts'
import { type HeldLauncher, type Quarantine, type Running, withLauncher } from '../../ledger/quarantine.ts'
import { isSameFailure } from '../../ledger/retry.ts'
import type { Engine } from '../engine.ts'
import { listSessions } from './list-sessions.ts'
import { amendQuarantine, announce, type Report } from './quarantine-record.ts'
import { addressOfId, readerFor, type Subject } from './subject.ts'

export const MAX_ACTIVE = 5000
/** Each that may have workflow runs costs a request. */
const MAX_IDLE = 200
const POLL = SECOND

/** What one pass at a quarantine did, and found afterwards. */
export interface Enforced {
  /** By address. */
  paused: string[]
  interrupted: string[]
  running: Running[]
  /** What failed, in sentences that are safe to show. Something may be running that is not listed. */
  problems: string[]
}

export interface EnforceOptions {
  /** How long to wait for the sessions to stop. */
  patienceMs: number
  /** A webhook has named this session, and nothing else is looked at. */
  only?: Session
}

/**
 * Pauses what starts a subject's sessions, interrupts those, checks, and records what it found. A step that fails
 * stops no other. It is safe to repeat, and is for the holder of the target's lease.
 */
export function enforce(
  engine: Engine,
  connection: () => Promise<unknown>,
  subject: Subject,
  quarantine: Quarantine,
  options: EnforceOptions,
): Promise<Enforced> {
  return new Enforcer(engine, connection, subject, quarantine).run(options)
}

/** A target whose `kinds:` leaves the launchers out may have no route for them. */
export function readsLaunchers({ known, sessions }: Subject): boolean {
  return known.target.kinds.some(({ name }) => name === sessions.launcherKind)
}

class Enforcer {
  readonly #engine: Engine
  readonly #connection: () => Promise<unknown>
  readonly #subject: Subject
  readonly #quarantine: Quarantine
  readonly #result: Enforced = { paused: [], interrupted: [], running: [], problems: [] }

  constructor(engine: Engine, connection: () => Promise<unknown>, subject: Subject, quarantine: Quarantine) {
    this.#engine = engine
    this.#connection = connection
    this.#subject = subject
    this.#quarantine = quarantine
  }

  async run({ patienceMs, only }: EnforceOptions): Promise<Enforced> {
    const { running: before, problems: known } = this.#quarantine
    const result = this.#result
    if (only) {
      if (versionsIn(only, this.#subject.id).length === 0) return result
      const watched = only.active || before.some(({ id }) => id === only.id) ? [only.id] : []
      result.running = before.filter(({ id }) => id !== only.id)
      await this.#stop(only.active ? watched : [], watched, patienceMs)
      result.problems = [...known, ...result.problems.filter((one) => !known.some((old) => isSameFailure(old, one)))]
    } else {
      // First, so that no new session follows the ones that are about to be listed.
      await this.#pauseLaunchers()
      const active = await this.#findActive()
      const watched = [...(active ?? []), ...before.map(({ id }) => id), ...(await this.#findIdleWithWorkflows())]
      if (active) await this.#stop(active, [...new Set(watched)], patienceMs)
      else result.running = before
    }
    for (const list of [result.paused, result.interrupted, result.problems]) list.sort()
    result.running.sort((a, b) => (a.id < b.id ? -1 : 1))
    await this.#record()
    return result
  }

  async #pauseLaunchers(): Promise<void> {
    const { known, id, sessions } = this.#subject
    if (!readsLaunchers(this.#subject)) return
    const launchers = await this.#try(`list each ${sessions.launcherKind}`, (client) => sessions.launchers(client))
    const ofSubject = (launchers ?? []).filter(({ runs }) => runs.includes(id))
    await inParallel(ofSubject, async (launcher) => {
      const recorded = this.#quarantine.launchers.find((one) => one.id === launcher.id)
      const held = recorded ?? {
        id: launcher.id,
        address: addressOfId(known, sessions.launcherKind, launcher.id),
        resume: false,
      }
      if (launcher.state === 'active') await this.#try(`pause ${held.address}`, (client) => this.#pause(client, held))
      else if (!recorded)
        await this.#amend((current) => (isHolding(current, held) ? current : withLauncher(current, held)))
    })
  }

  async #pause(client: unknown, held: HeldLauncher): Promise<void> {
    const { sessions, id } = this.#subject
    // A list may lag, and a pause that a person has just made must not be taken for ours.
    const launcher = await sessions.launcher(client, held.id)
    if (launcher?.state !== 'active' || !launcher.runs.includes(id)) return
    if (!(await this.#amend((current) => withLauncher(current, { ...held, resume: true })))) return
    try {
      await sessions.setPaused(client, held.id, true)
    } catch (error) {
      // It certainly did not pause it, so a pause that is there later is a person's.
      if (error instanceof LeaseLost || (error instanceof RemoteError && error.refused))
        await this.#amend((current) => withLauncher(current, { ...held, resume: false }))
      throw error
    }
    this.#result.paused.push(held.address)
  }

  #findActive(): Promise<string[] | undefined> {
    const { known, kind, id } = this.#subject
    return this.#try('list its sessions', async (client) => {
      const { sessions, whole } = await listSessions(client, this.#subject, { state: 'active', limit: MAX_ACTIVE })
      if (!whole) this.#result.problems.push(`Only the newest ${plural(MAX_ACTIVE, 'running session')} were looked at.`)
      // A key to another workspace finds no sessions either.
      if (sessions.length === 0 && !(await kind.get?.(readerFor(this.#engine, known, client), id)))
        throw new RemoteError(`${known.target.name} has nothing with the id ${id}, so check its token`)
      return sessions.map((session) => session.id)
    })
  }

  /** Only until a check has gone well. From then on, a new workflow run takes a session that is seen running. */
  async #findIdleWithWorkflows(): Promise<string[]> {
    if (this.#quarantine.checked && this.#quarantine.problems.length === 0) return []
    const idle = await this.#try('list its idle sessions', (client) =>
      listSessions(client, this.#subject, { state: 'idle', limit: MAX_IDLE }),
    )
    return (idle?.sessions ?? []).flatMap(({ id, hasWorkflows }) => (hasWorkflows ? id : []))
  }

  async #stop(active: readonly string[], watched: readonly string[], patienceMs: number): Promise<void> {
    const { sessions } = this.#subject
    await inParallel(active, (id) =>
      this.#try(`interrupt ${id}`, async (client) => {
        await sessions.interrupt(client, id)
        this.#result.interrupted.push(id)
      }),
    )
    const stillActive = await this.#waitFor(
      active,
      this.#newlyInterrupted.length > 0 || !this.#quarantine.checked ? patienceMs : 0,
    )
    await inParallel(watched, async (id) => {
      const runs = await this.#try(`look for workflow runs of ${id}`, (client) => sessions.openRuns(client, id))
      const workflowRuns = runs ?? this.#quarantine.running.find((one) => one.id === id)?.workflow_runs ?? []
      const isActive = stillActive.has(id)
      if (isActive || workflowRuns.length > 0 || !runs)
        this.#result.running.push({ id, active: isActive, workflow_runs: workflowRuns })
    })
  }

  /** Resolves to those that have not stopped. One that cannot be read is among them. */
  async #waitFor(ids: readonly string[], patienceMs: number): Promise<Set<string>> {
    const { clock, shouldStop, progress } = this.#engine
    const giveUpAt = clock.now().getTime() + patienceMs
    const left = new Set(ids)
    while (left.size > 0) {
      await inParallel([...left], async (id) => {
        const session = await this.#subject.sessions.get(await this.#connection(), id).catch(() => ({ active: true }))
        if (!session?.active) left.delete(id)
      })
      if (left.size === 0 || clock.now().getTime() >= giveUpAt || shouldStop()) break
      progress('Waiting for sessions to stop', ids.length - left.size, ids.length)
      await clock.sleep(POLL)
    }
    return left
  }

  /** A pass that finds what the last one found writes nothing, and so alerts nobody again. */
  async #record(): Promise<void> {
    const { address, resource } = this.#subject
    const before = this.#quarantine
    const { paused, running } = this.#result
    const isOldNews = isSameFailure(before.problems.join(' '), this.#result.problems.join(' '))
    const problems = isOldNews ? before.problems : this.#result.problems
    const hasEnded = running.length + problems.length === 0 && before.running.length + before.problems.length > 0
    const isFirst = !before.checked && problems.length === 0
    const isNews = paused.length + this.#newlyInterrupted.length > 0 || hasEnded || isFirst
    const about = { action: 'quarantine', address, bundle: resource?.bundle ?? null } as const
    const reports: Report[] = []
    if (isNews) {
      const message = describe(this.#result)
      reports.push({ ...about, failed: false, severity: running.length > 0 ? 'high' : 'low', message })
    }
    if (problems.length > 0 && !isOldNews) {
      const message = `${problems.slice(0, 3).join(' ')} The quarantine holds, and each scan tries again.`
      reports.push({ ...about, failed: true, severity: 'high', message })
    }
    // The first outcome answers whoever asked.
    const author = before.checked ? this.#engine : { ...this.#engine, actor: before.actor, trace: before.trace }
    await amendQuarantine(author, this.#quarantine, (current, journal) => {
      for (const report of reports) announce(journal, report)
      return { ...current, running, problems, checked: true }
    })
  }

  get #newlyInterrupted(): string[] {
    const before = new Set(this.#quarantine.running.flatMap(({ id, active }) => (active ? id : [])))
    return this.#result.interrupted.filter((id) => !before.has(id))
  }

  #amend(change: (current: Quarantine) => Quarantine): Promise<Quarantine | undefined> {
    return amendQuarantine(this.#engine, this.#quarantine, change)
  }

  /** Resolves to undefined if it failed, which is then among the problems. */
  async #try<T>(what: string, work: (client: unknown) => Promise<T>): Promise<T | undefined> {
    try {
      return await work(await this.#connection())
    } catch (error) {
      if (error instanceof LeaseLost) throw error
      this.#result.problems.push(sentence(`Could not ${what}: ${this.#engine.redactor.explain(error)}`))
      return undefined
    }
  }
}

function isHolding({ launchers }: Quarantine, { id }: HeldLauncher): boolean {
  return launchers.some((held) => held.id === id)
}

function describe({ paused, interrupted, running, problems }: Enforced): string {
  const ids = running.map(({ id }) => id)
  return [
    'It is quarantined.',
    paused.length > 0 && `Paused ${someOf(paused)}.`,
    interrupted.length > 0 && `Interrupted ${plural(interrupted.length, 'session')}: ${someOf(interrupted)}.`,
    ids.length > 0 ? `Still running: ${someOf(ids)}.` : problems.length === 0 && 'No session of it is running.',
  ]
    .filter(Boolean)
    .join(' ')
}
