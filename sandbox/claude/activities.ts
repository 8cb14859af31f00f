import * as z from 'zod'
import { KEYS } from '../keys.ts'
import type { Incoming } from '../server/incoming.ts'
import { parse, refuse } from '../server/refusal.ts'
import { ORGANIZATION_ID } from './webhooks.ts'
import type { Agent, Organization, Workspace } from './workspace.ts'

export const ACTIVITIES_PATH = '/v1/compliance/activities'

/** A record shows in the feed only after this long. */
const DELAY_MS = 30_000

const time = z.iso.datetime({ offset: true }).transform(Date.parse).optional()
const Query = z.strictObject({
  'activity_types[]': z.string().optional(),
  'created_at.gte': time,
  'created_at.lte': time,
  limit: z.coerce.number().int().min(1).max(5000).default(100),
  after_id: z.string().optional(),
})

/** A request with no key is one of the sandbox's own `call`s, which stand for a person at the Console. */
export function recordActivity(workspace: Workspace, request: Incoming, agent: Agent): Agent {
  const { activities, clock } = workspace.organization
  const hasKey = request.headers.has('x-api-key') || request.headers.has('authorization')
  activities.push({
    id: `activity_${activities.length + 1}`,
    type: `platform_agent_${agent.version === 1 ? 'created' : 'updated'}`,
    created_at: new Date(Math.max(clock.now().getTime(), Date.parse(agent.updated_at))).toISOString(),
    actor: hasKey
      ? { type: 'api_actor', api_key_id: 'apikey_sandbox', ip_address: '192.0.2.1' }
      : { type: 'user_actor', user_id: 'user_sandbox', email_address: 'console@example.com', ip_address: '192.0.2.2' },
    organization_uuid: ORGANIZATION_ID,
    workspace_id: workspace.id,
    agent_id: agent.id,
  })
  return agent
}

/** Newest first, and for the whole organization: no filter selects an object or a workspace. */
export function listActivities({ activities, clock }: Organization, request: Incoming): Response {
  if (request.headers.get('x-api-key') !== KEYS.claudeCompliance)
    refuse(403, 'this key lacks the scope read:compliance_activities')
  const query = parse(Query, request.query)
  const types = request.url.searchParams.getAll('activity_types[]')
  const from = query['created_at.gte'] ?? -Infinity
  const to = Math.min(query['created_at.lte'] ?? Infinity, clock.now().getTime() - DELAY_MS)
  const matching = activities
    .filter(({ type }) => types.length === 0 || types.includes(type))
    .filter(({ created_at }) => Date.parse(created_at) >= from && Date.parse(created_at) <= to)
    .reverse()
  const rest = matching.slice(matching.findIndex(({ id }) => id === query.after_id) + 1)
  const data = rest.slice(0, query.limit)
  return Response.json({ data, has_more: rest.length > data.length, last_id: data.at(-1)?.id ?? null })
}
