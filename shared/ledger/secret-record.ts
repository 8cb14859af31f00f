import * as z from 'zod'
import type { Address } from '../core/address.ts'
import { digest } from '../core/data.ts'
import type { DeclaredSecret, DesiredState } from '../core/desired-state.ts'
import type { Secret } from '../core/secret.ts'
import { flawSchema, flawsIn } from '../core/secret-flaws.ts'
import { digestSchema } from '../core/value-digest.ts'
import type { Sent } from './binding.ts'

const settings = z.record(z.string(), z.unknown())

/** One version in the store. The ledger never holds the value itself. */
const valueSchema = z.object({
  id: z.string(),
  /** `pending`: being issued. `active`: works, current or not. `doomed`: to be revoked at once. `ended`: done with. */
  state: z.enum(['pending', 'active', 'doomed', 'ended']),
  createdAt: z.string(),
  expiresAt: z.string().optional(),
  /** Absent from a value that someone else supplied. */
  origin: z
    .union([z.object({ issuer: z.string(), settings }), z.object({ kind: z.string(), target: z.string(), settings })])
    .optional(),
  handle: z.string().optional(),
  /** The issuer's keys just before this one was asked for, by which one with no name is found if its reply is lost. */
  existing: z.array(z.string()).optional(),
  /** The last generation in which it was current, and when that ended. */
  generation: z.number().optional(),
  supersededAt: z.string().optional(),
  /** When every consumer was seen to have moved on. The overlap runs from here. */
  releasedAt: z.string().optional(),
  /** An issue call with no clear reply may still land, so its strays are looked for until then. */
  searchUntil: z.string().optional(),
  /** When a rollback made it current again. */
  restoredAt: z.string().optional(),
  leaked: z.literal(true).optional(),
  /** A person chose to leave it live when its secret was no longer declared. */
  forgotten: z.literal(true).optional(),
  /** Noted by whoever stores or sends the value, since a scan may not read it. */
  flaws: z.array(flawSchema).optional(),
  /** By which a scan knows it in live text, and which key they were made with. */
  digests: z.object({ key: z.string(), parts: z.array(digestSchema) }).optional(),
  /** The resource in whose text it was found. */
  exposedIn: z.string().optional(),
  /** Why it could not be revoked. */
  trouble: z.string().optional(),
  /** Its issuer has said that it cannot revoke it. */
  leftToExpire: z.literal(true).optional(),
})
export type SecretValue = z.infer<typeof valueSchema>

/** Evidence that the record is behind. It blocks the secret until `recover`. */
const disputeSchema = z.object({
  /** The store's versions that we issued and the record lacks. */
  versions: z.array(z.string()),
  /** Some of the consumers that hold a later value. */
  consumers: z.array(z.string()),
  /** The value that was current then, and so must not be sent. One that someone supplies afterwards may be. */
  value: z.string().optional(),
})
export type Dispute = z.infer<typeof disputeSchema>

/** A version that someone made current in the store, and that has not passed `verify`. */
const unverifiedSchema = z.object({
  version: z.string(),
  /** A digest of the `verify` that it was held to, so that a corrected one is tried at once. */
  settings: z.string(),
  count: z.number(),
  at: z.string(),
  message: z.string(),
})
export type Unverified = z.infer<typeof unverifiedSchema>

export const secretRecordSchema = z.object({
  /** Stays the same when the secret is renamed, and differs when its name is used again. */
  lineage: z.string(),
  location: z.string(),
  /** Rises with each new current value, and with each request to send the same one again. Zero before the first. */
  generation: z.number(),
  changedAt: z.string().optional(),
  current: z.string().optional(),
  previous: z.string().optional(),
  /** The last generation that must be sent even to a field whose text it leaves as it was. */
  resend: z.number().optional(),
  /** A person made this generation, so a pause that was already on does not hold it back. */
  urgent: z.literal(true).optional(),
  /** The declaration's `version:` that has been acted on. */
  declaredVersion: z.string().optional(),
  values: z.array(valueSchema),
  /** The version that was current when the store was found to have none. */
  lost: z.string().optional(),
  unverified: unverifiedSchema.optional(),
  /** Why its remote store could not be read, the last time that was tried. */
  unreadable: z.object({ since: z.string(), message: z.string() }).optional(),
  /** The generation in which consumers are sent a stand-in, to take a leaked value away from them. */
  withdrawn: z.number().optional(),
  /** The version that a rollback has begun to promote. */
  rollingBackTo: z.string().optional(),
  /** Fingerprints of leaked values. */
  barred: z.array(z.string()).optional(),
  /** By launcher: the generation that its sessions were last sent, and why they were not sent a later one. */
  sessions: z.record(z.string(), z.object({ generation: z.number(), trouble: z.string().optional() })).optional(),
  dispute: disputeSchema.optional(),
  /** Why its issuer had no room for another key, when the service last tried. */
  noRoom: z.string().optional(),
  failures: z.object({ count: z.number(), at: z.string(), message: z.string() }).optional(),
})
export type SecretRecord = z.infer<typeof secretRecordSchema>

export type SecretRecords = ReadonlyMap<Address, SecretRecord>

/** Until a rename has been carried out, the record is still under the old name. */
export function recordOf(records: SecretRecords, secret: DeclaredSecret | undefined): SecretRecord | undefined {
  if (!secret) return undefined
  return records.get(secret.address) ?? (secret.movedFrom ? records.get(secret.movedFrom) : undefined)
}

/** Those that no declaration has, under its own name or by `moved_from`. */
export function formerRecords({ secrets }: DesiredState, records: SecretRecords): SecretRecords {
  const inUse = new Set([...secrets.values()].map((secret) => recordOf(records, secret)))
  return new Map([...records].filter(([, record]) => !inUse.has(record)))
}

export function handlesOf(record: SecretRecord | undefined): string[] {
  return record?.values.flatMap(({ handle }) => handle ?? []) ?? []
}

export function currentValue(record: SecretRecord | undefined): SecretValue | undefined {
  return record?.values.find((value) => value.id === record.current)
}

/** Whether the store no longer has the value that the record takes to be current. */
export function isLost(record: SecretRecord | undefined): boolean {
  return record?.lost !== undefined && record.lost === record.current && currentValue(record)?.state === 'active'
}

export function isWithdrawn(record: SecretRecord | undefined): boolean {
  return record !== undefined && record.withdrawn === record.generation && !record.dispute
}

/** Whether a field that is behind already has the current value, and is only to be sent it again. */
export function holdsCurrentValue(sent: Sent | undefined, record: SecretRecord, key: string | undefined): boolean {
  const held = generationHeld(sent, record, key)
  if (held === 0 || isWithdrawn(record)) return false
  const isNextResend = record.resend === record.generation && held === record.generation - 1
  return isNextResend || sent?.version === versionTag(record.current ?? '')
}

/** The value that was current in a generation. Each is marked with the last in which it was. */
export function valueHeld({ values }: SecretRecord, generation: number): SecretValue | undefined {
  const later = values.filter((value) => generation > 0 && (value.generation ?? 0) >= generation)
  return later.sort((a, b) => (a.generation ?? 0) - (b.generation ?? 0))[0]
}

/** The record, with the flaws of one of its values noted. */
export function withFlawsOf(record: SecretRecord, id: string, value: Secret): SecretRecord {
  const flaws = flawsIn(value)
  if (flaws.length === 0) return record
  return { ...record, values: record.values.map((one) => (one.id === id ? { ...one, flaws } : one)) }
}

/** False before the first value, after a leak until the next, and while the value is in dispute. */
export function isDeliverable(record: SecretRecord | undefined): record is SecretRecord {
  return currentValue(record)?.state === 'active' && record?.dispute?.value !== record?.current
}

/** The generation of this secret that a field holds; zero if it holds something else. */
export function generationHeld(sent: Sent | undefined, record: SecretRecord, key: string | undefined): number {
  return sent?.lineage === record.lineage && sent.key === key && !isAhead(sent, record) ? sent.generation : 0
}

/** Whether a field holds a value of this secret that the record has not come to. */
export function isAhead({ lineage, generation, version }: Sent, record: SecretRecord): boolean {
  if (lineage !== record.lineage || generation < record.generation) return false
  const current = currentValue(record)
  const isAnother = current?.generation === generation && version !== undefined && version !== versionTag(current.id)
  return generation > record.generation || isAnother
}

/** Short enough for a marker. */
export function versionTag(id: string): string {
  return digest(id).slice(0, 6)
}

/** A write-only field that a secret feeds. */
export interface Consumer {
  address: Address
  path: string
  /** The generation that it is known to hold. A write in flight can only have given it a later one. */
  generation: number
}

export type ConsumersOf = (record: SecretRecord | undefined) => Consumer[]
