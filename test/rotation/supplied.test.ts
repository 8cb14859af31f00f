import { describe, expect, it } from 'vitest'
import { DAY } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import { bearer, brief, credential, heldBy, secret, vault } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

const VALUE = 'a-value-that-someone-supplied'
const LOCATION = 'bundles/default/key'
const fed = (spec = {}, secrets = { key: VALUE }) =>
  appliedWorld([secret('key', spec), vault(), bearer('tracker', 'key')], { targets: ['prod'], secrets })

describe('a value that is gone from the store', () => {
  it.each([
    ['its secret is deleted', (store) => store.delete(LOCATION)],
    ['the whole store is lost', (store) => store.clear()],
  ])('is a high finding when %s, until it has a value again', async (_, lose) => {
    const world = await fed()
    lose(world.runtime.secrets.secrets)
    expect((await world.plan()).findings).toMatchObject([{ type: 'missing' }])
    expect(await world.drift()).toMatchObject([{ address: 'default/secret/key', type: 'missing', severity: 'high' }])
    await world.scan()
    expect(world.events().filter(({ data }) => data.message.includes('gone from'))).toHaveLength(1)

    expect((await world.setSecret('key', VALUE)).remaining).toEqual([])
    expect(await world.secret('key')).toBe(VALUE)
  })

  it('is not replaced unattended, and `rotate` issues another', async () => {
    const world = await fed({ issuer: { type: 'random' } }, {})
    world.runtime.secrets.secrets.delete(LOCATION)
    expect((await world.scan()).remaining).toMatchObject([{ message: expect.stringContaining('rotate key') }])
    expect(world.writes()).toEqual([])
    expect((await world.rotate('key')).remaining).toEqual([])
    expect(await heldBy(world, 'tracker')).toEqual({ token: await world.secret('key') })
  })

  it('is in order again once the secret is restored', async () => {
    const world = await fed()
    const { secrets } = world.runtime.secrets
    const kept = secrets.get(LOCATION)
    secrets.delete(LOCATION)
    expect(brief(await world.drift())).toEqual(['missing key'])
    secrets.set(LOCATION, kept)
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('is not concluded from a stale read just after it was stored', async () => {
    const world = await fed()
    const store = world.runtime.secrets
    const current = store.current.bind(store)
    let stale = 2
    store.sweep = async () => new Map()
    store.current = async (location) => (location === LOCATION && stale-- > 0 ? undefined : current(location))
    expect(await world.drift()).toEqual([])
  })
})

describe('a supplied value that states its expiry', () => {
  const expiringIn = (world, days: number, rest = {}) =>
    JSON.stringify({ token: VALUE, expires_at: new Date(world.clock.now().getTime() + days * DAY), ...rest })

  it('is expiring when that is near, and high once it has passed', async () => {
    const world = await fed()
    expect((await world.setSecret('key', expiringIn(world, 30))).remaining).toEqual([])
    world.clock.advance(21 * DAY)
    expect(await world.drift()).toMatchObject([{ type: 'expiring', severity: 'low', address: 'default/secret/key' }])
    world.clock.advance(10 * DAY)
    expect(await world.drift()).toMatchObject([{ type: 'expiring', severity: 'high' }])
    expect((await world.setSecret('key', expiringIn(world, 30))).remaining).toEqual([])
  })

  it('is expiring at once if it is within `before`', async () => {
    const world = await fed({ before: '7d' })
    expect(brief((await world.setSecret('key', expiringIn(world, 2))).remaining)).toEqual(['expiring key'])
  })

  it('is known by it when it was written straight to the store', async () => {
    const world = await fed()
    await world.runtime.secrets.stage(LOCATION, 'theirs', new Secret(expiringIn(world, -1)))
    await world.runtime.secrets.promote(LOCATION, 'theirs')
    expect((await world.scan()).remaining).toMatchObject([{ type: 'expiring', severity: 'high' }])
  })

  it('is not expiring where the platform renews it', async () => {
    const world = await fed()
    const refresh = {
      client_id: 'us',
      refresh_token: { secret: 'grant', key: 'refresh' },
      token_endpoint: 'https://auth.example.com/token',
      token_endpoint_auth: { type: 'none' },
    }
    const auth = { type: 'mcp_oauth', mcp_server_url: 'https://a.example.com', refresh }
    await world.declare(
      [credential('oauth', { ...auth, access_token: { secret: 'grant', key: 'token' } })],
      'declared/b.yaml',
    )
    await world.setSecret('grant', expiringIn(world, 1, { refresh: 'a-refresh-token-of-the-grant' }))
    await world.apply()
    world.clock.advance(2 * DAY)
    expect(await world.drift()).toEqual([])
  })
})

describe('`secret set` with the value that a secret has', () => {
  it('keeps its age, and sends it again without calling it new', async () => {
    const world = await fed({ every: '30d' })
    const [before] = await listSecrets(world.engine())
    world.clock.advance(31 * DAY)
    const { unchanged, remaining } = await world.setSecret('key', VALUE)

    expect(unchanged).toBe(true)
    expect(brief(remaining)).toEqual(['expiring key'])
    expect(await listSecrets(world.engine())).toMatchObject([{ createdAt: before.createdAt }])
    expect(await world.runtime.secrets.versions(LOCATION)).toHaveLength(1)
    expect(world.writes()).toHaveLength(1)
    const { events } = await history(world.engine(), { limit: 100 })
    const told = events.filter(({ time }) => Date.parse(time) > Date.parse(before.createdAt) + DAY)
    expect(told.map(({ data }) => data.message)).toContain('Sent the same value of auth.token again.')
    expect(JSON.stringify(told)).not.toContain('new value')
  })

  it('calls a value new that is', async () => {
    const world = await fed()
    await world.rotate('key')
    expect((await world.setSecret('key', `${VALUE}-2`)).unchanged).toBeUndefined()
    expect(world.events().flatMap(({ data }) => (data.action === 'deliver' ? data.message : []))).toEqual([
      'Sent the same value of auth.token again.',
      'Sent a new value of auth.token.',
    ])
  })

  it('adds no version to one that nothing names yet', async () => {
    const world = await fed()
    await world.setSecret('later', VALUE)
    expect((await world.setSecret('later', VALUE)).unchanged).toBe(true)
    expect(await world.runtime.secrets.versions('bundles/default/later')).toHaveLength(1)
  })
})
