import { randomUUID } from 'node:crypto'
import * as z from 'zod'
import type { Clock } from '../core/clock.ts'
import { sameData } from '../core/data.ts'
import { UserError } from '../core/errors.ts'
import type { Run } from '../core/run.ts'
import type { Bucket } from '../core/runtime.ts'
import { DamagedPage, onlyDamage } from './damage.ts'
import { Journal, SERVICE_ACTOR } from './journal.ts'
import { draftOf, emptyPage, type Page, type PageName, pageSchema } from './page.ts'
import { keyOfPage, LEDGER_PREFIX, pageAt, subjectOf } from './page-keys.ts'
import { Damaged, decode, encode } from './stored-json.ts'
import { type Believed, believed, type Correction, clockKeys, latestTime, type TimedPage } from './wrong-clock.ts'

const MAX_TRIES = 20
const REMEMBERED_WRITES = 16
/** A bucket may keep thousands of versions of a page, each of many megabytes. */
const MAX_VERSIONS = 50

/** A page has an entry for each resource, and a compiled schema is quicker to read that many. */
const compiledPage = z.compile(pageSchema.extend(clockKeys))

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
interface Snapshot extends TimedPage {
  latest: string
  etag: string | null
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
  readonly #clock: Clock
  readonly #snapshots = new Map<PageName, Snapshot>()
  readonly #damage = new Map<PageName, DamagedPage>()
  readonly #waiting = new Map<PageName, Waiting[]>()

  constructor(bucket: Bucket, clock: Clock) {
    this.#bucket = bucket
    this.#clock = clock
  }

  /** A page that was never written is empty. A damaged one throws `DamagedPage`, as `update` does. */
  async read(name: PageName): Promise<Page> {
    return this.#believed(await this.#fetch(name)).page
  }

  async names(): Promise<PageName[]> {
    return (await this.#bucket.list(LEDGER_PREFIX)).flatMap(({ key }) => pageAt(key) ?? [])
  }

  /** Every page whose name has this start, those of targets and bundles that are no longer configured included. */
  async pages(start = ''): Promise<Pages> {
    const listed = await this.#bucket.list(LEDGER_PREFIX + start)
    const reads = listed.flatMap(({ key, etag }) => {
      const name = pageAt(key)
      return name ? this.#readListed(name, etag) : []
    })
    const found = await Promise.all(reads)
    for (const name of this.#damage.keys())
      if (name.startsWith(start) && !listed.some(({ key }) => key === keyOfPage(name))) this.#damage.delete(name)
    const sound = found.flatMap((one) => (one instanceof DamagedPage ? [] : [one]))
    return {
      sound: new Map(sound.map(([name, { page }]) => [name, page])),
      corrections: new Map(sound.flatMap(([name, { correction }]) => (correction ? [[name, correction]] : []))),
      damaged: found.filter((one) => one instanceof DamagedPage),
    }
  }

  /** Leaves out what is damaged, so it is for callers that conclude nothing from the absence of a page. */
  async readAll(): Promise<Map<PageName, Page>> {
    return (await this.pages()).sound
  }

  /** The pages that were damaged when they were last read. It reads nothing. */
  knownDamaged(): PageName[] {
    return [...this.#damage.keys()]
  }

  /** The newest version that the bucket has kept, that parses and that is `wanted`. It may be the current one. */
  async earlier(name: PageName, wanted = (_page: Page): boolean => true): Promise<EarlierPage | undefined> {
    let tried = 0
    for await (const { body, savedAt } of this.#bucket.versions?.(keyOfPage(name)) ?? []) {
      const found = parse(name, body)
      if (!(found instanceof Damaged) && wanted(found.page)) return { page: found.page, savedAt }
      if (++tried === MAX_VERSIONS) break
    }
    return undefined
  }

  /** Keeps a copy of a damaged page, and only then puts `page` in its place. False if another writer got there first. */
  async replace({ page: name, stored, copyKey }: DamagedPage, page: Page): Promise<boolean> {
    const writeId = newWriteId()
    await this.#bucket.put(copyKey, stored.body, null)
    if (!(await this.#bucket.get(copyKey))) return false
    const savedAt = this.#clock.now().toISOString()
    await this.#bucket.put(keyOfPage(name), encode({ ...page, writes: [writeId], savedAt }), stored.etag)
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
      if (correction === stored.correction && sameData(draft, page)) return page

      draft.writes = [...page.writes, writeId].slice(-REMEMBERED_WRITES)
      const times = { savedAt: this.#clock.now().toISOString(), correction }
      const result = await this.#bucket.put(keyOfPage(name), encode({ ...draft, ...times }), stored.etag)
      if (result !== 'conflict') return this.#keep(name, { page: draft, ...times }, result.etag).page
      if (tries > 1) await this.#clock.sleep(Math.random() * 25 * tries)
    }
    throw new UserError(`${keyOfPage(name)} keeps being changed by another writer: try again`)
  }

  #believed(stored: Snapshot): Believed {
    return believed(stored, stored.latest, this.#clock.now())
  }

  #journal(name: PageName, draft: Page): Journal {
    return new Journal({ clock: this.#clock, actor: SERVICE_ACTOR, trace: randomUUID() }, name, draft)
  }

  async #readListed(name: PageName, etag: string): Promise<[PageName, Believed] | DamagedPage> {
    const known = this.#snapshots.get(name)
    const stored = known?.etag === etag ? known : await this.#fetch(name).catch(onlyDamage)
    return stored instanceof DamagedPage ? stored : [name, this.#believed(stored)]
  }

  async #fetch(name: PageName): Promise<Snapshot> {
    const [known, damage] = [this.#snapshots.get(name), this.#damage.get(name)]
    const object = await this.#bucket.get(keyOfPage(name), damage?.stored.etag ?? known?.etag ?? undefined)
    if (object === 'unchanged' && damage) throw damage
    if (object === 'unchanged' && known) return known
    if (typeof object !== 'object') return this.#keep(name, { page: emptyPage() }, null)
    const page = parse(name, object.body)
    if (!(page instanceof Damaged)) return this.#keep(name, page, object.etag)
    const found = new DamagedPage(name, object, page.fault)
    this.#snapshots.delete(name)
    this.#damage.set(name, found)
    throw found
  }

  #keep(name: PageName, stored: TimedPage, etag: string | null): Snapshot {
    const snapshot = { ...stored, latest: latestTime(stored), etag }
    this.#damage.delete(name)
    this.#snapshots.set(name, snapshot)
    return snapshot
  }
}

function parse(name: PageName, body: Uint8Array): TimedPage | Damaged {
  try {
    const { savedAt, correction, ...page } = decode(keyOfPage(name), body, compiledPage)
    return { page, savedAt, correction }
  } catch (error) {
    if (error instanceof Damaged) return error
    throw error
  }
}

function newWriteId(): string {
  return randomUUID().slice(0, 13)
}
