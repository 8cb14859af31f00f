import { type Logger, pino } from 'pino'
import * as z from 'zod'
import { systemClock } from '../../core/clock.ts'
import { published } from '../../declared/published.ts'
import type { Engine } from '../../engine/engine.ts'
import { Ledger } from '../../ledger/ledger.ts'
import type { QueueUrls } from '../../runtime/aws/queue.ts'
import { type AwsRuntime, awsRuntime } from '../../runtime/aws/runtime.ts'
import { catalog } from '../catalog.ts'
import { createEngine, type EngineOptions } from '../engine.ts'
import { Network } from '../network.ts'
import { remoteFiles } from '../remote-files.ts'
import { type Count, embeddedMetrics } from './metrics.ts'

/** As serverless.yml sets it. */
const environmentSchema = z.object({
  LOG_LEVEL: z.string(),
  STACK_NAME: z.string(),
  BUCKET: z.string(),
  SECRET_PREFIX: z.string(),
  KMS_KEY: z.string().optional(),
  SCANS_QUEUE: z.string(),
  DRIFT_QUEUE: z.string(),
  ROTATIONS_QUEUE: z.string(),
  ALERTS_QUEUE: z.string(),
  DASHBOARD_URL: z.string().optional(),
})

/** What a function keeps between invocations: clients, caches that go by ETag, and no secret but a federated token. */
export interface Host {
  runtime: AwsRuntime
  queueUrls: QueueUrls
  log: Logger
  count: Count
  engine(options: Pick<EngineOptions, 'log' | 'trace' | 'deadline' | 'actor' | 'onScanned'>): Engine
}

export function createHost(name: string): Host {
  const env = environmentSchema.parse(process.env)
  const queueUrls = {
    scans: env.SCANS_QUEUE,
    drift: env.DRIFT_QUEUE,
    rotations: env.ROTATIONS_QUEUE,
    alerts: env.ALERTS_QUEUE,
  }
  const runtime = awsRuntime({
    bucket: env.BUCKET,
    queueUrls,
    secretPrefix: env.SECRET_PREFIX,
    kmsKeyId: env.KMS_KEY || undefined,
  })
  // A state holds secrets in clear, so only the scan function may read one.
  const declared = published({ bucket: runtime.bucket, catalog, remote: name === 'scan' ? remoteFiles() : undefined })
  const ledger = new Ledger(runtime.bucket, systemClock)

  const network = new Network()
  // Lambda freezes the process as soon as it has answered, so nothing may wait in a buffer.
  const output = pino.destination({ sync: true })
  const log = pino(
    {
      level: env.LOG_LEVEL,
      base: { function: name },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    output,
  )
  return {
    runtime,
    queueUrls,
    log,
    count: embeddedMetrics(env.STACK_NAME, name, output),
    engine: (options) =>
      createEngine({ runtime, declared, ledger, network, dashboardUrl: env.DASHBOARD_URL, ...options }),
  }
}
