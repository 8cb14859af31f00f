import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { isEmpty } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import type { Resolved } from '../../core/placeholder.ts'
import type { Secret } from '../../core/secret.ts'
import { type Difference, isAtOrBeneath } from '../../core/trait.ts'
import type { Auth } from './credential-schema.ts'
import { omitDefaults } from './defaults.ts'

type OAuth = Extract<Resolved<Auth>, { type: 'mcp_oauth' }>
type Refresh = NonNullable<OAuth['refresh']>

export function authToCreate(auth: Resolved<Auth>, now: Date): Beta.Vaults.CredentialCreateParams['auth'] {
  if (auth.type === 'static_bearer') return { ...auth, token: needed(auth.token, 'token') }
  if (auth.type === 'environment_variable') {
    // Left out, it is both places. Once it is given, a place that is left out is off.
    const { injection_location: places, ...rest } = omitDefaults(auth, {
      injection_location: { header: true, body: true },
    })
    const injection_location = places && omitDefaults(places, { header: false, body: false })
    return { ...rest, injection_location, secret_value: needed(auth.secret_value, 'secret_value') }
  }
  return {
    ...auth,
    access_token: needed(auth.access_token, 'access_token'),
    expires_at: expiryOf(auth, now) ?? undefined,
    refresh: auth.refresh && refreshToCreate(auth.refresh),
  }
}

function refreshToCreate(refresh: Refresh): Beta.Vaults.BetaManagedAgentsMCPOAuthRefreshParams {
  const client = refresh.token_endpoint_auth
  return {
    ...refresh,
    refresh_token: needed(refresh.refresh_token, 'refresh_token'),
    token_endpoint_auth:
      client.type === 'none' ? client : { ...client, client_secret: needed(client.client_secret, 'client_secret') },
  }
}

/** The secrets that were given, and the settings that differ. The API refuses an immutable field even unchanged. */
export function authToUpdate(
  auth: Resolved<Auth>,
  differences: readonly Difference[],
  now: Date,
): Beta.Vaults.CredentialUpdateParams['auth'] {
  const ifChanged = <T>(path: string, value: T): T | undefined =>
    differences.some((difference) => isAtOrBeneath(difference.path, path)) ? value : undefined

  if (auth.type === 'static_bearer') return { type: auth.type, token: auth.token?.reveal() }
  if (auth.type === 'environment_variable') {
    return {
      type: auth.type,
      secret_value: auth.secret_value?.reveal(),
      networking: ifChanged('auth.networking', auth.networking),
      injection_location: ifChanged('auth.injection_location', auth.injection_location),
    }
  }
  const client = auth.refresh?.token_endpoint_auth
  const refresh = {
    refresh_token: auth.refresh?.refresh_token?.reveal(),
    scope: ifChanged('auth.refresh.scope', auth.refresh?.scope ?? ''),
    token_endpoint_auth:
      client && client.type !== 'none' && client.client_secret
        ? { type: client.type, client_secret: client.client_secret.reveal() }
        : undefined,
  }
  return {
    type: auth.type,
    ...(auth.access_token && { access_token: auth.access_token.reveal(), expires_at: expiryOf(auth, now) }),
    refresh: isEmpty(refresh) ? undefined : refresh,
  }
}

/** Sent without one, a new token would keep the old token's expiry. The API refuses a time that has passed. */
function expiryOf({ access_token, expires_at }: OAuth, now: Date): string | null {
  const expiry = access_token?.expiresAt ?? (expires_at ? new Date(expires_at) : undefined)
  return expiry && expiry > now ? expiry.toISOString() : null
}

function needed(secret: Secret | undefined, field: string): string {
  if (secret) return secret.reveal()
  throw new UserError(`a new credential needs a value for ${field}: store one with \`driftwarden secret set NAME\``)
}
