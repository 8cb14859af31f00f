import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { inParallel } from '../../core/parallel.ts'
import type { Launcher, Pinned } from '../../core/session.ts'
import type { Client } from './client.ts'
import { everyPage, PAGE } from './paging.ts'
import { malformed, one, unlessNotFound } from './reply.ts'

// Deployments, as what starts sessions.

type Deployment = Beta.BetaManagedAgentsDeployment
type Roster = Beta.BetaManagedAgentsMultiagent | Beta.BetaManagedAgentsSession['agent']['multiagent']

/** With more pinned versions than this, the list of agents shows most of them for less. */
const MAX_DIRECT_READS = 25

export function delegatesOf(roster: Roster | undefined): Pinned[] {
  if (!roster) return []
  const members =
    roster.type === 'coordinator'
      ? roster.agents
      : [roster.subagents, roster.workflows].flatMap((team) => (team?.type === 'enabled' ? team.predefined_agents : []))
  return members.flatMap((member) => (member?.type === 'agent' ? { id: member.id, version: member.version } : []))
}

export async function launchers(client: Client): Promise<Launcher[]> {
  const { deployments, agents } = client.api
  const items = await everyPage((cursor) => deployments.list({ ...cursor, limit: PAGE }))
  const pins = new Map(items.map((item) => [keyOf(pinOf(item)), pinOf(item)]))
  const listed =
    pins.size > MAX_DIRECT_READS ? await everyPage((cursor) => agents.list({ ...cursor, limit: PAGE })) : []
  const delegates = new Map(listed.map((agent) => [keyOf(agent), delegatesOf(agent.multiagent)]))
  await inParallel([...pins], async ([key, pin]) => {
    if (!delegates.has(key)) delegates.set(key, await readDelegates(client, pin))
  })
  return items.map((item) => toLauncher(item, delegates.get(keyOf(item.agent)) ?? []))
}

export async function launcher(client: Client, id: string): Promise<Launcher | undefined> {
  const item = await unlessNotFound(one(client.api.deployments.retrieve(id)))
  return item && toLauncher(item, await readDelegates(client, pinOf(item)))
}

export async function setPaused({ api }: Client, id: string, paused: boolean): Promise<void> {
  await one(api.deployments[paused ? 'pause' : 'unpause'](id))
}

async function readDelegates({ api }: Client, { id, version }: Pinned): Promise<Pinned[]> {
  return delegatesOf((await unlessNotFound(one(api.agents.retrieve(id, { version }))))?.multiagent)
}

function toLauncher({ id, agent, status, archived_at, paused_reason }: Deployment, delegates: Pinned[]): Launcher {
  const state = archived_at || paused_reason?.type === 'error' ? 'halted' : status
  return { id, state, runs: [agent, ...delegates].map((pinned) => pinned.id) }
}

function pinOf({ id, agent }: Deployment): Pinned {
  if (!agent?.id) throw malformed(`in ${id}`)
  return agent
}

function keyOf({ id, version }: Pinned): string {
  return `${id}@${version}`
}
