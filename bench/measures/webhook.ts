import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Platform } from '../rig/platform.ts'
import type { Traffic } from '../rig/platform-process.ts'
import { type Project, TARGET } from '../rig/project.ts'
import { whileServing } from '../rig/service.ts'
import { atMost, count, type Measure, percentile, type Row, seconds } from '../row.ts'

const ROUNDS = 10
/** With no request for this long, the service is taken to have finished. */
const QUIET_MS = 400
const PATIENCE_MS = 60_000

/** One of each in a round. Healing an agent that a deployment pins takes a second write, which moves that pin. */
const VICTIMS = [
  { collection: 'agents', name: 'agent-59', writes: 1 },
  { collection: 'agents', name: 'agent-0', writes: 2 },
  { collection: 'environments', name: 'box-9', writes: 1 },
  { collection: 'deployments', name: 'job-7', writes: 1 },
] as const

interface Heal {
  milliseconds: number
  requests: number
}

export const measure: Measure = async (bench) => [
  ...(await healsOn(await bench.large())),
  ...(await healsOn((await bench.huge()).project)),
]

async function healsOn(project: Project): Promise<Row[]> {
  const { platform } = project
  const heals: Heal[] = []
  const paths = new Map<string, Record<string, string>>()
  for (const { collection } of VICTIMS) paths.set(collection, await platform.ask('pathsByName', collection))
  await whileServing(project, ['--interval', '1h'], async ({ url, nextScan }) => {
    await nextScan()
    await sleep(10 * QUIET_MS)
    await platform.ask('keepWebhooks', true)
    for (let round = 0; round < ROUNDS; round++) {
      for (const { collection, name, writes } of VICTIMS) {
        const path = paths.get(collection)?.[`team-${round}-${name}`]
        assert.ok(path)
        heals.push(await tamperAndWait(platform, `${url}/webhooks/claude/${TARGET}`, path, writes))
      }
    }
  }).finally(() => platform.ask('keepWebhooks', false))

  const durations = heals.map(({ milliseconds }) => milliseconds)
  const requests = heals.map((heal) => heal.requests)
  const name = `Webhook to healed among ${count(project.workload.size)}`
  const median = `median ${seconds(percentile(durations, 50))} of ${heals.length}`
  return [
    atMost(`${name}: p95`, percentile(durations, 95), 400, seconds, median),
    atMost(`${name}: requests`, Math.max(...requests), 5, count, `at best ${Math.min(...requests)}`),
  ]
}

async function tamperAndWait(platform: Platform, route: string, path: string, writes: number): Promise<Heal> {
  const { description } = await platform.ask('call', 'GET', path)
  await platform.ask('call', 'POST', path, { description: 'Changed by someone else' })
  const receivedAt = await deliverWebhooks(platform, route)
  const { requests, lastWriteAt } = await quietAfter(platform, (traffic) => traffic.writes >= writes)
  assert.equal((await platform.ask('call', 'GET', path)).description || null, description || null, 'it was not healed')

  // The echoes of the heal were held back, so as not to be counted with it.
  await deliverWebhooks(platform, route)
  const echo = await quietAfter(platform, (traffic) => traffic.requests >= writes)
  assert.equal(echo.writes, 0, 'the echo of a heal led to another write')
  return { milliseconds: lastWriteAt - receivedAt, requests }
}

/** Resolves to the time just before the first was sent. */
async function deliverWebhooks(platform: Platform, route: string): Promise<number> {
  const deliveries = await platform.ask('takeWebhooks')
  await platform.ask('resetTraffic')
  const sentAt = Date.now()
  for (const delivery of deliveries) {
    const response = await fetch(route, { method: 'POST', ...delivery })
    assert.equal(response.status, 202, await response.text())
  }
  return sentAt
}

async function quietAfter(platform: Platform, isDone: (traffic: Traffic) => boolean): Promise<Traffic> {
  const giveUpAt = Date.now() + PATIENCE_MS
  for (;;) {
    await sleep(QUIET_MS / 4)
    const traffic = await platform.ask('traffic')
    if (isDone(traffic) && Date.now() - traffic.lastAt > QUIET_MS) return traffic
    assert.ok(Date.now() < giveUpAt, `the service did not finish: ${JSON.stringify(traffic)}`)
  }
}
