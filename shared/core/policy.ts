import { Cron } from 'croner'
import * as z from 'zod'
import { duration, toMilliseconds } from './duration.ts'
import { SEVERITIES } from './finding.ts'

export const MODES = ['observe', 'manual', 'auto'] as const
export type Mode = (typeof MODES)[number]

const windowLength = duration.refine((text) => toMilliseconds(text) > 0, 'a window of no length never opens')

const windowSchema = z
  .strictObject({ cron: z.string(), duration: windowLength, timezone: z.string().optional() })
  .refine(opensSometimes, 'give a cron of five fields that comes round, and an IANA timezone such as Europe/Paris')
export type Window = { cron: string; duration: string; timezone?: string }

const unmanagedAction = z.enum(['report', 'alert', 'ignore'])

/** As it is written at each level: the file's default, a target, a bundle or a resource. */
export const policySchema = z.strictObject({
  mode: z
    .enum(MODES)
    .optional()
    .describe('observe: never written. manual: `apply` fixes drift. auto: the service does.'),
  ignore: z.array(z.string().min(1)).optional().describe('Paths left out of the comparison, and kept as found.'),
  prune: z
    .union([z.boolean(), z.literal('delete')])
    .optional()
    .describe('May be removed once it is no longer declared.'),
  recreate: z.boolean().optional().describe('May be made anew when it was ended, or an immutable field changes.'),
  unmanaged: z
    .union([unmanagedAction, z.record(z.string(), unmanagedAction)])
    .optional()
    .describe('For live things that nobody declared: one word, or a map by kind with a `default`.'),
  severity: z
    .record(z.string().min(1), z.enum(SEVERITIES))
    .optional()
    .describe('By path: the least severity of a change to it.'),
  contain: z
    .boolean()
    .optional()
    .describe('Interrupt sessions on a version that someone else wrote, if it widened access.'),
  window: windowSchema.optional().describe('When unattended healing and scheduled rotation may start.'),
})
export type PolicyLayer = z.infer<typeof policySchema>

type Optional = 'window' | 'severity' | 'contain'
export type Policy = Required<Omit<PolicyLayer, Optional>> & Pick<PolicyLayer, Optional>

/** Unless the files say more, nothing is healed unattended, and nothing is removed or made anew. */
export const DEFAULT_POLICY: Policy = { mode: 'manual', ignore: [], prune: false, recreate: false, unmanaged: 'report' }

export function unmanagedPolicy({ unmanaged }: Policy, kind: string): z.infer<typeof unmanagedAction> {
  return typeof unmanaged === 'string' ? unmanaged : (unmanaged[kind] ?? unmanaged.default ?? 'report')
}

export function isOpen(window: Window | undefined, now: Date): boolean {
  if (!window) return true
  const opening = nextOpening(window, new Date(now.getTime() - toMilliseconds(window.duration)))
  return opening !== null && opening <= now
}

export function nextOpening({ cron, timezone = 'UTC' }: Window, after: Date): Date | null {
  return new Cron(cron, { timezone, mode: '5-part' }).nextRun(after)
}

function opensSometimes(window: Window): boolean {
  try {
    // Croner also takes a date, which would open once and never again.
    const first = nextOpening(window, new Date(0))
    return first !== null && nextOpening(window, first) !== null
  } catch {
    return false
  }
}
