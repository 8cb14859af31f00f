import * as z from 'zod'
import { mapValues } from '../core/data.ts'
import { RemoteError } from '../core/errors.ts'
import { memoised } from '../core/memo.ts'
import { inParallel } from '../core/parallel.ts'
import type { Bucket } from '../core/runtime.ts'
import type { Layer } from '../core/table.ts'
import { withoutPruning } from './binding.ts'
import { type PageName, type PlainPage, plainPage } from './page.ts'
import { keyOfPage, keysOfChunk } from './page-keys.ts'
import type { Chunk, Head, Section, StoredPage } from './page-layout.ts'
import {
  assemble,
  changesSchemas,
  HEAD_ENTRIES,
  headSchema,
  layOut,
  nothingStored,
  sectionLostFrom,
  stacksIn,
} from './page-layout.ts'
import { salvage, salvageStacks } from './salvage.ts'
import { Damaged, decode, encode, unlessDamaged } from './stored-json.ts'
import type { TimedPage } from './wrong-clock.ts'

/** Keeps one object, and what it takes to parse it, to a few megabytes. */
const PART_ENTRIES = 2000

type Changes = [string, unknown][]

const partSchema = memoised((changes: z.ZodType<Changes>) => z.compile(z.object({ changes })))

/** Turns a page into a head and chunks in the bucket, and back. The head is for the caller to read and to swap. */
export class PageStore {
  readonly #bucket: Bucket
  readonly #headEntries: number

  constructor(bucket: Bucket, headEntries = HEAD_ENTRIES) {
    this.#bucket = bucket
    this.#headEntries = headEntries
  }

  /** Fetches only the chunks that `known` lacks. Throws `Damaged` if the head, or a chunk, is not sound. */
  async open(name: PageName, body: Uint8Array, known?: StoredPage): Promise<StoredPage> {
    return this.#assemble(name, headIn(name, body), known, (key, section) => this.#part(key, section))
  }

  /** For a recovery: a chunk that is damaged or lost is taken from the versions that the bucket has kept of it. */
  async openEarlier(name: PageName, body: Uint8Array): Promise<StoredPage> {
    return this.#assemble(name, headIn(name, body), undefined, (key, section) => this.#keptPart(key, section))
  }

  /** Each entry of a damaged page that still parses. */
  async salvage(name: PageName, body: Uint8Array): Promise<Partial<PlainPage>> {
    const stacked = salvageStacks(body)
    const { page } = await this.#assemble(name, { stacked }, undefined, (key, section) =>
      this.#keptPart(key, section).catch((error: unknown) => (error instanceof Damaged ? [] : Promise.reject(error))),
    )
    // What a lost chunk had replaced, or taken out, shows through from the one beneath it.
    const plain = { ...plainPage(page), bindings: mapValues(page.bindings.toJSON(), withoutPruning) }
    return {
      ...salvage(body),
      ...Object.fromEntries(stacksIn({ stacked }).map(([section]) => [section, plain[section]])),
    }
  }

  /** Writes the chunks that a page needs, under names that begin with `id`. Nothing reads them until the head is swapped. */
  async prepare(
    name: PageName,
    id: string,
    timed: TimedPage,
    before = nothingStored(),
  ): Promise<{ body: Uint8Array; stored: StoredPage }> {
    const parts: { key: string; changes: Changes }[] = []
    const newChunk = (layer: Layer<unknown>): Chunk => {
      const chunk = { id: `${id}-${parts.length}`, parts: Math.ceil(layer.size / PART_ENTRIES) }
      const changes = [...layer]
      for (const key of keysOfChunk(name, chunk)) parts.push({ key, changes: changes.splice(0, PART_ENTRIES) })
      return chunk
    }
    const { head, stored } = layOut(timed, before, newChunk, this.#headEntries)
    await inParallel(parts, ({ key, changes }) => this.#create(key, encode({ changes })))
    return { body: encode(head), stored }
  }

  /** No other writer has this key, so a conflict says only that it is not known whether the write landed. */
  async #create(key: string, body: Uint8Array): Promise<void> {
    if ((await this.#bucket.put(key, body, null)) === 'conflict' && !(await this.#bucket.get(key)))
      throw new RemoteError(`${key} was not saved: try again`)
  }

  async #assemble(
    name: PageName,
    head: Head,
    known: StoredPage | undefined,
    read: (key: string, section: Section) => Promise<Changes>,
  ): Promise<StoredPage> {
    const layers = new Map([...(known?.chunks ?? [])].map(([layer, { id }]) => [id, layer]))
    const wanted = stacksIn(head).flatMap(([section, { chunks }]) =>
      chunks.flatMap((chunk) =>
        layers.has(chunk.id) ? [] : keysOfChunk(name, chunk).map((key) => ({ id: chunk.id, key, section })),
      ),
    )
    const parts = await inParallel(wanted, ({ key, section }) => read(key, section))
    for (const id of new Set(wanted.map((part) => part.id)))
      layers.set(id, new Map(parts.filter((_, index) => wanted[index]?.id === id).flat()))
    return assemble(head, layers)
  }

  async #part(key: string, section: Section): Promise<Changes> {
    const object = await this.#bucket.get(key)
    if (typeof object !== 'object') throw new Damaged(`${key} is missing from the bucket`)
    return changesIn(key, object.body, section)
  }

  async #keptPart(key: string, section: Section): Promise<Changes> {
    try {
      return await this.#part(key, section)
    } catch (error) {
      if (!(error instanceof Damaged)) throw error
      for await (const { body } of this.#bucket.versions?.(key) ?? []) {
        const changes = await (async () => changesIn(key, body, section))().catch(unlessDamaged)
        if (changes) return changes
      }
      throw error
    }
  }
}

export function headIn(name: PageName, body: Uint8Array): Head {
  const head = decode(keyOfPage(name), body, headSchema())
  const lost = sectionLostFrom(head)
  if (lost) throw new Damaged(`${keyOfPage(name)} in the bucket is damaged at ${lost}`)
  return head
}

function changesIn(key: string, body: Uint8Array, section: Section): Changes {
  return decode(key, body, partSchema(changesSchemas()[section])).changes
}
