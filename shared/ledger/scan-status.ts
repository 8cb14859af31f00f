import * as z from 'zod'
import type { Bucket } from '../core/runtime.ts'
import { encode, readStored } from './stored-json.ts'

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

/** For the holder of the target's lease. */
export async function writeScanStatus(bucket: Bucket, target: string, status: ScanStatus): Promise<void> {
  const previous = await readStored(bucket, keyOf(target), scanStatusSchema)
  await bucket.put(keyOf(target), encode(status), previous?.etag ?? null)
}
