import { randomBytes, randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import { systemClock } from '../../core/clock.ts'
import { InvalidFiles } from '../../core/errors.ts'
import { EVERY_SCOPE } from '../../core/runtime.ts'
import type { Engine } from '../../engine/engine.ts'
import { assertNotMigrated } from '../../engine/engine.ts'
import { createApp } from '../../http/app.ts'
import { signInPath } from '../../http/dashboard/links.ts'
import { Ledger } from '../../ledger/ledger.ts'
import { runJobs } from '../../usecases/jobs/run-job.ts'
import { createEngine, type EngineOptions } from '../engine.ts'
import { Network } from '../network.ts'
import { openLocal } from './project.ts'
import { Workers } from './workers.ts'

const LOOPBACK = '127.0.0.1'
const SCHEDULED = ['rotate', 'scan', 'notify'] as const

export interface ServiceOptions extends Pick<EngineOptions, 'log' | 'env'> {
  dir: string
  port: number
  intervalMs: number
}

export interface Service {
  url: string
  /** Opens the dashboard with the write role, for as long as this process runs. */
  signInUrl: string
  engine(): Engine
  idle(): Promise<void>
  /** Finishes what is in flight. */
  stop(): Promise<void>
}

/** The schedule, the four workers and the HTTP routes in this process, on a project's own folder. */
export async function startService({ dir, port, intervalMs, log, env }: ServiceOptions): Promise<Service> {
  const { runtime, declared } = await openLocal(dir, 'write')
  const stopping = new AbortController()
  const shared = {
    runtime,
    declared,
    log,
    env,
    ledger: new Ledger(runtime.bucket, systemClock),
    network: new Network(),
    signal: stopping.signal,
  }
  const engine = (actor?: string, trace?: string): Engine => createEngine({ ...shared, actor, trace })
  await assertNotMigrated(engine())
  const { configProblems } = await declared.load()
  if (configProblems.length > 0) throw new InvalidFiles(configProblems)

  const signInToken = randomBytes(32).toString('base64url')
  const app = createApp({ engine, signInToken })
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false })).listen(port, LOOPBACK)
  await once(server, 'listening')
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`

  const workers = new Workers(runtime.queue, (jobs) => runJobs({ ...engine(), dashboardUrl: url }, jobs))
  const tick = (): Promise<void> =>
    runtime.queue.send(SCHEDULED.map((type) => ({ type, scope: EVERY_SCOPE, trace: randomUUID() })))
  const schedule = setInterval(tick, intervalMs)
  await tick()

  return {
    url,
    signInUrl: url + signInPath(signInToken),
    engine,
    idle: () => workers.idle(),
    async stop() {
      clearInterval(schedule)
      stopping.abort()
      server.close()
      await workers.stop()
      server.closeAllConnections()
    },
  }
}
