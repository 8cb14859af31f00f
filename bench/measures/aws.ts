import assert from 'node:assert/strict'
import { pino } from 'pino'
import { systemClock } from '../../shared/core/clock.ts'
import { EVERY_SCOPE, type Job, type Runtime } from '../../shared/core/runtime.ts'
import { published } from '../../shared/declared/published.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { readScanStatus } from '../../shared/ledger/scan-status.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine, type EngineOptions } from '../../shared/wiring/engine.ts'
import { AwsMeter } from '../rig/aws-meter.ts'
import { type Project, TARGET } from '../rig/project.ts'
import { teams } from '../rig/workload.ts'
import { atMost, count, type Measure, type Row } from '../row.ts'

/** The jobs that the schedule's rule sends. */
const SCHEDULED = ['scan', 'rotate', 'notify'] as const

interface Tick {
  size: number
  secrets: number
  /** With every invocation cold. */
  meter: AwsMeter
  /** With the caches that the tick before it left. */
  warm: AwsMeter
}

export const measure: Measure = async (bench) => {
  const small = await cleanTick(await bench.applied(teams(100)))
  const large = await cleanTick(await bench.large())

  const { calls, jobs } = large.meter
  const growth = callsBesideSweep(large.warm) - callsBesideSweep(small.warm)
  const tally = [...calls].map(([call, times]) => `${times} ${call}`).join(', ')
  const sweep = `beside ${calls.get('ListSecrets')} pages of ListSecrets against ${small.meter.calls.get('ListSecrets')}`
  const messages = jobs.filter(({ type }) => type === 'reconcile' || type === 'notify')
  return [
    atMost('Clean tick on AWS, warm: more calls for 10,000 than for 100', growth, 0, count, sweep),
    { measure: 'The same, cold', result: count(callsBesideSweep(large.meter) - callsBesideSweep(small.meter)) },
    atMost('Clean tick on AWS: drift and alert messages', messages.length, 0, count),
    atMost('Clean tick on AWS: bucket writes for one target', calls.get('PutObject') ?? 0, 3, count),
    { measure: 'Clean tick on AWS: calls for 10,000', result: tally },
    costOf(small),
    costOf(large),
  ]
}

async function cleanTick(project: Project): Promise<Tick> {
  const runtime = localRuntime(project.dir)
  const { bucket } = runtime
  await project.push()

  const { size } = project.workload
  const secrets = (await runtime.secrets.export()).length
  const meter = new AwsMeter(runtime, secrets)
  const requestedAt = new Date().toISOString()
  await project.platform.ask('resetTraffic')
  await tick(meter, requestedAt, () => cachesOf(meter.runtime))
  const warm = new AwsMeter(runtime, secrets)
  const caches = cachesOf(warm.runtime)
  await tick(warm, new Date().toISOString(), () => caches)
  warm.calls.clear()
  warm.jobs.length = 0
  await tick(warm, new Date().toISOString(), () => caches)

  const scan = await readScanStatus(bucket, TARGET)
  assert.ok(scan?.readable && scan.startedAt > requestedAt && scan.resources === size, 'the tick made no full scan')
  assert.equal((await project.platform.ask('traffic')).writes, 0, 'a clean tick wrote, or sent an alert')
  return { size, secrets, meter, warm }
}

type Caches = Pick<EngineOptions, 'declared' | 'ledger'>

function cachesOf({ bucket }: Runtime): Caches {
  return { declared: published({ bucket, catalog }), ledger: new Ledger(bucket, systemClock) }
}

async function tick(meter: AwsMeter, requestedAt: string, caches: () => Caches): Promise<void> {
  const { runtime } = meter
  const log = pino({ level: 'silent' })
  const invoke = (job: Job): Promise<void> =>
    meter.invoke(() => runJob(createEngine({ runtime, log, ...caches() }), job))

  meter.count('SqsRequest', SCHEDULED.length)
  for (const type of SCHEDULED) await invoke({ type, scope: EVERY_SCOPE, requestedAt, trace: 'bench' })
  for (const job of meter.jobs) await invoke(job)
}

function callsBesideSweep(meter: AwsMeter): number {
  return [...meter.calls].reduce((sum, [call, times]) => (call === 'ListSecrets' ? sum : sum + times), 0)
}

function costOf({ size, secrets, meter }: Tick): Row {
  const month = meter.monthly(secrets)
  const dollars = (amount: number): string => `$${amount.toFixed(2)}`
  const running = `${dollars(month.calls)} in calls + ${dollars(month.compute)} in Lambda time`
  return {
    measure: `AWS cost a month for ${count(size)} resources`,
    result: `${running} + ${dollars(month.secrets)} to keep ${count(secrets)} secrets`,
  }
}
