import * as z from 'zod'
import { plainName } from '../core/address.ts'
import type { Clock } from '../core/clock.ts'
import { roughly, SECOND } from '../core/duration.ts'
import { RemoteError, UserError } from '../core/errors.ts'
import { defineIssuer, type Issued } from '../core/issuer.ts'
import { jsonFields } from '../core/redactor.ts'
import { Secret } from '../core/secret.ts'
import type { VaultCall, VaultClient } from '../core/vault-client.ts'
import { vaultPath } from '../core/vault-server.ts'
import { confirmRevoked } from './reply.ts'

const schema = z.strictObject({
  type: z.literal('vault'),
  server: plainName.describe('One of `vault_servers` in driftwarden.yaml.'),
  path: vaultPath.describe('What to read for a new lease, such as database/creds/ROLE.'),
  parameters: z.record(z.string(), z.string()).optional().describe('Sent as the query. Not for secrets.'),
})
type Settings = z.infer<typeof schema>

const leaseReply = z.object({
  lease_id: z.string(),
  lease_duration: z.number(),
  data: z.record(z.string(), z.unknown()),
})
const capabilitiesReply = z.object({ data: z.record(z.string(), z.array(z.string())) })

export const vault = defineIssuer({
  name: 'vault',
  summary: 'A dynamic secret of HashiCorp Vault or OpenBao, such as a database login.',
  schema,
  needs: () => [],
  reach: ({ server }) => ({ vaultServer: server }),
  open: (settings, { vault, clock }) => ({
    // Each lease gets a login of its own, so that it has the whole life of a token, and can be ended alone.
    issue: () => issue(vault(settings.server), settings, clock),
    revoke: async ({ handle }) => (handle ? revoke(vault(settings.server), handle) : undefined),
    isRevoked: (handle) => isRevoked(vault(settings.server), handle),
    handleIn(value) {
      const lease = jsonFields(value.reveal())?.vault_lease
      return typeof lease === 'string' ? `${settings.path}/${lease}` : undefined
    },
    check: () => check(vault(settings.server), settings, clock),
  }),
})

async function issue(client: VaultClient, { path, parameters }: Settings, clock: Clock): Promise<Issued> {
  const tokenEnd = (await client.tokenExpiry())?.getTime() ?? Number.POSITIVE_INFINITY
  const askedAt = clock.now().getTime()
  const { lease_id, lease_duration, data } = await client
    .read({ method: 'GET', path, query: parameters }, leaseReply)
    .catch(async (error: unknown) => {
      // A lease may have been made. It cannot be listed, but it ends with its token. If this fails too, it expires.
      if (!(error instanceof RemoteError && error.refused)) await client.logOut().catch(() => undefined)
      throw error
    })
  // Without this, a bundle could read any stored secret that the login can, or the login's own token.
  if (!lease_id)
    throw new UserError(`${path} gives no lease, so it is not a dynamic secret: for a kept one, use \`store:\``)

  // The reply promises the lease's full time even where its token ends sooner.
  const end = Math.min(tokenEnd, lease_duration ? askedAt + lease_duration * SECOND : Number.POSITIVE_INFINITY)
  const text = JSON.stringify({ ...data, vault_lease: lease_id.split('/').at(-1) })
  return { value: new Secret(text, Number.isFinite(end) ? new Date(end) : undefined), handle: lease_id }
}

/** With the lease in the path, which is the form that a policy can limit to one role. */
async function revoke(client: VaultClient, lease: string): Promise<undefined> {
  const call: VaultCall = { method: 'PUT', path: `sys/leases/revoke/${lease}` }
  const response = await client.send(call)
  if (!response.ok) throw await client.failure(call, response)
  await confirmRevoked(response, client.service)
}

async function isRevoked(client: VaultClient, lease_id: string): Promise<boolean> {
  const call: VaultCall = { method: 'PUT', path: 'sys/leases/lookup', body: { lease_id } }
  const response = await client.send(call)
  if (response.ok) return false
  const failure = await client.failure(call, response)
  if (response.status === 400 && failure.message.includes('invalid lease')) return true
  throw failure
}

async function check(client: VaultClient, { path }: Settings, clock: Clock): Promise<string> {
  const tokenEnd = await client.tokenExpiry()
  const needed = { [path]: 'read', [`sys/leases/revoke/${path}/*`]: 'update', 'sys/leases/lookup': 'update' }
  const body = { paths: Object.keys(needed) }
  const { data } = await client.read({ method: 'POST', path: 'sys/capabilities-self', body }, capabilitiesReply)
  const lacking = Object.entries(needed)
    .filter(([path, capability]) => !data[path]?.some((granted) => granted === capability || granted === 'root'))
    .map(([path, capability]) => `${capability} on ${path}`)
  if (lacking.length > 0)
    throw new UserError(`the policy of its login to ${client.service} lacks ${lacking.join(', and ')}`)
  const limit = tokenEnd
    ? `; a value ends with its token, within ${roughly(tokenEnd.getTime() - clock.now().getTime())}`
    : ''
  return `may issue and revoke${limit}`
}
