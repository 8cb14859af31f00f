import assert from 'node:assert/strict'
import { readdir, rm } from 'node:fs/promises'
import { join } from 'node:path'
import type { Finding } from '../../shared/core/finding.ts'
import { type Project, type Run, TARGET } from '../rig/project.ts'
import { whileServing } from '../rig/service.ts'
import { QUOTAS } from '../rig/terms.ts'
import { atMost, count, type Measure, megabytes, percentile, seconds, times } from '../row.ts'
import { readOneByOne } from './baseline.ts'

const RUNS = 5
const SPEED_UP = 30

export const measure: Measure = async (bench) => {
  const project = await bench.large()
  const cache = join(project.dir, '.driftwarden/cache')
  await rm(cache, { recursive: true })
  const cold = await project.cleanScan()
  assert.notDeepEqual(await readdir(cache), [], 'the scan cached nothing')
  const runs: Run[] = []
  while (runs.length < RUNS) runs.push(await project.cleanScan())
  await checkThatDriftIsFound(project)
  await project.push()
  const invoked = await project.invoke(JSON.stringify({ type: 'scan', scope: TARGET, trace: 'bench' }))
  assert.equal(invoked.traffic.requests, runs[0]?.traffic.requests, 'the function made no full scan')
  const scheduled = await scheduledScans(project)
  const baseline = await readOneByOne(project.platform)

  const durations = runs.map(({ milliseconds }) => milliseconds)
  const median = percentile(durations, 50)
  const requests = Math.max(...runs.map(({ traffic }) => traffic.requests))
  const speedUp = baseline.milliseconds / median
  const warm = percentile(scheduled, 50)
  return [
    {
      measure: 'Scheduled scan in a warm `serve`: speed against the baseline',
      target: `at least ${times(SPEED_UP)}`,
      result: `${times(baseline.milliseconds / warm)} (${seconds(warm)}, ${spreadOf(scheduled)})`,
      holds: baseline.milliseconds / warm >= SPEED_UP,
    },
    atMost('Full scan: platform requests', requests, 250, count, `baseline ${count(baseline.requests)}`),
    {
      measure: 'One-shot scan, with its files cached: speed against the baseline',
      result: `${times(speedUp)} (${seconds(median)}, ${spreadOf(durations)}; baseline ${seconds(baseline.milliseconds)})`,
    },
    atMost('One-shot scan: peak memory', Math.max(...runs.map(({ peakBytes }) => peakBytes)), 400e6, megabytes),
    { measure: 'One-shot scan with no cache', result: `${seconds(cold.milliseconds)}, ${megabytes(cold.peakBytes)}` },
    { measure: 'Scan in a cold function', result: `${seconds(invoked.milliseconds)}, ${megabytes(invoked.peakBytes)}` },
    {
      measure: `Scan: share of Claude's ${count(QUOTAS.reads)} reads a minute`,
      result: `${quotaTime(requests)} (baseline ${quotaTime(baseline.requests)})`,
    },
  ]
}

/** From just before a scan's first request until its findings are saved. The first, which is cold, is left out. */
function scheduledScans(project: Project): Promise<number[]> {
  return whileServing(project, ['--interval', '8s'], async ({ nextScan }) => {
    const scans = [await nextScan()]
    while (scans.length <= RUNS) scans.push(await nextScan())
    return scans.slice(1).map(({ startedAt, finishedAt }) => Date.parse(finishedAt) - Date.parse(startedAt))
  })
}

function spreadOf(durations: readonly number[]): string {
  return `${seconds(Math.min(...durations))} to ${seconds(Math.max(...durations))}`
}

function quotaTime(requests: number): string {
  return `${seconds((requests / QUOTAS.reads) * 60_000)} of quota`
}

/** The last byte of a prompt, in the oldest agent, the newest, and one between. */
async function checkThatDriftIsFound(project: Project): Promise<void> {
  const { platform } = project
  const agents = Object.entries(await platform.ask('pathsByName', 'agents'))
  const victims = agents.filter((_, index) => [0, agents.length >> 1, agents.length - 1].includes(index))
  for (const [, path] of victims) {
    const { system } = (await platform.ask('call', 'GET', path)) as { system: string }
    await platform.ask('call', 'POST', path, { system: `${system.slice(0, -1)}!` })
  }
  const { findings }: { findings: Finding[] } = JSON.parse((await project.run(['scan', '--json'])).stdout)
  assert.deepEqual(
    findings.map(({ address, changes }) => `${address} ${changes.map(({ path }) => path)}`).sort(),
    victims.map(([name]) => `${TARGET}/claude.agent/${name} system`).sort(),
  )
}
