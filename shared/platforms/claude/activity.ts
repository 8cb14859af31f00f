import * as z from 'zod'
import { timestampAfter } from '../../core/clock.ts'
import { MINUTE } from '../../core/duration.ts'
import { RemoteError, UserError } from '../../core/errors.ts'
import { parseReply } from '../../core/http.ts'
import { inParallel } from '../../core/parallel.ts'
import type { Client } from './client.ts'

// The organization's activity feed. A record holds no version, so all that ties it to one is its time.

/** How far apart a version and its record may be dated. */
const TOLERANCE = MINUTE

const recordSchema = z.object({
  created_at: z.string(),
  agent_id: z.string().nullish(),
  actor: z.looseObject({ type: z.string() }),
})
type Activity = z.infer<typeof recordSchema>

/** The fields that name each type of actor, the most telling first. */
const NAMES = ['email_address', 'user_id', 'api_key_id', 'admin_api_key_id', 'service_account_id', 'subject']

export async function actors(client: Client, id: string, times: readonly string[]): Promise<(string | null)[]> {
  return inParallel(times, async (time) => {
    const apart = ({ created_at }: Activity): number => Math.abs(Date.parse(created_at) - Date.parse(time))
    const records = (await recordsAround(client, time)).filter((one) => one.agent_id === id && apart(one) <= TOLERANCE)
    const [nearest] = records.sort((a, b) => apart(a) - apart(b))
    return nearest ? describe(nearest.actor) : null
  })
}

async function recordsAround({ readActivities }: Client, time: string): Promise<Activity[]> {
  if (!readActivities) throw new UserError('the target has no `activity_key`')
  const response = await readActivities(
    new URLSearchParams([
      ['activity_types[]', 'platform_agent_created'],
      ['activity_types[]', 'platform_agent_updated'],
      ['created_at.gte', timestampAfter(time, -TOLERANCE)],
      ['created_at.lte', timestampAfter(time, TOLERANCE)],
      // More than the organization's quota lets it write in that time, so there is no second page.
      ['limit', '5000'],
    ]),
  )
  if (!response.ok) {
    const advice =
      response.status === 401 || response.status === 403 ? ': its key needs `read:compliance_activities`' : ''
    throw new RemoteError(`Claude's activity feed answered ${response.status}${advice}`, response.status)
  }
  return (await parseReply(response, z.object({ data: z.array(recordSchema) }), "Claude's activity feed")).data
}

function describe(actor: Activity['actor']): string {
  const name = NAMES.map((field) => actor[field]).find((value) => typeof value === 'string') ?? actor.type
  return typeof actor.ip_address === 'string' ? `${name} from ${actor.ip_address}` : name
}
