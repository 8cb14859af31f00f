import fc from 'fast-check'
import { hosts, label, metadata, oneOf, orNull, shape, some, tagged, text } from './arbitraries.ts'

const policy = orNull(tagged('always_allow', 'always_ask', 'auto'))
const switches = { enabled: orNull(fc.boolean()), permission_policy: policy }
const source = fc.oneof(oneOf('all', 'none'), tagged('all', 'none'))
const filter = shape({ type: oneOf('only', 'except'), tools: [{ type: 'tool_reference', name: 'web_search' }] })
const withDomains = (required, optional) =>
  oneOf('allowed_domains', 'blocked_domains').chain((list) => shape(required, { ...optional, [list]: hosts }))

const builtIn = shape(
  { type: 'agent_toolset_20260401' },
  {
    default_config: orNull(shape({}, switches)),
    configs: some([
      ...['bash', 'edit', 'read', 'write', 'glob', 'grep'].map((name) => shape({ name }, { type: name, ...switches })),
      withDomains(
        { name: 'web_fetch' },
        {
          ...switches,
          max_content_tokens: orNull(oneOf(100, 5000)),
          url_sources: orNull(
            shape({}, { user_input: source, client_tool_results: source, server_tool_results: filter }),
          ),
        },
      ),
      withDomains(
        { name: 'web_search' },
        { ...switches, user_location: shape({ type: 'approximate' }, { city: orNull(label), country: 'FR' }) },
      ),
    ]),
  },
)
const mcpToolset = (name) =>
  shape(
    { type: 'mcp_toolset', mcp_server_name: name },
    {
      default_config: shape({}, switches),
      configs: some(['search', 'web_fetch'].map((tool) => shape({ name: tool }, switches))),
    },
  )
const customTool = (name) =>
  shape(
    {
      type: 'custom',
      name,
      description: text,
      input_schema: shape({ type: 'object' }, { properties: { q: { type: 'string' } }, required: ['q'] }),
    },
    { permission_policy: policy },
  )
const server = (name) =>
  shape({ type: 'url', name, url: oneOf(`https://${name}.example.com/mcp`, `https://${name}.example.org:8443/v2/`) })

const worker = oneOf({ ref: 'worker' }, { type: 'agent', id: { ref: 'worker' } })
const members = [worker, shape({ type: 'agent', id: { ref: 'spare' }, version: 1 }), tagged('self')]
const team = orNull(
  fc.oneof(
    tagged('disabled', 'enabled'),
    shape({ type: 'enabled', predefined_agents: some(members, 1) }, { inline_agents: tagged('enabled', 'disabled') }),
  ),
)
const modelId = oneOf('claude-opus-4-7', 'claude-haiku-4-5')

const optional = {
  name: label,
  description: orNull(text),
  system: orNull(text),
  skills: some([
    shape({ type: 'anthropic', skill_id: 'xlsx' }, { version: orNull(oneOf('latest', '20251013')) }),
    shape({ type: 'custom', skill_id: { ref: 'triage' } }),
  ]),
  multiagent: orNull(
    fc.oneof(
      shape({ type: 'coordinator', agents: some([...members, shape({ type: 'advisor', model: modelId })], 1) }),
      shape(
        { type: 'multiagent_20261001' },
        {
          advisor: orNull(fc.oneof(tagged('disabled'), shape({ type: 'enabled', model: modelId }))),
          subagents: team,
          workflows: team,
        },
      ),
    ),
  ),
  execution_identity: oneOf(null, { type: 'service_account' }, { type: 'aws_role', role_arn: 'arn:aws:iam::1:role/a' }),
  metadata,
}

// Dropping only the effort from a declaration is no difference, so those without one name other models.
const model = fc.oneof(
  oneOf('claude-sonnet-4-6', 'claude-haiku-5-5'),
  shape(
    { id: modelId, effort: fc.oneof(oneOf('low', 'max'), tagged('medium', 'xhigh')) },
    { speed: oneOf('standard', 'fast', null), inference_geo: oneOf('us', null) },
  ),
)

/** Refers to the agents `worker` and `spare`, and the skill `triage`. A custom tool may have a server's name. */
export const agentSpecs = fc.subarray(['tracker', 'wiki']).chain((servers) => {
  const tools = some([builtIn, customTool('lookup'), customTool('tracker')])
    .chain((others) => fc.tuple(...servers.map(mcpToolset)).map((toolsets) => [...others, ...toolsets]))
    .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }))
  return shape({ model, tools, mcp_servers: fc.tuple(...servers.map(server)) }, optional)
})
