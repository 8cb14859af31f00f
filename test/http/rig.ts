import { randomUUID } from 'node:crypto'
import { Webhook } from 'standardwebhooks'
import type { Fetch } from '../../shared/core/http.ts'
import { type AppOptions, createApp } from '../../shared/http/app.ts'
import { createWorld, type WorldOptions } from '../support/world.ts'

export const READ = 'dummy-read-token-0001'
export const WRITE = 'dummy-write-token-0002'
export const PIPELINE_KEY = `whsec_${Buffer.from('dummy-pipeline-key-0003').toString('base64')}`

export const HTTP = {
  read_token: { secret: 'api-read' },
  write_token: { secret: 'api-write' },
  webhook_key: { secret: 'pipeline' },
}

export const PROJECT = `
kind: claude.agent
name: support
policy: { mode: auto }
spec: { model: claude-opus-4-7, system: Be kind. }
---
kind: claude.agent
name: triage
spec: { model: claude-opus-4-7, system: Be brief. }
---
kind: claude.vault
name: team
---
kind: claude.credential
name: tracker
spec:
  vault_id: { ref: team }
  auth: { type: static_bearer, mcp_server_url: "https://mcp.example.com/mcp", token: { secret: tracker-token } }
---
kind: secret
name: tracker-token
spec: { issuer: { type: random }, every: 30d, overlap: 1h }
---
kind: halos.token
name: dashboard
spec: { role: viewer, ttl: 720h }
`

export type Rig = Awaited<ReturnType<typeof createRig>>

/** The app on a test world. Like the deployed function, it can read only `config/http` secrets and reach no platform. */
export async function createRig({
  config,
  project = PROJECT,
  fetch,
  ...options
}: Pick<WorldOptions, 'config'> & Omit<AppOptions, 'engine'> & { project?: string; fetch?: Fetch } = {}) {
  const world = await createWorld({ config: { http: HTTP, ...config } })
  const named = (config && 'http' in config ? config.http : HTTP) === HTTP
  if (named) {
    await world.setSecret('api-read', READ)
    await world.setSecret('api-write', WRITE)
    await world.setSecret('pipeline', PIPELINE_KEY)
  }
  if (project) {
    await world.declare(project)
    await world.apply()
  }

  const forbidden = (what: string) => () => Promise.reject(new Error(`the app may not ${what}`))
  const { secrets, bucket } = world.runtime
  const runtime = {
    ...world.runtime,
    bucket: {
      get: (key, etag) => bucket.get(key, etag),
      list: (prefix) => bucket.list(prefix),
      put: (key, body, etag) => (key.startsWith('ledger/') ? bucket.put(key, body, etag) : forbidden(`put ${key}`)()),
    },
    secrets: {
      read: (location) => (location.startsWith('config/http/') ? secrets.read(location) : forbidden('read that')()),
      describe: (location) => secrets.describe(location),
      sweep: forbidden('sweep'),
      versions: forbidden('versions'),
      current: forbidden('describe a secret'),
      stage: forbidden('stage'),
      promote: forbidden('promote'),
    },
  }
  /** What the app has read that a stack would pay for. */
  const reads: string[] = []
  const counted =
    (read, name?: string) =>
    (...given) => {
      reads.push(name ?? given[0])
      return read(...given)
    }
  runtime.bucket.get = counted(runtime.bucket.get)
  runtime.bucket.list = counted(runtime.bucket.list)
  runtime.secrets.read = counted(runtime.secrets.read)
  const files = world.engine().declared
  const declared = {
    config: counted(() => files.config(), 'config'),
    load: counted((how) => files.load(how), 'declarations'),
    folder: forbidden('read a folder'),
  }
  /** Another process on the same bucket. */
  const replica = () =>
    createApp({
      engine: (actor, trace) =>
        world.engine({ actor, trace, runtime, declared, fetch: fetch ?? forbidden('call out') }),
      ...options,
    })
  const app = replica()

  async function call(method: string, path: string, token: string | null, body?: unknown) {
    const response = await app.request(`/api/v1/${path}`, {
      method,
      headers: token === null ? {} : { authorization: `Bearer ${token}` },
      body: typeof body === 'string' || body === undefined ? body : JSON.stringify(body),
    })
    return { status: response.status, headers: response.headers, body: await response.json() }
  }

  return {
    world,
    app,
    replica,
    reads,
    get: (path: string, token: string | null = READ) => call('GET', path, token),
    post: (path: string, body?: unknown, token: string | null = WRITE) => call('POST', path, token, body),
    settle: () => world.settled({}),
    tamper: async (name: string, change: object) =>
      world.sandbox.claude.call('POST', `/v1/agents/${await world.idOf(`prod/claude.agent/${name}`)}`, change),

    /** Everything that a request could have changed. It empties the queue. */
    footprint: () => ({
      jobs: world.runtime.queue.take(),
      puts: bucket.puts.length,
      values: secrets.values().length,
      requests: world.sandbox.requestCount,
    }),
  }
}

export function signed(key: string, body: string, sentAt = new Date()) {
  const id = randomUUID()
  return {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
    'webhook-signature': new Webhook(key).sign(id, sentAt, body),
  }
}
