import assert from 'node:assert/strict'
import { longPrompts } from '../rig/workload.ts'
import { atMost, count, type Measure, megabytes, seconds } from '../row.ts'

const AGENTS = 1000
const PROMPT_BYTES = 100_000

/** One `scan`, which finds that every prompt has changed, alerts, and heals them all. */
export const measure: Measure = async (bench) => {
  const project = await bench.applied(longPrompts(AGENTS, PROMPT_BYTES))
  const { platform } = project
  for (const path of Object.values(await platform.ask('pathsByName', 'agents'))) {
    const { system } = (await platform.ask('call', 'GET', path)) as { system: string }
    await platform.ask('call', 'POST', path, { system: `${system.slice(0, -1)}!` })
  }
  const { peakBytes, milliseconds, traffic } = await project.run(['scan'])
  assert.ok(traffic.writes >= AGENTS, 'not every agent was healed')
  await project.cleanScan()
  platform.stop()
  const name = `${count(AGENTS)} agents with 100 KB prompts, all drifting: peak memory`
  return [atMost(name, peakBytes, 500e6, megabytes, seconds(milliseconds))]
}
