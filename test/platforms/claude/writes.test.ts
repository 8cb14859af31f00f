import { describe, expect, it } from 'vitest'
import { Secret } from '../../../shared/core/secret.ts'
import { direct, kindOf, model, NOW, skillFolder } from './direct.ts'

const pairs = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, 'v']))

describe('an update', () => {
  it('sends only the named fields, the marker and the version that was read', async () => {
    const { create, update, sent } = await direct()
    const live = await create('agent', { model, system: 'Old', description: 'Old', metadata: { team: 'a' } })
    sent()
    const updated = await update('agent', live, { model, description: 'New' }, ['system'])
    expect(sent()[0].body).toEqual({ system: null, metadata: { driftwarden: 'second' }, version: 1 })
    expect(updated).toMatchObject({ marker: 'second', version: 2, revision: 2, spec: { metadata: { team: 'a' } } })
    expect(updated.spec.metadata).not.toHaveProperty('driftwarden')
  })

  it('is refused where someone changed the agent since it was read', async () => {
    const { create, update, call } = await direct()
    const live = await create('agent', { model })
    await call('POST', `/v1/agents/${live.id}`, { system: 'Theirs' })
    await expect(update('agent', live, { model }, ['system'])).rejects.toMatchObject({ status: 409, refused: true })
  })

  it('resets an effort that is no longer declared', async () => {
    const { create, update } = await direct()
    const live = await create('agent', { model: { id: model, effort: 'low' } })
    expect((await update('agent', live, { model }, ['model'])).spec.model.effort).toBe('high')
  })

  it('removes metadata that should go, even under a key such as __proto__', async () => {
    const { create, update } = await direct()
    const live = await create('vault', {
      metadata: JSON.parse('{ "__proto__": "a", "constructor": "b", "kept": "c" }'),
    })
    expect(Object.keys(live.spec.metadata)).toEqual(['__proto__', 'constructor', 'kept'])
    const updated = await update('vault', live, { metadata: { kept: 'c' } }, ['metadata'])
    expect(Object.keys(updated.spec.metadata)).toEqual(['kept'])
    expect(updated.revision).toBeGreaterThan(live.revision)
  })

  it('goes without the marker where the metadata is full, and brings it back once there is room', async () => {
    const { create, update } = await direct()
    const live = await create('vault', { metadata: pairs(15) })
    const full = await update('vault', live, { metadata: pairs(16) }, ['metadata'])
    const renamed = await update('vault', full, { display_name: 'New' }, ['display_name'])
    expect(renamed).toMatchObject({ name: 'New', marker: undefined, spec: { metadata: pairs(16) } })
    expect(await update('vault', renamed, { metadata: pairs(15) }, ['metadata'])).toMatchObject({ marker: 'second' })
  })
})

describe('a credential', () => {
  const LATER = '2027-02-01T00:00:00.000Z'
  const SOON = '2027-01-05T00:00:00.000Z'
  const PAST = '2026-01-01T00:00:00.000Z'
  const mcp_server_url = 'https://mcp.example.com/mcp'
  const oauth = ({ access_token, refresh_token, client_secret, expires_at }) => ({
    type: 'mcp_oauth',
    mcp_server_url,
    access_token,
    expires_at,
    refresh: {
      client_id: 'app',
      refresh_token,
      token_endpoint: 'https://auth.example.com/token',
      token_endpoint_auth: { type: 'client_secret_post', client_secret },
      scope: 'read',
    },
  })

  async function created(auth) {
    const world = await direct()
    const { id: vault_id } = await world.create('vault', {})
    const live = await world.create('credential', { vault_id, auth })
    async function authSentFor(next) {
      await world.update('credential', live, { vault_id, auth: next }, ['auth'])
      return world.sent().at(-1).body.auth
    }
    return { ...world, live, vault_id, authSentFor }
  }

  const old = new Secret('old')
  const fresh = new Secret('new')
  const granted = () => created(oauth({ access_token: old, refresh_token: old, client_secret: old, expires_at: LATER }))

  it.each([
    ['access_token', { access_token: 'new', expires_at: null }],
    ['refresh_token', { refresh: { refresh_token: 'new' } }],
    ['client_secret', { refresh: { token_endpoint_auth: { type: 'client_secret_post', client_secret: 'new' } } }],
  ])('is sent a new %s alone', async (field, expected) => {
    const { authSentFor } = await granted()
    expect(await authSentFor(oauth({ [field]: fresh }))).toEqual({ type: 'mcp_oauth', ...expected })
  })

  it.each([
    ['its own expiry before the declared one', SOON, LATER, SOON],
    ['the declared expiry where it has none', undefined, LATER, LATER],
    ['no expiry where the declared one has passed', undefined, PAST, null],
    ['no expiry where its own has passed', NOW, LATER, null],
  ])('gives a new access token %s', async (_, own, expires_at, expected) => {
    const { authSentFor } = await granted()
    const access_token = new Secret('new', own && new Date(own))
    expect((await authSentFor(oauth({ access_token, expires_at }))).expires_at).toBe(expected)
  })

  it('is sent a new value without its hosts or injection place', async () => {
    const auth = { type: 'environment_variable', secret_name: 'KEY', networking: { type: 'unrestricted' } }
    const { authSentFor } = await created({ ...auth, secret_value: old })
    expect(await authSentFor({ ...auth, secret_value: fresh })).toEqual({ type: auth.type, secret_value: 'new' })
  })

  it('is not created without all of its secrets', async () => {
    await expect(created(oauth({ access_token: old, client_secret: old }))).rejects.toThrow('value for refresh_token')
  })

  it('expires only where the platform cannot refresh it', async () => {
    const lone = await created({ type: 'mcp_oauth', mcp_server_url, access_token: old, expires_at: LATER })
    expect(new Date(lone.live.expiresAt)).toEqual(new Date(LATER))
    expect((await granted()).live.expiresAt).toBeUndefined()
  })

  it('has one identity and claim for each vault and URL, whatever its type and spelling', () => {
    const { identity, claims } = kindOf('credential')
    const spec = (vault_id, type, url) => ({ vault_id, auth: { type, mcp_server_url: url } })
    const one = spec('vlt_1', 'static_bearer', mcp_server_url)
    for (const name of [identity, claims]) {
      expect(name(spec('vlt_1', 'mcp_oauth', 'HTTPS://MCP.example.com:443/mcp/'))).toEqual(name(one))
      expect(name(spec('vlt_2', 'static_bearer', mcp_server_url))).not.toEqual(name(one))
      expect(name(spec('vlt_1', 'static_bearer', 'https://mcp.example.com/MCP'))).not.toEqual(name(one))
    }
  })
})

describe('a skill', () => {
  const spec = { content: { dir: '../anywhere' } }

  it('is uploaded in a folder of its own name, without a byte order mark', async () => {
    const { sandbox, create } = await direct()
    const manifest = '---\r\nname: "007"\r\ndescription: Spies\r\n---\r\n'
    const live = await create('skill', spec, skillFolder(`\ufeff${manifest}`, { 'été/a.txt': 'A' }))
    expect(sandbox.claude.filesOf(live.id)).toEqual({ '007/SKILL.md': manifest, '007/été/a.txt': 'A' })
  })

  it('has its latest version as its seal, the same after a write as on the next read', async () => {
    const { create, update, look } = await direct()
    const live = await create('skill', spec, skillFolder())
    const updated = await update('skill', live, spec, ['content'], skillFolder())
    expect(updated.seal).not.toBe(live.seal)
    expect(await kindOf('skill').list(look())).toEqual([updated])
  })

  it.each([
    ['without a folder', {}, skillFolder(), 'add content: { dir: PATH }'],
    ['at 30 MB', spec, [...skillFolder(), { path: 'big', content: new Uint8Array(30 * 2 ** 20) }], 'under 30 MB'],
  ])('is refused %s, before any request', async (_, declared, files, message) => {
    const { create, sent } = await direct()
    await expect(create('skill', declared, files)).rejects.toThrow(message)
    expect(sent()).toEqual([])
  })
})

describe('a deployment', () => {
  it('is not unpaused where an error paused it after it was read', async () => {
    const { sandbox, create, update, deployable } = await direct()
    const spec = await deployable()
    const live = await create('deployment', { ...spec, desired_status: 'paused' })
    sandbox.claude.pauseWithError(live.id, 'unknown_error')
    await update('deployment', live, spec, ['desired_status'])
    expect(sandbox.claude.all('deployments')[0].status).toBe('paused')
  })

  it('does not pass for refused where it was created and only its pause was', async () => {
    const { sandbox, create, deployable } = await direct()
    sandbox.fault({ path: /pause$/, status: 429 })
    const creating = create('deployment', { ...(await deployable()), desired_status: 'paused' })
    await expect(creating).rejects.toMatchObject({ refused: false, message: expect.stringContaining('not be paused') })
  })
})

describe('a removal', () => {
  async function oneOfEach(world) {
    const { id: vault_id } = await world.create('vault', {})
    const auth = { type: 'static_bearer', mcp_server_url: 'https://mcp.example.com', token: new Secret('value') }
    const deployment = await world.deployable()
    return { agent: { model }, credential: { vault_id, auth }, skill: { content: { dir: 'x' } }, deployment }
  }

  const names = ['agent', 'environment', 'vault', 'credential', 'memory_store', 'skill', 'deployment']

  it.each(names.flatMap((name) => kindOf(name).removals.map((verb) => [verb, name])))(
    'can %s a %s, and do so twice',
    async (verb, name) => {
      const world = await direct()
      const kind = kindOf(name)
      const live = await world.create(name, (await oneOfEach(world))[name] ?? {}, skillFolder())
      expect(await kind.remove(world.client, { live, verb })).toBe(verb)
      expect(await kind.remove(world.client, { live, verb })).toBe(verb)
      const after = await kind.get(world.look(), live.id)
      expect(after ? after.ended : 'gone').toBe(verb === 'archive' ? 'archived' : 'gone')
    },
  )

  it('archives an environment that is in use, but not one whose delete failed otherwise', async () => {
    const { sandbox, client, create, deployable, look } = await direct()
    const kind = kindOf('environment')
    const { environment_id } = (await create('deployment', await deployable())).spec
    const live = await kind.get(look(), environment_id)

    sandbox.fault({ method: 'DELETE', status: 500, times: 1 })
    await expect(kind.remove(client, { live, verb: 'delete' })).rejects.toMatchObject({ status: 500 })
    expect((await kind.get(look(), live.id)).ended).toBeUndefined()

    expect(await kind.remove(client, { live, verb: 'delete' })).toBe('archive')
    expect((await kind.get(look(), live.id)).ended).toBe('archived')
  })
})
