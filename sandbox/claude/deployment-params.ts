import { posix } from 'node:path'
import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { Metadata, MetadataPatch } from './metadata.ts'
import { AgentParams } from './multiagent.ts'

const Text = z.strictObject({ type: z.literal('text'), text: z.string().min(1) })
const Base64 = z.strictObject({ type: z.literal('base64'), media_type: z.string(), data: z.string() })
const Link = z.strictObject({ type: z.literal('url'), url: z.string() })
const File = z.strictObject({ type: z.literal('file'), file_id: z.string() })
const Plain = z.strictObject({ type: z.literal('text'), media_type: z.literal('text/plain'), data: z.string() })

const Block = z.discriminatedUnion('type', [
  Text,
  z.strictObject({ type: z.literal('redacted') }),
  z.strictObject({ type: z.literal('image'), source: z.discriminatedUnion('type', [Base64, Link, File]) }),
  z.strictObject({
    type: z.literal('document'),
    source: z.discriminatedUnion('type', [Base64, Plain, Link, File]),
    title: z.string().nullish(),
    context: z.string().nullish(),
  }),
])

export const UserMessage = z.strictObject({ type: z.literal('user.message'), content: z.array(Block).min(1) })

const Event = z.discriminatedUnion('type', [
  UserMessage,
  z.strictObject({ type: z.literal('system.message'), content: z.array(Text).min(1) }),
  z.strictObject({
    type: z.literal('user.define_outcome'),
    description: z.string().min(1),
    rubric: z.discriminatedUnion('type', [
      File,
      z.strictObject({ type: z.literal('text'), content: z.string().max(262_144) }),
    ]),
    max_iterations: z
      .int()
      .min(1)
      .max(20)
      .nullish()
      .transform((count) => count ?? 3),
  }),
])

const Events = z
  .array(Event)
  .min(1)
  .max(50)
  .refine(
    (events) =>
      events.every(
        ({ type }, at) =>
          type !== 'system.message' || (at === events.length - 1 && events[at - 1]?.type === 'user.message'),
      ),
    'a system.message must come last, right after a user.message',
  )

export const Resource = z.discriminatedUnion('type', [
  z
    .strictObject({
      type: z.literal('github_repository'),
      url: z.string().regex(/^https:\/\/(www\.)?github\.com\/\S+(?<!\.git)$/i, 'expected a GitHub URL without .git'),
      authorization_token: z.string().min(1).optional(),
      checkout: z
        .discriminatedUnion('type', [
          z.strictObject({ type: z.literal('branch'), name: z.string().min(1) }),
          z.strictObject({ type: z.literal('commit'), sha: z.string().min(1) }),
        ])
        .nullable()
        .default(null),
      mount_path: z.string().nullish(),
    })
    .transform((repo) => ({ ...repo, mount_path: repo.mount_path ?? `/workspace/${posix.basename(repo.url)}` })),
  File.extend({ mount_path: z.string().nullish() }).transform((file) => ({
    ...file,
    mount_path: file.mount_path ?? `/mnt/session/uploads/${file.file_id}`,
  })),
  z.strictObject({
    type: z.literal('memory_store'),
    memory_store_id: z.string(),
    access: z
      .enum(['read_write', 'read_only'])
      .nullish()
      .transform((access) => access ?? 'read_write'),
    instructions: z.string().max(4096).nullable().default(null),
  }),
])
export type Resource = z.output<typeof Resource>

export function withoutToken(resource: Resource): Beta.BetaManagedAgentsDeployment['resources'][number] {
  if (resource.type !== 'github_repository') return resource
  const { authorization_token: _, ...shown } = resource
  return shown
}

const Budget = z.strictObject({
  type: z.literal('limit'),
  max_list_cost: z.strictObject({
    amount: z.string().regex(/^(0|[1-9]\d*)$/, 'expected whole cents'),
    currency: z.literal('USD'),
  }),
})

const required = { name: z.string().min(1), agent: AgentParams, environment_id: z.string(), initial_events: Events }

export const Create = z.strictObject({
  ...required,
  description: z.string().nullish(),
  async_tools: z
    .union([z.strictObject({ type: z.literal('enabled') }), z.strictObject({ type: z.literal('disabled') })])
    .optional(),
  budget: Budget.nullish(),
  resources: z.array(Resource).max(500).nullish(),
  schedule: z.strictObject({ type: z.literal('cron'), expression: z.string(), timezone: z.string().min(1) }).nullish(),
  vault_ids: z.array(z.string()).max(50).nullish(),
  metadata: Metadata,
})

export const Update = Create.partial().extend({ metadata: MetadataPatch })
