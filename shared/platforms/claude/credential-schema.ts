import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { idOrRef, secretRef } from '../../core/placeholder.ts'
import { metadata } from './metadata.ts'
import type { Body, Same, Shape } from './sdk-shape.ts'
import { webUrl } from './url.ts'

const host = z
  .string()
  .regex(/^(\*\.)?[^\s/:*]+$/, 'write a hostname, an IPv4 address or a *. wildcard, with no scheme, port or path')

const auth = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('static_bearer'), mcp_server_url: webUrl, token: secretRef }),
  z.strictObject({
    type: z.literal('environment_variable'),
    secret_name: z.string().min(1),
    secret_value: secretRef,
    networking: z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('unrestricted') }),
      z.strictObject({ type: z.literal('limited'), allowed_hosts: z.array(host).max(16) }),
    ]),
    injection_location: z
      .strictObject({ header: z.boolean().optional(), body: z.boolean().optional() })
      .refine(({ header, body }) => header || body, 'set header or body to true: the one left out is false')
      .optional(),
  }),
  z.strictObject({
    type: z.literal('mcp_oauth'),
    mcp_server_url: webUrl,
    access_token: secretRef,
    expires_at: z.iso.datetime({ offset: true, error: 'write a time such as 2030-01-31T12:00:00Z' }).nullish(),
    refresh: z
      .strictObject({
        client_id: z.string().min(1),
        refresh_token: secretRef,
        token_endpoint: webUrl,
        token_endpoint_auth: z.discriminatedUnion('type', [
          z.strictObject({ type: z.literal('none') }),
          z.strictObject({ type: z.enum(['client_secret_basic', 'client_secret_post']), client_secret: secretRef }),
        ]),
        resource: z.string().nullish(),
        scope: z.string().nullish(),
      })
      .nullish(),
  }),
])
export type Auth = z.infer<typeof auth>

export const credentialSchema = z.strictObject({
  vault_id: idOrRef.describe('The vault that holds it.'),
  display_name: z.string().min(1).max(255).nullish().describe("Defaults to the declaration's name."),
  auth: auth.describe('The secret, and where it may be used.'),
  metadata,
})
export type Credential = z.infer<typeof credentialSchema>
export type MatchesSdk = Same<Shape<Omit<Credential, 'vault_id'>>, Shape<Body<Beta.Vaults.CredentialCreateParams>>>

export function normaliseCredential(declared: Credential, name: string): Credential {
  return {
    ...declared,
    display_name: declared.display_name ?? name,
    auth: normaliseAuth(declared.auth),
    metadata: declared.metadata ?? {},
  }
}

function normaliseAuth(declared: Auth): Auth {
  if (declared.type !== 'environment_variable') return declared
  const { header = false, body = false } = declared.injection_location ?? { header: true, body: true }
  return { ...declared, injection_location: { header, body } }
}
