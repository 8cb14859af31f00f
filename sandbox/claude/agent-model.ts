import * as z from 'zod'

const Level = z.enum(['low', 'medium', 'high', 'xhigh', 'max'])
export const ModelId = z.string().regex(/^claude-/, 'not a Claude model')

export const ModelParams = z.preprocess(
  (model) => (typeof model === 'string' ? { id: model } : model),
  z.strictObject({
    id: ModelId,
    effort: z.union([Level.transform((type) => ({ type })), z.strictObject({ type: Level })]).nullish(),
    speed: z.enum(['standard', 'fast']).nullish(),
    inference_geo: z.string().nullish(),
  }),
)

export interface Model {
  id: string
  effort: { type: z.output<typeof Level> }
  speed: 'standard' | 'fast'
  inference_geo?: string
}

/** The model is replaced whole, but an omitted effort is kept for as long as the id stays. */
export function resolveModel(
  { id, effort, speed, inference_geo }: z.output<typeof ModelParams>,
  stored?: Model,
): Model {
  const kept = effort === undefined && stored?.id === id ? stored.effort : undefined
  return {
    id,
    // The real defaults differ by model and are not published; these differ so that no client can count on one.
    effort: effort ?? kept ?? { type: id.includes('haiku') ? 'medium' : 'high' },
    speed: speed ?? 'standard',
    ...(inference_geo && { inference_geo }),
  }
}
