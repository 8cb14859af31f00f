import * as z from 'zod'
import type { Secret } from './secret.ts'

export interface StoredObject {
  body: Uint8Array
  etag: string
}

export interface ObjectVersion {
  body: Uint8Array
  savedAt: Date
}

/**
 * The only lasting state. A read gives the latest write, and every write is conditional, so that two runs can never
 * overwrite each other unnoticed. An outage throws, and never passes for an object that does not exist.
 */
export interface Bucket {
  /** Answers `unchanged`, and moves no data, when the object still has `knownEtag`. */
  get(key: string, knownEtag?: string): Promise<StoredObject | 'unchanged' | undefined>
  /** Writes only if the object has `ifEtag`, or, given null, does not exist. A write that landed may still answer `conflict`. */
  put(key: string, body: Uint8Array, ifEtag: string | null): Promise<{ etag: string } | 'conflict'>
  /** Sorted by key. */
  list(prefix: string): Promise<{ key: string; etag: string }[]>
  /**
   * What has been written to a key, newest first, as far as it is kept. It outlasts damage to the object and its loss.
   * Only a recovery reads it, so a bucket that is never recovered through may leave it out.
   */
  versions?(key: string): AsyncIterable<ObjectVersion>
  /** For unused ledger chunks and probe objects alone. Without it, they stay. What is gone already is no failure. */
  delete?(key: string): Promise<void>
}

/** A hint that there is work. Jobs of one `scope` take turns. */
export const jobSchema = z.object({
  type: z.enum(['scan', 'reconcile', 'rotate', 'notify']),
  /** A target for `scan` and `reconcile`, a bundle for `rotate`, or `*` for all. */
  scope: z.string(),
  /** Narrows a scan to the resource that a webhook named. */
  only: z.object({ kind: z.string(), id: z.string(), trouble: z.string().optional() }).optional(),
  /** For `scan`: compare nothing, and only stop sessions, or the one that a webhook named. */
  sessions: z.object({ id: z.string().optional() }).optional(),
  /** For `rotate`: the store location whose current value is said to have changed. */
  location: z.string().optional(),
  /** A scan that began after this time has already done the job, which is how a burst becomes a few scans. */
  requestedAt: z.string().optional(),
  /** How many runs have passed this work on, each for lack of time. */
  hops: z.int().optional(),
  /** The correlation id. */
  trace: z.string(),
})
export type Job = z.infer<typeof jobSchema>

/** It may take minutes, so it is queued apart from the scans that a webhook asks for. */
export function isFullScan({ type, only, sessions }: Job): boolean {
  return type === 'scan' && !only && !sessions
}

export const EVERY_SCOPE = '*'

/** A job may arrive twice, late or never. Work is recorded before it is queued, so the schedule finds what is lost. */
export interface Queue {
  send(jobs: readonly Job[]): Promise<void>
}

export interface SecretVersion {
  id: string
  createdAt: Date
}

export interface SweptVersion extends SecretVersion {
  /** The id of the version that was current before, where a sweep shows it. */
  previous?: string
}

/**
 * A location is `bundles/BUNDLE/NAME`, `config/{targets,alerts,http}/NAME` or `internal/NAME`, which the store keeps
 * under its own prefix. Anything else is outside that prefix: a name, or a `RemotePlace`. Every read may be a little stale.
 */
export interface SecretStore {
  /** The current version of each location that has one, in few calls and without values. It may lag by minutes. */
  sweep(locations: readonly string[]): Promise<Map<string, SweptVersion>>
  current(location: string): Promise<SecretVersion | undefined>
  /** Every version that it still keeps, oldest first. */
  versions(location: string): Promise<SecretVersion[]>
  /** The current value, unless a version is given. */
  read(location: string, version?: string): Promise<Secret | undefined>
  /** Stores a version as pending, though a secret's first may become current at once. Safe to repeat with the same value. */
  stage(location: string, version: string, value: Secret): Promise<void>
  /** Makes a stored version current. Safe to repeat, so a run that stopped half way can be finished. */
  promote(location: string, version: string): Promise<void>
  /** Where another program finds it. */
  describe(location: string): string
  /** Where there is a quota: the milliseconds between new versions that it sustains. */
  pace?(location: string): number | undefined
}

/** Names this process to others, for leases. */
export interface ProcessIdentity {
  id: string
  /** True only when that process is known to be gone, so that nobody need wait for its lease to run out. */
  hasEnded(id: string): boolean
}

/** All that differs between a stack on AWS and one process on a folder. The engine cannot tell which it runs on. */
export interface Runtime {
  bucket: Bucket
  queue: Queue
  secrets: SecretStore
  process: ProcessIdentity
}
