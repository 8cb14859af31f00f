import * as z from 'zod'

export const pauseSchema = z.object({
  actor: z.string(),
  at: z.iso.datetime({ offset: true }),
  target: z.string().optional().describe('Absent from a pause on the whole service.'),
  reason: z.string().optional(),
})
