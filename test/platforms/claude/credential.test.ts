import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { hosts, label, metadata, oneOf, orNull, shape, tagged } from './arbitraries.ts'
import { edits, metadataTampers } from './tampering.ts'

const ADDRESS = 'prod/claude.credential/subject'
const mcp_server_url = 'https://mcp.example.com/mcp'
const vault_id = { ref: 'team' }

const bearer = { type: 'static_bearer', mcp_server_url, token: { secret: 'token' } }
const variable = {
  type: 'environment_variable',
  secret_name: 'API_KEY',
  secret_value: { secret: 'token' },
  networking: { type: 'limited', allowed_hosts: ['api.example.com'] },
  injection_location: { header: true },
}
const refresh = {
  client_id: 'app',
  refresh_token: { secret: 'grant' },
  token_endpoint: 'https://auth.example.com/token',
  token_endpoint_auth: { type: 'client_secret_basic', client_secret: { secret: 'client' } },
  resource: mcp_server_url,
  scope: 'read',
}
const oauth = { type: 'mcp_oauth', mcp_server_url, access_token: { secret: 'token' }, refresh }

const alongside = [
  { kind: 'claude.vault', name: 'team' },
  { kind: 'claude.vault', name: 'other' },
]
async function prepare(world) {
  for (const name of ['token', 'grant', 'client']) await world.setSecret(name, `first-${name}-value`)
}

const edit = edits('vaults')
const authCase = (auth, field, change, severity) => ({
  path: `auth.${field}`,
  title: JSON.stringify(change),
  spec: { vault_id, auth },
  severity,
  tamper: edit({ auth: { type: auth.type, ...change } }),
})

describeKind({
  platform: claude,
  kind: 'claude.credential',
  spec: { vault_id, display_name: 'Tracker', auth: oauth, metadata: { team: 'platform' } },
  alongside,
  prepare,
  exempt: { vault_id: 'nothing can move a credential; a changed declaration is tested below' },
  tampers: [
    { path: 'display_name', tamper: edit({ display_name: 'x' }) },
    authCase(variable, 'networking.type', { networking: { type: 'unrestricted' } }, 'high'),
    authCase(
      variable,
      'networking.allowed_hosts',
      { networking: { type: 'limited', allowed_hosts: ['x.io'] } },
      'high',
    ),
    authCase(variable, 'injection_location.body', { injection_location: { body: true } }, 'high'),
    authCase({ ...variable, injection_location: undefined }, 'injection_location.header', {
      injection_location: { header: false },
    }),
    authCase(oauth, 'refresh.scope', { refresh: { scope: 'read write' } }, 'high'),
    authCase(
      { ...oauth, refresh: { ...refresh, scope: undefined } },
      'refresh.scope',
      { refresh: { scope: 'x' } },
      'low',
    ),
    ...metadataTampers(edit),
  ],
  varied: ['display_name', 'metadata', 'vault_id'],
  specs: shape(
    {
      vault_id: oneOf(vault_id, { ref: 'other' }),
      auth: fc.oneof(
        shape({ ...bearer, mcp_server_url: oneOf(mcp_server_url, 'https://MCP.example.com:443/') }),
        shape(
          {
            type: variable.type,
            secret_name: oneOf('API_KEY', 'TOKEN'),
            secret_value: variable.secret_value,
            networking: fc.oneof(tagged('unrestricted'), shape({ type: 'limited', allowed_hosts: hosts })),
          },
          { injection_location: oneOf({ header: true }, { body: true }, { header: false, body: true }) },
        ),
        shape(
          { type: oauth.type, mcp_server_url, access_token: oauth.access_token },
          {
            expires_at: oneOf(null, '2001-01-01T00:00:00Z', '2099-01-01T01:00:00+01:00'),
            refresh: shape({
              ...refresh,
              token_endpoint_auth: oneOf({ type: 'none' }, refresh.token_endpoint_auth),
              resource: oneOf(null, mcp_server_url),
              scope: orNull(oneOf('read', 'read write')),
            }),
          },
        ),
      ),
    },
    { display_name: label, metadata },
  ),
})

describe('an applied credential', () => {
  async function applied(auth) {
    const world = await createWorld()
    const declare = (spec) => world.declare([...alongside, { kind: 'claude.credential', name: 'subject', spec }])
    await prepare(world)
    await declare({ vault_id, auth })
    await world.apply()
    await world.clock.advance(600_000)
    world.writes()
    const id = await world.idOf(ADDRESS)
    return { world, declare, id, secrets: () => world.sandbox.claude.secretsOf(id.split('/')[1]) }
  }

  it.each([
    ['token', bearer],
    ['secret_value', variable],
  ])('is reported, and sent again, when someone overwrites its %s', async (field, auth) => {
    const { world, id, secrets } = await applied(auth)
    await edit({ auth: { type: auth.type, [field]: 'theirs' } })(world.sandbox, id)
    expect(await world.drift()).toMatchObject([{ address: ADDRESS }])
    await world.apply()
    expect(secrets()).toEqual({ [field]: 'first-token-value' })
    expect(await world.drift()).toEqual([])
  })

  it('shows no drift after the platform refreshed it, and keeps that refresh token through a rotation', async () => {
    const { world, id, secrets } = await applied(oauth)
    world.sandbox.claude.refreshOAuth(id.split('/')[1])
    const refreshed = secrets()
    expect(await world.drift()).toEqual([])

    await world.setSecret('client', 'second-client-value')
    await world.apply()
    expect(secrets()).toEqual({ ...refreshed, client_secret: 'second-client-value' })
  })

  const refreshWith = (fields) => ({ auth: { ...oauth, refresh: { ...refresh, ...fields } } })

  it.each([
    ['vault_id', bearer, { vault_id: { ref: 'other' } }],
    ['type', bearer, { auth: oauth }],
    ['mcp_server_url', bearer, { auth: { ...bearer, mcp_server_url: 'https://new.example.com' } }],
    ['secret_name', variable, { auth: { ...variable, secret_name: 'OTHER' } }],
    ['client_id', oauth, refreshWith({ client_id: 'other' })],
    ['token_endpoint', oauth, refreshWith({ token_endpoint: 'https://new.example.com/token' })],
    ['token_endpoint_auth', oauth, refreshWith({ token_endpoint_auth: { type: 'none' } })],
    ['resource', oauth, refreshWith({ resource: null })],
    ['refresh, added', { ...oauth, refresh: null }, { auth: oauth }],
    ['refresh, removed', oauth, { auth: { ...oauth, refresh: null } }],
  ])('is replaced when its declared %s changes, but only when told to', async (_, auth, change) => {
    const { world, declare, id } = await applied(auth)
    await declare({ vault_id, auth, ...change })
    expect((await world.apply()).held).toMatchObject([{ blocked: true, reason: expect.stringContaining('--recreate') }])
    expect(world.writes()).toEqual([])

    // The first refresh token may be spent, so a new credential needs another.
    await world.setSecret('grant', 'second-grant-value')
    await world.apply({ recreate: true })
    expect(await world.idOf(ADDRESS)).not.toBe(id)
    expect(await world.drift()).toEqual([])
  })
})
