import * as z from 'zod'
import { findingSchema } from './finding.ts'

const envelope = {
  specversion: z.literal('1.0'),
  id: z.string(),
  /** `/driftwarden/targets/NAME`, `/driftwarden/bundles/NAME` or `/driftwarden/service`. */
  source: z.string(),
  subject: z.string(),
  time: z.string(),
  datacontenttype: z.literal('application/json'),
  /** Ties together the logs of everything from the trigger to the alert. */
  correlationid: z.string(),
  /** The dashboard's page for the subject. It is added as a `high` alert is sent, where the dashboard's URL is known. */
  link: z.string().optional(),
}

/** The data of an event about something that was done. */
const outcomeSchema = findingSchema
  .pick({ address: true, bundle: true, severity: true, message: true })
  .extend({ action: z.string(), actor: z.string() })
export type Outcome = z.infer<typeof outcomeSchema>

/**
 * Why a finding ended, where it was not mended. `accepted`: the tool that owns it now says what is live. `unwatched`:
 * it is no longer looked for, and may still hold. `reverted`: it had been undone by the time that it was found.
 */
const RESOLUTIONS = ['accepted', 'unwatched', 'reverted'] as const
export type Resolution = (typeof RESOLUTIONS)[number]

export const eventSchema = z.discriminatedUnion('type', [
  z.object({
    ...envelope,
    type: z.enum(['driftwarden.finding.opened', 'driftwarden.finding.changed', 'driftwarden.finding.resolved']),
    data: findingSchema.extend({ resolution: z.enum(RESOLUTIONS).optional() }),
  }),
  z.object({
    ...envelope,
    type: z.enum([
      'driftwarden.reconcile.applied',
      'driftwarden.reconcile.failed',
      'driftwarden.rotation.completed',
      'driftwarden.rotation.failed',
      'driftwarden.drift.accepted',
      // Who paused, silenced, pushed or asked for something. Kept in the history, and sent nowhere.
      'driftwarden.audit',
    ]),
    data: outcomeSchema,
  }),
])

/** CloudEvents 1.0. */
export type DriftEvent = z.infer<typeof eventSchema>
export type FindingEvent = Extract<DriftEvent, { data: { first_seen: string } }>
export type OutcomeEvent = Exclude<DriftEvent, FindingEvent>

/** The action of the audit event which says that nobody will try a failed rotation again. It ends that failure's page. */
export const ROTATION_DROPPED = 'drop rotation'

export function isFindingEvent(event: DriftEvent): event is FindingEvent {
  return event.type.startsWith('driftwarden.finding.')
}

export function isReverted(event: DriftEvent): boolean {
  return isFindingEvent(event) && event.data.resolution === 'reverted'
}

const ENDINGS: Record<Resolution, string> = {
  accepted: 'accepted by its owner',
  unwatched: 'no longer watched',
  reverted: 'already undone',
}

/** What became of a finding, in the words that people are shown. */
export function endingOf({ data }: FindingEvent): string {
  return data.resolution ? ENDINGS[data.resolution] : 'resolved'
}
