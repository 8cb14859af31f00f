import type { FindSpec, Warning } from '../../core/kind.ts'
import { type AgentReference, expandAgent } from './agent-reference.ts'
import type { Agent } from './agent-schema.ts'
import type { Deployment } from './deployment-schema.ts'
import type { Environment } from './environment.ts'
import { rosterOf } from './multiagent.ts'
import { neverFires } from './schedule.ts'

const ON_GITHUB = /^https:\/\/(www\.)?github\.com\//i

export function deploymentWarnings(deployment: Deployment, find: FindSpec): Warning[] {
  return [...ofRepositories(deployment), ...ofSchedule(deployment), ...ofMcpServers(deployment, find)]
}

/** It does not fail `validate`, since a self-hosted server takes any git host. */
function ofRepositories({ resources = [] }: Deployment): Warning[] {
  const message = 'Claude refuses a repository that is not on GitHub: write a URL such as https://github.com/acme/app'
  return resources.flatMap((resource, at): Warning[] =>
    resource.type === 'github_repository' && !ON_GITHUB.test(resource.url)
      ? [{ path: ['resources', at, 'url'], message }]
      : [],
  )
}

function ofSchedule({ schedule }: Deployment): Warning[] {
  const message = 'this cron never fires, since none of its months has such a day: correct the day or the month'
  return schedule && neverFires(schedule.expression) ? [{ path: ['schedule', 'expression'], message }] : []
}

/** A session does not start if its agent, or one that this delegates to, has a server that it may not reach. */
function ofMcpServers({ agent, environment_id }: Deployment, find: FindSpec): Warning[] {
  const config = (find('claude.environment', environment_id) as Environment | undefined)?.config
  const networking = config?.type === 'cloud' ? config.networking : undefined
  if (networking?.type !== 'limited' || networking.allow_mcp_servers) return []

  // An agent at a given version may differ from its declaration.
  const declared = ({ id, version }: AgentReference): Agent[] =>
    [version === undefined ? (find('claude.agent', id) as Agent | undefined) : undefined].filter((spec) => !!spec)
  const agents = declared(expandAgent(agent)).flatMap((lead) => [
    lead,
    ...rosterOf(lead.multiagent).flatMap(({ member }) => declared(member)),
  ])
  const hosts = new Set(agents.flatMap(({ mcp_servers = [] }) => mcp_servers.map(({ url }) => new URL(url).hostname)))
  return [...hosts]
    .filter((host) => !networking.allowed_hosts?.some((pattern) => covers(pattern.toLowerCase(), host)))
    .map((host) => ({
      path: ['environment_id'],
      message: `this environment blocks the agent's MCP server at ${host}, so no run can start: add that host to its allowed_hosts, or set allow_mcp_servers: true`,
    }))
}

/** A bare hostname is that host alone, and `*.` covers each subdomain but not the domain itself. */
function covers(pattern: string, host: string): boolean {
  return pattern.startsWith('*.') ? host.endsWith(pattern.slice(1)) : host === pattern
}
