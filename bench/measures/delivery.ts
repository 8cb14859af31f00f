import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { networkFloor, QUOTAS } from '../rig/terms.ts'
import { consumersOf } from '../rig/workload.ts'
import { atMost, count, type Measure, seconds, times } from '../row.ts'

const CONSUMERS = 1000
/** The read that checks where the secret would go, and the write. */
const REQUESTS_EACH = 2

export const measure: Measure = async (bench) => {
  const project = await bench.applied(consumersOf('shared', CONSUMERS))
  const value = randomUUID()
  const { milliseconds, traffic } = await project.run(['secret', 'set', 'shared'], value)
  assert.equal(await project.platform.ask('holdersOf', value), CONSUMERS, 'not every consumer holds the new value')
  await project.cleanScan()

  const floor = networkFloor(REQUESTS_EACH * CONSUMERS)
  const detail = `${times(milliseconds / floor)} the ${seconds(floor)} floor; ${count(traffic.requests)} requests`
  return [
    atMost(`One secret to ${count(CONSUMERS)} consumers`, milliseconds, 1.5 * floor, seconds, detail),
    {
      measure: `Delivery: share of Claude's ${count(QUOTAS.reads)} reads and updates a minute`,
      result: `${seconds((traffic.requests / QUOTAS.reads) * 60_000)} of quota`,
    },
  ]
}
