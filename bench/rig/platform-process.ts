import { setTimeout as sleep } from 'node:timers/promises'
import type { WebhookDelivery } from '../../sandbox/claude/webhooks.ts'
import { createSandbox } from '../../sandbox/sandbox.ts'
import { listen } from '../../sandbox/server/listen.ts'

// The sandbox in a process of its own, steered by messages from the benchmark.

/** The requests since the last reset. */
export interface Traffic {
  requests: number
  writes: number
  mostAtOnce: number
  /** When the latest request, and the latest write, were answered. */
  lastAt: number
  lastWriteAt: number
}

const COLLECTIONS = ['agents', 'environments', 'memory_stores', 'deployments', 'vaults'] as const
export type Collection = (typeof COLLECTIONS)[number]

const NO_TRAFFIC: Traffic = { requests: 0, writes: 0, mostAtOnce: 0, lastAt: 0, lastWriteAt: 0 }

const sandbox = createSandbox()
sandbox.recording = false
const { claude } = sandbox
let traffic = { ...NO_TRAFFIC }
let latencyMs = 0
let inFlight = 0

const { url } = await listen(async (input, init) => {
  traffic.requests += 1
  traffic.mostAtOnce = Math.max(traffic.mostAtOnce, ++inFlight)
  try {
    if (latencyMs > 0) await sleep(latencyMs)
    return await sandbox.fetch(input, init)
  } finally {
    inFlight -= 1
    traffic.lastAt = Date.now()
    if (init?.method !== 'GET') Object.assign(traffic, { writes: traffic.writes + 1, lastWriteAt: traffic.lastAt })
  }
}, 0)

const webhooks: WebhookDelivery[] = []
let stopKeeping: (() => void) | undefined

const controls = {
  url: () => url,
  /** Gives the one before. */
  setLatency(milliseconds: number) {
    const before = latencyMs
    latencyMs = milliseconds
    return before
  },
  traffic: () => traffic,
  resetTraffic() {
    traffic = { ...NO_TRAFFIC }
  },
  /** Where each live resource can be read. */
  paths: () => [
    ...COLLECTIONS.flatMap((collection) => claude.all(collection).map(({ id }) => `/v1/${collection}/${id}`)),
    ...claude.all('credentials').map(({ id, vault_id }) => `/v1/vaults/${vault_id}/credentials/${id}`),
  ],
  pathsByName: (collection: Exclude<Collection, 'vaults'>) =>
    Object.fromEntries(claude.all(collection).map(({ id, name }) => [name, `/v1/${collection}/${id}`])),
  /** As another writer would, and not counted. */
  call: (method: string, path: string, body?: object) => claude.call(method, path, body),
  holdersOf: (value: string) =>
    claude.all('credentials').filter(({ id }) => Object.values(claude.secretsOf(id)).includes(value)).length,
  keepWebhooks(keep: boolean) {
    stopKeeping?.()
    stopKeeping = keep ? claude.onWebhook((delivery) => webhooks.push(delivery)) : undefined
  },
  takeWebhooks: () => webhooks.splice(0),
}
export type Controls = typeof controls

process.on('message', async ([name, ...parameters]: [keyof Controls, ...unknown[]]) => {
  process.send?.({ answer: await Reflect.apply(controls[name], undefined, parameters) })
})
process.on('disconnect', () => process.exit())
process.send?.('ready')
