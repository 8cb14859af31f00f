import * as z from 'zod'

export const SEVERITIES = ['info', 'low', 'high', 'critical'] as const
export type Severity = (typeof SEVERITIES)[number]

export const FINDING_TYPES = [
  'missing',
  'changed',
  'unmanaged',
  'orphaned',
  'stale_secret',
  'expiring',
  'unhealthy',
  'blocked',
  'unreadable',
  'unapplied',
] as const
export type FindingType = (typeof FINDING_TYPES)[number]

/** Values are masked already, and null where that side has none. */
const changeSchema = z.object({ path: z.string(), declared: z.unknown(), live: z.unknown() })
export type Change = z.infer<typeof changeSchema>

export const findingSchema = z.object({
  id: z.string(),
  /** A resource's or secret's address, or just the name of an unreadable target or bundle. */
  address: z.string(),
  /** Null for what belongs to no bundle: a whole target, or something unmanaged. */
  bundle: z.string().nullable(),
  type: z.enum(FINDING_TYPES),
  severity: z.enum(SEVERITIES),
  /** What is wrong, why it matters, and the command that fixes it. */
  message: z.string(),
  first_seen: z.string(),
  changes: z.array(changeSchema),
})
export type Finding = z.infer<typeof findingSchema>

/** A finding as one read gives it, before the ledger says whether it is new. */
export type FindingDraft = Omit<Finding, 'id' | 'first_seen'>

export function isAtLeast(severity: Severity, floor: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(floor)
}
