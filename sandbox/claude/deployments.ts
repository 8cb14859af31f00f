import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import type * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { Create, type Resource, Update, withoutToken } from './deployment-params.ts'
import { archive, create, find, findReferenced, findWritable, sentOr, update } from './lifecycle.ts'
import { mergeMetadata } from './metadata.ts'
import { pinAgent } from './multiagent.ts'
import { CREATED_BETWEEN, page } from './paging.ts'
import { runNow } from './runs.ts'
import type { ClaudeEnv, Secrets, Workspace } from './workspace.ts'

type Deployment = Beta.BetaManagedAgentsDeployment
type Sent = z.output<typeof Update>

const MAX_DEPLOYMENTS = 1000

export function archiveDeployment(workspace: Workspace, deployment: Deployment): Deployment {
  return archive(workspace, workspace.deployments, { ...deployment, status: 'active', paused_reason: null })
}

/** Adds what is worked out at the time of reading. */
export function showDeployment(workspace: Workspace, deployment: Deployment): Deployment {
  const { schedule, archived_at } = deployment
  if (!schedule) return deployment
  const upcoming_runs_at = archived_at ? [] : workspace.timetable.upcoming(schedule)
  return { ...deployment, schedule: { ...schedule, upcoming_runs_at } }
}

function checkReferences(workspace: Workspace, sent: Sent): void {
  if (sent.environment_id !== undefined) findReferenced(workspace.environments, sent.environment_id, 'environment_id')
  for (const id of sent.vault_ids ?? []) findReferenced(workspace.vaults, id, 'vault_ids')
  for (const resource of sent.resources ?? []) {
    if (resource.type === 'file') findReferenced(workspace.files, resource.file_id, 'resources')
    if (resource.type === 'memory_store') findReferenced(workspace.memory_stores, resource.memory_store_id, 'resources')
  }
  for (const event of sent.initial_events ?? []) {
    if ('rubric' in event && event.rubric.type === 'file')
      findReferenced(workspace.files, event.rubric.file_id, 'rubric')
  }
}

function tokensIn(resources: Resource[]): Secrets {
  const repositories = resources.filter((resource) => resource.type === 'github_repository')
  return Object.fromEntries(
    repositories.flatMap(({ url, authorization_token: token }) => (token ? [[url, token]] : [])),
  )
}

/** Checks the request whole, and only then takes its tokens. */
function accept(workspace: Workspace, { budget: storedBudget, ...stored }: Deployment, sent: Sent): Deployment {
  checkReferences(workspace, sent)
  if (sent.schedule) workspace.timetable.upcoming(sent.schedule)
  const schedule = sent.schedule && { ...sent.schedule, last_run_at: stored.schedule?.last_run_at ?? null }
  const budget = sentOr(sent.budget, storedBudget)
  const deployment = {
    ...stored,
    name: sent.name ?? stored.name,
    description: sentOr(sent.description, stored.description) || null,
    agent: sent.agent ? pinAgent(workspace, sent.agent, 'agent') : stored.agent,
    environment_id: sent.environment_id ?? stored.environment_id,
    initial_events: sent.initial_events ?? stored.initial_events,
    async_tools: sent.async_tools ?? stored.async_tools,
    resources: sent.resources === undefined ? stored.resources : (sent.resources ?? []).map(withoutToken),
    vault_ids: sentOr(sent.vault_ids, stored.vault_ids) ?? [],
    schedule: sentOr(schedule, stored.schedule),
    metadata: mergeMetadata(stored.metadata, sent.metadata),
    ...(budget && { budget }),
  }
  // Resources are replaced whole: a repository sent without its token loses it.
  if (sent.resources !== undefined) workspace.secrets.set(stored.id, tokensIn(sent.resources ?? []))
  return deployment
}

function reply(workspace: Workspace, deployment: Deployment): Response {
  return Response.json(showDeployment(workspace, deployment))
}

export const deployments = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const sent = parse(Create, request.body)
    const counted = workspace.organization.quotas ? workspace.deployments.all().filter((row) => !row.archived_at) : []
    if (counted.length >= MAX_DEPLOYMENTS) refuse(400, `at most ${MAX_DEPLOYMENTS} deployments are allowed`)
    const blank: Deployment = {
      type: 'deployment',
      ...workspace.newRow('depl'),
      name: sent.name,
      agent: pinAgent(workspace, sent.agent, 'agent'),
      environment_id: sent.environment_id,
      initial_events: sent.initial_events,
      description: null,
      async_tools: { type: 'disabled' },
      resources: [],
      vault_ids: [],
      schedule: null,
      metadata: {},
      status: 'active',
      paused_reason: null,
    }
    return reply(workspace, create(workspace, workspace.deployments, accept(workspace, blank, sent)))
  })
  .get('/', ({ env: { workspace, request } }) => {
    const { agent_id, status, include_archived } = request.query
    if (status && include_archived === 'true') refuse(400, 'status cannot be combined with include_archived')
    const { data, next_page } = page(workspace.deployments, request.query, {
      maxLimit: 100,
      filters: ['agent_id', 'status', 'include_archived', ...CREATED_BETWEEN],
      keep: (row) => (!agent_id || row.agent.id === agent_id) && (!status || row.status === status),
    })
    return Response.json({ data: data.map((row) => showDeployment(workspace, row)), next_page })
  })
  .get('/:id', ({ env: { workspace }, req }) => reply(workspace, find(workspace.deployments, req.param('id'))))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.deployments, req.param('id'))
    const next = accept(workspace, stored, parse(Update, request.body))
    return reply(workspace, update(workspace, workspace.deployments, next))
  })
  .post('/:id/archive', ({ env: { workspace }, req }) =>
    reply(workspace, archiveDeployment(workspace, find(workspace.deployments, req.param('id')))),
  )
  .post('/:id/pause', ({ env: { workspace }, req }) => {
    const stored = findWritable(workspace.deployments, req.param('id'))
    const paused: Deployment = {
      ...stored,
      status: 'paused',
      paused_reason: stored.paused_reason ?? { type: 'manual' },
    }
    return reply(workspace, update(workspace, workspace.deployments, paused, 'paused'))
  })
  .post('/:id/unpause', ({ env: { workspace }, req }) => {
    const stored = findWritable(workspace.deployments, req.param('id'))
    const active: Deployment = { ...stored, status: 'active', paused_reason: null }
    return reply(workspace, update(workspace, workspace.deployments, active, 'unpaused'))
  })
  .post('/:id/run', ({ env: { workspace }, req }) => Response.json(runNow(workspace, req.param('id'))))
