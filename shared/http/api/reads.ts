import * as z from 'zod'
import { eventSchema } from '../../core/event.ts'
import { FINDING_TYPES, findingSchema, SEVERITIES } from '../../core/finding.ts'
import { history } from '../../usecases/queries/history.ts'
import { listSecrets, type SecretSummary } from '../../usecases/queries/list-secrets.ts'
import { outputs, type ResourceOutput } from '../../usecases/queries/outputs.ts'
import { type OpenRequest, serviceStatus } from '../../usecases/queries/service-status.ts'
import { status, type TargetStatus } from '../../usecases/queries/status.ts'
import {
  filterFindings,
  filterResources,
  filterSecrets,
  findingFilter,
  resourceFilter,
  secretFilter,
} from '../filters.ts'
import { type Operation, operation } from './operation.ts'
import { pageOf, paging, takePage, thatFit } from './paging.ts'
import { pauseSchema } from './pause-schema.ts'

const time = z.iso.datetime({ offset: true })

const requestSchema = z.object({
  action: z.enum(['reconcile', 'rotate', 'revoke']),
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
})

const statusSchema = z.object({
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
})

const secretSchema = z.object({
  address: z.string(),
  name: z.string(),
  bundle: z.string(),
  location: z.string(),
  issuer: z.string().optional().describe('Absent where someone else supplies the value.'),
  state: z.enum(['empty', 'current', 'rotating', 'revoked']),
  generation: z.int(),
  created_at: time.optional(),
  next_rotation: time.optional(),
  expires_at: time.optional(),
  overlapping: z.int().describe('Older values that still work.'),
  consumers: z.array(z.object({ address: z.string(), path: z.string(), generation: z.int(), behind: z.boolean() })),
})

const reading = { method: 'get', status: 200 } as const

export const READS: readonly Operation[] = [
  operation({
    ...reading,
    name: 'status',
    summary: 'Counts of findings, the last scan of each target, pauses, and requests that wait',
    input: secretFilter.pick({ bundle: true }).strict(),
    output: statusSchema,
    async run(engine, input) {
      const { summary, targets, pause, pauses, requests, undelivered } = await serviceStatus(engine, input)
      return {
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
    summary: 'Declared resources, with their live ids',
    input: resourceFilter.extend(paging).strict(),
    output: pageOf(resourceSchema),
    async run(engine, input) {
      const { resources } = await outputs(engine, input)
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
      takePage(filterSecrets(await listSecrets(engine, input), input).map(showSecret), ({ address }) => address, input),
  }),
  operation({
    ...reading,
    name: 'history',
    summary: 'Events, newest first. A page may be short, even empty, and still not be the last',
    input: resourceFilter.pick({ address: true }).extend(paging).strict(),
    output: pageOf(eventSchema),
    async run(engine, input) {
      const asked = await history(engine, input)
      const limit = thatFit(asked.events).length
      const { events, cursor } = limit < asked.events.length ? await history(engine, { ...input, limit }) : asked
      return { items: events, next_cursor: cursor ?? null }
    },
  }),
]

function showTarget({ lastScan, ...target }: TargetStatus): z.input<typeof targetSchema> {
  if (!lastScan) return target
  const { startedAt, finishedAt, ...scan } = lastScan
  return { ...target, last_scan: { started_at: startedAt, finished_at: finishedAt, ...scan } }
}

function showRequest({ nextTry, givesUpAt, ...request }: OpenRequest): z.input<typeof requestSchema> {
  return { ...request, next_try: nextTry, gives_up_at: givesUpAt }
}

function showResource({ dependsOn, ...resource }: ResourceOutput): z.input<typeof resourceSchema> {
  return { ...resource, depends_on: [...dependsOn] }
}

function showSecret({ createdAt, nextRotation, expiresAt, ...secret }: SecretSummary): z.input<typeof secretSchema> {
  return { ...secret, created_at: createdAt, next_rotation: nextRotation, expires_at: expiresAt }
}
