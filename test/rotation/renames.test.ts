import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { revoke } from '../../shared/usecases/commands/change-secret.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { bearer, brief, heldBy, secret, token, vault } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'
import { rotatingWorld, SETTINGS } from './issuers.ts'

const HTTP = { issuer: { type: 'http', ...SETTINGS.http } }
const named = (name: string, spec: object, from?: string) => [
  secret(name, spec, from && { moved_from: from }),
  vault(),
  bearer('c', name),
]

async function issuing() {
  const rig = await rotatingWorld('http')
  await rig.world.declare(named('key', HTTP))
  await rig.world.apply({ prune: true })
  await forget(rig.world.engine(), 'gateway')
  return rig
}

describe('a secret that is renamed, replaced a dozen times, and renamed back', () => {
  it('keeps its newest issued value', async () => {
    const { world, accepts } = await issuing()
    await world.declare(named('other', HTTP, 'key'))
    for (let round = 0; round < 12; round++) {
      await world.rotate('other')
      world.clock.advance(2 * HOUR)
      await world.scan()
    }
    const newest = await world.secret('other')
    await world.declare(named('key', HTTP, 'other'))
    expect((await world.scan()).remaining).toEqual([])
    expect([await world.secret('key'), (await heldBy(world, 'c')).token, accepts(newest)]).toEqual([
      newest,
      newest,
      true,
    ])
  })

  it('keeps its newest supplied value', async () => {
    const world = await appliedWorld(named('key', {}), { secrets: { key: 'canary-supplied-0' } })
    await world.declare(named('other', {}, 'key'))
    for (let round = 1; round <= 12; round++) {
      world.clock.advance(HOUR)
      await world.setSecret('other', `canary-supplied-${round}`)
    }
    await world.declare(named('key', {}, 'other'))
    await world.scan()
    expect([await world.secret('key'), await heldBy(world, 'c')]).toEqual([
      'canary-supplied-12',
      { token: 'canary-supplied-12' },
    ])
  })
})

describe('a token whose secret is no longer declared', () => {
  const leftBehind = { type: 'orphaned', address: 'default/secret/key', message: expect.stringContaining('moved_from') }

  it('is in the plan after a mistyped moved_from, and is tracked until it is revoked', async () => {
    const { world, liveCount, accepts } = await issuing()
    const first = await world.secret('key')
    await world.declare(named('other', HTTP, 'kye'))
    expect((await world.plan()).findings).toMatchObject([leftBehind])
    expect([(await world.apply()).remaining, liveCount()]).toMatchObject([[leftBehind], 2])

    const { revoked, todo, remaining } = await world.settled(await revoke(world.engine(), { name: 'key' }, 'renamed'))
    expect([revoked, todo, remaining, accepts(first), liveCount()]).toEqual([true, [], [], false, 1])
  })

  it('is tracked after its bundle is renamed', async () => {
    const bundle = (name: string) => ({ bundles: { [name]: { path: 'declared', targets: ['fleet'] } } })
    const world = await appliedWorld([token('ci')], { config: bundle('old') })
    const live = () => world.sandbox.halos.tokens().filter(({ revoked }) => !revoked).length
    await world.configure(bundle('new'))
    const expected = { type: 'orphaned', address: 'old/secret/ci' }
    expect((await world.plan()).findings).toContainEqual(expect.objectContaining(expected))
    await world.rotate('ci')
    expect([await world.drift(), live()]).toMatchObject([[expected], 2])

    await revoke(world.engine(), { name: 'old/secret/ci' }, 'renamed')
    expect([await world.drift(), live()]).toEqual([[], 1])
  })

  it('is left live by forget', async () => {
    const { world, liveCount } = await issuing()
    await world.declare([vault()])
    await world.apply({ prune: true })
    expect(brief(await world.drift())).toEqual(['orphaned key'])
    await forget(world.engine(), 'default/secret/key')
    expect([await world.drift(), liveCount()]).toEqual([[], 1])
    await expect(forget(world.engine(), 'default/secret/key')).rejects.toThrow('no value of default/secret/key')
  })

  it('is no finding where its issuer has nothing to revoke', async () => {
    const world = await appliedWorld([secret('key', { issuer: { type: 'random' } }), vault()])
    await world.declare([vault()])
    expect(await world.drift()).toEqual([])
  })
})
