import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import type { Reader } from '../../core/kind.ts'
import type { Client } from './client.ts'
import { firstPages, LARGE_PAGE } from './paging.ts'
import { page } from './reply.ts'

type Run = Beta.BetaManagedAgentsDeploymentRun

/** How far back a full read searches the history of a busy workspace. */
const HISTORY_PAGES = 3

/**
 * A deployment's newest run. A full read shares a few lists between all deployments, and in a busy workspace these
 * leave out older scheduled runs that succeeded: the deployment's `last_run_at` tells of those.
 */
export async function newestRun(reader: Reader<Client>, deployment_id: string): Promise<Run | undefined> {
  if (reader.full) return (await reader.once(newestRuns)).get(deployment_id)
  return (await page(reader.client.api.deploymentRuns.list({ deployment_id, limit: 1 }))).data[0]
}

export async function newestRuns({ client }: Reader<Client>): Promise<Map<string, Run>> {
  const read = (pages: number, filter: Beta.DeploymentRunListParams): Promise<{ items: Run[]; whole: boolean }> =>
    firstPages(pages, (cursor) => client.api.deploymentRuns.list({ ...filter, ...cursor, limit: LARGE_PAGE }))

  const recent = await read(1, {})
  const filters: Beta.DeploymentRunListParams[] = recent.whole ? [] : [{ has_error: true }, { trigger_type: 'manual' }]
  const older = await Promise.all(filters.map((filter) => read(HISTORY_PAGES, filter)))

  const newest = new Map<string, Run>()
  for (const run of [recent, ...older].flatMap(({ items }) => items)) {
    const rival = newest.get(run.deployment_id)
    if (!rival || Date.parse(run.created_at) > Date.parse(rival.created_at)) newest.set(run.deployment_id, run)
  }
  return newest
}
