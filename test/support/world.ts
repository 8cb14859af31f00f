import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pino } from 'pino'
import { expect, onTestFinished } from 'vitest'
import { stringify } from 'yaml'
import { createSandbox, KEYS, type Sandbox } from '../../sandbox/sandbox.ts'
import type { DriftEvent } from '../../shared/core/event.ts'
import { Secret } from '../../shared/core/secret.ts'
import { workingTree } from '../../shared/declared/working-tree.ts'
import type { Selection } from '../../shared/engine/selection.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { planRotations, rotateNow } from '../../shared/usecases/commands/rotate-now.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { drain } from '../../shared/usecases/jobs/run-job.ts'
import { outputs } from '../../shared/usecases/queries/outputs.ts'
import { plan } from '../../shared/usecases/queries/plan.ts'
import { countsAsDrift, status } from '../../shared/usecases/queries/status.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine, type EngineOptions } from '../../shared/wiring/engine.ts'
import { fakeClock } from './fake-clock.ts'
import { memoryRuntime } from './memory-runtime.ts'
import { trustFileTimes, writeInProject } from './settled-files.ts'

/** Nothing listens here: the sandbox is called in this process. */
export const ENDPOINT = 'http://127.0.0.1:9'

export const ENV = {
  CLAUDE_KEY: KEYS.claude,
  HALOS_KEY: KEYS.halosToken,
  PISTRA_KEY: KEYS.pistra,
  HOOK_KEY: KEYS.claudeWebhook,
}

export const CONFIG = {
  targets: {
    prod: { platform: 'claude', endpoint: ENDPOINT, token: { env: 'CLAUDE_KEY' }, webhook_key: { env: 'HOOK_KEY' } },
    fleet: { platform: 'halos', endpoint: ENDPOINT, token: { env: 'HALOS_KEY' } },
    gateway: { platform: 'pistra', endpoint: ENDPOINT, token: { env: 'PISTRA_KEY' } },
  },
  alerts: { ops: { type: 'webhook', url: `${ENDPOINT}/sink/ops`, key: { env: 'HOOK_KEY' } } },
}

export interface WorldOptions {
  /** Merged over `CONFIG`, entry by entry under `targets` and `alerts`. Null takes an entry away. */
  config?: { targets?: object; alerts?: object; [key: string]: unknown }
  /** Which of `CONFIG`'s targets it has; by default, all. Each one adds to the cost of every scan. */
  targets?: string[]
  /** Its engines share their cache of ledger pages, as a service's do. By default, each reads the bucket afresh. */
  warm?: boolean
  /** For a second project on the same platforms. */
  sandbox?: Sandbox
  clock?: ReturnType<typeof fakeClock>
  /** Stands in for the network; by default, the sandbox does. */
  fetch?: typeof fetch
}

export type World = Awaited<ReturnType<typeof createWorld>>

/** The real engine on the sandbox, in a project of its own. When the test ends, it fails if a secret value got out. */
export async function createWorld(options: WorldOptions = {}) {
  const { clock = fakeClock(), sandbox = createSandbox({ now: clock.now }) } = options
  const dir = mkdtempSync(join(tmpdir(), 'driftwarden-test-'))
  trustFileTimes()
  const runtime = memoryRuntime(clock)
  const declared = workingTree({ dir, catalog, bucket: runtime.bucket })
  const cache = options.warm ? new Ledger(runtime.bucket, clock) : undefined
  const env: Record<string, string> = { ...ENV }
  const logs: string[] = []
  const log = pino({ level: 'debug' }, { write: (line) => logs.push(line) })
  const shown: unknown[] = []
  runtime.queue.send = new Proxy(runtime.queue.send, {
    apply: (send, queue, [jobs]) => shown.push(jobs) && send.call(queue, jobs),
  })
  let requestsSeen = 0

  function engine(overrides: Partial<EngineOptions> = {}) {
    const ledger = overrides.runtime ? undefined : cache
    return createEngine({
      runtime,
      declared,
      ledger,
      log,
      clock,
      env,
      fetch: options.fetch ?? sandbox.fetch,
      actor: 'tester',
      ...overrides,
    })
  }
  const signedIn = (session: boolean) => engine(session ? { env: { ...env, HALO_SESSION: KEYS.halosSession } } : {})

  /** Runs the queue dry after some work, as the command line does. */
  async function settled<T extends object>(result: T) {
    const errors = await drain(engine(), runtime.queue)
    const remaining = (await status(engine())).findings
    shown.push(result, errors, remaining)
    return { ...result, errors, remaining }
  }

  const world = {
    sandbox,
    clock,
    dir,
    runtime,
    env,
    logs,
    engine,
    settled,

    write: async (path: string, content: string | Uint8Array) => writeInProject(dir, path, content),
    configure: (config: WorldOptions['config'] = {}) =>
      world.write('driftwarden.yaml', toYaml(merged(config, options.targets))),
    declare: (docs: object[] | string, file = 'declared/main.yaml') =>
      world.write(file, typeof docs === 'string' ? docs : docs.map(toYaml).join('---\n')),

    setSecret: async (name: string, value: string, bundle?: string) =>
      settled(await setSecret(engine(), { name, bundle }, new Secret(value))),
    secret: async (name: string, bundle = 'default') =>
      (await runtime.secrets.read(`bundles/${bundle}/${name}`))?.reveal(),

    plan: (selection: Selection = {}) => plan(signedIn(true), selection),
    async apply({ session = true, ...selection }: Selection & { session?: boolean } = {}) {
      const planned = await plan(signedIn(session), selection)
      const broken = planned.findings.find(({ type, bundle }) => type === 'unreadable' && bundle !== null)
      if (broken && !selection.bundle && !options.config?.bundles) throw new Error(broken.message)
      return settled({ plan: planned, ...(await apply(signedIn(session), planned)) })
    },
    /** With no name, everything that is due. */
    async rotate(name?: string, { session = true } = {}) {
      return settled(await rotateNow(signedIn(session), await planRotations(signedIn(session), { name })))
    },
    scan: async () => settled(await scanNow(engine())),
    drift: async () => (await world.scan()).findings.filter(countsAsDrift),

    /** A fresh world on the same sandbox and clock, whose project is made by importing `target`. */
    async importInto(target: string) {
      const fresh = await createWorld({ sandbox, clock, targets: options.targets })
      const imported = await importTarget(fresh.engine(), { dir: fresh.dir, target })
      shown.push(imported)
      return { ...fresh, imported }
    },

    async idOf(address: string) {
      const id = (await outputs(engine())).resources.find((resource) => resource.address === address)?.id
      if (!id) throw new Error(`${address} has no live id`)
      return id
    },
    events: (sink = 'ops'): DriftEvent[] => sandbox.sink.received(sink).map(({ body }) => JSON.parse(body)),
    /** The requests that could have changed a platform, since this was last asked. */
    writes() {
      const requests = sandbox.requests.slice(Math.min(requestsSeen, sandbox.requests.length))
      requestsSeen = sandbox.requests.length
      return requests.filter(({ method, path }) => method !== 'GET' && !path.startsWith('/sink/'))
    },
  }

  onTestFinished(() => {
    rmSync(dir, { recursive: true, force: true })
    const everywhere = [runtime.bucket.text(), ...logs, JSON.stringify([shown, world.events()])].join('\n')
    const canaries = [...runtime.secrets.values(), ...Object.values(ENV), KEYS.halosSession].filter(
      (value) => value.length >= 12,
    )
    expect(canaries.filter((value) => everywhere.includes(value))).toEqual([])
  })
  mkdirSync(join(dir, 'declared'))
  await world.configure(options.config)
  return world
}

function merged({ targets, alerts, ...rest }: NonNullable<WorldOptions['config']>, kept = Object.keys(CONFIG.targets)) {
  const over = (base: object, entries: object = {}) => {
    const names = Object.keys({ ...base, ...entries }).filter((name) => entries[name] !== null)
    return Object.fromEntries(names.map((name) => [name, { ...base[name], ...entries[name] }]))
  }
  const base = Object.fromEntries(kept.map((name) => [name, CONFIG.targets[name]]))
  return { targets: over(base, targets), alerts: over(CONFIG.alerts, alerts), ...rest }
}

function toYaml(value: object) {
  return stringify(value, { aliasDuplicateObjects: false, defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: 'PLAIN' })
}

/** A world in which these declarations have been applied, and the writes so far have been forgotten. */
export async function appliedWorld(
  docs: object[],
  { secrets = {}, ...options }: WorldOptions & { secrets?: Record<string, string> } = {},
) {
  const world = await createWorld(options)
  await world.declare(docs)
  for (const [name, value] of Object.entries(secrets)) await world.setSecret(name, value)
  const { remaining, outcomes } = await world.apply()
  expect([...outcomes.filter(({ error }) => error), ...remaining.filter(countsAsDrift)]).toEqual([])
  world.writes()
  return world
}
