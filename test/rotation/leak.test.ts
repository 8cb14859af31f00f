import { randomUUID } from 'node:crypto'
import { expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { revokeAndReplace } from '../../shared/engine/revoke.ts'
import { revoke, rollback } from '../../shared/usecases/commands/change-secret.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { bearer, heldBy, token, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'
import { rotatingWorld } from './issuers.ts'

const LEAKED = 'canary-the-leaked-value'
const report = async (world) => world.settled(await revoke(world.engine(), { name: 'key' }, 'Seen in a log'))

it.each(['http', 'oauth2', 'github_app'] as const)(
  'revokes, replaces and delivers a token of %s while paused',
  async (issuer) => {
    const { world, held, accepts, liveCount } = await rotatingWorld(issuer)
    await world.rotate('key')
    const [leaked] = held()
    await pause(world.engine())
    expect(await report(world)).toMatchObject({ revoked: true, todo: [], remaining: [] })
    expect([accepts(leaked), held().every(accepts), liveCount()]).toEqual([false, true, 1])
    await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('revoked')
  },
)

it('revokes a Halos token with no session, and says what is left to do', async () => {
  const { world, liveCount } = await rotatingWorld('halos')
  const { revoked, todo, remaining } = await report(world)
  expect([revoked, liveCount(), todo]).toEqual([true, 0, [expect.stringContaining('HALO_SESSION')]])
  expect(remaining[0]).toMatchObject({ type: 'blocked', severity: 'critical' })
  expect((await world.rotate()).remaining).toEqual([])
})

it('revokes a Halos token while the store is down', async () => {
  const { world, liveCount } = await rotatingWorld('halos')
  for (const call of ['sweep', 'current', 'read', 'stage'])
    world.runtime.secrets[call] = () => Promise.reject(new Error('the store is down'))
  await report(world)
  expect(liveCount()).toBe(0)
})

it('keeps trying when the issuer is down', async () => {
  const { world, liveCount } = await rotatingWorld('halos')
  const recover = world.sandbox.fault({ path: /revoke$/, status: 503 })
  expect(await report(world)).toMatchObject({
    revoked: false,
    todo: expect.arrayContaining([expect.stringContaining('not revoked it yet')]),
  })
  recover()
  await world.scan()
  expect(liveCount()).toBe(0)
})

it('bars a supplied value for good, however it comes back', async () => {
  const world = await appliedWorld([vault(), bearer('c', 'key')], { secrets: { key: LEAKED } })
  expect(await report(world)).toMatchObject({
    revoked: false,
    todo: [expect.stringContaining('Revoke it wherever'), expect.stringContaining('secret set key')],
  })
  await expect(world.setSecret('key', LEAKED)).rejects.toThrow('barred for good')
  await world.setSecret('key', 'canary-a-fresh-value')
  await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('revoked')

  const version = randomUUID()
  world.clock.advance(HOUR)
  await world.runtime.secrets.stage('bundles/default/key', version, new Secret(LEAKED))
  await world.runtime.secrets.promote('bundles/default/key', version)
  await world.scan()
  expect(await heldBy(world, 'c')).toEqual({ token: 'canary-a-fresh-value' })
})

it('revokes a token that was imported, whose value it never had', async () => {
  const world = await createWorld()
  const minted = await world.sandbox.halos.call('POST', '/api/v1/service-tokens', {
    name: 'key',
    role: 'viewer',
    ttl: '720h',
  })
  await world.declare([token('key', {}, { id: minted.serviceToken.id })])
  expect(await world.drift()).toEqual([])
  expect(await report(world)).toMatchObject({ revoked: true })
  expect(world.sandbox.halos.accepts(minted.token)).toBe(false)
  expect((await world.rotate()).remaining).toEqual([])
})

it('does not take the replacement too when a queued request comes twice', async () => {
  const { world, held, accepts } = await rotatingWorld('http')
  const desired = await world.engine().declared.load()
  const answer = () => revokeAndReplace(world.engine(), desired, desired.secrets.get('default/secret/key'), 'Leaked', 1)
  await answer()
  await world.scan()
  await answer()
  expect(held().every(accepts)).toBe(true)
})
