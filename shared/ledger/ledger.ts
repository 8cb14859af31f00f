import { randomUUID } from 'node:crypto'
import type { Clock } from '../core/clock.ts'
import { UserError } from '../core/errors.ts'
import type { Run } from '../core/run.ts'
import type { Bucket, StoredObject } from '../core/runtime.ts'
import { DamagedPage, onlyDamage } from './damage.ts'
import { Journal, SERVICE_ACTOR } from './journal.ts'
import { draftOf, emptyPage, isSamePage, newsOn, type Page, type PageName, type PlainPage } from './page.ts'
import { keyOfPage, listPages, subjectOf } from './page-keys.ts'
import { nothingStored, type StoredPage } from './page-layout.ts'
import { PageStore } from './page-store.ts'
import { Damaged, unlessDamaged } from './stored-json.ts'
import { type Believed, believed, type Correction, isAhead, latestTime } from './wrong-clock.ts'

const MAX_TRIES = 20
const REMEMBERED_WRITES = 16
/** A bucket may keep thousands of versions of a page, each of many megabytes. */
const MAX_VERSIONS = 50

export interface LedgerRun extends Run {
  ledger: Ledger
}

/** It may run more than once, each time on a fresh draft. If it throws, it must do so before it changes anything. */
export type Edit = (draft: Page) => void

export interface Pages {
  sound: Map<PageName, Page>
  damaged: DamagedPage[]
  /** Of the sound pages that have had times in the future. */
  corrections: Map<PageName, Correction>
}

export interface EarlierPage {
  page: Page
  savedAt: Date
}

/** A page as it is stored. */
interface Snapshot extends StoredPage {
  /** No time on the page is later. One that has since been taken off may count. */
  latest: string
  etag: string | null
  head?: Uint8Array
}

interface Waiting {
  edit: Edit
  resolve(page: Page): void
  reject(error: unknown): void
}

/**
 * Reads pages through an ETag cache, and changes them only by conditional write. Edits that arrive together share one.
 * No time in the future gets past it: a read gives the page corrected, and the next update saves that correction.
 */
export class Ledger {
  readonly #bucket: Bucket
  readonly #store: PageStore
  readonly #clock: Clock
  readonly #snapshots = new Map<PageName, Snapshot>()
  readonly #openings = new Map<PageName, Promise<void>>()
  readonly #damaged = new Set<PageName>()
  readonly #waiting = new Map<PageName, Waiting[]>()

  constructor(bucket: Bucket, clock: Clock, headEntries?: number) {
    this.#bucket = bucket
    this.#store = new PageStore(bucket, headEntries)
    this.#clock = clock
  }

  /** A page that was never written is empty. A damaged one throws `DamagedPage`, as `update` does. */
  async read(name: PageName): Promise<Page> {
    return this.#believed(await this.#fetch(name)).page
  }

  async names(): Promise<PageName[]> {
    return (await listPages(this.#bucket)).map(({ name }) => name)
  }

  /** Every page whose name has this start, those of targets and bundles that are no longer configured included. */
  async pages(start = ''): Promise<Pages> {
    const listed = await listPages(this.#bucket, start)
    const found = await Promise.all(listed.map(({ name, etag }) => this.#readListed(name, etag)))
    for (const name of this.#damaged)
      if (name.startsWith(start) && !listed.some((page) => page.name === name)) this.#damaged.delete(name)
    const sound = found.flatMap((one) => (one instanceof DamagedPage ? [] : [one]))
    return {
      sound: new Map(sound.map(([name, { page }]) => [name, page])),
      corrections: new Map(sound.flatMap(([name, { correction }]) => (correction ? [[name, correction]] : []))),
      damaged: found.filter((one) => one instanceof DamagedPage),
    }
  }

  /** Every page. One that is damaged throws, since to leave it out would make it pass for an empty one. */
  async readAllOrThrow(): Promise<Map<PageName, Page>> {
    const { sound, damaged } = await this.pages()
    if (damaged[0]) throw damaged[0]
    return sound
  }

  /** Leaves out what is damaged, so it is for callers that conclude nothing from the absence of a page. */
  async readAll(): Promise<Map<PageName, Page>> {
    return (await this.pages()).sound
  }

  /** The pages that were damaged when they were last read. It reads nothing. */
  knownDamaged(): PageName[] {
    return [...this.#damaged]
  }

  /** Each as it was last read or written here, or else empty. It reads nothing. */
  lastRead(names: readonly PageName[]): Page[] {
    return names.map((name) => this.#snapshots.get(name)?.page ?? emptyPage())
  }

  /** The newest version that the bucket has kept, that parses and that is `wanted`. It may be the current one. */
  async earlier(name: PageName, wanted = (_page: Page): boolean => true): Promise<EarlierPage | undefined> {
    let tried = 0
    for await (const { body, savedAt } of this.#bucket.versions?.(keyOfPage(name)) ?? []) {
      const found = await this.#store.openEarlier(name, body).catch(unlessDamaged)
      if (found && wanted(found.page)) return { page: found.page, savedAt }
      if (++tried === MAX_VERSIONS) break
    }
    return undefined
  }

  /** Each entry of a damaged page that still parses. */
  salvage({ page, stored }: DamagedPage): Promise<Partial<PlainPage>> {
    return this.#store.salvage(page, stored.body)
  }

  /** Also gives the page's head. With that, `reopen` can later give the page as it was at this read. */
  readWithHead(name: PageName): Promise<{ page: Page; head?: Uint8Array }> {
    return this.#fetch(name)
  }

  /** Undefined if a chunk of it has gone. */
  async reopen(name: PageName, head: Uint8Array | undefined): Promise<Page | undefined> {
    if (!head) return emptyPage()
    return (await this.#store.open(name, head, this.#snapshots.get(name)).catch(unlessDamaged))?.page
  }

  /** Keeps a copy of a damaged page, and only then puts `page` in its place. False if another writer got there first. */
  async replace({ page: name, stored, copyKey }: DamagedPage, page: Page): Promise<boolean> {
    const writeId = newWriteId()
    await this.#bucket.put(copyKey, stored.body, null)
    if (!(await this.#bucket.get(copyKey))) return false
    const savedAt = this.#clock.now().toISOString()
    const { body } = await this.#store.prepare(name, writeId, { page: { ...page, writes: [writeId] }, savedAt })
    await this.#bucket.put(keyOfPage(name), body, stored.etag)
    return (await this.read(name)).writes.includes(writeId)
  }

  /** Writes nothing if the edit changes nothing, and no time needs correcting. */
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
    const writeId = newWriteId()
    for (let tries = 1; tries <= MAX_TRIES; tries++) {
      const stored = await this.#fetch(name)
      const { page, correction, news } = this.#believed(stored)
      if (page.writes.includes(writeId)) return page
      const draft = draftOf(page)
      if (news) this.#journal(name, draft).audit('correct times', subjectOf(name).address, news)
      for (const waiting of group) {
        try {
          waiting.edit(draft)
        } catch (error) {
          group.delete(waiting)
          waiting.reject(error)
        }
      }
      if (correction === stored.correction && isSamePage(draft, page)) return page

      draft.writes = [...page.writes, writeId].slice(-REMEMBERED_WRITES)
      const timed = { page: draft, savedAt: this.#clock.now().toISOString(), correction }
      const { body, stored: next } = await this.#store.prepare(name, `${writeId}-${tries}`, timed, stored)
      const result = await this.#bucket.put(keyOfPage(name), body, stored.etag)
      if (result !== 'conflict') return this.#keep(name, next, { body, etag: result.etag }).page
      if (tries > 1) await this.#clock.sleep(Math.random() * 25 * tries)
    }
    throw new UserError(`${keyOfPage(name)} keeps being changed by another writer: try again`)
  }

  #believed(stored: Snapshot): Believed {
    const now = this.#clock.now()
    if (isAhead(stored.latest, now)) stored.latest = latestTime(stored)
    return believed(stored, stored.latest, now)
  }

  #journal(name: PageName, draft: Page): Journal {
    return new Journal({ clock: this.#clock, actor: SERVICE_ACTOR, trace: randomUUID() }, name, draft)
  }

  async #readListed(name: PageName, etag: string): Promise<[PageName, Believed] | DamagedPage> {
    const known = this.#snapshots.get(name)
    const stored = known?.etag === etag ? known : await this.#fetch(name).catch(onlyDamage)
    return stored instanceof DamagedPage ? stored : [name, this.#believed(stored)]
  }

  /** Readers of one page take turns at opening it, so that each finds the chunks that the one before it fetched. */
  async #fetch(name: PageName): Promise<Snapshot> {
    const known = this.#snapshots.get(name)
    const object = await this.#bucket.get(keyOfPage(name), known?.etag ?? undefined)
    if (object === 'unchanged' && known) return known
    if (typeof object !== 'object') return this.#keep(name, nothingStored())
    const opening = (this.#openings.get(name) ?? Promise.resolve()).then(() => this.#open(name, object))
    this.#openings.set(name, opening.then(ignore, ignore))
    return opening
  }

  async #open(name: PageName, object: StoredObject): Promise<Snapshot> {
    const known = this.#snapshots.get(name)
    if (known?.etag === object.etag) return known
    try {
      return this.#keep(name, await this.#store.open(name, object.body, known), object)
    } catch (error) {
      if (!(error instanceof Damaged)) throw error
      this.#snapshots.delete(name)
      this.#damaged.add(name)
      throw new DamagedPage(name, object, error.fault)
    }
  }

  #keep(name: PageName, stored: StoredPage, head?: StoredObject): Snapshot {
    const known = this.#snapshots.get(name)
    const news = latestTime(known ? { ...stored, page: newsOn(stored.page, known.page) } : stored)
    const latest = known && known.latest > news ? known.latest : news
    const snapshot = { ...stored, latest, etag: head?.etag ?? null, head: head?.body }
    this.#damaged.delete(name)
    this.#snapshots.set(name, snapshot)
    return snapshot
  }
}

function ignore(): void {}

function newWriteId(): string {
  return randomUUID().slice(0, 13)
}
