import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { isEmpty } from '../../core/data.ts'
import { MINUTE } from '../../core/duration.ts'
import { messageOf, RemoteError } from '../../core/errors.ts'
import { defineKind, type Live, type Note, type Reader } from '../../core/kind.ts'
import type { Resolved } from '../../core/placeholder.ts'
import { revealAll } from '../../core/secret.ts'
import { agentReferenceTraits } from './agent-reference.ts'
import type { Client } from './client.ts'
import { omitDefaults } from './defaults.ts'
import { needsOf } from './deployment-needs.ts'
import {
  type Deployment,
  type DeploymentSpec,
  defaultsOf,
  deploymentSchema,
  filesOf,
  normaliseDeployment,
} from './deployment-schema.ts'
import { deploymentWarnings } from './deployment-warnings.ts'
import { missingFiles } from './existence.ts'
import { keyOfId } from './ids.ts'
import { EVENT_DEFAULTS } from './initial-events.ts'
import { listInRanges } from './lists.ts'
import { marked } from './metadata.ts'
import { PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { malformed, one } from './reply.ts'
import { found, liveOf, patchOf, removed } from './resource.ts'
import { newestRun, newestRuns } from './runs.ts'
import { sameCron } from './schedule.ts'
import { unknownFields } from './unknown-fields.ts'
import { sameUrl } from './url.ts'
import { always, gains, gainsItem } from './widening.ts'

type Item = Beta.BetaManagedAgentsDeployment

const KIND = 'claude.deployment'

const declarable = projection(deploymentSchema)

/** A deployment that the platform paused has no `desired_status`: nobody asked for that pause, and it is not ours to undo. */
function toLive(item: Item): Live {
  if (!item.agent || !Array.isArray(item.initial_events)) throw malformed(`in ${item.id}`)
  const known = declarable(item)
  const unknown = unknownFields(deployment.traits, item, known)
  const { desired_status: _default, ...spec } = normaliseDeployment(known, item.name)
  if (item.paused_reason?.type !== 'error') {
    const lastRunAt = item.schedule?.last_run_at ?? undefined
    const live = { ...liveOf(item, item.name, { ...spec, desired_status: item.status }, unknown), lastRunAt }
    return mayBeFromRun(item) ? { ...live, selfRevised: true } : live
  }
  const cause = item.paused_reason.error.type
  const message = `the platform paused it after a run failed with ${cause}: mend the cause, then unpause it in the Claude Console`
  return { ...liveOf(item, item.name, spec, unknown), selfRevised: true, notes: [{ type: 'unhealthy', message }] }
}

/** Whether a scheduled run moves `updated_at` is not documented. */
function mayBeFromRun({ schedule, updated_at }: Item): boolean {
  return Math.abs(Date.parse(updated_at) - Date.parse(schedule?.last_run_at ?? '')) < MINUTE
}

async function failedRun(reader: Reader<Client>, live: Live): Promise<Note[]> {
  // The note of an error pause says it already.
  if (live.ended || live.notes) return []
  const run = await newestRun(reader, live.id)
  if (!run?.error) return []
  const lastFired = reader.full && live.lastRunAt
  if (lastFired && Date.parse(lastFired) > Date.parse(run.created_at)) return []
  const message = `its latest run failed with ${run.error.type}: see why in its deployment-runs, with \`driftwarden get\``
  return [{ type: 'unhealthy', message }]
}

/** Follows a write that was carried out, so a failure here must not read as a refusal of that write. */
async function setStatus({ api }: Client, written: Item, status: Deployment['desired_status']): Promise<Live> {
  if (!status || status === written.status || written.paused_reason?.type === 'error') return toLive(written)
  const action = status === 'paused' ? 'pause' : 'unpause'
  try {
    return toLive(await one(api.deployments[action](written.id)))
  } catch (error) {
    if (!(error instanceof RemoteError)) throw error
    throw new RemoteError(`${written.id} was written, but could not be ${action}d: ${messageOf(error)}`)
  }
}

/** A deployment without the defaults inside its lists. They are replaced whole, so that also resets them. */
function toSend(spec: Resolved<DeploymentSpec>): Resolved<DeploymentSpec> {
  return {
    ...spec,
    initial_events: spec.initial_events.map((event) => omitDefaults(event, EVENT_DEFAULTS)),
    resources: spec.resources.map((resource) => omitDefaults(resource, defaultsOf(resource))),
  }
}

const DEFAULTS = { resources: [], vault_ids: [], async_tools: { type: 'disabled' } }

export const deployment = defineKind<Client, Deployment, DeploymentSpec>({
  name: KIND,
  summary: 'An agent with all that it needs to run by itself, on a schedule or on request.',
  schema: deploymentSchema,
  traits: {
    ...agentReferenceTraits('agent', { destination: true, widens: always }),
    environment_id: { ref: 'claude.environment', destination: true, widens: always },
    'schedule.expression': { same: sameCron },
    resources: {
      keyedBy: ({ url, file_id, memory_store_id, type }) => keyOfId(url ?? file_id ?? memory_store_id ?? type),
      widens: gainsItem,
    },
    'resources[].url': { destination: true, same: sameUrl },
    'resources[].authorization_token': { secret: 'repeatable', carriedBy: 'resources' },
    'resources[].memory_store_id': { ref: 'claude.memory_store' },
    'resources[].access': { widens: ({ live }) => live === 'read_write' },
    vault_ids: { widens: gains },
    'vault_ids[]': { ref: 'claude.vault', usesSecrets: true },
    budget: { widens: ({ declared, live }) => isEmpty(live) || Number(live) > Number(declared ?? Number.NaN) },
    desired_status: { stop: 'paused', same: (declared, live) => live === undefined || live === declared },
  },
  normalise: normaliseDeployment,
  warnings: deploymentWarnings,
  identity: (spec) => String(spec.name),
  recognisedBy: 'marker',
  removals: ['archive'],

  async list(reader) {
    const { deployments } = reader.client.api
    const lives = await listInRanges(reader, KIND, (query) => deployments.list({ ...query, limit: PAGE }), toLive)
    // The checks will ask for these, and would otherwise wait for every other list first.
    if (reader.bound(KIND).length > 0) await reader.once(newestRuns)
    return lives
  },
  get: ({ client }, id) => found(client.api.deployments.retrieve(id), toLive),
  async check(reader, spec, match) {
    const notes = [missingFiles(reader, filesOf(spec as Deployment)), match ? failedRun(reader, match.live) : []]
    return (await Promise.all(notes)).flat()
  },
  needs: needsOf,
  async create(client, { spec: wanted, marker }) {
    const { desired_status, ...spec } = omitDefaults(toSend(wanted), DEFAULTS)
    return setStatus(client, await one(client.api.deployments.create(revealAll(marked(spec, marker)))), desired_status)
  },
  async update(client, update) {
    const { desired_status, ...patch } = patchOf({ ...update, spec: toSend(update.spec) })
    const written = await one(client.api.deployments.update(update.live.id, revealAll(patch)))
    return setStatus(client, written, desired_status ?? undefined)
  },
  remove: ({ api }, { live }) => removed('archive', api.deployments.archive(live.id)),
})
