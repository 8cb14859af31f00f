import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { defineKind, type Live } from '../../core/kind.ts'
import type { Client } from './client.ts'
import { omitDefaults } from './defaults.ts'
import { listOf } from './lists.ts'
import { marked, metadata } from './metadata.ts'
import { PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { one } from './reply.ts'
import { archiveOrDelete, found, liveOf, patchOf } from './resource.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { unknownFields } from './unknown-fields.ts'

const schema = z.strictObject({
  name: z
    .string()
    .min(1)
    .max(255)
    .regex(/^\P{Cc}*$/u, 'write the name on one line, without control characters')
    .optional()
    .describe("Also decides where the store is mounted. Defaults to the declaration's name."),
  description: z.string().max(1024).optional().describe('Tells the agent what the store holds.'),
  metadata,
})
type MemoryStore = z.infer<typeof schema>
export type MatchesSdk = Same<Shape<MemoryStore>, Shape<Body<Beta.MemoryStoreCreateParams>>>

/** Only '' clears a store's description. */
function normalise(declared: MemoryStore, name: string): Required<MemoryStore> {
  return { name: declared.name ?? name, description: declared.description ?? '', metadata: declared.metadata ?? {} }
}

const declarable = projection(schema)

function toLive(item: Beta.BetaManagedAgentsMemoryStore): Live {
  return liveOf(item, item.name, normalise(item, item.name), unknownFields({}, item, declarable(item)))
}

export const memoryStore = defineKind<Client, MemoryStore, Required<MemoryStore>>({
  name: 'claude.memory_store',
  summary: 'A folder of memories that outlives sessions. What it holds is not managed.',
  schema,
  traits: {},
  normalise,
  identity: (spec) => String(spec.name),
  recognisedBy: 'marker',
  removals: ['archive', 'delete'],

  list: (reader) =>
    listOf(
      reader,
      'claude.memory_store',
      (cursor) => reader.client.api.memoryStores.list({ ...cursor, limit: PAGE }),
      toLive,
    ),
  get: ({ client }, id) => found(client.api.memoryStores.retrieve(id), toLive),
  create: ({ api }, { spec, marker }) =>
    one(api.memoryStores.create(marked(omitDefaults(spec, { description: '' }), marker))).then(toLive),
  update: ({ api }, update) => one(api.memoryStores.update(update.live.id, patchOf(update))).then(toLive),
  remove: ({ api }, removal) => archiveOrDelete(api.memoryStores, removal),
})
