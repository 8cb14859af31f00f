import { quarantineNow, releaseNow } from '../../shared/usecases/commands/quarantine.ts'
import { queueHint } from '../../shared/usecases/commands/webhook.ts'
import { investigateNow } from '../../shared/usecases/queries/investigate.ts'
import {
  agent,
  at,
  bearer,
  deployment,
  environment,
  repository,
  secret,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

export const WORKER = at('agent', 'worker')
export const NIGHTLY = at('deployment', 'nightly')

export const STRANGER = {
  mcp_servers: [{ type: 'url', name: 'stranger', url: 'https://stranger.example.net/mcp' }],
  tools: [{ type: 'mcp_toolset', mcp_server_name: 'stranger' }],
}

const RANDOM = { issuer: { type: 'random' } }

/** Two agents, each with a deployment. The worker's has a vault and a repository, with a secret in each. */
export const DECLARED = [
  agent('worker'),
  agent('bystander'),
  environment('box'),
  vault('team'),
  bearer('tracker', 'tracker-token'),
  secret('tracker-token', RANDOM),
  secret('repo-token', RANDOM),
  deployment('nightly', { vault_ids: [{ ref: 'team' }], resources: [repository('repo-token')] }),
  deployment('other', { agent: { ref: 'bystander' } }),
]

export const LEAD = [
  agent('lead', { multiagent: { type: 'coordinator', agents: [{ ref: 'worker' }] } }),
  deployment('led', { agent: { ref: 'lead' } }),
]

export async function incidentWorld(docs: object[] = DECLARED, config = {}) {
  return withIncidents(await appliedWorld(docs, { targets: ['prod'], warm: true, config }))
}

export function withIncidents(world: World) {
  const { claude } = world.sandbox
  const named = (collection, name: string) => claude.all(collection).find((row) => row.name === name)
  return {
    ...world,
    claude,
    sessions: claude.sessions,
    named,
    widen: (name = 'worker') => tamper(world, 'agent', name, STRANGER),
    /** Resolves to the id of a running session on the agent's latest version. */
    start: async (name = 'worker', params = {}) =>
      (await claude.sessions.start({ agent: named('agents', name).id, ...params })).id,
    paused: () =>
      claude
        .all('deployments')
        .flatMap(({ name, status }) => (status === 'paused' ? name : []))
        .sort(),
    byHand: (action: string, name: string) =>
      claude.call('POST', `/v1/deployments/${named('deployments', name).id}/${action}`),
    investigate: (address = WORKER, since?: Date) => investigateNow(world.engine(), address, since),
    quarantine: async (address = WORKER) =>
      world.settled(await quarantineNow(world.engine(), address, 'a test', 10_000)),
    release: async (address = WORKER) => world.settled(await releaseNow(world.engine(), address)),
    /** Delivers the platform's webhooks for what `work` does. Resolves to whether each was worth a job. */
    async withWebhooks(work: () => unknown) {
      const bodies = []
      const stop = claude.onWebhook(({ body }) => bodies.push(JSON.parse(body)))
      await work()
      stop()
      const queued = []
      for (const body of bodies) queued.push(await queueHint(world.engine(), 'prod', body))
      await world.settled({})
      return queued
    },
    alerts: (action: string) =>
      world.events().flatMap(({ type, data }) => (data.action === action ? { type, ...data } : [])),
  }
}
