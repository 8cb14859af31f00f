import * as z from 'zod'

/** How a declaration was last compared with what is live. A read that finds the same again leaves this as it is. */
export const comparisonSchema = z.object({
  /** A hash of all that decided the comparison. */
  declaration: z.string(),
  at: z.string(),
  /** It had findings. */
  found: z.literal(true).optional(),
  /** Reads since `at` have concluded nothing about it. */
  skipped: z.literal(true).optional(),
})
export type Comparison = z.infer<typeof comparisonSchema>

/** A read of a whole target. It confirms every comparison on the target's page that is not `skipped`. */
export const fullReadSchema = z.object({
  /** When it began. */
  at: z.string(),
  /** The page's `revision` that it left. A page with another, from before the read, has been restored and is not confirmed. */
  revision: z.number(),
})
export type FullRead = z.infer<typeof fullReadSchema>
