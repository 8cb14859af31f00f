import * as z from 'zod'
import { DAY, duration, MINUTE, toMilliseconds } from './duration.ts'
import { certificates, endpoint } from './http.ts'
import { oauthClientSchema } from './oauth.ts'
import { credentialRef } from './placeholder.ts'

/** What a caller of the API or the dashboard may do. The strongest comes first. */
export const ROLES = ['write', 'read'] as const
export type Role = (typeof ROLES)[number]

export const apiTokenSchema = z.strictObject({
  role: z.enum(ROLES).describe('`read` sees everything but secret values. `write` can also act.'),
  token: credentialRef.describe('Its value.'),
})
export type ApiToken = z.infer<typeof apiTokenSchema> & { name: string }

const groups = z.array(z.string().min(1))

export const oidcSchema = z.strictObject({
  issuer: endpoint()
    .refine((url) => !url.includes('/.well-known/'), 'give the issuer itself, without /.well-known/ and what follows')
    .describe("The identity provider's issuer URL."),
  client_id: z.string().min(1),
  client_secret: credentialRef,
  auth_method: oauthClientSchema.shape.auth_method,
  roles: z
    .strictObject({
      read: groups.optional().describe('The groups whose members may read.'),
      write: groups.optional().describe('The groups whose members may also act.'),
    })
    .refine(({ read = [], write = [] }) => read.length + write.length > 0, 'name a group under `read` or `write`'),
  scope: z
    .string()
    .min(1)
    .optional()
    .describe('Separated by spaces. By default `openid email profile`, and `groups` if the provider lists it.'),
  groups_claim: z.string().min(1).optional().describe('A name, or a JSON pointer; `groups` by default.'),
  name_claim: z.string().min(1).optional().describe('What the history calls a person; `email` by default.'),
  session_lifetime: duration
    .refine((text) => toMilliseconds(text) >= 5 * MINUTE && toMilliseconds(text) <= 7 * DAY, 'use between 5m and 7d')
    .optional()
    .describe('How long a sign-in lasts; 12h by default.'),
  ca: certificates.optional().describe('PEM certificates to trust.'),
})
export type OidcSettings = z.infer<typeof oidcSchema>

/** The strongest role that any of these groups has. */
export function roleOf({ roles }: OidcSettings, memberOf: readonly string[]): Role | undefined {
  return ROLES.find((role) => roles[role]?.some((group) => memberOf.includes(group)))
}
