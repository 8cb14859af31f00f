import { networkFloor, QUOTAS } from '../rig/terms.ts'
import { teams } from '../rig/workload.ts'
import { atMost, count, type Measure, seconds, times } from '../row.ts'

const RESOURCES = 2000

export const measure: Measure = async (bench) => {
  const project = await bench.declared(teams(RESOURCES))
  const { milliseconds, traffic } = await project.firstApply()
  await project.cleanScan()

  const floor = networkFloor(RESOURCES)
  const detail = `${times(milliseconds / floor)} the ${seconds(floor)} floor; ${count(traffic.requests)} requests`
  return [
    atMost(`First apply of ${count(RESOURCES)} resources`, milliseconds, 1.5 * floor, seconds, detail),
    {
      measure: `First apply: share of Claude's ${QUOTAS.creates} creates a minute`,
      result: `${seconds((traffic.writes / QUOTAS.creates) * 60_000)} of quota`,
    },
  ]
}
