import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import * as z from 'zod'
import { refuse } from '../server/refusal.ts'
import { sentOr } from './lifecycle.ts'
import type { Secrets } from './workspace.ts'

type Auth = Beta.Vaults.BetaManagedAgentsCredential['auth']
type OAuth = Extract<Auth, { type: 'mcp_oauth' }>

const secret = z.string().min(1)
const Expiry = z.iso
  .datetime({ offset: true })
  .transform((time) => new Date(time).toISOString().replace('.000Z', 'Z'))
  .nullish()
const Host = z.string().regex(/^(\*\.)?[a-z0-9.-]+$/i, 'expected a hostname, an IPv4 address or a *. wildcard')
const Networking = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('unrestricted') }),
  z.strictObject({ type: z.literal('limited'), allowed_hosts: z.array(Host).max(16) }),
])
const Injection = z.strictObject({ body: z.boolean().optional(), header: z.boolean().optional() }).optional()
const WithSecret = z.enum(['client_secret_basic', 'client_secret_post'])

export const AuthCreate = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('static_bearer'), mcp_server_url: z.url(), token: secret }),
  z.strictObject({
    type: z.literal('environment_variable'),
    secret_name: z.string().min(1),
    secret_value: secret,
    networking: Networking,
    injection_location: Injection,
  }),
  z.strictObject({
    type: z.literal('mcp_oauth'),
    mcp_server_url: z.url(),
    access_token: secret,
    expires_at: Expiry,
    refresh: z
      .strictObject({
        client_id: z.string().min(1),
        refresh_token: secret,
        token_endpoint: z.url(),
        token_endpoint_auth: z.discriminatedUnion('type', [
          z.strictObject({ type: z.literal('none') }),
          z.strictObject({ type: WithSecret, client_secret: secret }),
        ]),
        resource: z.string().nullish(),
        scope: z.string().nullish(),
      })
      .nullish(),
  }),
])

/** The immutable fields are absent here, so sending one is refused even with its present value. */
export const AuthUpdate = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('static_bearer'), token: secret.nullish() }),
  z.strictObject({
    type: z.literal('environment_variable'),
    secret_value: secret.nullish(),
    networking: Networking.nullish(),
    injection_location: Injection,
  }),
  z.strictObject({
    type: z.literal('mcp_oauth'),
    access_token: secret.nullish(),
    expires_at: Expiry,
    refresh: z
      .strictObject({
        refresh_token: secret.nullish(),
        scope: z.string().nullish(),
        token_endpoint_auth: z.strictObject({ type: WithSecret, client_secret: secret.nullish() }).optional(),
      })
      .nullish(),
  }),
])

export type SentAuth = z.output<typeof AuthCreate> | z.output<typeof AuthUpdate>

export function secretsIn(sent: SentAuth): Secrets {
  if (sent.type === 'static_bearer') return present({ token: sent.token })
  if (sent.type === 'environment_variable') return present({ secret_value: sent.secret_value })
  const client = sent.refresh?.token_endpoint_auth
  return present({
    access_token: sent.access_token,
    refresh_token: sent.refresh?.refresh_token,
    client_secret: client?.type === 'none' ? undefined : client?.client_secret,
  })
}

function present(values: Record<string, string | null | undefined>): Secrets {
  return Object.fromEntries(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])))
}

export function createAuth(sent: z.output<typeof AuthCreate>): Auth {
  if (sent.type === 'static_bearer') return { type: sent.type, mcp_server_url: sent.mcp_server_url }
  if (sent.type === 'environment_variable') {
    const { type, secret_name, networking, injection_location: location } = sent
    const unsaid = location === undefined
    return { type, secret_name, networking, injection_location: inject({ body: unsaid, header: unsaid, ...location }) }
  }
  const { type, mcp_server_url, expires_at = null, refresh } = sent
  if (!refresh) return { type, mcp_server_url, expires_at, refresh: null }
  const { client_id, token_endpoint, resource = null, scope } = refresh
  const token_endpoint_auth = { type: refresh.token_endpoint_auth.type }
  return {
    type,
    mcp_server_url,
    expires_at,
    refresh: { client_id, token_endpoint, token_endpoint_auth, resource, scope: scope || null },
  }
}

export function updateAuth(stored: Auth, sent: z.output<typeof AuthUpdate>): Auth {
  if (stored.type === 'static_bearer' && sent.type === stored.type) return stored
  if (stored.type === 'environment_variable' && sent.type === stored.type) {
    const injection_location = inject({ ...stored.injection_location, ...sent.injection_location })
    return { ...stored, networking: sent.networking ?? stored.networking, injection_location }
  }
  if (stored.type === 'mcp_oauth' && sent.type === stored.type) return updateOAuth(stored, sent)
  return refuse(400, `auth.type: cannot change from ${stored.type}`)
}

function updateOAuth(stored: OAuth, sent: Extract<z.output<typeof AuthUpdate>, { type: 'mcp_oauth' }>): OAuth {
  const auth = { ...stored, expires_at: sentOr(sent.expires_at, stored.expires_at) }
  if (!sent.refresh) return auth
  if (!stored.refresh) refuse(400, 'auth.refresh: the credential was created without a refresh configuration')
  if (sent.refresh.token_endpoint_auth && stored.refresh.token_endpoint_auth.type === 'none') {
    refuse(400, 'auth.refresh.token_endpoint_auth: the credential uses no client secret')
  }
  return { ...auth, refresh: { ...stored.refresh, scope: (sent.refresh.scope ?? stored.refresh.scope) || null } }
}

function inject(location: { body: boolean; header: boolean }): { body: boolean; header: boolean } {
  return location.body || location.header ? location : refuse(400, 'auth.injection_location: enable body or header')
}

/** What must be unique among a vault's active credentials. */
export function keyOf(auth: Auth): string {
  return auth.type === 'environment_variable' ? auth.secret_name : new URL(auth.mcp_server_url).href.replace(/\/$/, '')
}
