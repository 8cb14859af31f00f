import * as oauth from 'oauth4webapi'
import * as z from 'zod'
import type { OidcSettings } from './access.ts'
import { type Fields, isFields, own } from './data.ts'
import { RemoteError } from './errors.ts'
import { endpoint, type Fetch } from './http.ts'
import { valueAt } from './json-pointer.ts'
import { clientProof, oauthErrorIn, requestOptions } from './oauth.ts'
import type { Secret } from './secret.ts'
import { clip } from './text.ts'

const MAX_NAME = 255

/** Codes and secrets go to these, so they are held to the same rule as a URL in `driftwarden.yaml`. */
const metadataSchema = z.object({
  authorization_endpoint: endpoint({ query: true }),
  token_endpoint: endpoint({ query: true }),
  userinfo_endpoint: endpoint({ query: true }).optional(),
})

/** What ties the provider's answer to the browser that asked. That browser keeps it meanwhile. */
export const attemptSchema = z.object({
  state: z.string().min(1),
  nonce: z.string().min(1),
  verifier: z.string().min(1),
})
export type Attempt = z.infer<typeof attemptSchema>

export interface Person {
  /** The provider's own lasting id. */
  subject: string
  name: string
  /** Undefined if the provider sent no such claim. */
  groups?: string[]
}

/** OpenID Connect's authorization code flow, with PKCE. Each call throws if the provider refuses, or fails a check. */
export interface IdentityProvider {
  /** Where to send a browser. */
  begin(redirectUri: string): Promise<{ url: string; attempt: Attempt }>
  /** Who the browser came back as. The provider's tokens are used here, and kept nowhere. */
  finish(answer: URLSearchParams, attempt: Attempt, redirectUri: string, clientSecret: Secret): Promise<Person>
}

export async function discoverProvider(settings: OidcSettings, fetch: Fetch): Promise<IdentityProvider> {
  const options = requestOptions(fetch)
  const client = { client_id: settings.client_id }
  const issuer = new URL(settings.issuer)
  const discovery = await oauth.discoveryRequest(issuer, options)
  if (!discovery.ok) {
    const message = `${settings.issuer} answered ${discovery.status} for its OpenID configuration: check \`http.oidc.issuer\``
    throw new RemoteError(message, discovery.status)
  }
  const server = await oauth.processDiscoveryResponse(issuer, discovery).catch((error: unknown) => {
    const named = error instanceof Error && isFields(error.cause) && valueAt(error.cause, '/body/issuer')
    if (typeof named !== 'string') throw error
    throw new RemoteError(`the provider calls itself ${named}: \`http.oidc.issuer\` must be exactly that`)
  })
  const { authorization_endpoint: authorizationEndpoint } = endpointsOf(server)

  return {
    async begin(redirectUri) {
      const attempt = {
        state: oauth.generateRandomState(),
        nonce: oauth.generateRandomNonce(),
        verifier: oauth.generateRandomCodeVerifier(),
      }
      const query = {
        ...client,
        response_type: 'code',
        redirect_uri: redirectUri,
        scope: scopeOf(settings, server),
        state: attempt.state,
        nonce: attempt.nonce,
        code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
        code_challenge_method: 'S256',
      }
      const url = new URL(authorizationEndpoint)
      for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value)
      return { url: url.href, attempt }
    },

    async finish(answer, { state, nonce, verifier }, redirectUri, clientSecret) {
      const code = oauth.validateAuthResponse(server, client, answer, state)
      const proof = clientProof(settings.auth_method, clientSecret)
      const reply = await oauth.authorizationCodeGrantRequest(
        server,
        client,
        proof,
        code,
        redirectUri,
        verifier,
        options,
      )
      const refusal = await oauthErrorIn(reply)
      if (refusal) throw new RemoteError(`the provider refused the code, or this client: ${refusal.text}`, reply.status)
      const tokens = await oauth.processAuthorizationCodeResponse(server, client, reply, { expectedNonce: nonce })
      const claims = oauth.getValidatedIdTokenClaims(tokens)
      if (!claims) throw new RemoteError('the provider sent no ID token')

      const person = personIn(claims, settings)
      if ((person.groups && person.name !== claims.sub) || !server.userinfo_endpoint) return person
      // Some providers keep the ID token small, and give the rest only when asked.
      const asked = await oauth.userInfoRequest(server, client, tokens.access_token, options)
      return personIn(
        { ...(await oauth.processUserInfoResponse(server, client, claims.sub, asked)), ...claims },
        settings,
      )
    },
  }
}

function endpointsOf(server: oauth.AuthorizationServer): z.infer<typeof metadataSchema> {
  const parsed = metadataSchema.safeParse(server)
  if (parsed.success) return parsed.data
  const [issue] = parsed.error.issues
  throw new RemoteError(`the provider's ${issue?.path.join('.')} cannot be used: ${issue?.message}`)
}

/** Some providers send groups only for that scope, and others refuse a scope that they do not know. */
function scopeOf({ scope }: OidcSettings, { scopes_supported: supported }: oauth.AuthorizationServer): string {
  const wanted = scope?.match(/\S+/g) ?? ['email', 'profile', ...(supported?.includes('groups') ? ['groups'] : [])]
  return [...new Set(['openid', ...wanted])].join(' ')
}

export function personIn(
  claims: Fields & { sub: string },
  { name_claim = 'email', groups_claim = 'groups' }: Pick<OidcSettings, 'name_claim' | 'groups_claim'>,
): Person {
  const claim = (name: string): unknown => (name.startsWith('/') ? valueAt(claims, name) : own(claims, name))
  const [name, groups] = [claim(name_claim), claim(groups_claim)]
  // Anyone can type in an address that is not theirs. Some providers write this flag as text.
  const isUnproven = name === claims.email && String(claims.email_verified) === 'false'
  return {
    subject: claims.sub,
    name: clip((typeof name === 'string' && !isUnproven && name.trim()) || claims.sub, MAX_NAME),
    groups: groups === undefined ? undefined : [groups].flat().filter((group) => typeof group === 'string'),
  }
}
