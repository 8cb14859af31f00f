import * as z from 'zod'
import { SECOND } from '../core/duration.ts'
import { endpoint } from '../core/http.ts'
import { defineIssuer, type Issued, type IssuerContext } from '../core/issuer.ts'
import { secretRef } from '../core/placeholder.ts'
import { Secret } from '../core/secret.ts'
import { confirmRevoked, readIssued } from './reply.ts'

const schema = z.strictObject({
  type: z.literal('oauth2'),
  token_url: endpoint({ query: true }),
  client_id: z.string().min(1),
  client_secret: secretRef,
  scope: z.string().min(1).optional().describe('Scopes, separated by spaces.'),
  audience: z.string().min(1).optional(),
  resource: z.string().min(1).optional().describe('An RFC 8707 resource indicator.'),
  auth_method: z
    .enum(['client_secret_basic', 'client_secret_post'])
    .optional()
    .describe('client_secret_basic by default.'),
  revocation_url: endpoint({ query: true }).optional().describe('Without it, old tokens are left to expire.'),
})
type Settings = z.infer<typeof schema>

// Some servers send the lifetime as a string, or 0 for a token that has none.
const tokenReply = z.object({
  access_token: z.string().min(1),
  expires_in: z.coerce.number().min(0).max(1e11).nullish(),
})

export const oauth2 = defineIssuer({
  name: 'oauth2',
  summary: 'An access token from the OAuth 2 client credentials grant.',
  schema,
  needs: (settings) => [settings.client_secret],
  open: (settings, context) => ({
    issue: () => issue(settings, context),
    ...(settings.revocation_url && { revoke: async ({ value }) => value && revoke(value, settings, context) }),
  }),
})

async function issue(settings: Settings, context: IssuerContext): Promise<Issued> {
  const { oauth, server, client, authentication, options } = await connect(settings, context)
  const parameters = new URLSearchParams()
  for (const name of ['scope', 'audience', 'resource'] as const) {
    if (settings[name]) parameters.set(name, settings[name])
  }
  // Counted from before the request, so that the token never ends sooner than we think.
  const askedAt = context.clock.now().getTime()
  const response = await oauth.clientCredentialsGrantRequest(server, client, authentication, parameters, options)
  const { access_token, expires_in } = await readIssued(response, tokenReply, 'the token endpoint')
  return { value: new Secret(access_token, expires_in ? new Date(askedAt + expires_in * SECOND) : undefined) }
}

async function revoke(token: Secret, settings: Settings, context: IssuerContext): Promise<undefined> {
  const { oauth, server, client, authentication, options } = await connect(settings, context)
  const response = await oauth.revocationRequest(server, client, authentication, token.reveal(), {
    ...options,
    additionalParameters: { token_type_hint: 'access_token' },
  })
  await confirmRevoked(response, 'the revocation endpoint')
}

async function connect(settings: Settings, context: IssuerContext) {
  const oauth = await import('oauth4webapi')
  const authenticate = settings.auth_method === 'client_secret_post' ? oauth.ClientSecretPost : oauth.ClientSecretBasic
  const { token_url, revocation_url, client_id, client_secret } = settings
  return {
    oauth,
    server: { issuer: token_url, token_endpoint: token_url, revocation_endpoint: revocation_url },
    client: { client_id },
    authentication: authenticate((await context.secret(client_secret)).reveal()),
    // The schema has already kept plain http to loopback.
    options: { [oauth.customFetch]: context.fetch, [oauth.allowInsecureRequests]: true },
  }
}
