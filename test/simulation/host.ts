import { RemoteError } from '../../shared/core/errors.ts'
import type { Bucket, SecretStore } from '../../shared/core/runtime.ts'
import { published } from '../../shared/declared/published.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { pageAt } from '../../shared/ledger/page-keys.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { Network } from '../../shared/wiring/network.ts'
import { platformOf } from './platforms.ts'
import { ENDPOINT } from './project.ts'
import type { FaultKind } from './scenario.ts'
import { MINUTE, SECOND, type Worker } from './scheduler.ts'
import type { Simulation } from './simulation.ts'
import type { State } from './state.ts'

/** How far a read may lag a write, and how far the store's listing may. */
const LAG = 5 * SECOND
const SWEEP_LAG = 5 * MINUTE
/** How long after its connection broke a write may still take effect. */
const LATENESS = 3 * SECOND

/** The chance that a call goes wrong while faults are on. Writes are few and matter most. */
const RISK = { write: 0.35, save: 0.08, read: 0.02, look: 0.004, stale: 0.4 }

const AT_ANY_CALL: FaultKind[] = ['crash', 'lose', 'throttle', 'fail', 'freeze']

interface Call<T> {
  service: 'platform' | 'bucket' | 'store' | 'queue'
  label: string
  risk: number
  perform(): Promise<T>
  /** The same, as it was a moment ago. Absent where nothing has just changed. */
  stale?(): (() => Promise<T>) | undefined
  /** What it answers, having done nothing, with a status such as 429. */
  refuse?(status: number): Promise<T>
  /** What it answers when it was done and the reply is lost. */
  lose?(): T
}

/** A chunk's name is random, and must not decide the order of calls. */
const labelOf = (key: string) => (key.startsWith('ledger/chunks/') ? 'chunk' : key)

/** A process: the real engine with its caches, and every way out of it leading through the scheduler and the faults. */
export class Host {
  readonly #simulation: Simulation
  readonly #runtime
  readonly #caches
  readonly #clock
  #worker: Worker

  constructor(simulation: Simulation, state: State) {
    const { scheduler, queues } = simulation
    this.#simulation = simulation
    this.#clock = {
      now: () => new Date(scheduler.time + this.#worker.skew),
      sleep: (milliseconds) => scheduler.sleep(this.#worker, milliseconds),
    }
    const bucket = this.#bucket(state)
    const send = async (jobs) => {
      if (jobs.length === 0) return
      const label = `send ${jobs.map(({ type, scope }) => `${type} ${scope}`)}`
      await this.#call({ service: 'queue', label, risk: RISK.save, perform: async () => queues.send(jobs) })
    }
    const process = { id: 'simulated', hasEnded: () => false }
    this.#runtime = { bucket, queue: { send }, secrets: this.#store(state), process }
    this.#caches = {
      declared: published({ bucket, catalog }),
      ledger: new Ledger(bucket, this.#clock, simulation.headEntries),
      network: new Network(),
    }
  }

  engineFor(worker: Worker, env: Record<string, string>) {
    this.#worker = worker
    const write = (fields, message) =>
      worker.dead || this.#simulation.logged(worker, `${message} ${JSON.stringify(fields)}`)
    const log = { debug: write, info: write, warn: write, error: write, child: () => log }
    const actor = worker.command ? 'person' : undefined
    const timeUp = new AbortController()
    const fetch = (url, init) => this.#fetch(String(url), init).finally(() => worker.isShort && timeUp.abort())
    const signal = timeUp.signal
    return createEngine({ runtime: this.#runtime, ...this.#caches, clock: this.#clock, log, env, actor, fetch, signal })
  }

  #bucket(state: State): Bucket {
    const { bucket } = state
    const look = (label, perform) => this.#call({ service: 'bucket', label, risk: RISK.look, perform })
    return {
      get: (key, etag) => look(`get ${labelOf(key)}`, () => bucket.get(key, etag)),
      list: (prefix) => look(`list ${prefix}`, () => bucket.list(prefix)),
      versions: bucket.versions?.bind(bucket),
      put: (key, body, etag) =>
        this.#call({
          service: 'bucket',
          label: `put ${key.startsWith('history/') ? 'history' : labelOf(key)}`,
          risk: pageAt(key) ? RISK.save : RISK.read,
          perform: async () => {
            const result = await bucket.put(key, body, etag)
            if (result === 'conflict') return result
            const text = Buffer.from(body).toString('latin1')
            this.#simulation.oracle.saved(key, pageAt(key) ? state.whole(key, text) : text, this.#worker)
            if (labelOf(key) === 'chunk') this.#simulation.count('chunk written')
            if (key.endsWith('/index.json') && text.includes('"batches"')) this.#simulation.count('scan left half done')
            return result
          },
          lose: () => {
            if (this.#simulation.scheduler.random.chance(0.4)) throw new RemoteError('the bucket did not answer')
            this.#simulation.count('write landed, answered conflict')
            return 'conflict'
          },
        }),
    }
  }

  #store({ store }: State): SecretStore {
    const { oracle } = this.#simulation
    const read = (label, lag, ask) =>
      this.#call({
        service: 'store',
        label,
        risk: label.includes(' config/') ? RISK.look : RISK.read,
        perform: () => ask(store),
        stale: () => {
          const earlier = label.includes(' config/') ? undefined : store.lagging(lag)
          return earlier && (() => ask(earlier))
        },
      })
    const write = (label, perform) => this.#call({ service: 'store', label, risk: RISK.write, perform })
    return {
      versions: (location) => read('versions', LAG, (from) => from.versions(location)),
      sweep: (locations) => read('sweep', SWEEP_LAG, (from) => from.sweep(locations)),
      current: (location) => read(`current ${location}`, LAG, (from) => from.current(location)),
      read: (location, version) => read(`read ${location}`, LAG, (from) => from.read(location, version)),
      stage: (location, version, value) => {
        oracle.learn(value.reveal(), this.#worker)
        return write(`stage ${location}`, () => store.stage(location, version, value))
      },
      promote: (location, version) => write(`promote ${location}`, () => store.promote(location, version)),
      describe: (location) => store.describe(location),
    }
  }

  #fetch(url: string, init: RequestInit) {
    const { platforms, oracle, scheduler } = this.#simulation
    const { method = 'GET' } = init
    const [path] = url.slice(ENDPOINT.length).split('?')
    const request = { worker: this.#worker, method, path, body: String(init.body ?? '') }
    const send = () => platforms.fetch(url, init)
    const faulty = (fault) => {
      const remove = platforms.sandbox.fault(fault)
      return platforms.sandbox.fetch(url, init).finally(remove)
    }
    const justChanged = () => scheduler.time - (platforms.changedAt.get(platformOf(path)) ?? 0) < LAG
    return this.#call({
      service: 'platform',
      label: `${method} ${url.slice(ENDPOINT.length)}`,
      risk: method === 'GET' ? RISK.read : path.startsWith('/sink/') ? RISK.save : RISK.write,
      perform: () => oracle.watch(request, send),
      stale: () =>
        method === 'GET' && justChanged()
          ? () => oracle.watch({ ...request, stale: true }, () => faulty({ stale: true }))
          : undefined,
      refuse: (status) => {
        if (status === 429)
          return faulty({ status, headers: { 'retry-after': scheduler.random.pick(['1', '20', '90']) } })
        // To a webhook, any 2xx means taken, and a 400 that the event is to be set aside.
        const odd = path.startsWith('/sink/')
          ? [{ status }, { status }]
          : [{ echoBody: true }, { maintenancePage: true }]
        return faulty(scheduler.random.pick([{ status }, { status }, ...odd]))
      },
      lose: () => {
        if (scheduler.random.chance(0.5)) throw new TypeError('fetch failed')
        return new Response('upstream timed out', { status: 504 })
      },
    })
  }

  #call<T>(call: Call<T>) {
    const worker = this.#worker
    const { scheduler } = this.#simulation
    return scheduler.call(worker, call.label, () => {
      const { faults, aim } = this.#simulation
      if (aim && call.label.includes(aim.at)) {
        this.#simulation.aim = undefined
        this.#simulation.count('aimed fault')
        return this.#inject(worker, call, aim.fault)
      }
      const stale = faults.includes('stale') && call.stale?.()
      const mayBeLate = call.service === 'platform' && call.risk === RISK.write
      const others = faults.filter((kind) => AT_ANY_CALL.includes(kind) || (kind === 'late' && mayBeLate))
      const isStale = stale && scheduler.random.chance(RISK.stale)
      const fault = isStale ? 'stale' : scheduler.random.chance(call.risk) ? scheduler.random.pick(others) : undefined
      this.#simulation.note(worker, fault ? `${call.label} !${fault}` : call.label)
      if (!fault) return call.perform()
      this.#simulation.count(`${fault} at the ${call.service}`)
      if (isStale) return stale()
      return this.#inject(worker, call, fault, fault === 'crash' && !scheduler.random.chance(0.7))
    })
  }

  async #inject<T>(worker: Worker, call: Call<T>, fault: FaultKind, unsent = false) {
    const { scheduler } = this.#simulation
    worker.metFault = true
    this.#simulation.writeWentWrong ||= call.risk === RISK.write
    if (fault === 'throttle' || fault === 'fail') {
      const status = fault === 'throttle' ? 429 : 503
      if (call.refuse) return call.refuse(status)
      throw new RemoteError(`the ${call.service} answered ${status}`, status)
    }
    if (fault === 'crash') {
      if (unsent) this.#simulation.note(worker, '(not sent)')
      else await call.perform()
      return worker.kill()
    }
    if (fault === 'late') {
      scheduler.delay(LATENESS, () => {
        this.#simulation.note(worker, `${call.label} !arrives`)
        return call.perform()
      })
      return call.lose()
    }
    const result = await call.perform()
    if (fault === 'freeze') {
      worker.frozenUntil = scheduler.time + scheduler.random.pick([1, 2, 5, 12]) * MINUTE
      if (this.#simulation.ticksLeft-- > 0) this.#simulation.schedule()
      return result
    }
    if (call.lose) return call.lose()
    throw new RemoteError(`the ${call.service} did not answer`)
  }
}
