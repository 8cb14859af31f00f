// The engine loads these two on first use, which would take a time of its own.
import 'oauth4webapi'
import '../../shared/platforms/claude/sdk.ts'
import { KEYS } from '../../sandbox/sandbox.ts'
import type { Bucket } from '../../shared/core/runtime.ts'
import { Secret } from '../../shared/core/secret.ts'
import type { Engine } from '../../shared/engine/engine.ts'
import { claude } from '../../shared/platforms/claude/platform.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { MemoryBucket } from '../support/memory-runtime.ts'
import { Host } from './host.ts'
import { Oracle } from './oracle.ts'
import { Platforms } from './platforms.ts'
import { Project } from './project.ts'
import { Queues } from './queues.ts'
import type { FaultKind, Setup, Step } from './scenario.ts'
import { Scheduler, type Worker } from './scheduler.ts'
import { RememberingStore } from './store.ts'

/** Far more than any step needs, so that work which feeds itself for ever is a failure and not a hang. */
const MAX_CALLS = 20_000

const CREDENTIALS = {
  'config/targets/claude': KEYS.claude,
  'config/targets/halos': KEYS.halosToken,
  'config/targets/pistra': KEYS.pistra,
  'config/alerts/hook': KEYS.claudeWebhook,
  'bundles/default/issuer-key': KEYS.claudeWebhook,
  'bundles/default/client-secret': KEYS.oauthClientSecret,
}

/** One stack and the world around it. */
export class Simulation {
  readonly scheduler = new Scheduler()
  readonly store = new RememberingStore(this.scheduler)
  readonly memory = new MemoryBucket()
  readonly queues = new Queues(this)
  readonly trace: string[] = []
  readonly tally = new Map<string, number>()
  readonly bucket: Bucket
  readonly project: Project
  readonly platforms: Platforms
  readonly oracle: Oracle
  readonly location: string
  faults: FaultKind[] = []
  aim: Step['aim']
  writeWentWrong = false
  resumes = 0
  /** Told of each line that the engine logs. */
  listener?: (line: string) => void

  readonly #idleHosts: Host[] = []
  #serial = 0
  #refreshToken?: string

  constructor(setup: Setup, sabotage = (bucket: Bucket) => bucket) {
    this.bucket = sabotage(this.memory)
    this.project = new Project(setup)
    this.platforms = new Platforms(this.scheduler.now, setup.resources)
    this.oracle = new Oracle(this.scheduler, this.platforms, this.project, this.count)
    this.location = `bundles/default/${this.project.secret}`
  }

  async begin() {
    await this.platforms.populate(this.project.setup.resources)
    for (const [location, value] of Object.entries(CREDENTIALS)) await this.supply(location, value)
    if (this.project.source === 'supplied') await this.supply(this.location, this.newValue())
    this.oracle.learn(KEYS.halosSession)
    this.#publish('config.json', JSON.stringify({ format: 1, config: this.project.config() }))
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
    const value = `supplied-${this.serial()}-value`
    if (this.project.secret !== 'oauth') return value
    if (!sameRefreshToken) this.#refreshToken = `refresh-${this.#serial}-value`
    return JSON.stringify({ access: value, refresh: this.#refreshToken })
  }

  /** Someone else puts a value in the store. */
  async supply(location: string, value: string) {
    const version = `outside-${this.serial()}`
    this.scheduler.time++
    this.oracle.learn(value)
    await this.store.stage(location, version, new Secret(value))
    await this.store.promote(location, version)
  }

  push({ quietly = false } = {}) {
    const documents = this.project.documents()
    this.oracle.pushed(this.project.declared)
    this.#pushBundle(bundleOf(documents, documents.length === 0), quietly)
  }

  /** Either it does not parse, or one bad declaration is all that is left of it. */
  pushBroken(truncated: boolean) {
    this.oracle.pushed(new Map(), { broken: true })
    this.#pushBundle(truncated ? '{"format":1,"decl' : bundleOf([{ kind: 'claude.agent', name: 'helper', spec: 7 }]))
  }

  pushEmpty(meant: boolean) {
    this.oracle.pushed(new Map(), { blank: !meant })
    this.#pushBundle(bundleOf([], meant))
  }

  /** What the schedule sends. */
  schedule() {
    const requestedAt = this.scheduler.now().toISOString()
    this.queues.send(['scan', 'rotate', 'notify'].map((type) => ({ type, scope: '*', requestedAt, trace: 'schedule' })))
  }

  command(command: Worker['command'], work: (engine: Engine) => Promise<unknown>) {
    this.#start(command.verb, async (worker) => {
      worker.command = command
      const ended = command.verb === 'revoke' ? this.oracle.leakReported(worker) : undefined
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
      if (!(await this.#work(worker, {}, (engine) => runJob(engine, job)))) this.queues.retry(message)
    })
  }

  /** Resolves to whether it went well. A process that has not crashed is used again, caches and all. */
  async #work(worker: Worker, env: Record<string, string>, work: (engine: Engine) => Promise<unknown>) {
    if (this.scheduler.workers.size > 1) this.count('two workers at once')
    const host = this.#idleHosts.pop() ?? new Host(this)
    const engine = host.engineFor(worker, env)
    try {
      const result = await work(engine)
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

  #pushBundle(text: string, quietly = false) {
    this.#publish('declared/default.json', text)
    if (!quietly) this.schedule()
  }

  #publish(key: string, text: string) {
    const body = Buffer.from(text)
    const old = this.memory.objects.get(key)
    if (!old || !body.equals(old.body)) this.memory.objects.set(key, { body, etag: `pushed-${this.serial()}` })
  }
}

function bundleOf(documents: object[], emptied = false) {
  const declarations = documents.map((document) => ({ file: 'main.json', document }))
  return JSON.stringify({ format: 1, emptied: emptied || undefined, declarations })
}
