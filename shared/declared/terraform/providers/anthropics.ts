import { type Fields, isFields } from '../../../core/data.ts'
import {
  joined,
  lacking,
  list,
  object,
  oneOf,
  type Part,
  pick,
  type Read,
  type ResourceTypes,
  type Translation,
} from '../attributes.ts'
import * as api from '../claude-shapes.ts'

/** Anthropic's own provider. Its attributes follow the API, but that a union is an object keyed by its variant. */
export const anthropics: ResourceTypes = {
  anthropic_beta_agent: { kind: 'claude.agent', translate: agent },
  anthropic_beta_deployment: { kind: 'claude.deployment', translate: deployment },
  anthropic_beta_environment: { kind: 'claude.environment', translate: environment },
  anthropic_beta_memory_store: { kind: 'claude.memory_store', translate: api.memoryStore },
  anthropic_beta_skill: { kind: 'claude.skill', translate: skill },
  anthropic_beta_vault: { kind: 'claude.vault', translate: api.vault },
  anthropic_beta_vault_credential: { kind: 'claude.credential', translate: credential },
  anthropic_skill: { kind: 'claude.skill', translate: skill },
}

const switches: Part[] = ['enabled', { permission_policy: api.permissionPolicy }]
const webTool = [...switches, 'allowed_domains', 'blocked_domains']

const builtInTool = oneOf(
  {
    ...{ bash: switches, edit: switches, read: switches, write: switches, glob: switches, grep: switches },
    web_fetch: [...webTool, 'max_content_tokens', { url_sources: api.urlSources(oneOf({ tool_reference: ['name'] })) }],
    web_search: [...webTool, { user_location: api.userLocation }],
  },
  'name',
)

const default_config = object(...switches)

const tool = oneOf({
  agent_toolset_20260401: [{ default_config, configs: list(builtInTool) }],
  mcp_toolset: ['mcp_server_name', { default_config, configs: list(object('name', ...switches)) }],
  custom: ['name', 'description', { input_schema: api.inputSchema, permission_policy: api.permissionPolicy }],
})

const onOrOff = oneOf({ enabled: [], disabled: [] })

function multiagent(ownId: unknown): Read {
  const team = oneOf({ disabled: [], enabled: [{ inline_agents: onOrOff, predefined_agents: api.roster(ownId) }] })
  return oneOf({
    coordinator: [{ agents: api.roster(ownId) }],
    multiagent_20261001: [{ advisor: oneOf({ disabled: [], enabled: ['model'] }), subagents: team, workflows: team }],
  })
}

function agent(from: Fields): Translation {
  return {
    spec: pick(from, 'name', 'description', { model: object('id', 'effort', 'speed', 'inference_geo') }, 'system', {
      tools: list(tool),
      mcp_servers: api.mcpServers,
      skills: api.skills,
      multiagent: multiagent(from.id),
      execution_identity: api.executionIdentity,
      metadata: api.metadata,
    }),
    unstated: [
      ...(isFields(from.model) ? lacking(from.model, { inference_geo: 'model.inference_geo' }) : []),
      ...lacking(from, { execution_identity: 'execution_identity' }),
    ],
  }
}

function deployment(from: Fields): Translation {
  return {
    spec: pick(from, 'name', 'description', { agent: oneOf({ agent: ['id', 'version'] }) }, 'environment_id', {
      initial_events: api.initialEvents,
      schedule: api.schedule,
      resources: api.resources,
      vault_ids: list((id) => id),
      budget: api.budget,
      async_tools: onOrOff,
      metadata: api.metadata,
    }),
    // Its `status` is only read, and may be a pause of the platform's own.
    unstated: ['desired_status', ...lacking(from, { budget: 'budget', async_tools: 'async_tools' })],
  }
}

function environment(from: Fields): Translation {
  const config = oneOf({ cloud: api.cloudConfig, self_hosted: [] })
  return {
    spec: pick(from, 'name', 'description', { config }, 'scope', { metadata: api.metadata }),
    unstated: lacking(from, { scope: 'scope' }),
  }
}

const auth = oneOf({
  static_bearer: ['mcp_server_url'],
  mcp_oauth: ['mcp_server_url', { refresh: api.refresh }],
  environment_variable: [
    'secret_name',
    { networking: api.credentialNetworking, injection_location: object('header', 'body') },
  ],
})

function credential(from: Fields): Translation {
  return {
    id: joined(from.vault_id, from.id),
    spec: pick(from, 'vault_id', 'display_name', { auth, metadata: api.metadata }),
    unstated: api.unlessNamed(from.display_name),
  }
}

function skill(from: Fields): Translation {
  return {
    spec: pick(from, 'display_name'),
    unstated: api.unlessNamed(from.display_name),
    version: typeof from.latest_version_id === 'string' ? from.latest_version_id : undefined,
  }
}
