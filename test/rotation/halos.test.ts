import { describe, expect, it } from 'vitest'
import { DAY, HOUR } from '../../shared/core/duration.ts'
import { brief, token } from '../support/declarations.ts'
import { createWorld } from '../support/world.ts'
import { rotatingWorld } from './issuers.ts'

const mints = (world) => world.writes().filter(({ path }) => path === '/api/v1/service-tokens')

describe('a token that is due', () => {
  it('is blocked well before it expires, with the one command, and is minted by that', async () => {
    const { world, held, accepts } = await rotatingWorld('halos', {}, { policy: { mode: 'auto' } })
    const [old] = held()
    world.clock.advance(19 * DAY)
    expect(await world.drift()).toEqual([])
    world.clock.advance(2 * DAY)
    const blocked = (await world.scan()).remaining.filter(({ type }) => type === 'blocked')
    expect(blocked).toMatchObject([{ message: expect.stringMatching(/HALO_SESSION.*driftwarden rotate --due/) }])
    expect((await world.rotate(undefined, { session: false })).rotations).toMatchObject([{ outcome: 'blocked' }])
    expect(mints(world)).toEqual([])

    expect((await world.rotate()).remaining).toEqual([])
    expect(held()).toEqual(Array(3).fill(await world.secret('key')))
    world.clock.advance(HOUR)
    await world.scan()
    expect(accepts(old)).toBe(false)
  })

  it('is not minted by a scan, even with a session in the environment', async () => {
    const { world } = await rotatingWorld('halos', {}, { policy: { mode: 'auto' } })
    world.env.HALO_SESSION = world.sandbox.keys.halosSession
    world.clock.advance(25 * DAY)
    await world.scan()
    expect(mints(world)).toEqual([])
  })

  it('is minted after it has expired too', async () => {
    const { world } = await rotatingWorld('halos')
    world.clock.advance(31 * DAY)
    expect(brief(await world.drift())).toEqual(['blocked key', 'expiring key'])
    expect((await world.rotate()).remaining).toEqual([])
  })
})

it('refuses a stored value in place of a minted token', async () => {
  const { world } = await rotatingWorld('halos')
  await expect(world.setSecret('key', 'canary-of-another-token')).rejects.toThrow('`driftwarden rotate key`')
})

it.each(['halos', 'http'] as const)('does not revoke a value from %s that someone stored again', async (issuer) => {
  const { world, held, accepts } = await rotatingWorld(issuer)
  const { secrets } = world.runtime
  await secrets.stage('bundles/default/key', 'restored', await secrets.read('bundles/default/key'))
  await secrets.promote('bundles/default/key', 'restored')
  for (let hours = 0; hours < 3; hours++) {
    await world.scan()
    world.clock.advance(HOUR)
  }
  expect(held().map(accepts)).toEqual([true, true, true])
})

it('replaces a token whose declaration changed, with an overlap', async () => {
  const { world, declare, liveCount } = await rotatingWorld('halos')
  await declare({ role: 'operator' })
  expect((await world.apply()).remaining).toEqual([])
  expect([liveCount(), world.sandbox.halos.tokens().at(-1).role]).toEqual([2, 'operator'])
})

it('does not replace a token that someone revoked, unless it is asked for by name', async () => {
  const { world } = await rotatingWorld('halos')
  await world.sandbox.halos.call('POST', `/api/v1/service-tokens/${world.sandbox.halos.tokens()[0].id}/revoke`, {
    reason: 'An incident',
  })
  world.clock.advance(25 * DAY)
  await world.apply()
  await world.rotate()
  expect(mints(world)).toEqual([])
  expect((await world.rotate('key')).remaining).toEqual([])
})

it('mints and rotates the token that Driftwarden itself uses', async () => {
  const world = await createWorld({
    config: {
      targets: { fleet: { token: { secret: 'halos-admin' } } },
      bundles: { default: { path: 'declared', targets: ['fleet'], secrets: ['config/targets/halos-admin'] } },
    },
  })
  await world.declare([token('own', { role: 'admin', store: 'config/targets/halos-admin' })])
  expect((await world.apply()).remaining).toEqual([])
  await world.rotate('own')
  world.clock.advance(HOUR)
  await world.scan()
  expect(await world.drift()).toEqual([])
  expect(world.sandbox.halos.tokens().map(({ revoked }) => revoked)).toEqual([true, false])
})
