import * as z from 'zod'
import { refuse, refuseRepeats } from '../server/refusal.ts'

const Policy = z.strictObject({ type: z.enum(['always_allow', 'always_ask', 'auto']) })
const switches = { enabled: z.boolean().nullish(), permission_policy: Policy.nullish() }
const Switches = z.strictObject(switches)

function domains(entry: RegExp): Record<'allowed_domains' | 'blocked_domains', z.ZodOptional<z.ZodArray<z.ZodString>>> {
  const Domains = z
    .array(z.string().regex(entry, 'expected a plain hostname'))
    .min(1)
    .max(64)
    .refine((list) => new Set(list).size === list.length, 'a domain appears more than once')
    .optional()
  return { allowed_domains: Domains, blocked_domains: Domains }
}

const AllOrNone = z.union([
  z.enum(['all', 'none']).transform((type) => ({ type })),
  z.strictObject({ type: z.enum(['all', 'none']) }),
])
const ToolFilter = z.union([
  AllOrNone,
  z.strictObject({
    type: z.enum(['only', 'except']),
    tools: z
      .array(z.strictObject({ type: z.literal('tool_reference'), name: z.string() }))
      .min(1)
      .max(128),
  }),
])
const UrlSources = z
  .strictObject({
    client_tool_results: ToolFilter.nullable().default(null),
    server_tool_results: ToolFilter.nullable().default(null),
    user_input: AllOrNone.nullable().default(null),
  })
  .refine((sources) => Object.values(sources).some((source) => source?.type !== 'none'), 'all three cannot be none')

const place = z.string().nullish()
const builtIn = { ...switches, type: z.string().optional() }
const BuiltInConfig = z
  .discriminatedUnion('name', [
    z.strictObject({ ...builtIn, name: z.enum(['bash', 'edit', 'read', 'write', 'glob', 'grep']) }),
    z.strictObject({
      ...builtIn,
      ...domains(/^[^\s:*/]+$/),
      name: z.literal('web_fetch'),
      max_content_tokens: z.int().positive().nullish(),
      url_sources: UrlSources.nullable().default(null),
    }),
    z.strictObject({
      ...builtIn,
      ...domains(/^[^\s:*/]+(\/[^\s*]*)?$/),
      name: z.literal('web_search'),
      user_location: z
        .strictObject({ type: z.literal('approximate'), city: place, country: place, region: place, timezone: place })
        .nullish(),
    }),
  ])
  .refine((config) => (config.type ?? config.name) === config.name, 'type must equal name')
  .refine(
    (config) => !('allowed_domains' in config && 'blocked_domains' in config),
    'allowed_domains cannot be combined with blocked_domains',
  )
  .transform((config) => ({ ...config, type: config.name }))

/** Fills the toolset's defaults, then each tool's switches from those. */
function resolve<Config extends z.output<typeof Switches>>(
  toolset: { default_config?: z.output<typeof Switches> | null; configs?: Config[] },
  policy: z.output<typeof Policy>['type'],
): { default_config: z.output<typeof Switches>; configs: Config[] } {
  const enabled = toolset.default_config?.enabled ?? true
  const permission_policy = toolset.default_config?.permission_policy ?? { type: policy }
  const configs = (toolset.configs ?? []).map((config) => ({
    ...config,
    enabled: config.enabled ?? enabled,
    permission_policy: config.permission_policy ?? permission_policy,
  }))
  return { default_config: { enabled, permission_policy }, configs }
}

const Tool = z.discriminatedUnion('type', [
  z
    .strictObject({
      type: z.literal('agent_toolset_20260401'),
      default_config: Switches.nullish(),
      configs: z.array(BuiltInConfig).optional(),
    })
    .transform((toolset) => ({ ...toolset, ...resolve(toolset, 'always_allow') })),
  z
    .strictObject({
      type: z.literal('mcp_toolset'),
      mcp_server_name: z.string().min(1).max(255),
      default_config: Switches.nullish(),
      configs: z.array(z.strictObject({ ...switches, name: z.string().min(1).max(128) })).optional(),
    })
    .transform((toolset) => ({ ...toolset, ...resolve(toolset, 'always_ask') })),
  z
    .strictObject({
      type: z.literal('custom'),
      name: z.string().regex(/^[\w-]{1,128}$/, 'expected 1 to 128 letters, digits, underscores or hyphens'),
      description: z.string(),
      input_schema: z.looseObject({ type: z.literal('object') }),
      permission_policy: Policy.nullish(),
    })
    .transform(({ permission_policy, ...tool }) => ({ ...tool, ...(permission_policy && { permission_policy }) })),
])
export type Tool = z.output<typeof Tool>

const McpServer = z.strictObject({ type: z.literal('url'), name: z.string().min(1).max(255), url: z.url() })
export type McpServer = z.output<typeof McpServer>

// The platform does not keep the order of these two lists, so neither does the sandbox.
export const Tools = z
  .array(Tool)
  .max(256)
  .transform((tools) => tools.toSorted((a, b) => (identity(a) < identity(b) ? -1 : 1)))
export const McpServers = z
  .array(McpServer)
  .max(20)
  .transform((servers) => servers.toSorted((a, b) => (a.name < b.name ? -1 : 1)))

function identity(tool: Tool): string {
  if (tool.type === 'custom') return `custom ${tool.name}`
  return tool.type === 'mcp_toolset' ? `mcp_toolset ${tool.mcp_server_name}` : tool.type
}

/** The rules that span both lists, which hold for the agent as it would be stored. */
export function checkTools(tools: Tool[], servers: McpServer[]): void {
  const declared = servers.map((server) => server.name)
  const used = tools.flatMap((tool) => (tool.type === 'mcp_toolset' ? tool.mcp_server_name : []))
  refuseRepeats('tools', tools, identity)
  refuseRepeats('mcp_servers', declared)
  for (const name of declared) if (!used.includes(name)) refuse(400, `mcp_servers: no mcp_toolset refers to "${name}"`)
  for (const name of used) if (!declared.includes(name)) refuse(400, `tools: "${name}" is not in mcp_servers`)

  const custom = tools.flatMap((tool) => (tool.type === 'custom' ? tool.name : []))
  for (const tool of tools) {
    if (tool.type === 'custom') continue
    refuseRepeats('tools.configs', tool.configs, (config) => config.name)
    if (tool.type === 'mcp_toolset') continue
    const sources = tool.configs.find((config) => config.name === 'web_fetch')?.url_sources
    checkFilter(sources?.client_tool_results, custom)
    checkFilter(sources?.server_tool_results, ['web_search', 'web_fetch'])
  }
}

function checkFilter(filter: z.output<typeof ToolFilter> | null | undefined, known: string[]): void {
  for (const { name } of filter && 'tools' in filter ? filter.tools : []) {
    if (!known.includes(name)) refuse(400, `url_sources: "${name}" is not a tool that this source covers`)
  }
}
