import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { archive, create, find, findWritable, remove, sentOr, update } from './lifecycle.ts'
import { Metadata, MetadataPatch, mergeMetadata } from './metadata.ts'
import { page } from './paging.ts'
import type { ClaudeEnv } from './workspace.ts'

type Config = Beta.BetaEnvironment['config']
type Networking = Beta.BetaCloudConfig['networking']

const names = z.array(z.string().min(1)).nullish()
const NetworkingParams = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('unrestricted') }),
  z.strictObject({
    type: z.literal('limited'),
    allowed_hosts: names,
    allow_mcp_servers: z.boolean().nullish(),
    allow_package_managers: z.boolean().nullish(),
  }),
])
const PackagesParams = z.strictObject({
  type: z.literal('packages').optional(),
  ...{ apt: names, cargo: names, gem: names, go: names, npm: names, pip: names },
})
const ConfigParams = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('self_hosted') }),
  z.strictObject({
    type: z.literal('cloud'),
    networking: NetworkingParams.nullish(),
    packages: PackagesParams.nullish(),
  }),
])

const Update = z.strictObject({
  name: z.string().min(1).nullish(),
  description: z.string().nullish(),
  scope: z.enum(['organization', 'account']).nullish(),
  config: ConfigParams.nullish(),
  metadata: MetadataPatch,
})
const Create = Update.extend({ name: z.string().min(1), metadata: Metadata })

function mergeNetworking(sent: z.output<typeof NetworkingParams>, stored?: Networking): Networking {
  if (sent.type === 'unrestricted') return sent
  const kept = stored?.type === 'limited' ? stored : undefined
  return {
    type: 'limited',
    allowed_hosts: sent.allowed_hosts ?? kept?.allowed_hosts ?? [],
    allow_mcp_servers: sent.allow_mcp_servers ?? kept?.allow_mcp_servers ?? false,
    allow_package_managers: sent.allow_package_managers ?? kept?.allow_package_managers ?? false,
  }
}

function mergeConfig(sent: z.output<typeof ConfigParams>, stored?: Config): Config {
  if (stored && stored.type !== sent.type) {
    refuse(400, `config.type: cannot change from ${stored.type}`, { code: 'invalid_config_type_change' })
  }
  if (sent.type === 'self_hosted') return sent
  const kept = stored?.type === 'cloud' ? stored : undefined
  const networking = mergeNetworking(sent.networking ?? kept?.networking ?? { type: 'unrestricted' }, kept?.networking)
  const { apt, cargo, gem, go, npm, pip } = sent.packages ?? kept?.packages ?? {}
  const lists = { apt: apt ?? [], cargo: cargo ?? [], gem: gem ?? [], go: go ?? [], npm: npm ?? [], pip: pip ?? [] }
  if (networking.type === 'limited' && !networking.allow_package_managers && Object.values(lists).flat().length > 0) {
    refuse(400, 'config.packages: limited networking needs allow_package_managers')
  }
  return { type: 'cloud', networking, packages: { type: 'packages', ...lists } }
}

export const environments = new Hono<ClaudeEnv>()
  .post('/', ({ env: { workspace, request } }) => {
    const sent = parse(Create, request.body)
    return Response.json(
      create(workspace, workspace.environments, {
        type: 'environment',
        ...workspace.newRow('env'),
        name: sent.name,
        description: sent.description ?? null,
        scope: sent.scope ?? 'organization',
        config: mergeConfig(sent.config ?? { type: 'cloud' }),
        metadata: mergeMetadata({}, sent.metadata),
      }),
    )
  })
  .get('/', ({ env: { workspace, request } }) =>
    Response.json(page(workspace.environments, request.query, { maxLimit: 1000, filters: ['include_archived'] })),
  )
  .get('/:id', ({ env: { workspace }, req }) => Response.json(find(workspace.environments, req.param('id'))))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.environments, req.param('id'))
    const sent = parse(Update, request.body)
    return Response.json(
      update(workspace, workspace.environments, {
        ...stored,
        name: sent.name ?? stored.name,
        description: sentOr(sent.description, stored.description),
        scope: sent.scope ?? stored.scope,
        config: sent.config ? mergeConfig(sent.config, stored.config) : stored.config,
        metadata: mergeMetadata(stored.metadata, sent.metadata, { emptyDeletes: true }),
      }),
    )
  })
  .post('/:id/archive', ({ env: { workspace }, req }) =>
    Response.json(archive(workspace, workspace.environments, find(workspace.environments, req.param('id')))),
  )
  .delete('/:id', ({ env: { workspace }, req }) => {
    const { id } = find(workspace.environments, req.param('id'))
    const user = workspace.deployments.in(id).find((deployment) => deployment.archived_at === null)
    if (user) refuse(409, `${id} is in use by ${user.id}`)
    return Response.json({ ...remove(workspace, workspace.environments, id), environment_id: id })
  })
