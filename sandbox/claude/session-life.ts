import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { find } from './lifecycle.ts'
import type { Agent, Session, SessionEvent, Workspace } from './workspace.ts'

type Snapshot = Session['agent']
type Reference = Beta.BetaManagedAgentsAgentReference

export interface Launch extends Pick<Session, 'environment_id' | 'vault_ids' | 'deployment_id'> {
  agent: Agent
  resources: Beta.BetaManagedAgentsDeployment['resources']
}

export function isActive({ status }: Session): boolean {
  return status === 'running' || status === 'rescheduling'
}

/** An agent as a session keeps it: without its metadata, and with each member of its roster spelt out. */
function snapshotOf(workspace: Workspace, agent: Agent): Snapshot {
  const definition = ({ metadata, multiagent, created_at, updated_at, archived_at, ...rest }: Agent): object => rest
  const member = ({ id, version }: Reference): object => definition(find(workspace.agentVersions, `${id}@${version}`))
  const team = (given: Beta.BetaManagedAgentsMultiagentSubagents): object =>
    given.type === 'enabled' ? { ...given, predefined_agents: given.predefined_agents.map(member) } : given
  const roster = agent.multiagent
  const multiagent =
    roster?.type === 'coordinator'
      ? { ...roster, agents: roster.agents.map((entry) => (entry.type === 'agent' ? member(entry) : entry)) }
      : roster && { ...roster, subagents: team(roster.subagents), workflows: team(roster.workflows) }
  return { ...definition(agent), multiagent } as Snapshot
}

/** It starts idle, and with no webhook: the platform sends none for a new session. */
export function openSession(workspace: Workspace, { agent, resources, ...launch }: Launch): Session {
  const row = workspace.newRow('sesn')
  const { created_at, updated_at } = row
  return workspace.sessions.put(row.id, {
    type: 'session',
    ...row,
    ...launch,
    agent: snapshotOf(workspace, agent),
    resources: resources.map((one) => ({ ...one, id: workspace.newId('sesrsc'), created_at, updated_at })),
    status: 'idle',
    title: null,
    metadata: {},
    async_tools: { type: 'disabled' },
    budget: null,
    outcome_evaluations: [],
    stats: {},
    usage: {},
  } as Session)
}

export function addEvent(
  workspace: Workspace,
  session_id: string,
  event: Pick<SessionEvent, 'type' | 'workflow_run_id' | 'content'>,
): SessionEvent {
  const [id, created_at] = [workspace.newId('sevt'), workspace.stamp()]
  return workspace.sessionEvents.put(id, { id, session_id, created_at, processed_at: created_at, ...event })
}

const STATUS_EVENTS = {
  running: 'status_run_started',
  rescheduling: 'status_rescheduled',
  idle: 'status_idled',
  terminated: 'status_terminated',
}

export function setStatus(workspace: Workspace, id: string, status: Session['status']): Session {
  const session = find(workspace.sessions, id)
  if (session.status === status) return session
  if (!isActive({ ...session, status })) workspace.sessionWork.delete(id)
  const next = workspace.sessions.put(id, { ...session, status, updated_at: workspace.stamp() })
  workspace.announce(STATUS_EVENTS[status], next)
  return next
}

/** Only a request: the session is still running when the call returns. An idle one ignores it. */
export function interrupt(workspace: Workspace, session: Session): void {
  const { sessionWork } = workspace
  if (isActive(session)) sessionWork.set(session.id, { ...sessionWork.get(session.id), interrupted: true })
}

/** Lets each interrupt whose tool call has ended take effect. */
export function settleSessions(workspace: Workspace): void {
  for (const [id, { interrupted, busyUntil }] of workspace.sessionWork) {
    if (interrupted && (!busyUntil || workspace.organization.clock.hasPassed(busyUntil)))
      setStatus(workspace, id, 'idle')
  }
}

export function hasOpenWorkflowRun(workspace: Workspace, id: string): boolean {
  const count = (type: string): number => workspace.sessionEvents.in(id).filter((event) => event.type === type).length
  return count('workflow_run.created') > count('workflow_run.status_ended')
}
