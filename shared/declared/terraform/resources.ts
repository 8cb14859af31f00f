import { type Fields, isEmpty, isFields, own } from '../../core/data.ts'
import { SENSITIVE } from './state.ts'

/** What one resource of a state is to us. Attributes are copied by name, so that no secret can come along. */
export interface Translation {
  /** As a user would write it. */
  spec: Fields
  /** Where that is not the resource's `id` attribute. */
  id?: string
  /** What the provider has no attribute for, and so says nothing of. */
  unstated?: string[]
}

export interface ResourceType {
  kind: string
  translate(attributes: Fields): Translation
}

const CLAUDE = 'claude-managed-agents'

export const RESOURCE_TYPES: Readonly<Record<string, ResourceType>> = {
  [`${CLAUDE}_agent`]: { kind: 'claude.agent', translate: agent },
  [`${CLAUDE}_deployment`]: { kind: 'claude.deployment', translate: deployment },
  [`${CLAUDE}_vault_credential`]: { kind: 'claude.credential', translate: credential },
  [`${CLAUDE}_environment`]: {
    kind: 'claude.environment',
    translate: (from) => ({ spec: pick(from, 'name', 'config'), unstated: ['description', 'scope', 'metadata'] }),
  },
  [`${CLAUDE}_vault`]: {
    kind: 'claude.vault',
    translate: (from) => ({ spec: { ...pick(from, 'display_name'), metadata: metadataOf(from) } }),
  },
  [`${CLAUDE}_memory_store`]: {
    kind: 'claude.memory_store',
    translate: (from) => ({ spec: pick(from, 'name', 'description'), unstated: ['metadata'] }),
  },
  [`${CLAUDE}_skill`]: { kind: 'claude.skill', translate: (from) => ({ spec: { display_name: from.display_title } }) },
  halos_service_token: {
    kind: 'halos.token',
    translate: (from) => ({ spec: pick(from, 'name', 'role', 'ttl', 'owner', 'description', 'scope') }),
  },
  pistra_config_source: {
    kind: 'pistra.source',
    translate: ({ name, document }) => ({ id: joined(name), ...withContent({ name }, 'document', document) }),
  },
  pistra_config_object: {
    kind: 'pistra.object',
    translate: ({ source, kind, name, body }) => ({
      id: joined(source, kind, name),
      ...withContent({ source, collection: kind, name }, 'body', body),
    }),
  },
  pistra_config_field: {
    kind: 'pistra.field',
    translate: ({ source, kind, value }) => ({
      id: joined(source, kind),
      // `yamlencode` puts quotes round plain text.
      spec: { source, name: kind, value: typeof value === 'string' ? value.replace(/^"([^"\\]*)"\s*$/, '$1') : value },
    }),
  },
}

function agent(from: Fields): Translation {
  const tools = itemsOf(from.tools)
  const hasRoster = !isFields(from.multiagent) || from.multiagent.type === 'coordinator'
  return {
    spec: {
      ...pick(from, 'name', 'description', 'model', 'system'),
      tools: each(from.tools, (tool) => ({
        ...pick(tool, 'type', 'name', 'mcp_server_name', 'default_config', 'configs'),
        ...(tool.type === 'custom' && { description: tool.description ?? '', input_schema: json(tool.input_schema) }),
      })),
      ...pick(from, 'mcp_servers', 'skills'),
      ...(hasRoster && pick(from, 'multiagent')),
      metadata: metadataOf(from),
    },
    unstated: [
      ...['model.effort', 'model.speed', 'model.inference_geo', 'execution_identity'],
      ...(hasRoster ? [] : ['multiagent']),
      ...tools.flatMap(({ type, name }) => (type === 'custom' ? [`tools[${name}].permission_policy`] : [])),
      ...(tools.some(({ type }) => String(type).startsWith('agent_toolset')) ? WEB_TOOL_SETTINGS : []),
    ],
  }
}

const WEB_TOOL_SETTINGS = [
  'tools[web_fetch].*_domains',
  'tools[web_fetch].max_content_tokens',
  'tools[web_fetch].url_sources',
  'tools[web_search].*_domains',
  'tools[web_search].user_location',
]

function deployment(from: Fields): Translation {
  return {
    spec: {
      ...pick(from, 'name', 'description'),
      agent: { type: 'agent', id: from.agent, version: from.agent_version },
      ...pick(from, 'environment_id', 'schedule', 'vault_ids', 'desired_status'),
      initial_events: each(from.initial_events, (event) => ({
        ...pick(event, 'type', 'description', 'rubric', 'max_iterations'),
        ...(event.content !== undefined && { content: json(event.content) }),
      })),
      resources: each(from.resources, (mounted) =>
        pick(mounted, 'type', 'url', 'checkout', 'file_id', 'mount_path', 'memory_store_id', 'access', 'instructions'),
      ),
      metadata: metadataOf(from),
    },
    unstated: ['budget', 'async_tools'],
  }
}

function credential(from: Fields): Translation {
  const auth = within(from.auth, (given) => ({
    ...pick(given, 'type', 'mcp_server_url'),
    ...(given.refresh !== undefined && {
      refresh: within(given.refresh, (refresh) => ({
        ...pick(refresh, 'client_id', 'token_endpoint', 'scope'),
        token_endpoint_auth: within(refresh.token_endpoint_auth, (method) => pick(method, 'type')),
      })),
    }),
  }))
  return {
    id: joined(from.vault_id, from.id),
    spec: { ...pick(from, 'vault_id', 'display_name'), auth },
    unstated: ['metadata', ...(isFields(auth) && auth.refresh ? ['auth.refresh.resource'] : [])],
  }
}

/** With its content sensitive, all that can be watched is that it exists. */
function withContent(spec: Fields, key: string, content: unknown): Translation {
  return content === SENSITIVE
    ? { spec: { ...spec, [key]: {} }, unstated: [key] }
    : { spec: { ...spec, [key]: content || {} } }
}

function joined(...parts: unknown[]): string | undefined {
  return parts.every((part) => typeof part === 'string') ? parts.join('/') : undefined
}

/** A refresh brings in the marker of a resource that Driftwarden once wrote. */
function metadataOf({ metadata }: Fields): unknown {
  return within(metadata, ({ driftwarden: _marker, ...pairs }) => pairs)
}

function pick(from: Fields, ...names: string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, own(from, name)]).filter(([, value]) => !isEmpty(value)))
}

// What is sensitive as a whole passes through each of these as it is.

function within(value: unknown, translate: (fields: Fields) => Fields): unknown {
  return isFields(value) ? translate(value) : value
}

function each(list: unknown, translate: (item: Fields) => Fields): unknown {
  return Array.isArray(list) ? list.map((item) => within(item, translate)) : list
}

function json(text: unknown): unknown {
  return typeof text === 'string' && text !== SENSITIVE ? JSON.parse(text) : text
}

function itemsOf(list: unknown): Fields[] {
  return Array.isArray(list) ? list.filter(isFields) : []
}
