import { Hono } from 'hono'
import * as z from 'zod'
import type { Incoming } from '../server/incoming.ts'
import { parse, refuse } from '../server/refusal.ts'
import { ModelParams, resolveModel } from './agent-model.ts'
import { checkTools, McpServers, Tools } from './agent-tools.ts'
import { Resource, UserMessage, withoutToken } from './deployment-params.ts'
import { find, findReferenced, findWritable, remove, update } from './lifecycle.ts'
import { AgentParams, pinAgent } from './multiagent.ts'
import { CREATED_BETWEEN, page } from './paging.ts'
import { addEvent, hasOpenWorkflowRun, interrupt, isActive, openSession, setStatus } from './session-life.ts'
import type { Agent, ClaudeEnv, Session, Workspace } from './workspace.ts'

const Replaceable = z.strictObject({ tools: Tools.optional(), mcp_servers: McpServers.optional() })
const WithOverrides = Replaceable.extend({
  type: z.literal('agent_with_overrides'),
  id: z.string(),
  version: z.int().min(1).optional(),
  system: z.string().nullish(),
  model: ModelParams.optional(),
})

const Create = z.strictObject({
  agent: z.union([AgentParams, WithOverrides]),
  environment_id: z.string(),
  vault_ids: z.array(z.string()).default([]),
  resources: z.array(Resource).default([]),
  initial_events: z.array(UserMessage).default([]),
})

const Interrupt = z.strictObject({ type: z.literal('user.interrupt'), session_thread_id: z.null().optional() })
const Send = z.strictObject({ events: z.array(z.discriminatedUnion('type', [UserMessage, Interrupt])).min(1) })
const Statuses = z.array(z.enum(['running', 'rescheduling', 'idle', 'terminated']))

/** Overrides leave the id and the version as they are. */
function agentFor(workspace: Workspace, params: z.output<typeof Create>['agent']): Agent {
  const { id, version } = pinAgent(workspace, { type: 'agent', id: params.id, version: params.version }, 'agent')
  const stored = find(workspace.agentVersions, `${id}@${version}`)
  if (params.type === 'agent') return stored
  const { type: _type, model, ...overrides } = params
  const agent = { ...stored, ...overrides, model: model ? resolveModel(model, stored.model) : stored.model }
  checkTools(agent.tools, agent.mcp_servers)
  return agent
}

function send(workspace: Workspace, session: Session, events: z.output<typeof Send>['events']): object[] {
  return events.map((event) => {
    if (event.type === 'user.interrupt') interrupt(workspace, session)
    else setStatus(workspace, session.id, 'running')
    return addEvent(workspace, session.id, event)
  })
}

function assertAtRest(workspace: Workspace, session: Session): void {
  if (isActive(session)) refuse(400, `${session.id} is running: interrupt it, and wait until it is idle`)
  if (hasOpenWorkflowRun(workspace, session.id))
    refuse(400, `${session.id} has a workflow run that is still open`, { code: 'workflow_run_open' })
}

function listOf({ url }: Incoming, name: string): string[] {
  return url.searchParams.getAll(`${name}[]`)
}

export const sessions = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const { agent, resources, initial_events, ...sent } = parse(Create, request.body)
    findReferenced(workspace.environments, sent.environment_id, 'environment_id')
    for (const id of sent.vault_ids) findReferenced(workspace.vaults, id, 'vault_ids')
    const launch = { ...sent, agent: agentFor(workspace, agent), resources: resources.map(withoutToken) }
    const session = openSession(workspace, { ...launch, deployment_id: null })
    send(workspace, session, initial_events)
    return Response.json(find(workspace.sessions, session.id))
  })
  .get('/', ({ env: { workspace, request } }) => {
    const { agent_id, agent_version, deployment_id } = request.query
    if (agent_version && !agent_id) refuse(400, 'agent_version: it needs agent_id')
    const statuses = parse(Statuses, listOf(request, 'statuses'))
    return Response.json(
      page(workspace.sessions, request.query, {
        maxLimit: 100,
        filters: ['agent_id', 'agent_version', 'deployment_id', 'statuses[]', 'include_archived', ...CREATED_BETWEEN],
        // Only the top agent matches, and never a member of its roster.
        group: agent_id,
        keep: (session) =>
          (!agent_version || session.agent.version === Number(agent_version)) &&
          (!deployment_id || session.deployment_id === deployment_id) &&
          (statuses.length === 0 || statuses.includes(session.status)),
      }),
    )
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.sessions, req.param('id'))))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const session = findWritable(workspace.sessions, req.param('id'))
    const agent = { ...session.agent, ...parse(z.strictObject({ agent: Replaceable }), request.body).agent }
    if (isActive(session)) refuse(400, `${session.id} is running, so its agent cannot be changed`)
    return Response.json(update(workspace, workspace.sessions, { ...session, agent } as Session))
  })
  .post('/:id/archive', ({ env: { workspace }, req }) => {
    const { id } = find(workspace.sessions, req.param('id'))
    assertAtRest(workspace, find(workspace.sessions, id))
    const ended = setStatus(workspace, id, 'terminated')
    return Response.json(workspace.sessions.put(id, { ...ended, archived_at: ended.archived_at ?? ended.updated_at }))
  })
  .delete('/:id', ({ env: { workspace }, req }) => {
    assertAtRest(workspace, find(workspace.sessions, req.param('id')))
    return Response.json(remove(workspace, workspace.sessions, req.param('id')))
  })
  .post('/:id/resources/:resource', ({ env: { workspace, request }, req }) => {
    const { id, resources } = findWritable(workspace.sessions, req.param('id'))
    const { authorization_token } = parse(z.strictObject({ authorization_token: z.string().min(1) }), request.body)
    const resource = resources.find((one) => 'id' in one && one.id === req.param('resource'))
    if (!resource) refuse(404, `${id} has no such resource`)
    if (resource.type !== 'github_repository') refuse(400, 'only a repository has a token')
    workspace.secrets.set(id, { ...workspace.secrets.get(id), [resource.url]: authorization_token })
    return Response.json(resource)
  })
  .post('/:id/events', ({ env: { workspace, request }, req }) => {
    const session = findWritable(workspace.sessions, req.param('id'))
    return Response.json({ data: send(workspace, session, parse(Send, request.body).events) })
  })
  .get('/:id/events', ({ env: { workspace, request }, req }) => {
    const types = listOf(request, 'types')
    return Response.json(
      page(workspace.sessionEvents, request.query, {
        maxLimit: 100,
        filters: ['types[]'],
        group: find(workspace.sessions, req.param('id')).id,
        keep: ({ type }) => types.length === 0 || types.includes(type),
      }),
    )
  })
