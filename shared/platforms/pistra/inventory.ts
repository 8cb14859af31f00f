import { type Fields, isFields } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'
import type { Note, Reader } from '../../core/kind.ts'
import { type PistraClient, routeAdvice, type StoredSource } from './client.ts'
import { COLLECTIONS, entriesIn, isNamed } from './deployment.ts'
import { BadYaml, parseYaml, type Yaml } from './yaml-text.ts'

const MAX_READS = 4
export const KINDS_IN_SOURCES = ['pistra.source', 'pistra.object', 'pistra.field']

export interface Source {
  name: string
  revision: number
  document: Fields
}

/** Every source of a gateway. */
export interface Inventory {
  sources: readonly Source[]
  /** The source that holds each object and field. */
  holders: ReadonlyMap<string, string>
}

/** The id of a source, or of an entry in one. */
export function idOf(source: string, ...entry: string[]): string {
  return [encodeURIComponent(source), ...entry].join('/')
}

/** One list and one read of each source, shared by all kinds. */
export async function readInventory(reader: Reader<PistraClient>): Promise<Inventory> {
  const { client } = reader
  const listed = new Map((await client.listSources()).map(({ name, revision }) => [name, revision]))
  // A bound source is read even when the list leaves it out, since it is gone only if a direct read agrees.
  const floors = new Map(listed)
  for (const { id, revision = 0 } of KINDS_IN_SOURCES.flatMap((kind) => reader.bound(kind))) {
    const name = decodeURIComponent(id.split('/')[0] ?? '')
    floors.set(name, Math.max(revision, floors.get(name) ?? 0))
  }

  const reads = [...floors].map(async ([name, floor]): Promise<Source[]> => {
    const stored = await readSource(client, name, floor)
    return stored ? [{ name, revision: stored.revision, document: parseSource(name, stored).document }] : []
  })
  const sources = (await Promise.all(reads)).flat()
  const holders = sources.flatMap(({ name, document }) => entriesIn(document).map((entry) => [entry, name] as const))
  return { sources, holders: new Map(holders) }
}

/** A source at revision `floor` or later, since a node may lag a write. Undefined once the list agrees that it is gone. */
export async function readSource(client: PistraClient, name: string, floor = 0): Promise<StoredSource | undefined> {
  let stored = await client.getSource(name)
  for (let reads = 1; reads < MAX_READS && (stored?.revision ?? 0) < floor; reads++) {
    await client.backOff(reads)
    stored = await client.getSource(name)
  }
  if (stored && stored.revision < floor) {
    throw new RemoteError(`Pistra still shows source ${name} as it was before its latest write. Try again shortly.`)
  }
  if (!stored && (await client.isListed(name))) {
    throw new RemoteError(`Pistra lists source ${name}, but answers 404 when it is read. ${routeAdvice('get_source')}`)
  }
  return stored
}

export function parseSource(name: string, stored: StoredSource | undefined): Yaml & { document: Fields } {
  try {
    const yaml = parseYaml(stored?.document ?? '')
    const document = yaml.data ?? {}
    if (!isFields(document)) throw new BadYaml('it is not a mapping')
    const odd = COLLECTIONS.find((collection) => !isNamedList(document[collection] ?? []))
    if (odd) throw new BadYaml(`${odd} is not a list of named objects`)
    return { ...yaml, document }
  } catch (error) {
    if (!(error instanceof BadYaml)) throw error
    throw new RemoteError(`Pistra's source ${name} cannot be read: ${error.message}. Ask its owner to correct it.`)
  }
}

export function isNamedList(value: unknown): boolean {
  return Array.isArray(value) && value.every(isNamed)
}

export function heldElsewhere(entry: string, holder: string): Note {
  return {
    type: 'blocked',
    message: `${entry} is in source ${holder}, and Pistra lets only one source hold it. Remove it from ${holder} first, or declare it there, then run \`driftwarden apply\`.`,
  }
}
