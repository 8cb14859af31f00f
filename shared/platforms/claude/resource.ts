import type { Fields } from '../../core/data.ts'
import type { Live, Removal, RemovalVerb } from '../../core/kind.ts'
import { MARKER_KEY, MAX_PAIRS, type Metadata, metadataPatch } from './metadata.ts'
import { type Call, malformed, one, unlessNotFound } from './reply.ts'

/** What every kind but the skill has. */
interface Archivable {
  id: string
  created_at: string
  updated_at: string
  archived_at: string | null
  metadata: Metadata
}

export function liveOf(item: Archivable, name: string, spec: Fields, unknown: Live['unknown']): Live {
  const revision = Date.parse(item.updated_at)
  if (typeof name !== 'string' || Number.isNaN(revision)) throw malformed(`in ${item.id}`)
  const { [MARKER_KEY]: marker, ...metadata } = item.metadata ?? {}
  return {
    id: item.id,
    name,
    spec: { ...spec, metadata },
    unknown,
    marker,
    unmarkable: Object.keys(metadata).length >= MAX_PAIRS || undefined,
    ended: item.archived_at ? 'archived' : undefined,
    revision,
    createdAt: item.created_at,
    updatedAt: item.updated_at,
  }
}

export async function found<Item>(call: Call<Item>, toLive: (item: Item) => Live): Promise<Live | undefined> {
  const item = await unlessNotFound(one(call))
  return item === undefined ? undefined : toLive(item)
}

type Patch<Spec> = {
  [K in Exclude<keyof Spec, 'metadata'>]?: undefined extends Spec[K] ? Spec[K] | null : Spec[K]
} & { metadata: Record<string, string | null> }

/** An update's body: the fields that are to be sent, null for one that is to be cleared, and the marker. */
export function patchOf<Spec extends Fields & { metadata?: Metadata }>(update: {
  spec: Spec
  live: Live
  fields: ReadonlySet<string>
  marker: string
}): Patch<Spec> {
  const { spec, live, fields, marker } = update
  return {
    ...Object.fromEntries([...fields].map((field) => [field, spec[field] ?? null])),
    metadata: metadataPatch(live, fields.has('metadata') ? (spec.metadata ?? {}) : undefined, marker),
  } as Patch<Spec>
}

/** What is gone already counts as removed. */
export async function removed(verb: RemovalVerb, call: Call<unknown>): Promise<RemovalVerb> {
  await unlessNotFound(one(call))
  return verb
}

export function archiveOrDelete(
  collection: Record<'archive' | 'delete', (id: string) => Call<unknown>>,
  { live, verb }: Removal,
): Promise<RemovalVerb> {
  return verb === 'delete' ? removed(verb, collection.delete(live.id)) : removed('archive', collection.archive(live.id))
}
