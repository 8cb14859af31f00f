import * as z from 'zod'
import { millisecondsSince } from '../core/clock.ts'
import { MINUTE } from '../core/duration.ts'
import type { Bucket } from '../core/runtime.ts'
import { type FullRead, fullReadSchema } from './comparisons.ts'
import type { Page } from './page.ts'
import { archivedSpans, logScan, type ScanSpan, scanSpanSchema } from './scan-log.ts'
import { encode, readStored } from './stored-json.ts'

/** How far two sound clocks may differ. */
const SKEW = MINUTE
const GAPS_KEPT = 5

/** The last full scan of a target. It is kept apart, so that a clean scan need not write the target's page. */
const scanStatusSchema = z.object({
  startedAt: z.string(),
  finishedAt: z.string(),
  readable: z.boolean(),
  resources: z.number(),
  /** The last scan that could read the target, which may be this one. */
  lastRead: fullReadSchema.optional(),
  /** The milliseconds between the starts of the latest scans. */
  gaps: z.array(z.number()).optional(),
  /** The end of the log of its scans. */
  spans: z.array(scanSpanSchema).optional(),
})
export type ScanStatus = z.infer<typeof scanStatusSchema>

const keyOf = (target: string): string => `status/${target}.json`

export async function readScanStatus(bucket: Bucket, target: string): Promise<ScanStatus | undefined> {
  return (await readStored(bucket, keyOf(target), scanStatusSchema))?.value
}

/** A scan that is dated in the future had a wrong clock. Nobody knows when it ran, so it counts as none. */
export function unlessInFuture(status: ScanStatus | undefined, now: Date): ScanStatus | undefined {
  return status && isPast(status.startedAt, now) && isPast(status.finishedAt, now) ? status : undefined
}

export function isPast(time: string, now: Date): boolean {
  return millisecondsSince(time, now) >= -SKEW
}

/** When the latest read began that confirmed all of a target's page. */
export function lastFullRead(page: Page, scan: FullRead | undefined, now: Date): string | undefined {
  const { revision = 0 } = page
  const isConfirmed = scan && (revision === scan.revision || revision > Math.max(scan.revision, Date.parse(scan.at)))
  const scanned = isConfirmed ? scan.at : undefined
  return [scanned, page.readAt]
    .filter((time) => time !== undefined && isPast(time, now))
    .sort()
    .at(-1)
}

/** For the holder of the target's lease. */
export async function writeScanStatus(bucket: Bucket, target: string, status: ScanStatus): Promise<void> {
  const previous = await readStored(bucket, keyOf(target), scanStatusSchema)
  const lastRead = status.lastRead ?? previous?.value.lastRead
  const gaps = previous && gapsUpTo(status, previous.value)
  const spans = await logScan(bucket, target, spansIn(previous?.value), spanOf(status))
  await bucket.put(keyOf(target), encode({ ...status, lastRead, gaps, spans }), previous?.etag ?? null)
}

/** When a target was scanned, oldest first. It may begin before `since`. */
export async function readScanLog(bucket: Bucket, target: string, since: string): Promise<ScanSpan[]> {
  // The status first: a span that leaves it meanwhile is in an archive by then.
  const latest = spansIn(await readScanStatus(bucket, target))
  return [...(await archivedSpans(bucket, target, since)), ...latest].sort((a, b) => a.from.localeCompare(b.from))
}

/** A status of the first release tells only of its own scan. */
function spansIn(status: ScanStatus | undefined): ScanSpan[] {
  return status ? (status.spans ?? [spanOf(status)]) : []
}

function spanOf({ startedAt, finishedAt, readable }: ScanStatus): ScanSpan {
  return { from: startedAt, to: finishedAt, readable }
}

/** Scans within half a minute of each other belong to one round, and say nothing of the schedule. */
function gapsUpTo({ startedAt }: ScanStatus, previous: ScanStatus): number[] | undefined {
  const gap = millisecondsSince(previous.startedAt, new Date(startedAt))
  return gap < MINUTE / 2 ? previous.gaps : [...(previous.gaps ?? []), gap].slice(-GAPS_KEPT)
}
