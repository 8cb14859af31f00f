import * as z from 'zod'
import { isFields } from '../core/data.ts'
import type { Live } from '../core/kind.ts'
import { inParallel } from '../core/parallel.ts'
import type { Bucket } from '../core/runtime.ts'
import { encode, readStored, unlessDamaged } from './stored-json.ts'

// What a scan had read when it ran out of time. It is only a saving: whatever is wrong with it, the scan starts again.

/** Pages of a list in one object, which keeps that to a few megabytes. */
const PARTS_PER_BATCH = 25

const partSchema = z.object({
  key: z.string(),
  kind: z.string(),
  lives: z.array(z.custom<Live>((live) => isFields(live) && typeof live.id === 'string' && isFields(live.spec))),
  next: z.string().nullable(),
  masked: z.array(z.string()).optional(),
})
export type StoredPart = z.infer<typeof partSchema>

/** A batch's key is used again by the next long scan, so it says whose it is. */
const batchSchema = z.object({ scan: z.string(), parts: z.array(partSchema) })

const progressSchema = z.object({
  scan: z.string(),
  startedAt: z.string(),
  savedAt: z.string(),
  /** A hash of all else that the lists depend on. */
  basis: z.string(),
  /** The hash of the target's declarations when it began. */
  declared: z.string(),
  workspace: z.string().optional(),
  /** The head of the target's page when the scan began. */
  head: z.string().optional(),
  batches: z.int().min(0).max(100_000),
})
export type ScanProgress = z.infer<typeof progressSchema>

const indexSchema = z.object({ progress: progressSchema.optional() })

const folderOf = (target: string): string => `status/progress/${target}/`
const indexKey = (target: string): string => `${folderOf(target)}index.json`
const batchKey = (target: string, batch: number): string => `${folderOf(target)}${batch}.json`

export async function readProgress(bucket: Bucket, target: string): Promise<ScanProgress | undefined> {
  return (await readStored(bucket, indexKey(target), indexSchema).catch(unlessDamaged))?.value.progress
}

/** Undefined unless all of them are there. */
export async function readParts(
  bucket: Bucket,
  target: string,
  { scan, batches }: ScanProgress,
): Promise<StoredPart[] | undefined> {
  const keys = Array.from({ length: batches }, (_, batch) => batchKey(target, batch))
  const found = await inParallel(keys, (key) => readStored(bucket, key, batchSchema).catch(unlessDamaged))
  return found.every((batch) => batch?.value.scan === scan)
    ? found.flatMap((batch) => batch?.value.parts ?? [])
    : undefined
}

/** Adds parts to the batches that `progress` counts. */
export async function saveProgress(
  bucket: Bucket,
  target: string,
  progress: ScanProgress,
  parts: readonly StoredPart[],
): Promise<void> {
  const put = await overwriter(bucket, target)
  let { batches } = progress
  for (let from = 0; from < parts.length; from += PARTS_PER_BATCH)
    await put(batchKey(target, batches++), { scan: progress.scan, parts: parts.slice(from, from + PARTS_PER_BATCH) })
  await put(indexKey(target), { progress: { ...progress, batches } })
}

/** Nothing but a chunk may be deleted, so the objects are emptied. */
export async function dropProgress(bucket: Bucket, target: string, { batches }: ScanProgress): Promise<void> {
  const put = await overwriter(bucket, target)
  await put(indexKey(target), {})
  for (let batch = 0; batch < batches; batch++) await put(batchKey(target, batch), {})
}

async function overwriter(bucket: Bucket, target: string): Promise<(key: string, value: object) => Promise<unknown>> {
  const etags = new Map((await bucket.list(folderOf(target))).map(({ key, etag }) => [key, etag]))
  return (key, value) => bucket.put(key, encode(value), etags.get(key) ?? null)
}
