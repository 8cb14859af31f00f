import { isFullScan } from '../../shared/core/runtime.ts'
// The engine loads these two on first use, which would take a time of its own.
import 'oauth4webapi'
import '../../shared/platforms/claude/sdk.ts'
import { KEYS } from '../../sandbox/sandbox.ts'
import type { Bucket } from '../../shared/core/runtime.ts'
import { Secret } from '../../shared/core/secret.ts'
import type { Engine } from '../../shared/engine/engine.ts'
import { claude } from '../../shared/platforms/claude/platform.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { Host } from './host.ts'
import { Oracle } from './oracle.ts'
import { Platforms } from './platforms.ts'
import { Project } from './project.ts'
import { Queues } from './queues.ts'
import type { Mishap } from './revisions.ts'
import type { FaultKind, Setup, Step } from './scenario.ts'
import { Scheduler, type Worker } from './scheduler.ts'
import { State } from './state.ts'

/** Far more than any step needs, so that work which feeds itself for ever is a failure and not a hang. */
const MAX_CALLS = 20_000

const CREDENTIALS = {
  'config/targets/claude': KEYS.claude,
  'config/targets/halos': KEYS.halosToken,
  'config/targets/pistra': KEYS.pistra,
  'config/alerts/hook': KEYS.claudeWebhook,
}
const ISSUER_CREDENTIALS = { 'issuer-key': KEYS.claudeWebhook, 'client-secret': KEYS.oauthClientSecret }

type Work = (engine: Engine, worker: Worker) => Promise<unknown>

/** One stack and the world around it. */
export class Simulation {
  readonly scheduler = new Scheduler()
  readonly queues = new Queues(this)
  readonly trace: string[] = []
  readonly tally = new Map<string, number>()
  readonly project: Project
  readonly platforms: Platforms
  readonly oracle: Oracle
  state: State
  /** How far ahead the clock is of each worker that starts now. */
  skew = 0
  faults: FaultKind[] = []
  aim: Step['aim']
  writeWentWrong = false
  /** The schedule comes round during a freeze, but only so often in a step, or its work would freeze without end. */
  ticksLeft = 0
  resumes = 0
  needsRecovery = false
  hasMigrated = false
  /** For each process that starts now. By default, no page here is large enough for chunks. */
  headEntries?: number
  /** The store alone was put back, so it may have lost the value in use. */
  needsNewValue = false
  /** Told of each line that the engine logs. */
  listener?: (line: string) => void

  #idleHosts: Host[] = []
  #serial = 0
  #refreshToken?: string

  constructor(setup: Setup, sabotage?: (bucket: Bucket) => Bucket) {
    this.state = new State(this.scheduler, sabotage)
    this.project = new Project(setup)
    this.platforms = new Platforms(this.scheduler.now, setup.resources)
    this.oracle = new Oracle(this)
  }

  async begin() {
    await this.platforms.populate(this.project.setup.resources)
    this.project.skillId = this.platforms.named('guide')[0]?.id
    for (const [location, value] of Object.entries(CREDENTIALS)) await this.supply(location, value)
    await this.supplyIssuerCredentials()
    if (this.project.source === 'supplied') await this.supply(this.project.location, this.newValue())
    this.oracle.learn(KEYS.halosSession)
    this.push({ quietly: true })
    await this.scheduler.pass(600_000)
    this.platforms.sandbox.claude.onWebhook(({ body }) => {
      // Most of our own writes' echoes are left out, since they cost much and are all alike.
      if (this.scheduler.workers.size > 0 && !this.scheduler.random.chance(0.25)) return
      this.count('webhook')
      const requestedAt = this.scheduler.now().toISOString()
      this.queues.send([
        { type: 'scan', scope: 'prod', only: claude.hint(JSON.parse(body)), requestedAt, trace: 'webhook' },
      ])
    })
  }

  readonly count = (what: string) => void this.tally.set(what, (this.tally.get(what) ?? 0) + 1)

  serial() {
    return ++this.#serial
  }

  note(worker: Worker | undefined, text: string) {
    this.trace.push(`${this.scheduler.time % 1e9} ${worker?.name ?? '=='} ${text}`)
  }

  logged(worker: Worker, line: string) {
    this.oracle.shown('the log', line)
    this.listener?.(`${worker.name} ${line}`)
  }

  newValue(sameRefreshToken = false) {
    const value = `supplied-${this.serial()}-secret-value`
    if (!this.project.isOAuth) return value
    if (!sameRefreshToken) this.#refreshToken = `refresh-${this.#serial}-value`
    return JSON.stringify({ access: value, refresh: this.#refreshToken })
  }

  /** Someone else puts a value in the store. */
  async supply(location: string, value: string) {
    const version = `outside-${this.serial()}`
    this.scheduler.time++
    this.oracle.learn(value)
    await this.state.store.stage(location, version, new Secret(value))
    await this.state.store.promote(location, version)
  }

  async supplyIssuerCredentials() {
    for (const [name, value] of Object.entries(ISSUER_CREDENTIALS))
      await this.supply(`bundles/${this.project.bundle}/${name}`, value)
  }

  push({ quietly = false } = {}) {
    const { project } = this
    this.oracle.revisions.pushed()
    this.publish('config.json', JSON.stringify({ format: 1, config: project.config() }))
    for (const bundle of project.bundles) {
      const documents = project.documents(bundle)
      this.publish(`declared/${bundle}.json`, bundleOf(documents, documents.length === 0))
    }
    if (!quietly) this.schedule()
  }

  /** Either it does not parse, or one bad declaration is all that is left of it. */
  pushBroken(truncated: boolean) {
    const bad = { kind: 'claude.agent', name: 'helper', spec: 7 }
    this.#pushInstead('broken', truncated ? '{"format":1,"decl' : bundleOf([bad]))
  }

  pushEmpty(meant: boolean) {
    this.#pushInstead(meant ? 'emptied' : 'blank', bundleOf([], meant))
  }

  publish(key: string, text: string) {
    const { objects } = this.state.memory
    const body = Buffer.from(text)
    if (!objects.get(key)?.body.equals(body)) objects.set(key, { body, etag: `pushed-${this.serial()}` })
  }

  /** Every process ends, and its caches with it. */
  restart() {
    this.#idleHosts = []
  }

  /** What the schedule sends. */
  schedule() {
    const requestedAt = new Date(this.scheduler.time + this.skew).toISOString()
    this.queues.send(['scan', 'rotate', 'notify'].map((type) => ({ type, scope: '*', requestedAt, trace: 'schedule' })))
  }

  command(command: Worker['command'], work: Work) {
    this.#start(command.verb, async (worker) => {
      worker.command = command
      const ended = command.verb === 'revoke' ? this.oracle.secrets.leakReported(worker) : undefined
      await this.#work(worker, { HALO_SESSION: KEYS.halosSession }, work)
      ended?.()
    })
  }

  isRunning(verb: string) {
    return [...this.scheduler.workers].some(({ command }) => command?.verb === verb)
  }

  async run(until: Step['until'] = 'idle') {
    const { scheduler, queues, oracle } = this
    await scheduler.quiet()
    this.writeWentWrong = false
    for (let calls = 0; calls !== until && oracle.violations.length === 0; calls++) {
      if (until === 'fault' && this.writeWentWrong) return
      if (calls > MAX_CALLS) return oracle.fail('convergence', 'the work never ends')
      const awake = [...scheduler.workers].filter(({ frozenUntil }) => frozenUntil <= scheduler.time)
      const message = awake.length < 2 && queues.take(awake.length === 0)
      if (message) this.#handle(message)
      else if (scheduler.workers.size === 0) return
      else await scheduler.turn()
      await scheduler.quiet()
    }
  }

  /** Lets all that is under way finish, late writes included. */
  async drain() {
    await this.run()
    await this.scheduler.pass(10_000)
    await this.run()
  }

  /** A person runs a command, and runs it again with no faults if it did not get to its end. */
  async insist(command: Worker['command'], work: Work) {
    const { faults } = this
    let isDone = false
    for (let tries = 0; tries < 4 && !isDone && this.oracle.violations.length === 0; tries++) {
      this.faults = tries === 0 ? faults.filter((fault) => fault !== 'concurrent') : []
      if (tries > 0) await this.scheduler.pass(300_000)
      this.command(command, async (engine, worker) => {
        const result = await work(engine, worker)
        isDone = !worker.dead && !worker.metFault
        return result
      })
      await this.run()
    }
    this.faults = faults
    return isDone
  }

  /** A second worker sets about the very same work at the same moment. */
  #start(name: string, work: (worker: Worker) => Promise<void>) {
    this.scheduler.start(name, work)
    if (!this.faults.includes('concurrent') || name.startsWith('scan') || !this.scheduler.random.chance(0.6)) return
    this.count('concurrent')
    this.scheduler.start(name, work)
  }

  #handle(message) {
    const { job } = message
    this.#start(`${job.type}:${job.scope}${job.only ? ':hint' : ''}`, async (worker) => {
      worker.isShort =
        this.project.setup.shortScans && this.faults.length > 0 && isFullScan(job) && job.scope === 'prod' && !job.hops
      if (!(await this.#work(worker, {}, (engine) => runJob(engine, job)))) this.queues.retry(message)
    })
  }

  /** Resolves to whether it went well. A process that has not crashed is used again, caches and all. */
  async #work(worker: Worker, env: Record<string, string>, work: Work) {
    worker.skew = this.skew
    if (this.scheduler.workers.size > 1) this.count('two workers at once')
    const host = this.#idleHosts.pop() ?? new Host(this, this.state)
    const engine = host.engineFor(worker, env)
    try {
      const result = await work(engine, worker)
      if (result) this.logged(worker, JSON.stringify(result))
      return true
    } catch (error) {
      if (worker.dead) return false
      this.logged(worker, `threw ${engine.redactor.explain(error)}`)
      if (error.name === 'LeaseLost') this.count('lease lost')
      else if (error.name === 'LeaseBusy') this.count('lease busy')
      else if (error instanceof TypeError || error instanceof RangeError) this.oracle.fail('no bug', error.stack)
      return false
    } finally {
      if (!worker.dead && worker.calls.length === 0) this.#idleHosts.push(host)
    }
  }

  #pushInstead(mishap: Mishap, text: string) {
    this.oracle.revisions.pushed(mishap)
    this.publish(`declared/${this.project.bundle}.json`, text)
    this.schedule()
  }
}

function bundleOf(documents: object[], emptied = false) {
  const declarations = documents.map((document) => ({ file: 'main.json', document }))
  return JSON.stringify({ format: 1, emptied: emptied || undefined, declarations })
}
