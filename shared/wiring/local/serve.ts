import { randomBytes, randomUUID } from 'node:crypto'
import { systemClock } from '../../core/clock.ts'
import { InvalidFiles, UserError } from '../../core/errors.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import { credential } from '../../engine/credentials.ts'
import { assertNotMigrated, type Engine } from '../../engine/engine.ts'
import { createApp } from '../../http/app.ts'
import { signInPath } from '../../http/dashboard/links.ts'
import { metrics, RequestMetrics } from '../../http/metrics.ts'
import { probes } from '../../http/probes.ts'
import { tokenKeys } from '../../http/tokens.ts'
import { Ledger } from '../../ledger/ledger.ts'
import { runJobs } from '../../usecases/jobs/run-job.ts'
import { createEngine, type EngineOptions } from '../engine.ts'
import { Network } from '../network.ts'
import { listen } from './listener.ts'
import { openProject } from './project.ts'
import { Workers } from './workers.ts'

export const LOOPBACK = '127.0.0.1'
const SCHEDULED = ['rotate', 'scan', 'notify'] as const

export interface ServiceOptions extends Pick<EngineOptions, 'log' | 'env'> {
  dir: string
  /** An IP address. */
  host?: string
  port: number
  intervalMs: number
}

export interface Service {
  url: string
  /**
   * Opens the dashboard with the write role, for as long as this process runs. There is none beyond loopback, where
   * whoever reads the logs could use it.
   */
  signInUrl?: string
  engine(): Engine
  idle(): Promise<void>
  /** Finishes what is in flight. */
  stop(): Promise<void>
}

/** The schedule, the four workers and the HTTP routes in this process. Several may share one `state:`. */
export async function startService(options: ServiceOptions): Promise<Service> {
  const { dir, host = LOOPBACK, port, intervalMs, log, env } = options
  const requests = new RequestMetrics()
  const network = new Network((target, fetch) => requests.counted(target, fetch))
  const { runtime, declared, state } = await openProject(dir, 'write', { env, network })
  const stopping = new AbortController()
  const ledger = new Ledger(runtime.bucket, systemClock)
  const shared = { runtime, declared, log, env, ledger, network, signal: stopping.signal }
  const engine = (actor?: string, trace?: string): Engine => createEngine({ ...shared, actor, trace })
  await assertNotMigrated(engine())
  const { config, configProblems } = await declared.load()
  if (configProblems.length > 0) throw new InvalidFiles(configProblems)

  const isPrivate = [LOOPBACK, '::1'].includes(host)
  if (!isPrivate) await assertWayIn(engine(), host)
  const signInToken = isPrivate ? randomBytes(32).toString('base64url') : undefined
  // TLS ends at a proxy, so only `http.url` can tell that browsers come by HTTPS.
  const secure = !isPrivate && /^https:/i.test(config.http.url ?? '')
  const app = createApp({ engine, signInToken, secure, extraRoutes: [probes(), metrics(requests, signInToken)] })
  const { url, close } = await listen(app, host, port)

  const dashboardUrl = ['0.0.0.0', '::'].includes(host) ? undefined : url
  const workers = new Workers(runtime.queue, (jobs) => runJobs({ ...engine(), dashboardUrl }, jobs))
  const tick = (requestedAt?: string): Promise<void> =>
    runtime.queue.send(SCHEDULED.map((type) => ({ type, scope: EVERY_SCOPE, requestedAt, trace: randomUUID() })))
  // A target that another replica has just scanned is skipped, so more replicas do not mean more reads of a platform.
  const lately = (): string | undefined => state && new Date(Date.now() - intervalMs / 2).toISOString()
  const schedule = setInterval(() => tick(lately()), intervalMs)
  await tick()

  return {
    url,
    signInUrl: signInToken && url + signInPath(signInToken),
    engine,
    idle: () => workers.idle(),
    async stop() {
      clearInterval(schedule)
      stopping.abort()
      // The port stays open meanwhile: `/readyz` turns requests away, and `/healthz` keeps the process from being killed.
      await workers.stop()
      await close()
    },
  }
}

/** A service that others can reach has no sign-in link, so the config must let somebody in. */
async function assertWayIn(engine: Engine, host: string): Promise<void> {
  const config = await engine.declared.config()
  if (config.http.oidc) return
  const tokens = tokenKeys(config).flatMap(({ reference }) => reference ?? [])
  if (tokens.length === 0) {
    throw new UserError(`--host ${host} needs tokens or sign-in: set http.tokens or http.oidc in driftwarden.yaml`)
  }
  await Promise.any(tokens.map((token) => credential(engine, 'http', token))).catch(({ errors }: AggregateError) => {
    throw errors[0]
  })
}
