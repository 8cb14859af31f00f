import { randomUUID } from 'node:crypto'
import { millisecondsSince } from '../core/clock.ts'
import { digest } from '../core/data.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { HOUR } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import type { Reader } from '../core/kind.ts'
import { all } from '../core/parallel.ts'
import { targetPage } from '../ledger/page.ts'
import { dropProgress, readParts, readProgress, type ScanProgress, saveProgress } from '../ledger/scan-progress.ts'
import { isPast } from '../ledger/scan-status.ts'
import { declaredOn } from '../reconcile/observe/declarations.ts'
import { type HeldPart, type Listing, lastListed } from '../reconcile/observe/listing.ts'
import { createReader } from '../reconcile/observe/reader.ts'
import { keyOf } from '../reconcile/observe/target-state.ts'
import type { Engine } from './engine.ts'
import { masked, unmasked } from './masked-parts.ts'

// Nearly all of a scan's time goes on its lists. They are read before it takes the lease, so that no heal waits for them.

/** Progress that no run has added to for this long is too old to build on. */
const KEPT_FOR = 3 * HOUR

class OutOfTime extends Error {}

export type ListedAhead =
  /** Call `done` once it has been recorded, or given up. */
  | { outcome: 'whole'; listing: Listing; basis: string; isResumed: boolean; done(): Promise<void> }
  /** The run is out of time, and what it read is saved. */
  | { outcome: 'part'; madeProgress: boolean }
  | { outcome: 'failed'; startedAt: Date; error: unknown }

/** Changes when a listing no longer fits the files: the target is another, or another tool has applied something. */
export function basisOf(desired: DesiredState, target: Target): string {
  const applied = declaredOn({ desired, target })
    .external()
    .map(({ address, id, hash, external }) => [address, id, hash, external?.version, external?.basis])
  return digest([target.settings, target.kinds.map(({ name }) => name), applied])
}

/** One that is `resumable` goes on from what an earlier run saved, and saves what it has when its time is up. */
export async function listAhead(
  engine: Engine,
  target: Target,
  connection: () => Promise<unknown>,
  resumable: boolean,
): Promise<ListedAhead> {
  const { bucket, clock } = engine
  const desired = await engine.declared.load({ accept: true })
  const basis = basisOf(desired, target)
  const saved = resumable ? await readProgress(bucket, target.name) : undefined
  const resumed = saved && (await resume(engine, target, saved, basis))
  const { listing, progress } = resumed ?? (await begin(engine, desired, target, basis))
  const isOutOfTime = (): boolean => resumable && engine.shouldStop()
  const done = async (): Promise<void> => saved && dropProgress(bucket, target.name, saved)
  const fresh = new Map<string, HeldPart>()

  engine.progress(`Reading ${target.name}`, 0, 0)
  const failure = await readLists({ desired, target, listing, connection, fresh, isOutOfTime }).then(
    () => undefined,
    (error: unknown) => ({ error }),
  )
  if (progress.workspace !== undefined && listing.workspace !== progress.workspace) {
    await done()
    return listAhead(engine, target, connection, resumable)
  }
  // Even where the lists are whole: concluding takes requests too, and failing at those would lose them all.
  if (isOutOfTime() && fresh.size > 0) {
    const now = { savedAt: clock.now().toISOString(), workspace: listing.workspace }
    await saveProgress(bucket, target.name, { ...progress, ...now }, await masked(engine, target, fresh))
    return { outcome: 'part', madeProgress: true }
  }
  if (!failure) return { outcome: 'whole', listing, basis, isResumed: resumed !== undefined, done }
  if (failure.error instanceof OutOfTime) return { outcome: 'part', madeProgress: false }
  // Any other failure may be the refusal of a cursor that has grown old.
  if (!(failure.error instanceof RemoteError && failure.error.passing)) await done()
  return { outcome: 'failed', startedAt: listing.startedAt, ...failure }
}

interface Reading {
  desired: DesiredState
  target: Target
  listing: Listing
  connection(): Promise<unknown>
  /** Takes the parts that this run reads. */
  fresh: Map<string, HeldPart>
  isOutOfTime(): boolean
}

/** Adds to a listing what it lacks. */
async function readLists({ desired, target, listing, connection, fresh, isOutOfTime }: Reading): Promise<void> {
  const { startedAt, page, parts, loads } = listing
  const earlier = lastListed(target)
  const part: Reader<unknown>['part'] = async (kind, query, read) => {
    const key = keyOf(kind, query)
    const held = parts.get(key)
    if (held) return held
    if (isOutOfTime()) throw new OutOfTime()
    const found = { ...(await read(earlier.parts?.get(key))), kind }
    for (const map of [parts, fresh]) map.set(key, found)
    return found
  }
  const client = await connection()
  const reader = createReader({ desired, target, bindings: page.bindings, full: true, startedAt }, client, {
    part,
    loads,
  })
  try {
    await all(target.kinds.map((kind) => kind.list(reader)))
    await all([...parts].map(async ([key, held]) => parts.set(key, await unmasked(held, target, reader))))
    earlier.parts = parts
  } finally {
    listing.workspace = target.platform.workspaceOf?.(client) ?? listing.workspace
  }
}

interface Begun {
  listing: Listing
  progress: ScanProgress
}

async function begin({ ledger, clock }: Engine, desired: DesiredState, target: Target, basis: string): Promise<Begun> {
  const { page, head } = await ledger.readWithHead(targetPage(target.name))
  const [startedAt, declared] = [clock.now(), declaredOn({ desired, target }).hash()]
  const times = { startedAt: startedAt.toISOString(), savedAt: startedAt.toISOString() }
  const start = { basis, declared, head: head && new TextDecoder().decode(head) }
  return {
    listing: { startedAt, page, declared, parts: new Map(), loads: new Map() },
    progress: { scan: randomUUID(), ...times, ...start, batches: 0 },
  }
}

async function resume(
  { bucket, ledger, clock }: Engine,
  target: Target,
  progress: ScanProgress,
  basis: string,
): Promise<Begun | undefined> {
  const { savedAt, head, declared, workspace } = progress
  const isRecent = isPast(savedAt, clock.now()) && millisecondsSince(savedAt, clock.now()) < KEPT_FOR
  if (!isRecent || progress.basis !== basis) return undefined
  const page = await ledger.reopen(targetPage(target.name), head === undefined ? undefined : Buffer.from(head))
  const stored = page && (await readParts(bucket, target.name, progress))
  if (!page || !stored) return undefined
  const parts = new Map(stored.map(({ key, ...part }) => [key, part]))
  return { listing: { startedAt: new Date(progress.startedAt), page, declared, workspace, parts }, progress }
}
