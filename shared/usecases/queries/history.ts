import * as z from 'zod'
import { timestampAfter } from '../../core/clock.ts'
import { groupBy } from '../../core/data.ts'
import { DAY } from '../../core/duration.ts'
import { UserError } from '../../core/errors.ts'
import type { DriftEvent } from '../../core/event.ts'
import { inParallel } from '../../core/parallel.ts'
import { jsonFields } from '../../core/redactor.ts'
import type { Engine } from '../../engine/engine.ts'
import { isCopiedByAddress, listVolumes, listVolumesAbout } from '../../ledger/history.ts'
import { readVolume, tally, type Volume } from '../../ledger/history-volumes.ts'
import { EVERYTHING, notBefore, renamesOf, type Search, type Sought, searchFor } from './history-search.ts'

const VOLUMES_AT_ONCE = 8
/** A page stops looking further back after this many volumes, however few of their events matched. */
const VOLUMES_PER_PAGE = 64
/** Sorts after every timestamp, and after whatever follows one in a position. */
const END = '~'

/** Events of one millisecond are told in the order in which one leads to the next. */
const CAUSAL_ORDER: readonly DriftEvent['type'][] = [
  'driftwarden.audit',
  'driftwarden.finding.opened',
  'driftwarden.finding.changed',
  'driftwarden.drift.accepted',
  'driftwarden.rotation.failed',
  'driftwarden.rotation.completed',
  'driftwarden.reconcile.failed',
  'driftwarden.reconcile.applied',
  'driftwarden.finding.resolved',
]

/**
 * What is left to tell: the events before a position, all of which are in volumes that end no later than `until`. That
 * holds only of the volumes that the first page went by, so `byAddress` says which those were.
 */
const bookmarkSchema = z.object({ before: z.string(), until: z.string(), byAddress: z.boolean().optional() })
type Bookmark = z.infer<typeof bookmarkSchema>

export interface HistoryQuery extends Sought {
  since?: Date
  limit: number
  cursor?: string
}

export interface HistoryPage {
  /** Newest first. A page may be short, even empty, and still have a cursor. */
  events: DriftEvent[]
  /** Absent once nothing older is left. */
  cursor?: string
}

export interface DayCount {
  /** In UTC, as YYYY-MM-DD. */
  day: string
  opened: number
  resolved: number
}

/** The audit trail, with the events that have yet to reach it. */
export async function history(engine: Engine, query: HistoryQuery): Promise<HistoryPage> {
  const search = await searchOf(engine, query)
  return searchHistory(engine, query.since ? notBefore(query.since.toISOString(), search) : search, query)
}

async function searchOf(engine: Engine, sought: Sought): Promise<Search> {
  if (sought.address === undefined && sought.q === undefined) return EVERYTHING
  const [desired, pages] = await Promise.all([engine.declared.load(), engine.ledger.readAll()])
  return searchFor(sought, desired, renamesOf(desired, pages))
}

/**
 * Each event of a search once, a few volumes at a time, so that a long history need not be held. The volumes come newest
 * first, and overlap. Whatever is still to come is no later than `restUntil`.
 */
export async function* walkHistory(
  engine: Engine,
  search: Search,
): AsyncIterable<{ events: DriftEvent[]; restUntil: string }> {
  const told = new Set<string>()
  const isNews = (event: DriftEvent): boolean => search.matches(event) && !told.has(event.id) && !!told.add(event.id)
  // Outboxes first: an event that leaves one meanwhile is in a volume by then.
  yield { events: (await unrecorded(engine)).filter(isNews), restUntil: END }
  const volumes = (await listVolumes(engine.bucket)).filter(search.mayBeIn)
  for (let start = 0; start < volumes.length; start += VOLUMES_AT_ONCE) {
    if (engine.shouldStop()) throw new UserError('stopped before all of the history was read: ask for a shorter time')
    const end = start + VOLUMES_AT_ONCE
    const read = await inParallel(volumes.slice(start, end), (volume) => readVolume(engine.bucket, volume))
    yield { events: read.flat().filter(isNews), restUntil: volumes[end]?.until ?? '' }
  }
}

export function oldestFirst(a: DriftEvent, b: DriftEvent): number {
  return positionOf(a) < positionOf(b) ? -1 : 1
}

function positionOf({ time, type, id }: DriftEvent): string {
  return `${time} ${CAUSAL_ORDER.indexOf(type)} ${id}`
}

export async function searchHistory(
  engine: Engine,
  search: Search,
  { limit, cursor }: Pick<HistoryQuery, 'limit' | 'cursor'>,
): Promise<HistoryPage> {
  const from = cursor === undefined ? await startOf(engine, search) : parseCursor(cursor)
  const { byAddress } = from
  const found = new Map<string, { event: DriftEvent; position: string; until: string }>()
  const collect = (event: DriftEvent, until: string): void => {
    const position = positionOf(event)
    if (position < from.before && search.matches(event)) found.set(event.id, { event, position, until })
  }
  // Outboxes first: an event that leaves one meanwhile is in a volume by then. That may be any volume of its day.
  for (const event of await unrecorded(engine)) collect(event, `${dayOf(event.time)}${END}`)
  const listing =
    byAddress && search.addresses ? listVolumesAbout(engine.bucket, search.addresses) : listVolumes(engine.bucket)
  const unread = (await listing).filter((volume) => volume.until <= from.until && search.mayBeIn(volume))

  // Volumes overlap in time, so an event has its place only once every volume that ends as late has been read.
  const isSettled = ({ event }: { event: DriftEvent }): boolean => event.time > (unread[0]?.until ?? '')
  const read: Volume[] = []
  const hasReadEnough = (): boolean =>
    read.filter(({ until }) => until < from.before).length >= VOLUMES_PER_PAGE &&
    read.at(-1)?.until !== unread[0]?.until
  while (unread.length > 0 && [...found.values()].filter(isSettled).length < limit && !hasReadEnough()) {
    const batch = unread.splice(0, VOLUMES_AT_ONCE)
    await inParallel(batch, async (volume) => {
      for (const event of await readVolume(engine.bucket, volume)) collect(event, volume.until)
    })
    read.push(...batch)
  }

  const sorted = [...found.values()].sort((a, b) => (a.position < b.position ? 1 : -1))
  const page = sorted.filter(isSettled).slice(0, limit)
  const events = page.map(({ event }) => event)
  const [until] = [...sorted.slice(page.length), ...unread.slice(0, 1)]
    .map((rest) => rest.until)
    .sort()
    .slice(-1)
  if (until === undefined) return { events }
  const before = page[limit - 1]?.position ?? `${unread[0]?.until}${END}`
  return { events, cursor: Buffer.from(JSON.stringify({ before, until, byAddress })).toString('base64url') }
}

async function startOf({ bucket }: Engine, { addresses }: Search): Promise<Bookmark> {
  return { before: END, until: END, byAddress: addresses && (await isCopiedByAddress(bucket)) }
}

/** How many findings that count as drift opened and resolved on each of the last days, oldest first. */
export async function dailyCounts(engine: Engine, days: number): Promise<DayCount[]> {
  const waiting = groupBy(await unrecorded(engine), ({ time }) => dayOf(time))
  const volumes = groupBy(await listVolumes(engine.bucket), ({ until }) => dayOf(until))
  const now = engine.clock.now()
  const shown = Array.from({ length: days }, (_, index) => dayOf(timestampAfter(now, (index + 1 - days) * DAY)))

  return inParallel(shown, async (day) => {
    const [ofDay, events] = [volumes.get(day) ?? [], waiting.get(day) ?? []]
    // While its alerts are being sent, an event is in a volume and still looks unrecorded.
    const recent = ofDay.filter(({ until }) => events.some(({ time }) => time <= until)).slice(0, VOLUMES_PER_PAGE)
    const recorded = await inParallel(recent, (volume) => readVolume(engine.bucket, volume))
    const counted = new Set(recorded.flat().map(({ id }) => id))
    const parts = [...ofDay, tally(events.filter(({ id }) => !counted.has(id)))]
    const sum = (key: 'opened' | 'resolved'): number => parts.reduce((total, part) => total + part[key], 0)
    return { day, opened: sum('opened'), resolved: sum('resolved') }
  })
}

async function unrecorded({ ledger }: Engine): Promise<DriftEvent[]> {
  const pages = [...(await ledger.readAll()).values()]
  return pages.flatMap(({ outbox }) => outbox.filter(({ inHistory }) => !inHistory).map(({ event }) => event))
}

function parseCursor(cursor: string): Bookmark {
  const parsed = bookmarkSchema.safeParse(jsonFields(Buffer.from(cursor, 'base64url').toString()))
  if (!parsed.success) throw new UserError('that cursor is not from the history: pass one as it was given, or none')
  return parsed.data
}

function dayOf(timestamp: string): string {
  return timestamp.slice(0, 10)
}
