import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { defineKind, type Live, type Reader } from '../../core/kind.ts'
import type { Client } from './client.ts'
import { listOf } from './lists.ts'
import { marked, metadata } from './metadata.ts'
import { PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { one } from './reply.ts'
import { archiveOrDelete, found, liveOf, patchOf } from './resource.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { unknownFields } from './unknown-fields.ts'

const schema = z.strictObject({
  display_name: z.string().min(1).max(255).optional().describe("Defaults to the declaration's name."),
  metadata,
})
type Vault = z.infer<typeof schema>
export type MatchesSdk = Same<Shape<Vault>, Shape<Body<Beta.VaultCreateParams>>>

/** Read once, though the engine lists vaults again to find the parents of credentials. */
function allVaults(reader: Reader<Client>): Promise<Live[]> {
  return listOf(reader, 'claude.vault', (cursor) => reader.client.api.vaults.list({ ...cursor, limit: PAGE }), toLive)
}

const declarable = projection(schema)

function toLive(item: Beta.BetaManagedAgentsVault): Live {
  return liveOf(item, item.display_name, { display_name: item.display_name }, unknownFields({}, item, declarable(item)))
}

export const vault = defineKind<Client, Vault, Required<Vault>>({
  name: 'claude.vault',
  summary: 'A set of credentials that sessions can use.',
  schema,
  traits: {},
  normalise: (declared, name) => ({ display_name: declared.display_name ?? name, metadata: declared.metadata ?? {} }),
  identity: (spec) => String(spec.display_name),
  recognisedBy: 'marker',
  removals: ['archive', 'delete'],

  list: (reader) => reader.once(allVaults),
  get: ({ client }, id) => found(client.api.vaults.retrieve(id), toLive),
  create: ({ api }, { spec, marker }) => one(api.vaults.create(marked(spec, marker))).then(toLive),
  update: ({ api }, update) => one(api.vaults.update(update.live.id, patchOf(update))).then(toLive),
  remove: ({ api }, removal) => archiveOrDelete(api.vaults, removal),
})
