import { isDeepStrictEqual } from 'node:util'
import { Hono } from 'hono'
import * as z from 'zod'
import { parse, refuse, refuseRepeats } from '../server/refusal.ts'
import { recordActivity } from './activities.ts'
import { ModelParams, resolveModel } from './agent-model.ts'
import { checkTools, McpServers, Tools } from './agent-tools.ts'
import { archiveDeployment } from './deployments.ts'
import { archive, create, find, findWritable, sentOr, update } from './lifecycle.ts'
import { Metadata, MetadataPatch, mergeMetadata } from './metadata.ts'
import { MultiagentParams, resolveMultiagent, rosterOf } from './multiagent.ts'
import { CREATED_BETWEEN, page } from './paging.ts'
import type { Agent, ClaudeEnv, Workspace } from './workspace.ts'

const SkillReference = z
  .strictObject({ type: z.enum(['anthropic', 'custom']), skill_id: z.string(), version: z.string().nullish() })
  .transform((skill) => ({ ...skill, version: skill.version ?? 'latest' }))

const Identity = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('service_account') }),
  z.strictObject({ type: z.literal('aws_role'), role_arn: z.string().startsWith('arn:').max(2048) }),
])

const Update = z.strictObject({
  name: z.string().min(1).optional(),
  model: ModelParams.optional(),
  description: z.string().nullish(),
  system: z.string().nullish(),
  execution_identity: Identity.nullish(),
  tools: Tools.nullish(),
  mcp_servers: McpServers.nullish(),
  skills: z.array(SkillReference).nullish(),
  multiagent: MultiagentParams.nullish(),
  metadata: MetadataPatch,
  version: z.int().min(1).optional(),
})
const Create = Update.omit({ version: true }).extend({
  name: z.string().min(1),
  model: ModelParams,
  metadata: Metadata,
})

type Base = Pick<Agent, 'type' | 'id' | 'version' | 'name' | 'model' | 'created_at' | 'updated_at' | 'archived_at'>

function patched(workspace: Workspace, stored: Base & Partial<Agent>, sent: z.output<typeof Update>): Agent {
  const self = { type: stored.type, id: stored.id, version: stored.version }
  const multiagent = sent.multiagent && resolveMultiagent(workspace, sent.multiagent, stored.multiagent ?? null, self)
  const agent = {
    ...stored,
    name: sent.name ?? stored.name,
    model: sent.model ? resolveModel(sent.model, stored.model) : stored.model,
    description: sentOr(sent.description, stored.description) || null,
    system: sentOr(sent.system, stored.system) || null,
    execution_identity: sentOr(sent.execution_identity, stored.execution_identity) ?? { type: 'service_account' },
    tools: sentOr(sent.tools, stored.tools) ?? [],
    mcp_servers: sentOr(sent.mcp_servers, stored.mcp_servers) ?? [],
    skills: sentOr(sent.skills, stored.skills) ?? [],
    multiagent: sentOr(multiagent, stored.multiagent) ?? null,
    metadata: mergeMetadata(stored.metadata ?? {}, sent.metadata),
  }
  checkTools(agent.tools, agent.mcp_servers)
  checkSkills(workspace, sent.skills ?? [])
  return agent
}

function checkSkills(workspace: Workspace, skills: Agent['skills']): void {
  refuseRepeats('skills', skills, (skill) => skill.skill_id)
  for (const { type, skill_id, version } of skills) {
    if (workspace.skills.get(skill_id)?.source.type !== type) refuse(400, `skills: no ${type} skill ${skill_id}`)
    if (type === 'custom' && version !== 'latest' && workspace.skillVersions.get(version)?.skill_id !== skill_id) {
      refuse(400, `skills: ${skill_id} has no version ${version}`)
    }
  }
}

function nextVersion(agent: Agent): Agent {
  const next = { ...agent, version: agent.version + 1, multiagent: structuredClone(agent.multiagent) }
  for (const member of rosterOf(next.multiagent)) if (member.id === agent.id) member.version = next.version
  return next
}

function keepVersion(workspace: Workspace, agent: Agent): Agent {
  return workspace.agentVersions.put(`${agent.id}@${agent.version}`, agent)
}

/** As if it had been updated until it reached this version. Every earlier one has the same content. */
export function raiseVersion(workspace: Workspace, agent: Agent, version: number): Agent {
  let latest = agent
  while (latest.version < version) latest = keepVersion(workspace, nextVersion(latest))
  return workspace.agents.put(agent.id, latest)
}

export const agents = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const sent = parse(Create, request.body)
    const row = workspace.newRow('agent')
    const base: Base = { type: 'agent', ...row, version: 1, name: sent.name, model: resolveModel(sent.model) }
    const agent = keepVersion(workspace, create(workspace, workspace.agents, patched(workspace, base, sent)))
    return Response.json(recordActivity(workspace, request, agent))
  })
  .get('/', ({ env: { workspace, request } }) =>
    Response.json(
      page(workspace.agents, request.query, { maxLimit: 100, filters: ['include_archived', ...CREATED_BETWEEN] }),
    ),
  )
  .get('/:id', ({ env: { workspace, request }, req }) => {
    const agent = find(workspace.agents, req.param('id'))
    const { version } = request.query
    if (version === undefined) return Response.json(agent)
    return Response.json({ ...find(workspace.agentVersions, `${agent.id}@${version}`), archived_at: agent.archived_at })
  })
  .get('/:id/versions', ({ env: { workspace, request }, req }) => {
    const { id } = find(workspace.agents, req.param('id'))
    return Response.json(page(workspace.agentVersions, request.query, { maxLimit: 100, group: id }))
  })
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.agents, req.param('id'))
    const sent = parse(Update, request.body)
    if (sent.version !== undefined && sent.version !== stored.version) {
      refuse(409, `version: the agent is at version ${stored.version}, not ${sent.version}`)
    }
    const next = patched(workspace, stored, sent)
    if (isDeepStrictEqual(next, stored)) return Response.json(stored)
    const agent = keepVersion(workspace, update(workspace, workspace.agents, nextVersion(next)))
    return Response.json(recordActivity(workspace, request, agent))
  })
  .post('/:id/archive', ({ env: { workspace }, req }) => {
    const agent = archive(workspace, workspace.agents, find(workspace.agents, req.param('id')))
    for (const deployment of workspace.deployments.in(agent.id)) archiveDeployment(workspace, deployment)
    return Response.json(agent)
  })
