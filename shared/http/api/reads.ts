import * as z from 'zod'
import { eventSchema } from '../../core/event.ts'
import { FINDING_TYPES, findingSchema, SEVERITIES } from '../../core/finding.ts'
import type { OpenRequest } from '../../usecases/queries/service-status.ts'
import {
  type StandingResource,
  type StandingSecret,
  type StandingTarget,
  standings,
} from '../../usecases/queries/standings.ts'
import { status } from '../../usecases/queries/status.ts'
import {
  bundleFilter,
  filterFindings,
  filterResources,
  filterSecrets,
  findingFilter,
  historyFilter,
  resourceFilter,
  secretFilter,
} from '../filters.ts'
import { fittingHistory } from '../fitting-history.ts'
import { type Operation, operation } from './operation.ts'
import { pageOf, paging, takePage } from './paging.ts'
import { pauseSchema } from './pause-schema.ts'
import { standingSchema } from './standing-schema.ts'

const time = z.iso.datetime({ offset: true })

const requestSchema = z.object({
  action: z.enum(['reconcile', 'rotate', 'revoke', 'investigate']),
  address: z.string(),
  actor: z.string(),
  at: time,
  trace: z.string().optional().describe('As in the reply that accepted it.'),
  state: z.enum(['queued', 'waiting']),
  reason: z.string().optional().describe('Why it waits.'),
  tries: z.int(),
  next_try: time.describe('The first scheduled run from this time on takes it up.'),
  gives_up_at: time.optional().describe('When it fails, if it still waits. A revocation never does.'),
})

const targetSchema = z.object({
  name: z.string(),
  platform: z.string(),
  last_scan: z.object({ started_at: time, finished_at: time, readable: z.boolean(), resources: z.int() }).optional(),
  pause: pauseSchema.optional(),
  standing: standingSchema,
})

const statusSchema = z.object({
  standing: standingSchema.describe('Of everything together. Its reasons are those that no finding gives.'),
  summary: z.object({
    total: z.int(),
    drift: z.int().describe('Findings that are neither `info` nor silenced.'),
    unreadable: z.int(),
    silenced: z.int(),
    by_severity: z.record(z.enum(SEVERITIES), z.int()),
    by_type: z.record(z.enum(FINDING_TYPES), z.int()),
  }),
  targets: z.array(targetSchema),
  pause: pauseSchema.optional().describe('A pause on the whole service.'),
  pauses: z.array(pauseSchema).describe('Every pause, on the service and on single targets.'),
  requests: z.array(requestSchema).describe('Accepted requests that have no outcome yet, the oldest first.'),
  undelivered: z.int().describe('Events that some destination has yet to take.'),
})

const resourceSchema = z.object({
  address: z.string(),
  bundle: z.string(),
  kind: z.string(),
  mode: z.string(),
  id: z.string().optional().describe('The live id. Absent until it exists, and once it has ended.'),
  version: z.union([z.string(), z.number()]).optional(),
  depends_on: z.array(z.string()),
  secrets: z.array(z.string()),
  standing: standingSchema,
})

const secretSchema = z.object({
  address: z.string(),
  name: z.string(),
  bundle: z.string(),
  location: z.string(),
  issuer: z.string().optional().describe('Absent where someone else supplies the value.'),
  state: z.enum(['empty', 'current', 'rotating', 'revoked']).describe('Of its value alone: see `standing`.'),
  generation: z.int(),
  created_at: time.optional(),
  next_rotation: time.optional(),
  expires_at: time.optional(),
  overlapping: z.int().describe('Older values that still work.'),
  consumers: z.array(
    z.object({
      address: z.string(),
      path: z.string(),
      generation: z.int(),
      behind: z.boolean(),
      standing: standingSchema,
    }),
  ),
  standing: standingSchema,
})

const reading = { method: 'get', status: 200 } as const

export const READS: readonly Operation[] = [
  operation({
    ...reading,
    name: 'status',
    summary: 'Counts of findings, the standing and last scan of each target, pauses, and requests that wait',
    input: bundleFilter.strict(),
    output: statusSchema,
    async run(engine, input) {
      const { standing, summary, targets, pause, pauses, requests, undelivered } = await standings(engine, input)
      return {
        standing,
        summary,
        targets: targets.map(showTarget),
        pause,
        pauses,
        requests: requests.map(showRequest),
        undelivered,
      }
    },
  }),
  operation({
    ...reading,
    name: 'findings',
    summary: 'Open findings, the most severe first',
    input: findingFilter.extend(paging).strict(),
    output: pageOf(findingSchema.extend({ silenced_until: time.optional() })),
    run: async (engine, input) =>
      takePage(
        filterFindings((await status(engine, input)).findings, input),
        ({ severity, address, type }) => `${SEVERITIES.length - SEVERITIES.indexOf(severity)} ${address} ${type}`,
        input,
      ),
  }),
  operation({
    ...reading,
    name: 'resources',
    summary: 'Declared resources, with their standings and live ids',
    input: resourceFilter.extend(paging).strict(),
    output: pageOf(resourceSchema),
    async run(engine, input) {
      const { resources } = await standings(engine, input)
      return takePage(filterResources(resources, input).map(showResource), ({ address }) => address, input)
    },
  }),
  operation({
    ...reading,
    name: 'secrets',
    summary: 'Secrets, with their generations and consumers and never their values',
    input: secretFilter.extend(paging).strict(),
    output: pageOf(secretSchema),
    run: async (engine, input) =>
      takePage(
        filterSecrets((await standings(engine, input)).secrets, input).map(showSecret),
        ({ address }) => address,
        input,
      ),
  }),
  operation({
    ...reading,
    name: 'history',
    summary: 'Events, newest first. A page may be short, even empty, and still not be the last',
    input: historyFilter.extend(paging).strict(),
    output: pageOf(eventSchema),
    async run(engine, input) {
      const { events, cursor } = await fittingHistory(engine, input)
      return { items: events, next_cursor: cursor ?? null }
    },
  }),
]

function showTarget({ lastScan, ...target }: StandingTarget): z.input<typeof targetSchema> {
  if (!lastScan) return target
  const { startedAt, finishedAt, readable, resources } = lastScan
  return { ...target, last_scan: { started_at: startedAt, finished_at: finishedAt, readable, resources } }
}

function showRequest({ nextTry, givesUpAt, ...request }: OpenRequest): z.input<typeof requestSchema> {
  return { ...request, next_try: nextTry, gives_up_at: givesUpAt }
}

function showResource({ dependsOn, ...resource }: StandingResource): z.input<typeof resourceSchema> {
  return { ...resource, depends_on: [...dependsOn] }
}

function showSecret({ createdAt, nextRotation, expiresAt, ...secret }: StandingSecret): z.input<typeof secretSchema> {
  return { ...secret, created_at: createdAt, next_rotation: nextRotation, expires_at: expiresAt }
}
