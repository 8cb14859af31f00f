import * as z from 'zod'
import { FINDING_TYPES, SEVERITIES } from '../../core/finding.ts'
import { DOUBTS, FAULTS, STATES } from '../../usecases/queries/standing/standing.ts'

const time = z.iso.datetime({ offset: true })

const reasonSchema = z.object({
  cause: z.enum([...FINDING_TYPES, ...DOUBTS, ...FAULTS, 'paused']),
  severity: z.enum(SEVERITIES),
  message: z.string(),
  since: time.optional(),
  next_try: time.optional().describe('The first run from this time on tries to put it right.'),
  silenced_until: time.optional(),
  finding: z.string().optional().describe('The id of the open finding that this repeats.'),
})

export const standingSchema = z.object({
  state: z.enum(STATES).describe("`in_sync` only if it was compared lately, with today's declaration."),
  checked_at: time.optional().describe("When it was last compared with today's declaration."),
  reasons: z.array(reasonSchema).describe('The one that decides the state comes first.'),
})
