import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { parse, stringify } from 'yaml'
import { SILENT } from '../../cli/terminal/logger.ts'
import { listen } from '../../sandbox/server/listen.ts'
import { Secret } from '../../shared/core/secret.ts'
import { Journal } from '../../shared/ledger/journal.ts'
import { targetPage } from '../../shared/ledger/page.ts'
import { createEngine } from '../../shared/wiring/engine.ts'
import { openLocal } from '../../shared/wiring/local/project.ts'
import { type Project, TARGET } from '../rig/project.ts'
import { whileServing } from '../rig/service.ts'
import { LATENCY_MS } from '../rig/terms.ts'
import { teams } from '../rig/workload.ts'
import { atMost, type Measure, seconds } from '../row.ts'

const RESOLUTIONS = 1000
const DESTINATIONS = ['pagerduty', 'slack', 'webhook']
/** No deployment pins these. */
const VICTIMS = ['team-0-agent-57', 'team-0-agent-58', 'team-0-agent-59']
const PATIENCE_MS = 60_000

export const measure: Measure = async (bench) => {
  const project = await bench.applied(teams(100))
  const { platform } = project
  const heard: { by: string; at: number; body: string }[] = []
  const receiver = await listen(async (input, init) => {
    await sleep(LATENCY_MS)
    const request = new Request(input, init)
    heard.push({ by: new URL(request.url).pathname.slice(1), at: Date.now(), body: await request.text() })
    return new Response('ok')
  }, 0)
  const resolved = (): number => heard.filter(({ body }) => body.includes('"event_action":"resolve"')).length
  await prepare(project, receiver.url)

  const waits: number[] = []
  await whileServing(project, [], async ({ url }) => {
    const route = `${url}/webhooks/claude/${TARGET}`
    await until(() => resolved() >= 4, 'PagerDuty was sent no resolutions')
    const paths = await platform.ask('pathsByName', 'agents')
    await platform.ask('keepWebhooks', true)
    for (const name of VICTIMS) {
      await platform.ask('call', 'POST', paths[name] ?? '', { tools: [{ type: 'agent_toolset_20260401' }] })
      const deliveries = await platform.ask('takeWebhooks')
      const startedAt = Date.now()
      for (const delivery of deliveries) await fetch(route, { method: 'POST', ...delivery })
      const arrivals = (): number[] =>
        DESTINATIONS.flatMap((one) => heard.find(({ by, body }) => by === one && body.includes(name))?.at ?? [])
      await until(() => arrivals().length === DESTINATIONS.length, `not every destination heard of ${name}`)
      waits.push(Math.max(...arrivals()) - startedAt)
    }
    assert.ok(resolved() < RESOLUTIONS, 'the resolutions were over before the alerts were sent')
  }).finally(() => receiver.close())
  const what = 'A change to its alert at every destination, amid 1,000 resolutions'
  return [atMost(what, Math.max(...waits), 10_000, seconds, `the slowest of ${waits.length}`)]
}

/** Adds the destinations, and leaves in the outbox the ends of findings that have been announced. */
async function prepare({ dir }: Project, url: string): Promise<void> {
  const path = join(dir, 'driftwarden.yaml')
  const alerts = {
    pagerduty: { type: 'pagerduty', routing_key: { secret: 'ops' }, endpoint: `${url}/pagerduty` },
    slack: { type: 'slack', url: { secret: 'slack' } },
    webhook: { type: 'webhook', url: `${url}/webhook`, key: { secret: 'ops' }, min_severity: 'high' },
  }
  await writeFile(path, stringify({ ...parse(await readFile(path, 'utf8')), alerts, policy: { mode: 'manual' } }))

  const engine = createEngine({ ...(await openLocal(dir, 'write')), log: SILENT })
  const version = randomUUID()
  await engine.secrets.stage('config/alerts/slack', version, new Secret(`${url}/slack`))
  await engine.secrets.promote('config/alerts/slack', version)
  const about = { bundle: 'default', type: 'changed', severity: 'low', message: 'It differs.' } as const
  const findings = Array.from({ length: RESOLUTIONS }, (_, index) => ({
    ...about,
    address: `${TARGET}/claude.agent/mended-${index}`,
    changes: [],
  }))
  await engine.ledger.update(targetPage(TARGET), (draft) => {
    const journal = new Journal(engine, targetPage(TARGET), draft)
    journal.observe(findings, () => false)
    draft.outbox = []
    journal.observe([], () => true)
  })
}

async function until(isDone: () => boolean, complaint: string): Promise<void> {
  const giveUpAt = Date.now() + PATIENCE_MS
  while (!isDone()) {
    assert.ok(Date.now() < giveUpAt, complaint)
    await sleep(20)
  }
}
