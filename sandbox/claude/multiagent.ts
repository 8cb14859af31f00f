import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { refuse, refuseRepeats } from '../server/refusal.ts'
import { ModelId } from './agent-model.ts'
import { findReferenced, sentOr } from './lifecycle.ts'
import type { Workspace } from './workspace.ts'

type Reference = Beta.BetaManagedAgentsAgentReference
type Team = Beta.BetaManagedAgentsMultiagentSubagents
type Multiagent = Beta.BetaManagedAgentsMultiagent

export const AgentParams = z.union([
  z.string().transform((id) => ({ type: 'agent' as const, id, version: undefined })),
  z.strictObject({ type: z.literal('agent'), id: z.string(), version: z.int().min(1).optional() }),
])
const Member = z.union([AgentParams, z.strictObject({ type: z.literal('self') })])
const Disabled = z.strictObject({ type: z.literal('disabled') })
const Enabled = z.strictObject({ type: z.literal('enabled') })
const TeamParams = z
  .discriminatedUnion('type', [
    Disabled,
    Enabled.extend({
      inline_agents: z.union([Enabled, Disabled]).nullish(),
      predefined_agents: z.array(Member).max(20).nullish(),
    }),
  ])
  .nullish()

export const MultiagentParams = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('coordinator'),
    agents: z
      .array(z.union([Member, z.strictObject({ type: z.literal('advisor'), model: ModelId })]))
      .min(1)
      .max(20),
  }),
  z.strictObject({
    type: z.literal('multiagent_20261001'),
    advisor: z.discriminatedUnion('type', [Disabled, Enabled.extend({ model: ModelId })]).nullish(),
    subagents: TeamParams,
    workflows: TeamParams,
  }),
])

/** A reference without a version takes the latest, and keeps it from then on. */
export function pinAgent(workspace: Workspace, params: z.output<typeof AgentParams>, field: string): Reference {
  const agent = findReferenced(workspace.agents, params.id, field)
  const version = params.version ?? agent.version
  if (version > agent.version) refuse(400, `${field}: ${agent.id} has no version ${version}`)
  return { type: 'agent', id: agent.id, version }
}

export function resolveMultiagent(
  workspace: Workspace,
  params: z.output<typeof MultiagentParams>,
  stored: Multiagent | null,
  self: Reference,
): Multiagent {
  function pin(members: z.output<typeof Member>[]): Reference[] {
    const pinned = members.map((member) => (member.type === 'self' ? self : pinAgent(workspace, member, 'multiagent')))
    refuseRepeats('multiagent', pinned, ({ id }) => id)
    return pinned
  }

  function mergeTeam(sent: z.output<typeof TeamParams>, kept: Team | undefined): Team {
    if (sent === undefined && kept) return kept
    if (sent?.type === 'disabled') return sent
    const base = sent && kept?.type === 'enabled' ? kept : undefined
    const inline_agents = sentOr(sent?.inline_agents, base?.inline_agents) ?? { type: 'enabled' }
    const members = sent?.predefined_agents
    const predefined_agents = members === undefined ? (base?.predefined_agents ?? []) : pin(members ?? [])
    if (inline_agents.type === 'disabled' && predefined_agents.length === 0) {
      refuse(400, 'multiagent: predefined_agents must name an agent when inline_agents is disabled')
    }
    return { type: 'enabled', inline_agents, predefined_agents }
  }

  if (params.type === 'coordinator') {
    const agents = pin(params.agents.filter((entry) => entry.type !== 'advisor'))
    const advisors = params.agents.filter((entry) => entry.type === 'advisor')
    refuseRepeats('multiagent', advisors, ({ type }) => type)
    for (const { id, version } of agents) {
      if (id !== self.id && workspace.agentVersions.get(`${id}@${version}`)?.multiagent) {
        refuse(400, `multiagent: ${id} has a multiagent configuration of its own`)
      }
    }
    return { type: 'coordinator', agents: [...agents, ...advisors] }
  }
  const base = stored?.type === params.type ? stored : undefined
  return {
    type: params.type,
    advisor: sentOr(params.advisor, base?.advisor) ?? { type: 'disabled' },
    subagents: mergeTeam(params.subagents, base?.subagents),
    workflows: mergeTeam(params.workflows, base?.workflows),
  }
}

export function rosterOf(multiagent: Multiagent | null): Reference[] {
  if (!multiagent) return []
  if (multiagent.type === 'coordinator') return multiagent.agents.filter((entry) => entry.type === 'agent')
  return [multiagent.subagents, multiagent.workflows].flatMap((team) =>
    team.type === 'enabled' ? team.predefined_agents : [],
  )
}
