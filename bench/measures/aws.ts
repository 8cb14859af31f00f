import assert from 'node:assert/strict'
import { pino } from 'pino'
import { EVERY_SCOPE, type Job } from '../../shared/core/runtime.ts'
import { published } from '../../shared/declared/published.ts'
import { readScanStatus } from '../../shared/ledger/scan-status.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { AwsMeter } from '../rig/aws-meter.ts'
import { type Project, TARGET } from '../rig/project.ts'
import { teams } from '../rig/workload.ts'
import { atMost, count, type Measure, type Row } from '../row.ts'

/** The jobs that the schedule's rule sends. */
const SCHEDULED = ['scan', 'rotate', 'notify'] as const

interface Tick {
  size: number
  secrets: number
  meter: AwsMeter
}

export const measure: Measure = async (bench) => {
  const small = await cleanTick(await bench.applied(teams(100)))
  const large = await cleanTick(await bench.large())

  const { calls, jobs } = large.meter
  const growth = callsBesideSweep(large) - callsBesideSweep(small)
  const tally = [...calls].map(([call, times]) => `${times} ${call}`).join(', ')
  const sweep = `beside ${calls.get('ListSecrets')} pages of ListSecrets against ${small.meter.calls.get('ListSecrets')}`
  const messages = jobs.filter(({ type }) => type === 'reconcile' || type === 'notify')
  return [
    atMost('Clean tick on AWS: more calls for 10,000 than for 100', growth, 0, count, sweep),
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
  await tick(meter, requestedAt)

  const scan = await readScanStatus(bucket, TARGET)
  assert.ok(scan?.readable && scan.startedAt > requestedAt && scan.resources === size, 'the tick made no full scan')
  assert.equal((await project.platform.ask('traffic')).writes, 0, 'a clean tick wrote, or sent an alert')
  return { size, secrets, meter }
}

/** Every invocation starts cold, with nothing cached, which is when it makes the most calls. */
async function tick(meter: AwsMeter, requestedAt: string): Promise<void> {
  const { runtime } = meter
  const log = pino({ level: 'silent' })
  const invoke = (job: Job): Promise<void> =>
    meter.invoke(() => runJob(createEngine({ runtime, log, declared: published({ ...runtime, catalog }) }), job))

  meter.count('SqsRequest', SCHEDULED.length)
  for (const type of SCHEDULED) await invoke({ type, scope: EVERY_SCOPE, requestedAt, trace: 'bench' })
  for (const job of meter.jobs) await invoke(job)
}

function callsBesideSweep({ meter }: Tick): number {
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
