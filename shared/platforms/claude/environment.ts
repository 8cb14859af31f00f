import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { isEmpty } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'
import { defineKind, type Live, type Warning } from '../../core/kind.ts'
import type { Client } from './client.ts'
import { omitDefaults } from './defaults.ts'
import { listOf } from './lists.ts'
import { marked, metadata } from './metadata.ts'
import { LARGE_PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { one } from './reply.ts'
import { archiveOrDelete, found, liveOf, patchOf } from './resource.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { unknownFields } from './unknown-fields.ts'
import { widensNetwork } from './widening.ts'

const MANAGERS = ['apt', 'cargo', 'gem', 'go', 'npm', 'pip'] as const

const names = z.array(z.string().min(1)).nullish()

const cloud = z
  .strictObject({
    type: z.literal('cloud'),
    networking: z
      .discriminatedUnion('type', [
        z.strictObject({ type: z.literal('unrestricted') }),
        z.strictObject({
          type: z.literal('limited'),
          allowed_hosts: names,
          allow_mcp_servers: z.boolean().nullish(),
          allow_package_managers: z.boolean().nullish(),
        }),
      ])
      .nullish(),
    packages: z
      .strictObject({
        type: z.literal('packages').optional(),
        ...{ apt: names, cargo: names, gem: names, go: names, npm: names, pip: names },
      })
      .nullish(),
  })
  .refine(
    ({ networking, packages }) =>
      networking?.type !== 'limited' ||
      networking.allow_package_managers ||
      MANAGERS.every((manager) => isEmpty(packages?.[manager])),
    { path: ['packages'], error: 'under limited networking, packages need allow_package_managers: true' },
  )

const schema = z.strictObject({
  name: z.string().min(1).optional().describe("Defaults to the declaration's name."),
  description: z.string().nullish().describe('What the environment is for.'),
  config: z
    .discriminatedUnion('type', [cloud, z.strictObject({ type: z.literal('self_hosted') })])
    .nullish()
    .describe('Where sessions run. Defaults to the cloud, with unrestricted networking and no packages.'),
  scope: z
    .enum(['organization', 'account'])
    .nullish()
    .describe('Who sees it. The default depends on the organization.'),
  metadata,
})
export type Environment = z.infer<typeof schema>
type Spec = Environment & { name: string }
export type MatchesSdk = Same<Shape<Environment>, Shape<Body<Beta.EnvironmentCreateParams>>>

/** An update keeps whatever it leaves out, so every switch and list is spelt out. */
function normaliseCloud({ networking, packages }: z.infer<typeof cloud>): z.infer<typeof cloud> {
  return {
    type: 'cloud',
    networking:
      networking?.type === 'limited'
        ? {
            type: 'limited',
            allowed_hosts: networking.allowed_hosts ?? [],
            allow_mcp_servers: networking.allow_mcp_servers ?? false,
            allow_package_managers: networking.allow_package_managers ?? false,
          }
        : (networking ?? { type: 'unrestricted' }),
    packages: Object.fromEntries(MANAGERS.map((manager) => [manager, packages?.[manager] ?? []])),
  }
}

function normalise(declared: Environment, name: string): Spec {
  const config = declared.config ?? { type: 'cloud' }
  return {
    ...declared,
    name: declared.name ?? name,
    config: config.type === 'cloud' ? normaliseCloud(config) : config,
    metadata: declared.metadata ?? {},
  }
}

const NO_PACKAGES = Object.fromEntries(MANAGERS.map((manager) => [manager, []]))
const NO_ACCESS = { allowed_hosts: [], allow_mcp_servers: false, allow_package_managers: false }

/** An environment without the defaults in its config, but for those that reset what is `stored`. */
function toSend(spec: Spec, stored?: Environment['config']): Spec {
  if (spec.config?.type !== 'cloud') return spec
  const before = stored?.type === 'cloud' ? stored : undefined
  const config = omitDefaults(spec.config, { networking: { type: 'unrestricted' }, packages: NO_PACKAGES }, before)
  const networking = config.networking && omitDefaults(config.networking, NO_ACCESS, before?.networking)
  const packages = config.packages && omitDefaults(config.packages, NO_PACKAGES, before?.packages)
  return { ...spec, config: { ...config, networking, packages } }
}

const BAD_HOST =
  'no host matches an entry with a scheme, a port or a path: write a bare hostname, such as api.example.com, or *.example.com'
const EMPTY_VALUE =
  'Claude deletes a key of an environment that is updated to "", so this can never be held: give it a value, or leave it out'

function warnings(declared: Environment | null | undefined): Warning[] {
  const networking = declared?.config?.type === 'cloud' ? declared.config.networking : undefined
  const hosts = (networking?.type === 'limited' && networking.allowed_hosts) || []
  return [
    ...hosts.flatMap((host, at) =>
      /[:/]/.test(host) ? { path: ['config', 'networking', 'allowed_hosts', at], message: BAD_HOST } : [],
    ),
    ...Object.entries(declared?.metadata ?? {}).flatMap(([key, value]) =>
      value === '' ? { path: ['metadata', key], message: EMPTY_VALUE } : [],
    ),
  ]
}

const declarable = projection(schema)

function toLive(item: Beta.BetaEnvironment): Live {
  const known = declarable(item)
  return liveOf(item, item.name, normalise(known, item.name), unknownFields(environment.traits, item, known))
}

export const environment = defineKind<Client, Environment, Spec>({
  name: 'claude.environment',
  summary: 'The container in which sessions run: its networking and packages.',
  schema,
  traits: {
    'config.type': { immutable: true },
    'config.networking': { widens: widensNetwork },
    'config.networking.allowed_hosts': { unordered: true },
    ...Object.fromEntries(MANAGERS.map((manager) => [`config.packages.${manager}`, { unordered: true }])),
    scope: { platformPicks: 'remembered', widens: ({ live }) => live === 'organization' },
  },
  normalise,
  warnings,
  identity: (spec) => String(spec.name),
  recognisedBy: 'marker',
  removals: ['archive', 'delete'],

  list: (reader) =>
    listOf(
      reader,
      'claude.environment',
      (cursor) => reader.client.api.environments.list({ ...cursor, limit: LARGE_PAGE }),
      toLive,
    ),
  get: ({ client }, id) => found(client.api.environments.retrieve(id), toLive),
  create: ({ api }, { spec, marker }) =>
    one(api.environments.create(marked(omitDefaults(toSend(spec), { config: { type: 'cloud' } }), marker))).then(
      toLive,
    ),
  update({ api }, update) {
    const spec = toSend(update.spec, (update.live.spec as Spec).config)
    return one(api.environments.update(update.live.id, patchOf({ ...update, spec }))).then(toLive)
  },
  remove: ({ api }, removal) =>
    archiveOrDelete(api.environments, removal).catch((error: unknown) => {
      const inUse = removal.verb === 'delete' && error instanceof RemoteError && error.status === 409
      if (!inUse) throw error
      return archiveOrDelete(api.environments, { ...removal, verb: 'archive' })
    }),
})
