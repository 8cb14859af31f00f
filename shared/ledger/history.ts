import * as z from 'zod'
import type { Address } from '../core/address.ts'
import { digest, groupBy } from '../core/data.ts'
import type { DriftEvent } from '../core/event.ts'
import { inParallel } from '../core/parallel.ts'
import type { Bucket } from '../core/runtime.ts'
import { readVolume, type Volume, volumesUnder, writeVolumes } from './history-volumes.ts'
import { Damaged, decode, encode } from './stored-json.ts'

// Each event is stored twice: by time, and in the one of 256 folders that its address hashes to. Nothing is ever
// rewritten, so the cost of recording an event does not depend on how many there are.

const BY_TIME = 'history/'
/** A volume's name starts with its year, so listing these leaves out the copies by address. */
const MILLENNIA = [`${BY_TIME}1`, `${BY_TIME}2`]
const BY_ADDRESS = 'history/by-address/'
const PROGRESS_KEY = `${BY_ADDRESS}progress.json`
const VOLUMES_AT_ONCE = 10

/** The first release stored events by time alone. `uncopied` is the key of the newest such volume that has no copy yet. */
const progressSchema = z.object({ uncopied: z.string().nullable() })
type Progress = Partial<z.infer<typeof progressSchema>> & { etag: string | null }

/** Repeatable: the same events get the same keys. */
export async function appendToHistory(bucket: Bucket, events: readonly DriftEvent[]): Promise<void> {
  if (events.length === 0) return
  await startCopying(bucket)
  await writeVolumes(bucket, BY_TIME, events)
  await writeByAddress(bucket, events)
}

/** Newest first. */
export function listVolumes(bucket: Bucket): Promise<Volume[]> {
  return volumesUnder(bucket, MILLENNIA)
}

/** Whether every event has its copy by address, so that `listVolumesAbout` misses none. */
export async function isCopiedByAddress(bucket: Bucket): Promise<boolean> {
  return (await readProgress(bucket)).uncopied === null
}

/** Newest first. They hold other addresses' events too, and may hold an event twice. */
export function listVolumesAbout(bucket: Bucket, addresses: readonly Address[]): Promise<Volume[]> {
  return volumesUnder(bucket, [...new Set(addresses.map(folderOf))])
}

/** Gives older events their copies by address, until all have one or `hasTime` says no. A later call goes on from there. */
export async function copyOlderByAddress(bucket: Bucket, hasTime = (): boolean => true): Promise<void> {
  const { uncopied, etag } = await startCopying(bucket)
  if (uncopied === null) return
  const left = (await listVolumes(bucket)).filter(({ key }) => uncopied === undefined || key <= uncopied)
  do {
    const read = await inParallel(left.splice(0, VOLUMES_AT_ONCE), (volume) => readVolume(bucket, volume))
    await writeByAddress(bucket, read.flat())
  } while (left.length > 0 && hasTime())
  await bucket.put(PROGRESS_KEY, encode({ uncopied: left[0]?.key ?? null }), etag)
}

/** Notes, once, which volumes were there before any had a copy. */
async function startCopying(bucket: Bucket): Promise<Progress> {
  const progress = await readProgress(bucket)
  if (progress.uncopied !== undefined) return progress
  const [newest] = await listVolumes(bucket)
  await bucket.put(PROGRESS_KEY, encode({ uncopied: newest?.key ?? null }), progress.etag)
  return readProgress(bucket)
}

/** Damage to it costs only the copying, which starts again. It must not hold up alerts. */
async function readProgress(bucket: Bucket): Promise<Progress> {
  const stored = await bucket.get(PROGRESS_KEY)
  if (typeof stored !== 'object') return { etag: null }
  try {
    return { ...decode(PROGRESS_KEY, stored.body, progressSchema), etag: stored.etag }
  } catch (error) {
    if (error instanceof Damaged) return { etag: stored.etag }
    throw error
  }
}

async function writeByAddress(bucket: Bucket, events: readonly DriftEvent[]): Promise<void> {
  const byFolder = groupBy(events, ({ subject }) => folderOf(subject))
  await inParallel([...byFolder], ([folder, its]) => writeVolumes(bucket, folder, its))
}

function folderOf(address: Address): string {
  return `${BY_ADDRESS}${digest(address).slice(0, 2)}/`
}
