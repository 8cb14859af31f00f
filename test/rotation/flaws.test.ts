import { randomUUID } from 'node:crypto'
import { describe, expect, it } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import { bearer, credential, heldBy, read, sealed, secret, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld, ENDPOINT, type World } from '../support/world.ts'

const CLEAN = 'canary-clean-value'
const PADDED = 'canary-padded-value\n'
const WHITE_SPACE = {
  address: 'default/secret/key',
  type: 'unhealthy',
  severity: 'low',
  message: expect.stringContaining('ends in white space'),
}

async function putInStore({ runtime, clock }: World, text: string, location = 'bundles/default/key') {
  await clock.advance(1000)
  const version = randomUUID()
  await runtime.secrets.stage(location, version, new Secret(text))
  await runtime.secrets.promote(location, version)
}

const keyed = (key: string) =>
  credential('c', { type: 'static_bearer', mcp_server_url: 'https://c.example.com/mcp', token: { secret: 'key', key } })

it('delivers every digit of a long number', async () => {
  const world = await appliedWorld([vault(), keyed('id')], { secrets: { key: '{"id": 1234567890123456789}' } })
  expect(await heldBy(world, 'c')).toEqual({ token: '1234567890123456789' })
})

describe('a token that ends in white space', () => {
  const delivered = () => appliedWorld([vault(), bearer('c', 'key')], { secrets: { key: CLEAN } })

  it('is sent as it is, with a warning and a finding that lasts while it is current', async () => {
    const world = await delivered()
    expect(await world.setSecret('key', PADDED)).toMatchObject({
      warnings: [WHITE_SPACE.message],
      remaining: [WHITE_SPACE],
    })
    expect(await heldBy(world, 'c')).toEqual({ token: PADDED })
    expect(await world.drift()).toMatchObject([WHITE_SPACE])
    expect((await world.setSecret('key', CLEAN)).remaining).toEqual([])
    await rollback(world.engine(), { name: 'key' })
    expect(await world.drift()).toMatchObject([WHITE_SPACE])
  })

  it('is found when it was put straight into the store', async () => {
    const world = await delivered()
    await putInStore(world, PADDED)
    expect((await world.scan()).remaining).toMatchObject([WHITE_SPACE])
    await putInStore(world, CLEAN)
    expect((await world.scan()).remaining).toEqual([])
  })

  it('is found even when the platform refuses it', async () => {
    const world = await delivered()
    world.sandbox.fault({ method: 'POST', path: /credentials\//, status: 400 })
    await putInStore(world, PADDED)
    await world.scan()
    expect(await world.drift()).toContainEqual(expect.objectContaining(WHITE_SPACE))
  })

  it('is found when an issuer hands it out, even for no consumer', async () => {
    const world = await createWorld()
    const { fetch } = world.sandbox
    world.sandbox.fetch = async (url, init) =>
      String(url).endsWith('/issuer') ? Response.json({ value: PADDED }) : fetch(url, init)
    await world.declare([
      secret('key', { issuer: { type: 'http', url: `${ENDPOINT}/issuer`, key: { secret: 'signs' } } }),
    ])
    await world.setSecret('signs', CLEAN)
    const { remaining } = await world.apply()
    expect(remaining).toMatchObject([WHITE_SPACE])
    expect(remaining[0].message).toContain('Correct its issuer')
  })

  it('counts under a key of a JSON value only if that key is used', async () => {
    const world = await appliedWorld([vault(), keyed('token')], {
      secrets: { key: JSON.stringify({ token: CLEAN, note: 'unused ' }) },
    })
    await putInStore(world, JSON.stringify({ token: PADDED, note: 'unused ' }))
    const { remaining } = await world.scan()
    expect(remaining).toMatchObject([WHITE_SPACE])
    expect(remaining[0].message.match(/its key \w+/g)).toEqual(['its key token'])
  })

  it('is warned of, and logged at each use, as a credential of driftwarden.yaml', async () => {
    const world = await createWorld({ config: { targets: { prod: { token: { secret: 'claude' } } } } })
    const { warnings } = await world.setSecret('claude', `${world.env.CLAUDE_KEY} `)
    expect(warnings).toEqual([WHITE_SPACE.message])
    await world.scan()
    expect(world.logs.join()).toMatch(/config\/targets\/claude.*ends in white space/)
  })
})

describe('expires_at', () => {
  const NO_ZONE = '2030-01-01T00:00:00'
  const grant = (access: number, expires_at?: unknown) =>
    JSON.stringify({ token: `canary-access-${access}`, expires_at })
  const oauth = credential('c', {
    type: 'mcp_oauth',
    mcp_server_url: 'https://c.example.com/mcp',
    access_token: { secret: 'key', key: 'token' },
  })
  const granted = () => appliedWorld([vault(), oauth], { secrets: { key: grant(1, '2029-01-01T00:00:00Z') } })
  const liveExpiry = async (world: World) => (await read(world, 'credential', 'c')).auth.expires_at ?? null

  it.each([1893456000000, '1893456000'])('is sent as the instant that %j means', async (stated) => {
    const world = await granted()
    expect((await world.setSecret('key', grant(2, stated))).remaining).toEqual([])
    expect(new Date(await liveExpiry(world))).toEqual(new Date('2030-01-01T00:00:00Z'))
  })

  it('is refused by name with no zone, and nothing is stored', async () => {
    const world = await granted()
    await expect(world.setSecret('key', grant(2, NO_ZONE))).rejects.toThrow(/^expires_at .* nothing was stored/)
    expect(await world.secret('key')).toContain('canary-access-1')
  })

  it('is passed over, with a finding, when it reached the store with no zone', async () => {
    const world = await granted()
    await putInStore(world, grant(2, NO_ZONE))
    expect((await world.scan()).remaining).toMatchObject([
      { type: 'unhealthy', message: expect.stringContaining('expires_at does not name one instant') },
    ])
    expect([await heldBy(world, 'c'), await liveExpiry(world)]).toEqual([{ access_token: 'canary-access-2' }, null])
    expect((await world.setSecret('key', grant(3, `${NO_ZONE}Z`))).remaining).toEqual([])
  })

  it('is no concern of ours in a value that is only sent whole', async () => {
    const world = await appliedWorld([sealed('KEY', { secret: 'key' })], { secrets: { key: grant(1, NO_ZONE) } })
    expect(world.sandbox.pistra.sealed('KEY')).toBe(grant(1, NO_ZONE))
  })
})
