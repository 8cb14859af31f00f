import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import { find, findWritable, update } from './lifecycle.ts'
import { rosterOf } from './multiagent.ts'
import { CREATED_BETWEEN, page } from './paging.ts'
import { openSession, setStatus } from './session-life.ts'
import type { ClaudeEnv, Workspace } from './workspace.ts'

type Deployment = Beta.BetaManagedAgentsDeployment
export type Run = Beta.BetaManagedAgentsDeploymentRun
export type RunError = NonNullable<Run['error']>['type']
export type PausingError = Extract<Deployment['paused_reason'], { type: 'error' }>['error']['type']

function blocksServer({ config }: Beta.BetaEnvironment, host: string): boolean {
  if (config.type !== 'cloud' || config.networking.type !== 'limited' || config.networking.allow_mcp_servers)
    return false
  const wildcards = [...host.matchAll(/\./g)].map(({ index }) => `*${host.slice(index)}`)
  return !config.networking.allowed_hosts.some((entry) => [host, ...wildcards].includes(entry.toLowerCase()))
}

/** What would stop a session from starting now. */
function obstacle(workspace: Workspace, deployment: Deployment): PausingError | undefined {
  const agent = find(workspace.agentVersions, `${deployment.agent.id}@${deployment.agent.version}`)
  const environment = workspace.environments.get(deployment.environment_id)
  const vaults = deployment.vault_ids.map((id) => workspace.vaults.get(id))
  if (rosterOf(agent.multiagent).some(({ id }) => workspace.agents.get(id)?.archived_at)) return 'agent_archived_error'
  if (agent.skills.some(({ skill_id }) => !workspace.skills.get(skill_id))) return 'skill_not_found_error'
  if (!environment) return 'environment_not_found_error'
  if (environment.archived_at) return 'environment_archived_error'
  if (vaults.includes(undefined)) return 'vault_not_found_error'
  if (vaults.some((vault) => vault?.archived_at)) return 'vault_archived_error'
  const delegates = rosterOf(agent.multiagent).flatMap(
    ({ id, version }) => workspace.agentVersions.get(`${id}@${version}`) ?? [],
  )
  const servers = [agent, ...delegates].flatMap(({ mcp_servers }) => mcp_servers)
  if (servers.some(({ url }) => blocksServer(environment, new URL(url).hostname))) return 'mcp_egress_blocked_error'
  for (const resource of deployment.resources) {
    if (environment.config.type === 'self_hosted') return 'self_hosted_resources_unsupported_error'
    if (resource.type === 'file' && !workspace.files.get(resource.file_id)) return 'file_not_found_error'
    if (resource.type !== 'memory_store') continue
    const store = workspace.memory_stores.get(resource.memory_store_id)
    if (!store) return 'session_resource_not_found_error'
    if (store.archived_at) return 'memory_store_archived_error'
  }
  return undefined
}

function launch(workspace: Workspace, deployment: Deployment): string {
  const { id: deployment_id, environment_id, vault_ids, resources } = deployment
  const agent = find(workspace.agentVersions, `${deployment.agent.id}@${deployment.agent.version}`)
  const { id } = openSession(workspace, { agent, deployment_id, environment_id, vault_ids, resources })
  workspace.secrets.set(id, { ...workspace.secrets.get(deployment_id) })
  return setStatus(workspace, id, 'running').id
}

function record(workspace: Workspace, deployment: Deployment, trigger: 'manual' | 'schedule', error?: RunError): Run {
  const id = workspace.newId('drun')
  const created_at = workspace.stamp()
  return workspace.runs.put(id, {
    type: 'deployment_run',
    id,
    deployment_id: deployment.id,
    agent: deployment.agent,
    trigger_context: trigger === 'manual' ? { type: trigger } : { type: trigger, scheduled_at: created_at },
    session_id: error ? null : launch(workspace, deployment),
    error: error ? { type: error, message: `The session could not be created (${error}).` } : null,
    created_at,
  })
}

/** A manual run works while paused, sends no event of its own and pauses nothing. */
export function runNow(workspace: Workspace, id: string): Run {
  const deployment = findWritable(workspace.deployments, id)
  return record(workspace, deployment, 'manual', obstacle(workspace, deployment))
}

/** A scheduled run. Any error but the two that may pass by themselves pauses the deployment. */
export function fire(workspace: Workspace, id: string, forced?: RunError): Run {
  const stored = findWritable(workspace.deployments, id)
  const error = forced ?? obstacle(workspace, stored)
  const run = record(workspace, stored, 'schedule', error)
  const schedule = stored.schedule && { ...stored.schedule, last_run_at: run.created_at }
  const deployment = workspace.deployments.put(id, { ...stored, schedule })
  workspace.announce('started', run)
  workspace.announce(error ? 'failed' : 'succeeded', run)
  if (error && error !== 'session_rate_limited_error' && error !== 'session_creation_rejected_error') {
    const paused_reason = { type: 'error', error: { type: error } } as const
    update(workspace, workspace.deployments, { ...deployment, status: 'paused', paused_reason }, 'paused')
  }
  return run
}

export const runs = new Hono<ClaudeEnv>()
  .get('/', ({ env: { workspace, request } }) => {
    const { deployment_id, has_error, trigger_type } = request.query
    return Response.json(
      page(workspace.runs, request.query, {
        maxLimit: 1000,
        filters: ['deployment_id', 'has_error', 'trigger_type', 'created_at[gt]', 'created_at[lt]', ...CREATED_BETWEEN],
        group: deployment_id,
        keep: (run) =>
          (!has_error || String(run.error !== null) === has_error) &&
          (!trigger_type || run.trigger_context.type === trigger_type),
      }),
    )
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.runs, req.param('id'))))
