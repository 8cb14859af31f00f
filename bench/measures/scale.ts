import assert from 'node:assert/strict'
import type { Job } from '../../shared/core/runtime.ts'
import { FITS_A_FUNCTION } from '../../shared/usecases/queries/stack-size.ts'
import { type Project, type Run, TARGET } from '../rig/project.ts'
import { LATENCY_MS } from '../rig/terms.ts'
import { teams } from '../rig/workload.ts'
import { count, type Measure, type Row, seconds } from '../row.ts'

/** As serverless.yml has them. */
const MEMORY = 1024 * 2 ** 20
const TIMEOUTS = { worker: 300_000, api: 28_000 }

export const measure: Measure = async (bench) => {
  const project = await bench.declared(teams(FITS_A_FUNCTION), 0)
  const apply = await project.firstApply()
  await project.platform.ask('setLatency', LATENCY_MS)
  const rows = await invocations({ project, apply })
  project.platform.stop()
  return [...rows, ...(await invocations(await bench.huge()))]
}

async function invocations({ project, apply }: { project: Project; apply: Run }): Promise<Row[]> {
  await project.push()
  const job = (type: Job['type']): string => JSON.stringify({ type, scope: TARGET, trace: 'bench' })
  const { path, description } = await tamper(project)
  const scan = await project.invoke(job('scan'))
  const dashboard = await project.invoke('/')
  assert.match(dashboard.stdout, /team-0-agent-59/, 'the dashboard does not show the drift')
  const reconcile = await project.invoke(job('reconcile'))
  assert.equal((await project.platform.ask('call', 'GET', path)).description, description, 'it was not healed')

  const size = count(project.workload.size)
  return [
    fits(`${size} resources: a cold scan`, scan, TIMEOUTS.worker),
    fits(`${size} resources: a cold reconcile`, reconcile, TIMEOUTS.worker),
    fits(`${size} resources: a cold dashboard`, dashboard, TIMEOUTS.api),
    fits(`${size} resources: a first apply, with no latency`, apply),
  ]
}

async function tamper({ platform }: Project): Promise<{ path: string; description: unknown }> {
  const path = (await platform.ask('pathsByName', 'agents'))['team-0-agent-59']
  assert.ok(path)
  const { description } = await platform.ask('call', 'GET', path)
  await platform.ask('call', 'POST', path, { description: 'Changed by someone else' })
  return { path, description }
}

function fits(measure: string, { peakBytes, milliseconds }: Run, timeout = Infinity): Row {
  const mebibytes = (bytes: number): string => `${count(bytes / 2 ** 20)} MiB`
  return {
    measure,
    target: `within ${mebibytes(MEMORY)}${Number.isFinite(timeout) ? ` and ${seconds(timeout)}` : ''}`,
    result: `${mebibytes(peakBytes)}, ${seconds(milliseconds)}`,
    holds: peakBytes <= MEMORY && milliseconds <= timeout,
  }
}
