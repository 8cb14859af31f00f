import { randomUUID } from 'node:crypto'
import { type Clock, systemClock } from '../core/clock.ts'
import type { DeclaredReader } from '../core/desired-state.ts'
import { type Fetch, guarded } from '../core/http.ts'
import type { Logger } from '../core/logger.ts'
import { Redactor } from '../core/redactor.ts'
import type { Run } from '../core/run.ts'
import type { Runtime } from '../core/runtime.ts'
import type { VaultClient } from '../core/vault-client.ts'
import { connectVault } from '../engine/connect-vault.ts'
import { type Engine, SERVICE_ACTOR } from '../engine/engine.ts'
import { Ledger } from '../ledger/ledger.ts'
import { createTransport } from '../platforms/transport.ts'
import { catalog } from './catalog.ts'
import { Network } from './network.ts'
import { allStores } from './secret-stores.ts'

export interface EngineOptions extends Partial<Pick<Run, 'actor' | 'trace' | 'progress'>> {
  runtime: Runtime
  declared: DeclaredReader
  log: Logger
  /** Pass the same one to each engine of a process, since it caches pages. */
  ledger?: Ledger
  /** Pass the same one to each engine of a process, or each has its own connections and its own burst of reads. */
  network?: Network
  clock?: Clock
  /** Stands in for the network. */
  fetch?: Fetch
  env?: Engine['env']
  dashboardUrl?: string
  onScanned?: Engine['onScanned']
  /** After this time, or once this signal is raised, no new work is started. */
  deadline?: Date
  signal?: AbortSignal
}

/** Cheap: make one for each command, request or batch of jobs, so that it holds no secret for longer than that. */
export function createEngine(options: EngineOptions): Engine {
  const { runtime, declared, log, deadline, signal, fetch, clock = systemClock, network = new Network() } = options
  const redactor = new Redactor()
  const vault = async (server: string): Promise<VaultClient> => connectVault(engine, await declared.config(), server)
  const engine: Engine = {
    ...runtime,
    secrets: allStores(runtime.secrets, { redactor, clock, vault }),
    ledger: options.ledger ?? new Ledger(runtime.bucket, clock),
    catalog,
    declared,
    clock,
    log,
    redactor,
    accessTokens: network.accessTokens,
    env: options.env ?? {},
    dashboardUrl: options.dashboardUrl,
    onScanned: options.onScanned,
    actor: options.actor ?? SERVICE_ACTOR,
    trace: options.trace ?? randomUUID(),
    progress: options.progress ?? (() => undefined),
    shouldStop: () => signal?.aborted === true || (deadline !== undefined && clock.now() >= deadline),
    fetch: guarded(fetch ?? network.fetch()),
    fetchTrusting: (ca) => guarded(fetch ?? network.fetch(ca)),
    transport: (target, lease) =>
      createTransport(target, {
        fetch: network.observed(target.name, fetch ?? network.fetch(target.ca)),
        clock,
        readPace: target.platform.readPace,
        rateLimiter: network.rateLimiterOf(target.name),
        deadline,
        ...lease,
      }),
  }
  return engine
}
