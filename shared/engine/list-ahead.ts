import { randomUUID } from 'node:crypto'
import { millisecondsSince } from '../core/clock.ts'
import { digest, sameData } from '../core/data.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { HOUR } from '../core/duration.ts'
import { RemoteError } from '../core/errors.ts'
import type { Live, Reader } from '../core/kind.ts'
import { maskCredentials } from '../core/mask.ts'
import { memoised } from '../core/memo.ts'
import { all } from '../core/parallel.ts'
import { targetPage } from '../ledger/page.ts'
import {
  dropProgress,
  readParts,
  readProgress,
  type ScanProgress,
  type StoredPart,
  saveProgress,
} from '../ledger/scan-progress.ts'
import { isPast } from '../ledger/scan-status.ts'
import { declaredOn } from '../reconcile/observe/declarations.ts'
import type { HeldPart, Listing } from '../reconcile/observe/listing.ts'
import { createReader } from '../reconcile/observe/reader.ts'
import { keyOf } from '../reconcile/observe/target-state.ts'
import type { Engine } from './engine.ts'
import { valueFinder } from './value-digests.ts'

// Nearly all of a scan's time goes on its lists. They are read before it takes the lease, so that no heal waits for them.

/** Progress that no run has added to for this long is too old to build on. */
const KEPT_FOR = 3 * HOUR

/** The parts of each target's last whole listing. Where a reply is the very same again, so are its resources. */
const lastListed = memoised<Target, { parts?: ReadonlyMap<string, HeldPart> }>(() => ({}))

class OutOfTime extends Error {}

export type ListedAhead =
  | { outcome: 'whole'; listing: Listing; basis: string }
  /** The run is out of time, and what it read is saved. */
  | { outcome: 'part'; madeProgress: boolean }
  | { outcome: 'failed'; startedAt: Date; error: unknown }

/** Changes when a listing no longer fits the files: the target is another, or another tool has applied something. */
export function basisOf(desired: DesiredState, target: Target): string {
  const applied = declaredOn({ desired, target }).all.flatMap(({ address, id, hash, external }) =>
    external ? [[address, id, hash, external.version, external.basis]] : [],
  )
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
  const { progress, ...begun } =
    (saved && (await resume(engine, target, saved, basis))) ?? (await begin(engine, target, basis))
  const listing: Listing = { ...begun.listing, desired }
  const { startedAt, parts } = listing
  const fresh = new Map<string, HeldPart>()
  const earlier = lastListed(target)
  const part: Reader<unknown>['part'] = async (kind, query, read) => {
    const key = keyOf(kind, query)
    const held = parts.get(key)
    if (held) return held
    if (resumable && engine.shouldStop()) throw new OutOfTime()
    const found = { ...(await read(earlier.parts?.get(key))), kind }
    for (const map of [parts, fresh]) map.set(key, found)
    return found
  }

  let failure: { error: unknown } | undefined
  engine.progress(`Reading ${target.name}`, 0, 0)
  try {
    const client = await connection()
    const known = { desired, target, bindings: listing.page.bindings, full: true, startedAt }
    const reader = createReader(known, client, { part })
    await all(target.kinds.map((kind) => kind.list(reader))).finally(() => {
      listing.workspace = target.platform.workspaceOf?.(client) ?? progress.workspace
    })
  } catch (error) {
    failure = { error }
  }

  if (progress.workspace !== undefined && listing.workspace !== undefined && listing.workspace !== progress.workspace) {
    await dropProgress(bucket, target.name, progress)
    return listAhead(engine, target, connection, resumable)
  }
  if (failure && resumable && engine.shouldStop() && (fresh.size > 0 || failure.error instanceof OutOfTime)) {
    const now = { savedAt: clock.now().toISOString(), workspace: listing.workspace }
    if (fresh.size > 0) await saveProgress(bucket, target.name, { ...progress, ...now }, await masked(engine, fresh))
    return { outcome: 'part', madeProgress: fresh.size > 0 }
  }
  // Any other failure may be the refusal of a cursor that has grown old.
  const mayPass = failure?.error instanceof RemoteError && failure.error.passing
  if (saved && !mayPass) await dropProgress(bucket, target.name, saved)
  if (failure) return { outcome: 'failed', startedAt, ...failure }
  earlier.parts = parts
  return { outcome: 'whole', listing, basis }
}

interface Begun {
  listing: Omit<Listing, 'desired'>
  progress: ScanProgress
}

async function begin({ ledger, clock }: Engine, target: Target, basis: string): Promise<Begun> {
  const { page, head } = await ledger.readWithHead(targetPage(target.name))
  const startedAt = clock.now()
  const times = { startedAt: startedAt.toISOString(), savedAt: startedAt.toISOString() }
  return {
    listing: { startedAt, page, parts: new Map() },
    progress: { scan: randomUUID(), ...times, basis, head: head && new TextDecoder().decode(head), batches: 0 },
  }
}

async function resume(
  { bucket, ledger, clock }: Engine,
  target: Target,
  progress: ScanProgress,
  basis: string,
): Promise<Begun | undefined> {
  const { savedAt, head } = progress
  const isRecent = isPast(savedAt, clock.now()) && millisecondsSince(savedAt, clock.now()) < KEPT_FOR
  if (!isRecent || progress.basis !== basis) return undefined
  const page = await ledger.reopen(targetPage(target.name), head === undefined ? undefined : Buffer.from(head))
  const stored = page && (await readParts(bucket, target.name, progress))
  if (!page || !stored) return undefined
  const parts = new Map(stored.map(({ key, ...part }) => [key, part]))
  return { listing: { startedAt: new Date(progress.startedAt), page, parts }, progress }
}

/** With no credential and none of our own values. A resource that held one is read again at the end. */
async function masked(engine: Engine, parts: ReadonlyMap<string, HeldPart>): Promise<StoredPart[]> {
  const values = await valueFinder(engine, new Map())
  const hide = (live: Live): Live => ({ ...values.hide(maskCredentials(live) as Live), id: live.id })
  return [...parts].map(([key, { kind, lives, next }]) => {
    const safe = lives.map(hide)
    const changed = lives.filter((live, index) => !sameData(live, safe[index]))
    return { key, kind, next, lives: safe, masked: changed.length > 0 ? changed.map(({ id }) => id) : undefined }
  })
}
