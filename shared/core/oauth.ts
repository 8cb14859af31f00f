import * as oauth from 'oauth4webapi'
import * as z from 'zod'
import { endpoint, type Fetch } from './http.ts'
import { jsonFields } from './redactor.ts'
import type { Secret } from './secret.ts'

/** The keys of an OAuth 2 client, but for `client_secret`, which bundles and `driftwarden.yaml` name differently. */
export const oauthClientSchema = z.strictObject({
  token_url: endpoint({ query: true }),
  client_id: z.string().min(1),
  scope: z.string().min(1).optional().describe('Scopes, separated by spaces.'),
  audience: z.string().min(1).optional(),
  resource: z.string().min(1).optional().describe('An RFC 8707 resource indicator.'),
  auth_method: z
    .enum(['client_secret_basic', 'client_secret_post'])
    .optional()
    .describe('client_secret_basic by default.'),
})

export interface OAuthClient {
  /** By the client credentials grant. */
  requestToken(): Promise<Response>
  requestRevocation(url: string, token: Secret): Promise<Response>
}

export async function oauthClient(
  settings: z.infer<typeof oauthClientSchema>,
  clientSecret: Secret,
  fetch: Fetch,
): Promise<OAuthClient> {
  const { token_url, client_id, auth_method, scope, audience, resource } = settings
  const server = { issuer: token_url, token_endpoint: token_url }
  const proof = clientProof(auth_method, clientSecret)
  const parameters = { ...(scope && { scope }), ...(audience && { audience }), ...(resource && { resource }) }
  const options = requestOptions(fetch)
  return {
    requestToken: () => oauth.clientCredentialsGrantRequest(server, { client_id }, proof, parameters, options),
    requestRevocation: (url, token) =>
      oauth.revocationRequest({ ...server, revocation_endpoint: url }, { client_id }, proof, token.reveal(), {
        ...options,
        additionalParameters: { token_type_hint: 'access_token' },
      }),
  }
}

/** Every URL must have passed `endpoint`, which keeps plain http to loopback. */
export function requestOptions(fetch: Fetch) {
  return { [oauth.customFetch]: fetch, [oauth.allowInsecureRequests]: true }
}

export function clientProof(
  method: z.infer<typeof oauthClientSchema>['auth_method'],
  clientSecret: Secret,
): oauth.ClientAuth {
  return (method === 'client_secret_post' ? oauth.ClientSecretPost : basicProof)(clientSecret.reveal())
}

/**
 * The library's own also escapes `-`, `_`, `.` and `~`, and many servers never unescape. Left as they are, those
 * characters read the same to a server of either sort.
 */
function basicProof(clientSecret: string): oauth.ClientAuth {
  return (_server, { client_id }, _body, headers) => {
    headers.set('authorization', `Basic ${btoa([client_id, clientSecret].map(encodeURIComponent).join(':'))}`)
  }
}

/** The OAuth error in a reply that carries no token. Some servers send one with status 200. */
export async function oauthErrorIn(response: Response): Promise<{ code: string; text: string } | undefined> {
  const { error, error_description, access_token } = jsonFields(await response.clone().text()) ?? {}
  if (response.status >= 500 || access_token || typeof error !== 'string' || !error) return undefined
  return { code: error, text: typeof error_description === 'string' ? `${error}: ${error_description}` : error }
}
