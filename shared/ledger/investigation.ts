import * as z from 'zod'
import type { Address } from '../core/address.ts'
import { digest } from '../core/data.ts'
import { findingSchema } from '../core/finding.ts'
import type { Bucket } from '../core/runtime.ts'
import { Damaged, encode, readStored } from './stored-json.ts'

const versionSchema = z.object({
  version: z.int(),
  at: z.string(),
  ours: z.boolean().nullable().describe('Whether Driftwarden wrote it. Null where the ledger cannot tell.'),
  by: z.string().nullable().describe('The likely actor, from the activity feed. It is a match by time, and no proof.'),
  widened: z.boolean().describe('It has more access than the last version that could be trusted.'),
  sessions: z.int().nullable().describe('How many sessions ran on it, exposed or not. Null if they could not be read.'),
  changes: findingSchema.shape.changes.describe('From the version before, which is the `declared` side.'),
})

const sessionSchema = z.object({
  id: z.string(),
  at: z.string(),
  status: z.string(),
  running: z.boolean(),
  version: z.int(),
  via: z.string().nullable().describe('The agent that had this one as a subagent.'),
  overrides: z.array(z.string()).describe("The paths in which the session's own snapshot differs from its version."),
  deployment: z.string().nullable(),
  vaults: z.array(z.string()),
  repositories: z.array(z.string()),
})

const investigationSchema = z.object({
  address: z.string(),
  id: z.string(),
  at: z.string(),
  versions: z.array(versionSchema).describe('The oldest first.'),
  sessions: z.array(sessionSchema).describe('The exposed ones, the oldest first.'),
  secrets: z.array(z.string()).describe('The addresses of the secrets that those sessions could reach.'),
  unseen: z.array(z.string()).describe('What could not be seen, and why.'),
  complete: z.boolean().describe('False if there may be exposed sessions that are not listed.'),
})
export type Investigation = z.infer<typeof investigationSchema>
export type InvestigatedVersion = Investigation['versions'][number]
export type ExposedSession = Investigation['sessions'][number]

// The API and the dashboard can reach no platform, so a worker leaves them the latest investigation of an address.
// It is only a copy of what can be read again, so a damaged one counts as none, and the last writer wins.

const MAX_VERSIONS = 20
const MAX_SESSIONS = 200
/** For each version's diff. With `MAX_VERSIONS`, it keeps a page well within what a function may answer. */
const MAX_DIFF_BYTES = 16_000

export const savedInvestigationSchema = investigationSchema.extend({
  versions: z
    .array(
      versionSchema.extend({
        paths: z.array(z.string()).describe('What changed. `changes` is empty where it is too long.'),
      }),
    )
    .describe(`The latest ${MAX_VERSIONS}, the oldest first.`),
  exposed: z.int().describe(`How many sessions were exposed. The latest ${MAX_SESSIONS} are listed.`),
})
export type SavedInvestigation = z.infer<typeof savedInvestigationSchema>

const keyOf = (address: Address): string => `status/investigations/${digest(address)}.json`

export async function readInvestigation(bucket: Bucket, address: Address): Promise<SavedInvestigation | undefined> {
  try {
    return (await readStored(bucket, keyOf(address), savedInvestigationSchema))?.value
  } catch (error) {
    if (error instanceof Damaged) return undefined
    throw error
  }
}

export async function saveInvestigation(bucket: Bucket, found: Investigation): Promise<void> {
  const saved: SavedInvestigation = {
    ...found,
    versions: found.versions.slice(-MAX_VERSIONS).map((version) => ({
      ...version,
      paths: version.changes.map(({ path }) => path),
      changes: JSON.stringify(version.changes).length > MAX_DIFF_BYTES ? [] : version.changes,
    })),
    sessions: found.sessions.slice(-MAX_SESSIONS),
    exposed: found.sessions.length,
  }
  const key = keyOf(found.address)
  const previous = await bucket.get(key)
  await bucket.put(key, encode(saved), typeof previous === 'object' ? previous.etag : null)
}
