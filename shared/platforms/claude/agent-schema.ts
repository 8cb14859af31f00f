import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { ref } from '../../core/placeholder.ts'
import { nameOf, normaliseTools, tools } from './agent-tools.ts'
import { distinctBy } from './distinct.ts'
import { isId, keyOfId } from './ids.ts'
import { metadata } from './metadata.ts'
import { multiagent, normaliseMultiagent } from './multiagent.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { webUrl } from './url.ts'

const effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max'])
const modelConfig = z.strictObject({
  id: z.string().min(1),
  effort: z.union([effort, z.strictObject({ type: effort })]).nullish(),
  speed: z.enum(['standard', 'fast']).nullish(),
  inference_geo: z.string().nullish(),
})
type ModelConfig = z.infer<typeof modelConfig>

const skillId = z.string().refine(isId, 'write the id of a skill, such as xlsx or skill_01ABC')
const version = z.string().min(1).nullish()
const skill = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('anthropic'), skill_id: skillId, version }),
  z.strictObject({ type: z.literal('custom'), skill_id: z.union([skillId, ref]), version }),
])

export const agentSchema = z
  .strictObject({
    name: z.string().min(1).optional().describe("Defaults to the declaration's name."),
    description: z.string().nullish().describe('What the agent does.'),
    model: z.union([z.string().min(1), modelConfig]).describe('A model id, or an id with effort, speed and region.'),
    system: z.string().nullish().describe('The system prompt.'),
    tools: tools.optional().describe('The built-in toolset, MCP toolsets and custom tools.'),
    mcp_servers: z
      .array(z.strictObject({ type: z.literal('url'), name: z.string().min(1).max(255), url: webUrl }))
      .max(20)
      .superRefine(distinctBy(nameOf))
      .optional()
      .describe('Each needs an mcp_toolset in tools.'),
    skills: z
      .array(skill)
      .superRefine(distinctBy(({ skill_id }) => keyOfId(skill_id)))
      .optional()
      .describe('Prebuilt and custom skills.'),
    multiagent: multiagent.nullish().describe('The other agents, and the advisor, that this one may call on.'),
    execution_identity: z
      .discriminatedUnion('type', [
        z.strictObject({ type: z.literal('service_account') }),
        z.strictObject({ type: z.literal('aws_role'), role_arn: z.string().min(1).max(2048) }),
      ])
      .nullish()
      .describe('Whom its runs act as. Defaults to the service account.'),
    metadata,
  })
  .superRefine(({ tools = [], mcp_servers = [] }, context) => {
    const refuse = (path: PropertyKey[], message: string): void => context.addIssue({ code: 'custom', path, message })
    const used = tools.map((tool) => (tool.type === 'mcp_toolset' ? tool.mcp_server_name : undefined))
    for (const [index, { name }] of mcp_servers.entries()) {
      if (!used.includes(name)) refuse(['mcp_servers', index], `add an mcp_toolset for ${name} to tools`)
    }
    for (const [index, name] of used.entries()) {
      if (name !== undefined && !mcp_servers.some((server) => server.name === name))
        refuse(['tools', index, 'mcp_server_name'], `add a server named ${name} to mcp_servers`)
    }
  })
export type Agent = z.infer<typeof agentSchema>
export type AgentSpec = Omit<Agent, 'model'> & { name: string; model: ModelConfig }
export type MatchesSdk = Same<Shape<Agent>, Shape<Body<Beta.AgentCreateParams>>>

export function normaliseAgent(declared: Agent, name: string, ownId?: string): AgentSpec {
  return {
    ...declared,
    name: declared.name ?? name,
    model: normaliseModel(typeof declared.model === 'string' ? { id: declared.model } : declared.model),
    tools: normaliseTools(declared.tools ?? []),
    mcp_servers: declared.mcp_servers ?? [],
    skills: (declared.skills ?? []).map(normaliseSkill),
    execution_identity: declared.execution_identity ?? { type: 'service_account' },
    metadata: declared.metadata ?? {},
    ...(declared.multiagent && { multiagent: normaliseMultiagent(declared.multiagent, ownId) }),
  }
}

function normaliseModel({ effort, ...model }: ModelConfig): ModelConfig {
  return {
    ...model,
    speed: model.speed ?? 'standard',
    ...(effort && { effort: typeof effort === 'string' ? effort : effort.type }),
  }
}

/** The version beside a `{ ref }` is left open, to be pinned. */
function normaliseSkill({ version, ...named }: z.infer<typeof skill>): z.infer<typeof skill> {
  if (version) return { ...named, version }
  return typeof named.skill_id === 'string' ? { ...named, version: 'latest' } : named
}
