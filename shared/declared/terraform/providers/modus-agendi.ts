import { type Fields, isFields } from '../../../core/data.ts'
import {
  itemsOf,
  joined,
  json,
  list,
  object,
  oneOf,
  pick,
  type ResourceTypes,
  type Translation,
  within,
} from '../attributes.ts'
import * as api from '../claude-shapes.ts'

/** modus-agendi/anthropic-claude-managed-agents. A union is one object, with the attributes of all its variants. */
export const modusAgendi: ResourceTypes = {
  'claude-managed-agents_agent': { kind: 'claude.agent', translate: agent },
  'claude-managed-agents_deployment': { kind: 'claude.deployment', translate: deployment },
  'claude-managed-agents_environment': {
    kind: 'claude.environment',
    translate: (from) => ({ spec: pick(from, 'name', 'config'), unstated: ['description', 'scope', 'metadata'] }),
  },
  'claude-managed-agents_memory_store': {
    kind: 'claude.memory_store',
    translate: (from) => ({ spec: pick(from, 'name', 'description'), unstated: ['metadata'] }),
  },
  'claude-managed-agents_skill': {
    kind: 'claude.skill',
    translate: ({ display_title }) => ({
      spec: { display_name: display_title },
      unstated: api.unlessNamed(display_title),
    }),
  },
  'claude-managed-agents_vault': { kind: 'claude.vault', translate: api.vault },
  'claude-managed-agents_vault_credential': { kind: 'claude.credential', translate: credential },
}

const tool = within((from) => ({
  ...pick(from, 'type', 'name', 'mcp_server_name', 'default_config', 'configs'),
  ...(from.type === 'custom' && {
    description: from.description ?? '',
    input_schema: api.inputSchema(from.input_schema),
  }),
}))

function agent(from: Fields): Translation {
  const tools = itemsOf(from.tools)
  const hasRoster = !isFields(from.multiagent) || from.multiagent.type === 'coordinator'
  return {
    spec: {
      ...pick(from, 'name', 'description', 'model', 'system', { tools: list(tool) }, 'mcp_servers', 'skills'),
      ...(hasRoster && pick(from, { multiagent: oneOf({ coordinator: [{ agents: api.roster(from.id) }] }) })),
      ...pick(from, { metadata: api.metadata }),
    },
    unstated: [
      ...['model.effort', 'model.speed', 'model.inference_geo', 'execution_identity'],
      ...(hasRoster ? [] : ['multiagent']),
      ...tools.filter(({ type }) => type === 'custom').map(api.policyOfCustomTool),
      ...(tools.some(({ type }) => String(type).startsWith('agent_toolset')) ? Object.keys(api.WEB_TOOL_SETTINGS) : []),
    ],
  }
}

function deployment(from: Fields): Translation {
  return {
    spec: {
      ...pick(from, 'name', 'description'),
      agent: { type: 'agent', id: from.agent, version: from.agent_version },
      ...pick(from, 'environment_id', 'schedule', 'vault_ids', 'desired_status', {
        initial_events: list(object('type', 'description', 'rubric', 'max_iterations', { content: json() })),
        resources: api.resources,
        metadata: api.metadata,
      }),
    },
    unstated: ['budget', 'async_tools'],
  }
}

function credential(from: Fields): Translation {
  const spec = pick(from, 'vault_id', 'display_name', {
    auth: object('type', 'mcp_server_url', { refresh: api.refresh }),
  })
  return {
    id: joined(from.vault_id, from.id),
    spec,
    unstated: [
      'metadata',
      ...api.unlessNamed(from.display_name),
      ...(isFields(spec.auth) && spec.auth.refresh ? ['auth.refresh.resource'] : []),
    ],
  }
}
