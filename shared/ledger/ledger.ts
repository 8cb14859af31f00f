import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import type { Clock } from '../core/clock.ts'
import { sameData } from '../core/data.ts'
import { UserError } from '../core/errors.ts'
import type { Run } from '../core/run.ts'
import type { Bucket } from '../core/runtime.ts'
import { draftOf, emptyPage, type Page, type PageName, pageSchema } from './page.ts'
import { decode, encode } from './stored-json.ts'

const PREFIX = 'ledger/'
const MAX_TRIES = 20
const REMEMBERED_WRITES = 16

/** A page has an entry for each resource, and a compiled schema is quicker to read that many. */
const compiledPage = z.compile(pageSchema)

export interface LedgerRun extends Run {
  ledger: Ledger
}

/** It may run more than once, each time on a fresh draft. If it throws, it must do so before it changes anything. */
export type Edit = (draft: Page) => void

interface Snapshot {
  page: Page
  etag: string | null
}

interface Waiting {
  edit: Edit
  resolve(page: Page): void
  reject(error: unknown): void
}

/** Reads pages through an ETag cache, and changes them only by conditional write. Edits that arrive together share one. */
export class Ledger {
  readonly #bucket: Bucket
  readonly #clock: Clock
  readonly #snapshots = new Map<PageName, Snapshot>()
  readonly #waiting = new Map<PageName, Waiting[]>()

  constructor(bucket: Bucket, clock: Clock) {
    this.#bucket = bucket
    this.#clock = clock
  }

  async read(name: PageName): Promise<Page> {
    return (await this.#fetch(name)).page
  }

  async names(): Promise<PageName[]> {
    return (await this.#bucket.list(PREFIX)).map(({ key }) => nameOf(key))
  }

  /** Every page that exists, those of targets and bundles that are no longer configured included. */
  async readAll(): Promise<Map<PageName, Page>> {
    const listed = await this.#bucket.list(PREFIX)
    const pages = listed.map(async ({ key, etag }): Promise<[PageName, Page]> => {
      const name = nameOf(key)
      const known = this.#snapshots.get(name)
      return [name, known?.etag === etag ? known.page : await this.read(name)]
    })
    return new Map(await Promise.all(pages))
  }

  /** Writes nothing if the edit changes nothing. */
  update(name: PageName, edit: Edit): Promise<Page> {
    return new Promise((resolve, reject) => {
      const waiting = this.#waiting.get(name)
      if (waiting) waiting.push({ edit, resolve, reject })
      else void this.#drain(name, [{ edit, resolve, reject }])
    })
  }

  async #drain(name: PageName, waiting: Waiting[]): Promise<void> {
    this.#waiting.set(name, waiting)
    while (waiting.length > 0) {
      const group = waiting.splice(0)
      try {
        const page = await this.#commit(name, new Set(group))
        for (const { resolve } of group) resolve(page)
      } catch (error) {
        for (const { reject } of group) reject(error)
      }
    }
    this.#waiting.delete(name)
  }

  async #commit(name: PageName, group: Set<Waiting>): Promise<Page> {
    const writeId = randomUUID().slice(0, 13)
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      const { page, etag } = await this.#fetch(name)
      if (page.writes.includes(writeId)) return page
      const draft = draftOf(page)
      for (const waiting of group) {
        try {
          waiting.edit(draft)
        } catch (error) {
          group.delete(waiting)
          waiting.reject(error)
        }
      }
      if (sameData(draft, page)) return page

      draft.writes = [...page.writes, writeId].slice(-REMEMBERED_WRITES)
      const result = await this.#bucket.put(keyOf(name), encode(draft), etag)
      if (result !== 'conflict') return this.#keep(name, { page: draft, etag: result.etag }).page
      if (tries > 1) await this.#clock.sleep(Math.random() * 25 * tries)
    }
    throw new UserError(`${keyOf(name)} keeps being changed by another writer: try again`)
  }

  async #fetch(name: PageName): Promise<Snapshot> {
    const known = this.#snapshots.get(name)
    const object = await this.#bucket.get(keyOf(name), known?.etag ?? undefined)
    if (object === 'unchanged' && known) return known
    const stored = typeof object === 'object' ? object : undefined
    const page = stored ? decode(keyOf(name), stored.body, compiledPage) : emptyPage()
    return this.#keep(name, { page, etag: stored?.etag ?? null })
  }

  #keep(name: PageName, snapshot: Snapshot): Snapshot {
    this.#snapshots.set(name, snapshot)
    return snapshot
  }
}

function keyOf(name: PageName): string {
  return `${PREFIX}${name}.json`
}

function nameOf(key: string): PageName {
  return key.slice(PREFIX.length, -'.json'.length) as PageName
}
