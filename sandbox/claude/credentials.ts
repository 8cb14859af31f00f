import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import { Hono } from 'hono'
import * as z from 'zod'
import { parse, refuse } from '../server/refusal.ts'
import { AuthCreate, AuthUpdate, createAuth, keyOf, type SentAuth, secretsIn, updateAuth } from './credential-auth.ts'
import { archive, create, find, findWritable, remove, sentOr } from './lifecycle.ts'
import { Metadata, MetadataPatch, mergeMetadata } from './metadata.ts'
import { page } from './paging.ts'
import type { ClaudeEnv, Workspace } from './workspace.ts'

type Credential = Beta.Vaults.BetaManagedAgentsCredential

const MAX_PER_VAULT = 20
const HOUR_MS = 3_600_000

const Create = z.strictObject({ auth: AuthCreate, display_name: z.string().max(255).nullish(), metadata: Metadata })
const Update = z.strictObject({
  auth: AuthUpdate.optional(),
  display_name: z.string().min(1).max(255).nullish(),
  metadata: MetadataPatch,
})

export function archiveCredential(workspace: Workspace, credential: Credential): Credential {
  workspace.secrets.delete(credential.id)
  return archive(workspace, workspace.credentials, credential)
}

export function deleteCredential(workspace: Workspace, { id }: Credential): Record<string, string> {
  workspace.secrets.delete(id)
  return { ...remove(workspace, workspace.credentials, id), vault_credential_id: id }
}

/** The platform spends the refresh token, at an issuer that hands out a new one each time. */
export function refreshOAuth(workspace: Workspace, id: string): void {
  const credential = findWritable(workspace.credentials, id)
  const { auth } = credential
  if (auth.type !== 'mcp_oauth' || !auth.refresh) refuse(400, `${id} has no refresh token`)
  const tokens = {
    access_token: workspace.newId('refreshed_access'),
    refresh_token: workspace.newId('refreshed_grant'),
  }
  workspace.secrets.set(id, { ...workspace.secrets.get(id), ...tokens })
  const updated_at = workspace.stamp()
  const expires_at = new Date(Date.parse(updated_at) + HOUR_MS).toISOString()
  workspace.credentials.put(id, { ...credential, auth: { ...auth, expires_at }, updated_at })
}

function findInVault(workspace: Workspace, { vault, id }: { vault: string; id: string }): Credential {
  const credential = find(workspace.credentials, id)
  return credential.vault_id === vault ? credential : refuse(404, `${id} was not found in ${vault}`)
}

function checkExpiry(workspace: Workspace, auth: SentAuth | undefined): void {
  if (auth?.type === 'mcp_oauth' && auth.expires_at && workspace.organization.clock.hasPassed(auth.expires_at)) {
    refuse(400, 'auth.expires_at: must be in the future')
  }
}

export const credentials = new Hono<ClaudeEnv>()
  .basePath('/:vault/credentials')
  .post('/', ({ env: { workspace, request }, req }) => {
    const vault = findWritable(workspace.vaults, req.param('vault'))
    const sent = parse(Create, request.body)
    checkExpiry(workspace, sent.auth)
    const auth = createAuth(sent.auth)
    const active = workspace.credentials.in(vault.id).filter((credential) => credential.archived_at === null)
    if (active.some((credential) => keyOf(credential.auth) === keyOf(auth))) {
      refuse(409, `${vault.id} already has an active credential for ${keyOf(auth)}`)
    }
    if (active.length >= MAX_PER_VAULT) refuse(400, `a vault holds at most ${MAX_PER_VAULT} credentials`)
    const credential: Credential = {
      type: 'vault_credential',
      ...workspace.newRow('vcrd'),
      vault_id: vault.id,
      display_name: sent.display_name || null,
      auth,
      metadata: mergeMetadata({}, sent.metadata),
    }
    workspace.secrets.set(credential.id, secretsIn(sent.auth))
    return Response.json(create(workspace, workspace.credentials, credential))
  })
  .get('/', ({ env: { workspace, request }, req }) => {
    const { id } = find(workspace.vaults, req.param('vault'))
    const listing = { maxLimit: 100, filters: ['include_archived'], group: id }
    return Response.json(page(workspace.credentials, request.query, listing))
  })
  .get('/:id', ({ env: { workspace }, req }) => Response.json(findInVault(workspace, req.param())))
  .post('/:id', ({ env: { workspace, request }, req }) => {
    const stored = findWritable(workspace.credentials, findInVault(workspace, req.param()).id)
    const sent = parse(Update, request.body)
    checkExpiry(workspace, sent.auth)
    const credential = workspace.credentials.put(stored.id, {
      ...stored,
      display_name: sentOr(sent.display_name, stored.display_name),
      auth: sent.auth ? updateAuth(stored.auth, sent.auth) : stored.auth,
      metadata: mergeMetadata(stored.metadata, sent.metadata),
      updated_at: workspace.stamp(),
    })
    if (sent.auth) workspace.secrets.set(stored.id, { ...workspace.secrets.get(stored.id), ...secretsIn(sent.auth) })
    return Response.json(credential)
  })
  .post('/:id/archive', ({ env: { workspace }, req }) =>
    Response.json(archiveCredential(workspace, findInVault(workspace, req.param()))),
  )
  .post('/:id/mcp_oauth_validate', ({ env: { workspace }, req }) => {
    const { id, vault_id, auth } = findWritable(workspace.credentials, findInVault(workspace, req.param()).id)
    if (auth.type !== 'mcp_oauth') refuse(400, `${id} is not an mcp_oauth credential`)
    const expired = Boolean(auth.expires_at && workspace.organization.clock.hasPassed(auth.expires_at))
    if (expired && auth.refresh) refreshOAuth(workspace, id)
    return Response.json({
      type: 'vault_credential_validation',
      credential_id: id,
      vault_id,
      status: expired && !auth.refresh ? 'invalid' : 'valid',
      has_refresh_token: Boolean(auth.refresh),
      mcp_probe: null,
      refresh: expired ? { status: auth.refresh ? 'succeeded' : 'no_refresh_token', http_response: null } : null,
      validated_at: workspace.stamp(),
    } satisfies Beta.Vaults.BetaManagedAgentsCredentialValidation)
  })
  .delete('/:id', ({ env: { workspace }, req }) =>
    Response.json(deleteCredential(workspace, findInVault(workspace, req.param()))),
  )
