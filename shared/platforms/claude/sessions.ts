import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { isFields } from '../../core/data.ts'
import { refusePage } from '../../core/http.ts'
import type { Session, SessionHint, Sessions } from '../../core/session.ts'
import { actors } from './activity.ts'
import { agentSchema, normaliseAgent } from './agent-schema.ts'
import type { Client } from './client.ts'
import { isId } from './ids.ts'
import { delegatesOf, launcher, launchers, setPaused } from './launchers.ts'
import { everyPage, firstPages, PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { malformed, one, unlessNotFound } from './reply.ts'
import { sameUrl } from './url.ts'

type Item = Beta.BetaManagedAgentsSession

const STATUSES: Record<'active' | 'idle', Item['status'][]> = { active: ['running', 'rescheduling'], idle: ['idle'] }

/** Whether each webhook means that a session is at work. The platform sends none for a new one that is still idle. */
const STARTED = new Map([
  ['session.status_run_started', true],
  ['session.status_rescheduled', true],
  ['session.thread_created', true],
  ['session.status_idled', false],
  ['session.status_terminated', false],
])

const declarable = projection(agentSchema)

function toSession(item: Item): Session {
  const { agent } = item
  if (!agent?.id || !agent.model || !item.status) throw malformed(`in ${item.id}`)
  const { model, system, tools, mcp_servers, skills } = normaliseAgent(declarable({ ...agent, multiagent: null }), '')
  return {
    id: item.id,
    createdAt: item.created_at,
    status: item.status,
    active: STATUSES.active.includes(item.status),
    lead: { id: agent.id, version: agent.version },
    snapshot: { model, system, tools, mcp_servers, skills },
    delegates: delegatesOf(agent.multiagent),
    hasWorkflows: agent.multiagent?.type === 'multiagent_20261001' && agent.multiagent.workflows?.type !== 'disabled',
    launcher: item.deployment_id ?? undefined,
    vaults: item.vault_ids ?? [],
    repositories: (item.resources ?? []).flatMap((one) =>
      one.type === 'github_repository' ? { id: one.id, url: one.url } : [],
    ),
    environment: item.environment_id,
  }
}

function hint(body: unknown): SessionHint | undefined {
  const data = isFields(body) && isFields(body.data) ? body.data : {}
  const [id, started] = [data.session_id ?? data.id, STARTED.get(String(data.type))]
  return isId(id) && started !== undefined ? { id, started } : undefined
}

/** It asks for these two types alone, so no message is read. */
async function openRuns({ api }: Client, id: string): Promise<string[]> {
  const types = ['workflow_run.created', 'workflow_run.status_ended'] as const
  const events = await unlessNotFound(
    everyPage((cursor) => api.sessions.events.list(id, { ...cursor, types: [...types], limit: PAGE })),
  )
  const [created = [], ended = []] = types.map((type) =>
    (events ?? []).flatMap(
      (event) => (event.type === type && 'workflow_run_id' in event && event.workflow_run_id) || [],
    ),
  )
  return created.filter((run) => !ended.includes(run))
}

export const sessions: Sessions<Client> = {
  launcherKind: 'claude.deployment',
  vaultKind: 'claude.vault',
  strongerSteps: [
    'Revoke the secrets that it can reach, which `driftwarden investigate` names.',
    'Stop the program that sends it messages, or disable the API key of that program.',
    'Archive each session in the Claude Console once it is idle, so that no message can start it again.',
    'Archive the credentials in its vaults. That reaches a running session after a delay, and cannot be undone.',
    'Archive the agent, so that no new session can start. That also archives its deployments, and cannot be undone.',
  ],
  hint,
  async list({ api }, { lead, launcher, state, since, limit }) {
    const filter = state ? { statuses: STATUSES[state] } : { include_archived: true }
    const query = { ...filter, agent_id: lead, deployment_id: launcher, 'created_at[gte]': since, limit: PAGE }
    const { items, whole } = await firstPages(Math.ceil(limit / PAGE), (cursor) =>
      api.sessions.list({ ...query, ...cursor }),
    )
    return { sessions: items.map(toSession), whole }
  },
  async get({ api }, id) {
    const item = await unlessNotFound(one(api.sessions.retrieve(id)))
    return item && toSession(item)
  },
  openRuns,
  async interrupt({ api }, id) {
    const reply = await unlessNotFound(
      api.sessions.events.send(id, { events: [{ type: 'user.interrupt' }] }).asResponse(),
    )
    if (reply) await refusePage(reply, 'Claude')
  },
  async sendSecret({ api }, { id: session_id, repositories }, [, repository], value) {
    const declared = typeof repository === 'object' && repository.item
    for (const { id } of repositories.filter(({ url }) => sameUrl(declared, url)))
      await unlessNotFound(one(api.sessions.resources.update(id, { session_id, authorization_token: value.reveal() })))
  },
  launchers,
  launcher,
  setPaused,
  actors,
}
