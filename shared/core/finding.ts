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
  'violation',
] as const
export type FindingType = (typeof FINDING_TYPES)[number]

/** Changed lines among their neighbours. Each starts with `-` if only declared, `+` if only live, and a space if both. */
const hunkSchema = z.object({ declared_line: z.number(), live_line: z.number(), lines: z.array(z.string()) })
export type Hunk = z.infer<typeof hunkSchema>

/** Values are masked already, and null where that side has none. Where they are cut, `hunks` has every changed line. */
const changeSchema = z.object({
  path: z.string(),
  declared: z.unknown(),
  live: z.unknown(),
  hunks: z.array(hunkSchema).optional(),
})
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
export type FindingDraft = Omit<Finding, 'id' | 'first_seen'> & {
  /** It is expected to end by itself. People hear of it only once a read no longer says so. */
  quiet?: true
}

export function isAtLeast(severity: Severity, floor: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(floor)
}

export function highest(severities: readonly Severity[]): Severity {
  return SEVERITIES.findLast((severity) => severities.includes(severity)) ?? 'info'
}
