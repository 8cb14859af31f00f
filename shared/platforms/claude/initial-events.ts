import * as z from 'zod'

const text = z.strictObject({ type: z.literal('text'), text: z.string().min(1) })
const base64 = z.strictObject({ type: z.literal('base64'), media_type: z.string().min(1), data: z.string() })
const plain = z.strictObject({ type: z.literal('text'), media_type: z.literal('text/plain'), data: z.string() })
const link = z.strictObject({ type: z.literal('url'), url: z.string().min(1) })
const file = z.strictObject({ type: z.literal('file'), file_id: z.string().min(1) })

const block = z.discriminatedUnion('type', [
  text,
  z.strictObject({ type: z.literal('image'), source: z.discriminatedUnion('type', [base64, link, file]) }),
  z.strictObject({
    type: z.literal('document'),
    source: z.discriminatedUnion('type', [base64, plain, link, file]),
    title: z.string().nullish(),
    context: z.string().nullish(),
  }),
  z.strictObject({ type: z.literal('redacted') }),
])

const event = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('user.message'), content: z.array(block).min(1) }),
  z.strictObject({ type: z.literal('system.message'), content: z.array(text).min(1) }),
  z.strictObject({
    type: z.literal('user.define_outcome'),
    description: z.string().min(1),
    rubric: z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('text'), content: z.string().max(262_144) }),
      file,
    ]),
    max_iterations: z.int().min(1).max(20).nullish(),
  }),
])
type InitialEvent = z.infer<typeof event>

export const initialEvents = z
  .array(event)
  .min(1)
  .max(50)
  .refine(
    (events) =>
      events.every(
        ({ type }, index) =>
          type !== 'system.message' || (index === events.length - 1 && events[index - 1]?.type === 'user.message'),
      ),
    'put the system.message last, right after a user.message',
  )

export const EVENT_DEFAULTS = { max_iterations: 3 }

export function normaliseEvent(given: InitialEvent): InitialEvent {
  return given.type === 'user.define_outcome'
    ? { ...given, max_iterations: given.max_iterations ?? EVENT_DEFAULTS.max_iterations }
    : given
}

export function filesOfEvent(given: InitialEvent): string[] {
  const sources =
    given.type === 'user.define_outcome'
      ? [given.rubric]
      : given.content.flatMap((part) => ('source' in part ? part.source : []))
  return sources.flatMap((source) => (source.type === 'file' ? source.file_id : []))
}
