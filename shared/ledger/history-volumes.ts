import * as z from 'zod'
import { digest, groupBy } from '../core/data.ts'
import { type DriftEvent, eventSchema, isFindingEvent } from '../core/event.ts'
import type { Bucket } from '../core/runtime.ts'
import { indexOf } from './history-index.ts'
import { encode, readStored } from './stored-json.ts'

const VOLUME_SIZE = 1000

const volumeSchema = z.object({ events: z.array(eventSchema) })

/** Events of one day, written once. Its key carries enough to chart and page the history without reading it. */
export interface Volume {
  key: string
  /** The time of its newest event. */
  until: string
  opened: number
  resolved: number
  /** What its events may be about: see `mayHoldAny`. */
  index?: string
}

/** Repeatable: the same events get the same keys. */
export async function writeVolumes(bucket: Bucket, folder: string, events: readonly DriftEvent[]): Promise<void> {
  for (const ofOneDay of groupBy(events, (event) => event.time.slice(0, 10)).values()) {
    for (let start = 0; start < ofOneDay.length; start += VOLUME_SIZE) {
      const volume = ofOneDay.slice(start, start + VOLUME_SIZE)
      await bucket.put(folder + nameOf(volume), encode({ events: volume }), null)
    }
  }
}

/** Those whose keys have any of these starts, newest first. */
export async function volumesUnder(bucket: Bucket, prefixes: readonly string[]): Promise<Volume[]> {
  const listings = await Promise.all(prefixes.map((prefix) => bucket.list(prefix)))
  const volumes = listings.flat().map(({ key }) => {
    const [until = '', opened, resolved] = key.slice(key.lastIndexOf('/') + 1).split('_')
    const index = /_about-([0-9a-f]+)\.json$/.exec(key)?.[1]
    const counts = { opened: Number(opened), resolved: Number(resolved) }
    return { key, until: until.replace(/T(\d\d)(\d\d)/, 'T$1:$2:'), ...counts, index }
  })
  return volumes.sort((a, b) => Date.parse(a.until) - Date.parse(b.until)).reverse()
}

export async function readVolume(bucket: Bucket, { key }: Volume): Promise<DriftEvent[]> {
  return (await readStored(bucket, key, volumeSchema))?.value.events ?? []
}

/** How many findings that count as drift these events open and resolve. */
export function tally(events: readonly DriftEvent[]): Pick<Volume, 'opened' | 'resolved'> {
  const drift = events.filter((event) => isFindingEvent(event) && event.data.severity !== 'info')
  const count = (type: DriftEvent['type']): number => drift.filter((event) => event.type === type).length
  return { opened: count('driftwarden.finding.opened'), resolved: count('driftwarden.finding.resolved') }
}

function nameOf(events: readonly DriftEvent[]): string {
  const until = new Date(Math.max(...events.map(({ time }) => Date.parse(time)))).toISOString()
  const { opened, resolved } = tally(events)
  // No colons, since a local bucket is a folder and Windows forbids them.
  return `${until.replaceAll(':', '')}_${opened}_${resolved}_${digest(events.map(({ id }) => id))}_about-${indexOf(events)}.json`
}
