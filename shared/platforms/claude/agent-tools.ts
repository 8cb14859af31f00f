import * as z from 'zod'
import { type Fields, isEmpty, isFields, mapValues } from '../../core/data.ts'
import type { Difference, Traits } from '../../core/trait.ts'
import { omitDefaults } from './defaults.ts'
import { distinctBy } from './distinct.ts'
import { always, gains, gainsItem, loses, switchesOn, tagOf } from './widening.ts'

const BUILT_IN = 'agent_toolset_20260401'
const STRICTEST_FIRST = ['always_ask', 'auto', 'always_allow'] as const

const policy = z.strictObject({ type: z.enum(STRICTEST_FIRST) }).nullish()
const switches = z.strictObject({ enabled: z.boolean().nullish(), permission_policy: policy })
type Switches = z.infer<typeof switches>

/** What the API gives a tool that says nothing, by the type of its entry in `tools`. */
const DEFAULT_SWITCHES = {
  [BUILT_IN]: { enabled: true, permission_policy: { type: 'always_allow' } },
  mcp_toolset: { enabled: true, permission_policy: { type: 'always_ask' } },
  custom: { permission_policy: { type: 'always_allow' } },
} as const

const allOrNone = z.enum(['all', 'none'])
const toolFilter = z.union([
  allOrNone,
  z.discriminatedUnion('type', [
    z.strictObject({ type: allOrNone }),
    z.strictObject({
      type: z.enum(['only', 'except']),
      tools: z
        .array(z.strictObject({ type: z.literal('tool_reference'), name: z.string().min(1) }))
        .min(1)
        .max(128),
    }),
  ]),
])
const urlSources = z.strictObject({
  client_tool_results: toolFilter.nullish(),
  server_tool_results: toolFilter.nullish(),
  user_input: z.union([allOrNone, z.strictObject({ type: allOrNone })]).nullish(),
})

const domains = z.array(z.string().min(1)).max(64).optional()
const domainLists = { allowed_domains: domains, blocked_domains: domains }
const place = z.string().nullish()

function builtIn<Name extends string>(name: Name) {
  return z.strictObject({ name: z.literal(name), type: z.literal(name).optional(), ...switches.shape })
}

const builtInConfig = z
  .discriminatedUnion('name', [
    builtIn('bash'),
    builtIn('edit'),
    builtIn('read'),
    builtIn('write'),
    builtIn('glob'),
    builtIn('grep'),
    builtIn('web_fetch').extend({
      ...domainLists,
      max_content_tokens: z.int().positive().nullish(),
      url_sources: urlSources.nullish(),
    }),
    builtIn('web_search').extend({
      ...domainLists,
      user_location: z
        .strictObject({ type: z.literal('approximate'), city: place, country: place, region: place, timezone: place })
        .nullish(),
    }),
  ])
  .refine(
    (config: Fields) => isEmpty(config.allowed_domains) || isEmpty(config.blocked_domains),
    'give allowed_domains or blocked_domains, not both',
  )
  .refine(
    (config) => !('allowed_domains' in config) || config.allowed_domains?.length !== 0,
    'an empty allowed_domains is refused by the API: leave it out to allow every domain, or disable the tool',
  )
type BuiltInConfig = z.infer<typeof builtInConfig>

const tool = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal(BUILT_IN),
    default_config: switches.nullish(),
    configs: z.array(builtInConfig).superRefine(distinctBy(nameOf)).optional(),
  }),
  z.strictObject({
    type: z.literal('mcp_toolset'),
    mcp_server_name: z.string().min(1).max(255),
    default_config: switches.nullish(),
    configs: z
      .array(z.strictObject({ name: z.string().min(1).max(128), ...switches.shape }))
      .superRefine(distinctBy(nameOf))
      .optional(),
  }),
  z.strictObject({
    type: z.literal('custom'),
    name: z.string().regex(/^[\w-]{1,128}$/, 'use 1 to 128 letters, digits, "_" and "-"'),
    description: z.string(),
    input_schema: z
      .record(z.string(), z.unknown())
      .refine(({ type }) => type === 'object', 'give a JSON Schema with type: object'),
    permission_policy: policy,
  }),
])
type Tool = z.infer<typeof tool>

export const tools = z
  .array(tool)
  .max(256)
  .superRefine(distinctBy((item) => keyOfTool(item)))

export function nameOf(item: Fields): string {
  return String(item.name)
}

function keyOfTool(item: Fields): string {
  return item.type === BUILT_IN ? BUILT_IN : `${item.type} ${shortKeyOfTool(item)}`
}

function shortKeyOfTool(item: Fields): string {
  return String(item.mcp_server_name ?? item.name ?? item.type)
}

/** Sorted by type, so that a custom tool and an MCP server of one name are told apart alike on both sides. */
export function normaliseTools(declared: Tool[]): Tool[] {
  return declared.map(normaliseTool).sort((a, b) => Number(a.type > b.type) - Number(a.type < b.type))
}

function normaliseTool(item: Tool): Tool {
  switch (item.type) {
    case BUILT_IN: {
      const defaults = inherit(item.default_config, DEFAULT_SWITCHES[item.type])
      const configs = (item.configs ?? []).map((config) => normaliseBuiltIn(config, defaults))
      return { ...item, default_config: defaults, configs }
    }
    case 'mcp_toolset': {
      const defaults = inherit(item.default_config, DEFAULT_SWITCHES[item.type])
      const configs = (item.configs ?? []).map((config) => ({ ...config, ...inherit(config, defaults) }))
      return { ...item, default_config: defaults, configs }
    }
    case 'custom':
      return { ...item, permission_policy: item.permission_policy ?? DEFAULT_SWITCHES.custom.permission_policy }
    default:
      return item
  }
}

function inherit(given: Switches | null | undefined, defaults: Switches): Switches {
  return {
    enabled: given?.enabled ?? defaults.enabled,
    permission_policy: given?.permission_policy ?? defaults.permission_policy,
  }
}

function normaliseBuiltIn({ type: _sameAsName, ...given }: BuiltInConfig, defaults: Switches): BuiltInConfig {
  const config: BuiltInConfig = { ...given, ...inherit(given, defaults) }
  // The API refuses an empty list.
  if ('blocked_domains' in config && isEmpty(config.blocked_domains)) delete config.blocked_domains
  if (config.name !== 'web_fetch') return config
  const sources = { client_tool_results: null, server_tool_results: null, user_input: null, ...config.url_sources }
  return { ...config, url_sources: mapValues(sources, shortSource) as z.infer<typeof urlSources> }
}

function shortSource(source: z.infer<typeof toolFilter> | null | undefined): z.infer<typeof toolFilter> {
  if (typeof source === 'string') return source
  if (!source) return 'all'
  return source.type === 'all' || source.type === 'none' ? source.type : source
}

/** `tools` is replaced whole, so leaving a default out also resets it. */
export function toolToSend(item: Tool): Tool {
  if (item.type === 'custom') return omitDefaults(item, DEFAULT_SWITCHES.custom)
  // A type that this version does not know is sent back as it was found.
  if (item.type !== BUILT_IN && item.type !== 'mcp_toolset') return item
  const everySource = { client_tool_results: 'all', server_tool_results: 'all', user_input: 'all' }
  const configs = (item.configs ?? []).map((config: Fields) => {
    const url_sources = isFields(config.url_sources) ? omitDefaults(config.url_sources, everySource) : undefined
    return omitDefaults({ ...config, url_sources }, { ...item.default_config, url_sources: {} })
  })
  const default_config = omitDefaults(item.default_config ?? {}, DEFAULT_SWITCHES[item.type])
  return omitDefaults({ ...item, default_config, configs }, { default_config: {}, configs: [] }) as Tool
}

/** A tool that its toolset does not list has the toolset's defaults. */
function impliedConfig(name: string, toolset: Fields): Fields {
  const defaults = toolset.default_config as Switches
  return toolset.type === BUILT_IN ? normaliseBuiltIn({ name } as BuiltInConfig, defaults) : { name, ...defaults }
}

/** A policy that this version does not know is taken to be the loosest. */
function loosens({ declared, live }: Difference): boolean {
  const rank = (value: unknown): number => (STRICTEST_FIRST as readonly unknown[]).indexOf(tagOf(value))
  return !isEmpty(live) && (rank(live) < 0 || rank(live) > rank(declared))
}

export const toolTraits: Traits = {
  tools: {
    keyedBy: shortKeyOfTool,
    widens: gainsItem,
    // Inside a JSON Schema, `query: {}` is a parameter and `default: ''` a default.
    presenceCounts: ([, , field, , inside]) => field === 'input_schema' && inside !== undefined,
  },
  'tools[].type': { widens: always },
  'tools[].permission_policy': { widens: loosens },
  'tools[].input_schema.required': { unordered: true },
  'tools[].default_config.enabled': { widens: switchesOn },
  'tools[].default_config.permission_policy': { widens: loosens },
  'tools[].configs': { keyedBy: nameOf, implied: impliedConfig, transparentIn: BUILT_IN },
  'tools[].configs[].enabled': { widens: switchesOn },
  'tools[].configs[].permission_policy': { widens: loosens },
  'tools[].configs[].allowed_domains': {
    unordered: true,
    widens: (difference) => !isEmpty(difference.declared) && (isEmpty(difference.live) || gains(difference)),
  },
  'tools[].configs[].blocked_domains': { unordered: true, widens: loses },
  'tools[].configs[].url_sources': { widens: ({ declared, live }) => declared !== 'all' && live !== 'none' },
  'tools[].configs[].url_sources.client_tool_results.tools': { keyedBy: nameOf },
  'tools[].configs[].url_sources.server_tool_results.tools': { keyedBy: nameOf },
}
