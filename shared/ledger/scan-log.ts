import * as z from 'zod'
import { millisecondsSince } from '../core/clock.ts'
import { digest } from '../core/data.ts'
import { MINUTE } from '../core/duration.ts'
import { inParallel } from '../core/parallel.ts'
import type { Bucket } from '../core/runtime.ts'
import { encode, readStored } from './stored-json.ts'

// When a target was scanned, for as long as the bucket lasts. A steady schedule is one span, however long it runs.

/** Scans that follow each other within this time are one span, so no shorter gap can be shown. */
export const SHORTEST_GAP = 15 * MINUTE
/** A target's status holds its latest spans. Once it has this many, they move to an object of their own. */
const SPANS_IN_STATUS = 48

/** Scans in a row, which all could read the target or all could not. */
export const scanSpanSchema = z.object({ from: z.string(), to: z.string(), readable: z.boolean() })
export type ScanSpan = z.infer<typeof scanSpanSchema>

const archiveSchema = z.object({ spans: z.array(scanSpanSchema) })

const prefixOf = (target: string): string => `status/scans/${target}/`
/** No colons, since a local bucket is a folder and Windows forbids them. */
const inKey = (time: string): string => time.replaceAll(':', '')

/** Resolves to the spans that the status is to hold. Those that it leaves out are stored by then. */
export async function logScan(bucket: Bucket, target: string, spans: ScanSpan[], scan: ScanSpan): Promise<ScanSpan[]> {
  const last = spans.at(-1)
  if (last && continues(last, scan)) return spans.with(-1, { ...last, to: endOf([last, scan]) })
  if (spans.length < SPANS_IN_STATUS) return [...spans, scan]
  await bucket.put(`${prefixOf(target)}${inKey(endOf(spans))}_${digest(spans)}.json`, encode({ spans }), null)
  return [scan]
}

/** Those that have left the status, from the last one before `since` on. */
export async function archivedSpans(bucket: Bucket, target: string, since: string): Promise<ScanSpan[]> {
  const archives = await bucket.list(prefixOf(target))
  const lastBefore = archives.findLastIndex(({ key }) => key < prefixOf(target) + inKey(since))
  const read = await inParallel(archives.slice(Math.max(lastBefore, 0)), ({ key }) =>
    readStored(bucket, key, archiveSchema),
  )
  return read.flatMap((archive) => archive?.value.spans ?? [])
}

function endOf(spans: readonly ScanSpan[]): string {
  return new Date(Math.max(...spans.map(({ to }) => Date.parse(to)))).toISOString()
}

function continues(span: ScanSpan, scan: ScanSpan): boolean {
  const isNext = scan.from >= span.from && millisecondsSince(span.to, new Date(scan.from)) <= SHORTEST_GAP
  return isNext && span.readable === scan.readable
}
