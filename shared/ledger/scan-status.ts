import * as z from 'zod'
import { millisecondsSince } from '../core/clock.ts'
import { MINUTE } from '../core/duration.ts'
import type { Bucket } from '../core/runtime.ts'
import { encode, readStored } from './stored-json.ts'

/** How far two sound clocks may differ. */
const SKEW = MINUTE

/** The last full scan of a target. It is kept apart, so that a clean scan need not write the target's page. */
const scanStatusSchema = z.object({
  startedAt: z.string(),
  finishedAt: z.string(),
  readable: z.boolean(),
  resources: z.number(),
})
export type ScanStatus = z.infer<typeof scanStatusSchema>

const keyOf = (target: string): string => `status/${target}.json`

export async function readScanStatus(bucket: Bucket, target: string): Promise<ScanStatus | undefined> {
  return (await readStored(bucket, keyOf(target), scanStatusSchema))?.value
}

/** A scan that is dated in the future had a wrong clock. Nobody knows when it ran, so it counts as none. */
export function unlessInFuture(status: ScanStatus | undefined, now: Date): ScanStatus | undefined {
  const isPast = (time: string): boolean => millisecondsSince(time, now) >= -SKEW
  return status && isPast(status.startedAt) && isPast(status.finishedAt) ? status : undefined
}

/** For the holder of the target's lease. */
export async function writeScanStatus(bucket: Bucket, target: string, status: ScanStatus): Promise<void> {
  const previous = await readStored(bucket, keyOf(target), scanStatusSchema)
  await bucket.put(keyOf(target), encode(status), previous?.etag ?? null)
}
