import * as z from 'zod'
import { omit } from '../core/data.ts'
import { once } from '../core/once.ts'
import { type Layer, merged, Table } from '../core/table.ts'
import { LISTS, lengthIfKept, type Page, type PlainPage, pageFrom, pageSchema, TABLES } from './page.ts'
import { clockKeys, type TimedPage } from './wrong-clock.ts'

// A page is stored as one small head, which a conditional write swaps. A section that has outgrown the head is a stack
// of chunks that never change, with its latest changes in the head. So a write moves about as much as it changes.

/** How many entries of a section stay in the head, before they go into a chunk. */
export const HEAD_ENTRIES = 16

const SECTIONS = [...TABLES, ...LISTS] as const
export type Section = (typeof SECTIONS)[number]

const changesOf = <Entry extends z.ZodType>(entry: Entry) => z.array(z.tuple([z.string(), entry.nullable()]))

/** The entries of one layer, as a chunk and as the head hold them. */
export const changesSchemas = once(() => {
  const { shape } = pageSchema
  return {
    bindings: changesOf(shape.bindings.valueType),
    intents: changesOf(shape.intents.valueType),
    attempts: changesOf(shape.attempts.valueType),
    secrets: changesOf(shape.secrets.valueType),
    findings: changesOf(shape.findings.valueType),
    comparisons: changesOf(shape.comparisons.unwrap().valueType),
    outbox: changesOf(shape.outbox.element),
    renames: changesOf(shape.renames.unwrap().element),
    spent: changesOf(z.string()),
  } satisfies Record<Section, z.ZodType>
})

/** A large layer takes several objects, which are numbered from 0. */
export const chunkSchema = z.object({ id: z.string().regex(/^[\w-]+$/), parts: z.int().min(1).max(10_000) })
export type Chunk = z.infer<typeof chunkSchema>

export interface Stack {
  /** Oldest first. */
  chunks: Chunk[]
  recent: [string, unknown][]
}
export type Stacks = Partial<Record<Section, Stack>>

/** A section is either whole under its own key, or in `stacked`. */
export type Head = Partial<PlainPage> & Omit<TimedPage, 'page'> & { stacked?: Stacks }

const REQUIRED = ['bindings', 'intents', 'attempts', 'secrets', 'findings', 'outbox'] as const

export const headSchema = once((): z.ZodType<Head> => {
  const stacks = SECTIONS.map((section) => {
    const stack = z.object({ chunks: z.array(chunkSchema), recent: changesSchemas()[section] })
    return [section, stack.optional()] as const
  })
  const optional = Object.fromEntries(REQUIRED.map((section) => [section, pageSchema.shape[section].optional()]))
  const keys = { ...optional, ...clockKeys, stacked: z.object(Object.fromEntries(stacks)).optional() }
  // A page of an earlier format is all head, and a compiled schema is quicker to read that many entries.
  return z.compile(pageSchema.extend(keys))
})

export function sectionLostFrom(head: Head): Section | undefined {
  return REQUIRED.find((section) => !head[section] && !head.stacked?.[section])
}

/** A page, with the layers that it is stored as. */
export interface StoredPage extends TimedPage {
  /** Each list that is stacked, by the keys of its entries. */
  lists: Partial<Record<Section, Table<unknown>>>
  chunks: ReadonlyMap<Layer<unknown>, Chunk>
}

export function nothingStored(): StoredPage {
  return { page: pageFrom({}), lists: {}, chunks: new Map() }
}

export function stacksIn({ stacked = {} }: Pick<Head, 'stacked'>): [Section, Stack][] {
  return SECTIONS.flatMap((section) => (stacked[section] ? [[section, stacked[section]]] : []))
}

/** `layers` has the layer of each chunk that the head names, by id. */
export function assemble(head: Head, layers: ReadonlyMap<string, Layer<unknown>>): StoredPage {
  const { savedAt, correction, stacked: _stacked, ...plain } = head
  const page = pageFrom(plain)
  const lists: StoredPage['lists'] = {}
  const chunks = new Map<Layer<unknown>, Chunk>()
  for (const [section, stack] of stacksIn(head)) {
    const stored = stack.chunks.map((chunk) => [layers.get(chunk.id) ?? new Map(), chunk] as const)
    for (const [layer, chunk] of stored) chunks.set(layer, chunk)
    const table = Table.ofLayers([...stored.map(([layer]) => layer), new Map(stack.recent)])
    if (isList(section)) lists[section] = table
    Object.assign(page, { [section]: isList(section) ? [...table.values()] : table })
  }
  return { page, savedAt, correction, lists, chunks }
}

/** Gives a chunk for a layer that has none yet. */
export type NewChunk = (layer: Layer<unknown>) => Chunk

/**
 * How a page is to be stored in place of `before`. Of the chunks that exist, it names only those that `before` does,
 * since any other may be about to be collected.
 */
export function layOut(
  timed: TimedPage,
  before: StoredPage,
  newChunk: NewChunk,
  headEntries: number,
): { head: object; stored: StoredPage } {
  const { page, savedAt, correction } = timed
  const stacked: Stacks = {}
  const lists: StoredPage['lists'] = {}
  const chunks = new Map<Layer<unknown>, Chunk>()
  for (const section of SECTIONS) {
    if ((isList(section) ? (page[section]?.length ?? 0) : page[section].size) <= headEntries) continue
    const table = isList(section) ? tableOf(page, section, before) : page[section]
    const layers: readonly Layer<unknown>[] = table.layers
    const cut = layers.findLastIndex((layer) => layer.size > headEntries || before.chunks.has(layer)) + 1
    for (const layer of layers.slice(0, cut)) chunks.set(layer, before.chunks.get(layer) ?? newChunk(layer))
    stacked[section] = {
      chunks: layers.slice(0, cut).flatMap((layer) => chunks.get(layer) ?? []),
      recent: [...merged(layers.slice(cut))],
    }
    if (isList(section)) lists[section] = table
  }
  const moved = Object.keys(stacked)
  const head = { ...(moved.length > 0 && { stacked }), ...omit(page, moved), savedAt, correction }
  return { head, stored: { ...timed, lists, chunks } }
}

type List = (typeof LISTS)[number]

function isList(section: Section): section is List {
  return LISTS.some((list) => list === section)
}

/** The entries from `start` on. */
function keyed({ outbox, renames = [], spent = [] }: Page, list: List, start: number): Map<string, unknown> {
  if (list === 'outbox') return new Map(outbox.slice(start).map((entry) => [entry.event.id, entry]))
  if (list === 'renames') return new Map(renames.slice(start).map((one) => [`${one.at} ${one.from} ${one.to}`, one]))
  return new Map(spent.slice(start).map((fingerprint) => [fingerprint, fingerprint]))
}

/** The list as it was stored, with what has changed on top. One that was put in another order starts afresh. */
function tableOf(page: Page, list: List, before: StoredPage): Table<unknown> {
  const stored = before.lists[list]
  const table = stored?.copy() ?? new Table<unknown>()
  const kept = stored ? lengthIfKept(page[list] ?? [], before.page[list] ?? []) : 0
  const entries = keyed(page, list, kept)
  if (kept === 0) for (const key of table.keys()) if (!entries.has(key)) table.delete(key)
  for (const [key, entry] of entries) table.set(key, entry)
  const order = entries.keys()
  return kept > 0 || [...table.keys()].every((key) => key === order.next().value) ? table : new Table(entries)
}
