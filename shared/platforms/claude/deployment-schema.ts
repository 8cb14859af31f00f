import { posix } from 'node:path'
import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { type Fields, mapValues, own } from '../../core/data.ts'
import { idOrRef, type Resolved, secretRef } from '../../core/placeholder.ts'
import { agentReference, agentShorthands, expandAgent } from './agent-reference.ts'
import { filesOfEvent, initialEvents, normaliseEvent } from './initial-events.ts'
import { metadata } from './metadata.ts'
import { schedule } from './schedule.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'

const mountPath = z.string().min(1).nullish()

const resource = z.discriminatedUnion('type', [
  z.strictObject({
    type: z.literal('github_repository'),
    url: z
      .string()
      .regex(/^https:\/\/[^\s/@]+\/\S+$/, 'write an https URL with no credentials, such as https://github.com/acme/app')
      .refine((url) => !url.endsWith('.git'), 'leave .git off the URL'),
    authorization_token: secretRef.optional(),
    checkout: z
      .discriminatedUnion('type', [
        z.strictObject({ type: z.literal('branch'), name: z.string().min(1) }),
        z.strictObject({ type: z.literal('commit'), sha: z.string().min(1) }),
      ])
      .nullish(),
    mount_path: mountPath,
  }),
  z.strictObject({ type: z.literal('file'), file_id: z.string().min(1), mount_path: mountPath }),
  z.strictObject({
    type: z.literal('memory_store'),
    memory_store_id: idOrRef,
    access: z.enum(['read_write', 'read_only']).nullish(),
    instructions: z.string().max(4096).nullish(),
  }),
])
type Resource = z.infer<typeof resource>

const CENTS = 'write whole cents as text, such as "2500" for $25'

export const deploymentSchema = z.strictObject({
  name: z.string().min(1).optional().describe("Defaults to the declaration's name."),
  description: z.string().nullish().describe('What the deployment does.'),
  agent: z.union([...agentShorthands, agentReference]).describe('The agent to run, pinned to one version.'),
  environment_id: idOrRef.describe('Where its sessions run.'),
  initial_events: initialEvents.describe('What each session is told at its start, in order.'),
  schedule: schedule.nullish().describe('When it runs. Without one, it runs only on request.'),
  resources: z.array(resource).max(500).optional().describe('Repositories, files and memory stores to mount.'),
  vault_ids: z.array(idOrRef).max(50).optional().describe('Vaults to take credentials from. The first match wins.'),
  budget: z
    .strictObject({
      type: z.literal('limit'),
      max_list_cost: z.strictObject({ amount: z.string().regex(/^(0|[1-9]\d*)$/, CENTS), currency: z.literal('USD') }),
    })
    .nullish()
    .describe('The most that one session may spend.'),
  async_tools: z
    .strictObject({ type: z.enum(['enabled', 'disabled']) })
    .optional()
    .describe('Whether the agent works on while its tool calls run. Defaults to disabled.'),
  desired_status: z.enum(['active', 'paused']).optional().describe('Whether its schedule fires. Defaults to active.'),
  metadata,
})
export type Deployment = z.infer<typeof deploymentSchema>
export type DeploymentSpec = Deployment & Required<Pick<Deployment, 'name' | 'async_tools' | 'resources'>>
export type MatchesSdk = Same<Shape<Omit<Deployment, 'desired_status'>>, Shape<Body<Beta.DeploymentCreateParams>>>

export function normaliseDeployment(declared: Deployment, name: string): DeploymentSpec {
  return {
    ...declared,
    name: declared.name ?? name,
    agent: expandAgent(declared.agent),
    initial_events: declared.initial_events.map(normaliseEvent),
    resources: (declared.resources ?? []).map(normaliseResource),
    vault_ids: declared.vault_ids ?? [],
    async_tools: declared.async_tools ?? { type: 'disabled' },
    desired_status: declared.desired_status ?? 'active',
    metadata: declared.metadata ?? {},
  }
}

function normaliseResource(given: Resource): Resource {
  return { ...given, ...mapValues(defaultsOf(given), (value, name) => own<unknown>(given, name) ?? value) }
}

export function defaultsOf(given: Resource | Resolved<Resource>): Fields {
  switch (given.type) {
    case 'github_repository':
      return { mount_path: `/workspace/${posix.basename(given.url)}` }
    case 'file':
      return { mount_path: `/mnt/session/uploads/${given.file_id}` }
    case 'memory_store':
      return { access: 'read_write' }
    default:
      return {}
  }
}

export function filesOf({ resources = [], initial_events }: Deployment): string[] {
  return [
    ...resources.flatMap((mounted) => (mounted.type === 'file' ? mounted.file_id : [])),
    ...initial_events.flatMap(filesOfEvent),
  ]
}
