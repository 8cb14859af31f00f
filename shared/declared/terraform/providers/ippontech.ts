import { type Fields, isFields } from '../../../core/data.ts'
import {
  flag,
  itemsOf,
  joined,
  json,
  lacking,
  list,
  object,
  oneOf,
  type Part,
  pick,
  type Read,
  type ResourceTypes,
  type Translation,
  text,
  within,
} from '../attributes.ts'
import * as api from '../claude-shapes.ts'

/** ippontech/anthropic, which flattens much of the API. Its later releases have attributes that earlier ones lack. */
export const ippontech: ResourceTypes = {
  anthropic_agent: { kind: 'claude.agent', translate: agent },
  anthropic_deployment: { kind: 'claude.deployment', translate: deployment },
  anthropic_environment: { kind: 'claude.environment', translate: environment },
  anthropic_memory_store: { kind: 'claude.memory_store', translate: api.memoryStore },
  anthropic_skill: { kind: 'claude.skill', translate: skill },
  anthropic_vault: { kind: 'claude.vault', translate: api.vault },
  anthropic_vault_credential: { kind: 'claude.credential', translate: credential },
}

const switches: Part[] = ['name', 'enabled', { permission_policy: api.permissionPolicy }]

const builtInTool = object(...switches, 'allowed_domains', 'blocked_domains', 'max_content_tokens', {
  url_sources: api.urlSources(text((name) => ({ type: 'tool_reference', name }))),
  user_location: api.userLocation,
})

function toolset(type: string, tool: Read): Read {
  return within((from) => ({
    type,
    ...pick(from, 'mcp_server_name'),
    default_config: {
      enabled: from.default_enabled,
      permission_policy: api.permissionPolicy(from.default_permission_policy),
    },
    ...pick(from, { configs: list(tool) }),
  }))
}

const agentToolset = toolset('agent_toolset_20260401', builtInTool)
const mcpToolsets = list(toolset('mcp_toolset', object(...switches)))
const customTools = list(oneOf({ custom: ['name', 'description', { input_schema: api.inputSchema }] }))

const onOrOff = flag({ type: 'enabled' }, { type: 'disabled' })

function multiagent(ownId: unknown): Read {
  const team = within(({ enabled = true, inline_agents_enabled, predefined_agents }) =>
    enabled === true
      ? {
          type: 'enabled',
          inline_agents: onOrOff(inline_agents_enabled),
          predefined_agents: api.roster(ownId)(predefined_agents),
        }
      : onOrOff(enabled),
  )
  return oneOf({
    coordinator: [{ agents: api.roster(ownId) }],
    multiagent_20261001: [{ advisor: oneOf({ enabled: ['model'] }), subagents: team, workflows: team }],
  })
}

function agent(from: Fields): Translation {
  const tools = [agentToolset(from.agent_toolset), mcpToolsets(from.mcp_toolsets), customTools(from.custom_tools)]
  return {
    spec: {
      ...pick(from, 'name', 'description'),
      model: {
        id: from.model,
        effort: from.model_effort,
        speed: from.model_speed,
        inference_geo: from.model_inference_geo,
      },
      ...pick(from, 'system'),
      tools: tools.flatMap((some) => some ?? []),
      ...pick(from, {
        mcp_servers: api.mcpServers,
        skills: api.skills,
        multiagent: multiagent(from.id),
        execution_identity: api.executionIdentity,
        metadata: api.metadata,
      }),
    },
    unstated: [
      ...lacking(from, {
        model_effort: 'model.effort',
        model_inference_geo: 'model.inference_geo',
        multiagent: 'multiagent',
        execution_identity: 'execution_identity',
      }),
      ...itemsOf(from.custom_tools).map(api.policyOfCustomTool),
      ...(isFields(from.agent_toolset) ? unstatedWebSettings(itemsOf(from.agent_toolset.configs)) : []),
    ],
  }
}

/** Every entry of `configs` has all the attributes that the release knows. With no entry, none is known to exist. */
function unstatedWebSettings(configs: Fields[]): string[] {
  return Object.entries(api.WEB_TOOL_SETTINGS).flatMap(([path, attribute]) =>
    configs.some((config) => Object.hasOwn(config, attribute)) ? [] : path,
  )
}

function deployment(from: Fields): Translation {
  return {
    spec: {
      ...pick(from, 'name', 'description'),
      agent: { type: 'agent', id: from.agent_id },
      ...pick(from, 'environment_id', 'vault_ids', {
        initial_events: json(api.initialEvents),
        schedule: api.schedule,
        // The text holds a repository's token as it was typed, and Terraform may not have marked it.
        resources: json(api.resources),
        budget: json(api.budget),
        metadata: api.metadata,
      }),
      desired_status: flag('paused', 'active')(from.paused),
    },
    // Each update of the deployment pins the agent's latest version, and the state does not say which that was.
    unstated: ['agent.version', 'async_tools'],
  }
}

function environment(from: Fields): Translation {
  return {
    spec: pick(from, 'name', 'description', { config: oneOf({ cloud: api.cloudConfig }), metadata: api.metadata }),
    unstated: ['scope'],
  }
}

const networking = within(({ mode, allowed_hosts }) => api.credentialNetworking({ type: mode, allowed_hosts }))

const auth = oneOf({
  static_bearer: ['mcp_server_url'],
  mcp_oauth: ['mcp_server_url', { refresh: api.refresh }],
  environment_variable: ['secret_name', { networking }],
})

function credential(from: Fields): Translation {
  return {
    id: joined(from.vault_id, from.id),
    spec: { ...pick(from, 'vault_id', 'display_name'), auth: auth(from), ...pick(from, { metadata: api.metadata }) },
    unstated: [
      ...api.unlessNamed(from.display_name),
      ...(from.type === 'environment_variable' ? ['auth.injection_location'] : []),
    ],
  }
}

/** Its `latest_version` is a timestamp from an older form of the API, and not the id of that version. */
function skill({ display_title }: Fields): Translation {
  return { spec: { display_name: display_title || undefined }, unstated: api.unlessNamed(display_title) }
}
