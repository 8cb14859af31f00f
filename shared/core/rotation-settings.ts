import * as z from 'zod'
import { duration, MINUTE, toMilliseconds } from './duration.ts'
import { endpoint } from './http.ts'
import { jsonPointer } from './json-pointer.ts'

/** Secrets Manager sustains one new version of a secret in this time. It holds back neither a person nor a value that would expire. */
export const ROTATION_FLOOR = 10 * MINUTE

/** A request made with a new value before it is promoted. Any 2xx passes, if it has what `expect` asks for. */
const verifySchema = z.strictObject({
  url: endpoint({ query: true }),
  method: z.enum(['GET', 'HEAD', 'POST']).optional().describe('GET by default.'),
  header: z
    .string()
    .regex(/^[\w-]+$/)
    .optional()
    .describe('The header that carries the value; Authorization by default.'),
  prefix: z.string().optional().describe('Put before the value; "Bearer " by default in Authorization.'),
  key: z.string().optional().describe('For a JSON value, the key to send.'),
  expect: z
    .record(jsonPointer, z.union([z.string(), z.number(), z.boolean(), z.null()]))
    .optional()
    .describe('JSON pointers into the reply, and the value wanted at each.'),
})
export type Verify = z.infer<typeof verifySchema>

/** The spec keys of a `secret`, which a kind that owns a secret takes too. They are never sent to a platform. */
export const rotationSettings = z.strictObject({
  version: z.union([z.int(), z.string()]).optional().describe('Change it, to anything, to rotate.'),
  every: duration
    .refine(
      (text) => toMilliseconds(text) >= ROTATION_FLOOR,
      'use 10m or more: Secrets Manager sustains no faster pace',
    )
    .optional()
    .describe('Rotate when the value is this old.'),
  before: duration.optional().describe('Rotate this long before the value expires; a third of its life by default.'),
  overlap: duration.optional().describe('How long the old value outlives the last delivery of the new; 1h by default.'),
  store: z
    .string()
    .min(1)
    .optional()
    .describe(
      "Where it rests, which the bundle must be granted: vault://MOUNT/PATH, ssm://NAME, or a secret's name or ARN.",
    ),
  verify: verifySchema
    .refine(({ method, expect }) => !expect || method !== 'HEAD', 'a HEAD reply has no body to `expect` anything of')
    .optional()
    .describe('A request that a new value must pass before it is promoted.'),
})
export type RotationSettings = z.infer<typeof rotationSettings>

/** When a value that expires falls due. */
export function renewalTime(createdAt: string, expiresAt: string, before: string | undefined): Date {
  const end = Date.parse(expiresAt)
  return new Date(end - (before ? toMilliseconds(before) : (end - Date.parse(createdAt)) / 3))
}
