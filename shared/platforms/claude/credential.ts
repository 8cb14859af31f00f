import type { Beta } from '@anthropic-ai/sdk/resources/beta/beta'
import type { Fields } from '../../core/data.ts'
import { UserError } from '../../core/errors.ts'
import { defineKind, type Live } from '../../core/kind.ts'
import { inParallel } from '../../core/parallel.ts'
import type { Difference } from '../../core/trait.ts'
import type { Client } from './client.ts'
import { authToCreate, authToUpdate } from './credential-auth.ts'
import { type Credential, credentialSchema, normaliseCredential } from './credential-schema.ts'
import { keyOfId } from './ids.ts'
import { listOf } from './lists.ts'
import { marked } from './metadata.ts'
import { diagnose } from './oauth-diagnosis.ts'
import { PAGE } from './paging.ts'
import { projection } from './projection.ts'
import { malformed, one, unlessNotFound } from './reply.ts'
import { found, liveOf, patchOf, removed } from './resource.ts'
import { unknownFields } from './unknown-fields.ts'
import { canonicalUrl, sameUrl } from './url.ts'
import { gains, switchesOn, widensNetwork } from './widening.ts'

type Item = Beta.Vaults.BetaManagedAgentsCredential

const declarable = projection(credentialSchema)

/** What must be unique in a vault. */
function keyOf(auth: Fields): string {
  return String(typeof auth.mcp_server_url === 'string' ? canonicalUrl(auth.mcp_server_url) : auth.secret_name)
}

function identity(spec: Fields): string {
  const { vault_id, auth } = spec as Credential
  return `${keyOfId(vault_id)} ${keyOf(auth)}`
}

function toLive(item: Item): Live {
  const { auth } = item
  if (!auth || !item.vault_id) throw malformed(`in ${item.id}`)
  // A name cannot be cleared, so one that has none goes by its key, which can be declared and written.
  const name = item.display_name || keyOf({ ...auth }).slice(0, 255)
  const known = declarable(item)
  const spec = normaliseCredential({ ...known, display_name: name }, name)
  return {
    ...liveOf(item, name, spec, unknownFields(credential.traits, item, known)),
    selfRevised: auth.type === 'mcp_oauth' && auth.refresh ? true : undefined,
    id: `${item.vault_id}/${item.id}`,
    // The platform refreshes OAuth tokens by itself, which may move `updated_at`. Respelt, since a write's reply may
    // give more digits of a time than were stored.
    seal: auth.type === 'mcp_oauth' ? undefined : new Date(item.updated_at).toISOString(),
    expiresAt: auth.type === 'mcp_oauth' && !auth.refresh ? (auth.expires_at ?? undefined) : undefined,
  }
}

function locate(id: string): [credential: string, vault: { vault_id: string }] {
  const [, vault_id, credential] = /^([^/]+)\/([^/]+)$/.exec(id) ?? []
  if (vault_id && credential) return [credential, { vault_id }]
  throw new UserError(`${id} is not the id of a credential: write VAULT_ID/CREDENTIAL_ID`)
}

function addsScope({ declared, live }: Difference): boolean {
  // With no scope, a refresh asks for all that was granted.
  if (!declared || !live) return !live
  return gains({ declared: String(declared).split(' '), live: String(live).split(' ') })
}

export const credential = defineKind<Client, Credential>({
  name: 'claude.credential',
  summary: 'A bearer token, OAuth grant or environment variable in a vault.',
  schema: credentialSchema,
  traits: {
    vault_id: { ref: 'claude.vault', immutable: true, destination: true },
    'auth.type': { immutable: true },
    'auth.mcp_server_url': { immutable: true, destination: true, same: sameUrl },
    'auth.token': { secret: 'repeatable' },
    'auth.secret_name': { immutable: true, destination: true },
    'auth.secret_value': { secret: 'repeatable' },
    'auth.networking': { destination: true, widens: widensNetwork },
    'auth.networking.allowed_hosts': { unordered: true },
    'auth.injection_location': { destination: true, widens: switchesOn },
    'auth.access_token': { secret: 'repeatable' },
    'auth.expires_at': { volatile: true },
    // A grant is for one client and resource: spent on a credential that has others, it would be lost to the right one.
    'auth.refresh.client_id': { immutable: true, destination: true },
    'auth.refresh.refresh_token': { secret: 'once' },
    'auth.refresh.token_endpoint': { immutable: true, destination: true, same: sameUrl },
    'auth.refresh.token_endpoint_auth.type': { immutable: true, destination: true },
    'auth.refresh.token_endpoint_auth.client_secret': { secret: 'repeatable' },
    'auth.refresh.resource': { immutable: true, destination: true },
    'auth.refresh.scope': { widens: addsScope },
  },
  normalise: normaliseCredential,
  identity,
  claims: (spec) => [{ name: `credential ${identity(spec)}` }],
  parent: { kind: 'claude.vault', field: 'vault_id' },
  recognisedBy: 'marker',
  removals: ['archive', 'delete'],

  async list(reader) {
    const { credentials } = reader.client.api.vaults
    // A few at a time, so that these many short lists do not hold up the long lists of other kinds.
    const lists = await inParallel(await reader.parents('claude.vault'), async (id) => {
      // A vault may be deleted between the two reads.
      const list = listOf(
        reader,
        'claude.credential',
        (cursor) => credentials.list(id, { ...cursor, limit: PAGE }),
        toLive,
        id,
      )
      return (await unlessNotFound(list)) ?? []
    })
    return lists.flat()
  },
  get: async ({ client }, id) => found(client.api.vaults.credentials.retrieve(...locate(id)), toLive),
  diagnose: async ({ api }, id) => diagnose(await api.vaults.credentials.mcpOAuthValidate(...locate(id)).asResponse()),
  async create({ api, clock }, { spec: { vault_id, ...spec }, marker }) {
    const auth = authToCreate(spec.auth, clock.now())
    return toLive(await one(api.vaults.credentials.create(vault_id, { ...marked(spec, marker), auth })))
  },
  async update({ api, clock }, update) {
    const [id, vault] = locate(update.live.id)
    const { display_name, metadata } = patchOf(update)
    const auth = update.fields.has('auth') ? authToUpdate(update.spec.auth, update.differences, clock.now()) : undefined
    return toLive(await one(api.vaults.credentials.update(id, { ...vault, display_name, metadata, auth })))
  },
  async remove({ api }, { live, verb }) {
    const action = verb === 'delete' ? verb : 'archive'
    return removed(action, api.vaults.credentials[action](...locate(live.id)))
  },
})
