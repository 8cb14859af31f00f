import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { HOUR, MINUTE } from '../../shared/core/duration.ts'
import { scanTargets } from '../../shared/engine/scan-target.ts'
import { revoke, rollback } from '../../shared/usecases/commands/change-secret.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { planSecretRecovery, recoverSecrets } from '../../shared/usecases/commands/recover-secrets.ts'
import { handleReconcile } from '../../shared/usecases/jobs/reconcile.ts'
import { handleRotate } from '../../shared/usecases/jobs/rotate.ts'
import { backUp } from '../support/backup.ts'
import { AUTO, bearer, brief, heldBy, read, secret, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'
import { rotatingWorld } from './issuers.ts'

const KEY = 'default/secret/key'
const EVERYTHING_AUTO = { config: { policy: { mode: 'auto' } } }

const rotating = (issuer) => rotatingWorld(issuer, { overlap: '10m' }, {}, EVERYTHING_AUTO)

/** Each old value is revoked before the next is issued. */
async function rotate(world: World, times: number) {
  for (let round = 0; round < times; round++) {
    await world.rotate('key')
    await later(world)
  }
}

function later(world: World) {
  world.clock.advance(2 * HOUR)
  return world.scan()
}

async function recover(world: World, session = true) {
  const engine = () => world.engine(session ? { env: { ...world.env, HALO_SESSION: KEYS.halosSession } } : {})
  const planned = await planSecretRecovery(engine(), {})
  const addresses = planned.map(({ address }) => address)
  return world.settled({ planned, ...(await recoverSecrets(engine(), addresses)) })
}

const blocks = (findings) => findings.filter(({ message }) => message.includes(`driftwarden recover ${KEY}`))

describe.each(['halos', 'http', 'oauth2'] as const)('a secret from %s', (issuer) => {
  it.each(['', 'ledger/bundles/'])('is blocked when the bucket at "%s" is restored, and is recovered', async (part) => {
    const { world, held, accepts, liveCount } = await rotating(issuer)
    const backup = backUp(world)
    for (let round = 0; round < 3; round++) await world.rotate('key')
    const newest = await world.secret('key')
    backup.bucket(part)
    world.writes()

    expect(blocks((await world.scan()).remaining)).toMatchObject([{ type: 'blocked', severity: 'high' }])
    expect((await world.rotate('key')).rotations).toMatchObject([{ outcome: 'blocked' }])
    await expect(rollback(world.engine(), { name: 'key' })).rejects.toThrow('driftwarden recover')
    expect(blocks((await world.plan()).findings)).toHaveLength(1)
    expect([world.writes(), liveCount()]).toEqual([[], 4])

    const { planned, secrets } = await recover(world)
    expect(planned).toMatchObject([{ address: KEY, action: 'keep', evidence: expect.stringContaining('3 values') }])
    expect(secrets).toMatchObject([{ outcome: 'kept', generation: 5 }])
    expect(held()).toEqual([newest, newest, newest])
    expect([accepts(newest), liveCount()]).toEqual([true, 4])
    world.clock.advance(11 * MINUTE)
    expect((await world.scan()).remaining).toEqual([])
    expect([held()[0], accepts(newest), liveCount()]).toEqual([newest, true, 1])
  })
})

describe('a restored bucket', () => {
  it('does not cost a consumer the token that it was rolled back to', async () => {
    const { world, held, accepts, liveCount } = await rotating('http')
    await world.rotate('key')
    const backup = backUp(world)
    await rollback(world.engine(), { name: 'key' })
    await world.rotate('key')
    await rollback(world.engine(), { name: 'key' })
    const inUse = await world.secret('key')
    backup.bucket()
    world.clock.advance(2 * HOUR)
    await handleRotate(world.engine(), { type: 'rotate', scope: '*', trace: 't' })
    expect([held(), accepts(inUse)]).toEqual([[inUse, inUse, inUse], true])

    await recover(world)
    await later(world)
    expect([held(), accepts(inUse), liveCount()]).toEqual([[inUse, inUse, inUse], true, 1])
  })

  it('is noticed with no consumer to tell, though the current version is as it was', async () => {
    const world = await appliedWorld([secret('key', { issuer: { type: 'random' } })])
    const backup = backUp(world)
    await world.rotate('key')
    await rollback(world.engine(), { name: 'key' })
    backup.bucket()
    expect(brief(await world.drift())).toEqual(['blocked key'])
  })

  it('revokes the old values at once where every consumer has had the newest for longer than the overlap', async () => {
    const { world, declare, liveCount } = await rotating('http')
    await declare({}, [vault(), bearer('c', 'key')])
    await world.apply({ prune: true })
    await forget(world.engine(), 'gateway')
    const backup = backUp(world)
    for (let round = 0; round < 3; round++) await world.rotate('key')
    backup.bucket()
    await later(world)
    await recover(world)
    expect([(await heldBy(world, 'c')).token, liveCount()]).toEqual([await world.secret('key'), 1])
  })

  it('sends no revoked value to a new consumer, even before any job has looked at the store', async () => {
    const { world, declare } = await rotating('http')
    await declare({}, [vault()])
    await world.apply({ prune: true })
    await forget(world.engine(), 'gateway')
    const backup = backUp(world)
    await rotate(world, 2)
    backup.bucket()
    await declare({}, [vault(), bearer('new', 'key')])
    await scanTargets(world.engine(), (await world.engine().declared.config()).targets.values())
    world.writes()
    await handleReconcile(world.engine(), { type: 'reconcile', scope: 'prod', trace: 't' })
    expect(world.writes()).toEqual([])
    expect(world.runtime.bucket.text()).toContain('The store has moved on')
  })

  it('still lets a known value be revoked, and says that later ones work', async () => {
    const { world, accepts } = await rotating('http')
    const first = await world.secret('key')
    const backup = backUp(world)
    await world.rotate('key')
    backup.bucket()
    const { revoked, todo } = await revoke(world.engine(), { name: 'key' }, 'leaked')
    expect([revoked, accepts(first), accepts(await world.secret('key'))]).toEqual([true, false, true])
    expect(todo.join(' ')).toMatch(/recover.*Later values/s)
  })

  it('delivers a value that someone supplied, as before', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], { secrets: { key: 'canary-supplied-0' } })
    const backup = backUp(world)
    for (const round of [1, 2, 3]) await world.setSecret('key', `canary-supplied-${round}`)
    backup.bucket()
    expect((await world.scan()).remaining).toEqual([])
    await world.setSecret('key', 'canary-supplied-4')
    expect(await heldBy(world, 'c')).toEqual({ token: 'canary-supplied-4' })
  })
})

describe('a lost ledger', () => {
  it('issues nothing beside the tokens that are live, until it is recovered', async () => {
    const { world, held, liveCount } = await rotating('halos')
    await world.rotate('key')
    world.runtime.bucket.objects.clear()
    expect((await world.apply()).rotations).toMatchObject([{ outcome: 'blocked' }])
    expect(liveCount()).toBe(2)
    await recover(world)
    await world.apply()
    expect((await later(world)).remaining).toEqual([])
    expect([new Set(held()), liveCount()]).toEqual([new Set([await world.secret('key')]), 1])
  })
})

describe('a bucket and a store that are both restored', () => {
  const restored = async (rotations: number) => {
    const rig = await rotating('http')
    const backup = backUp(rig.world)
    await rotate(rig.world, rotations)
    const working = rig.held()
    backup.bucket()
    backup.store()
    rig.world.writes()
    return { ...rig, working }
  }

  it('send no revoked value over a working one, and recover with a new one', async () => {
    const { world, held, working, accepts } = await restored(3)
    expect(blocks((await world.scan()).remaining)).toHaveLength(1)
    await world.apply()
    expect([world.writes(), held()]).toEqual([[], working])

    const { planned, secrets, remaining } = await recover(world)
    expect(planned).toMatchObject([{ action: 'issue' }])
    expect(secrets).toMatchObject([
      { outcome: 'issued', message: expect.stringContaining('revoke them at the issuer') },
    ])
    const fresh = await world.secret('key')
    expect([held(), accepts(fresh), remaining]).toEqual([[fresh, fresh, fresh], true, []])
  })

  it('do not take a new value for the one that a consumer has under the same generation', async () => {
    const { world } = await restored(1)
    await world.rotate('key')
    expect(blocks((await world.scan()).remaining)).toHaveLength(1)
  })

  it('do not revoke a value that a rollback has since brought back', async () => {
    const { world, held, accepts } = await rotating('http')
    await world.rotate('key')
    const backup = backUp(world)
    await rollback(world.engine(), { name: 'key' })
    backup.bucket()
    backup.store()
    world.clock.advance(2 * HOUR)
    await handleRotate(world.engine(), { type: 'rotate', scope: '*', trace: 't' })
    expect(held().map(accepts)).toEqual([true, true, true])
  })

  it('are not recovered while a consumer cannot be read', async () => {
    const { world } = await restored(1)
    await world.scan()
    world.sandbox.fault({ path: /^\/v1\//, status: 403 })
    const { planned, secrets } = await recover(world)
    expect([planned[0].blocked, secrets[0].outcome]).toEqual([expect.stringContaining('is not known'), 'blocked'])
  })

  it('hold back an old supplied value, and deliver the next that someone stores', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key', AUTO)], { secrets: { key: 'canary-supplied-0' } })
    const backup = backUp(world)
    world.clock.advance(MINUTE)
    await world.setSecret('key', 'canary-supplied-1')
    backup.bucket()
    backup.store()
    expect(brief((await world.scan()).remaining)).toEqual(['blocked key'])
    expect((await recover(world)).planned[0].blocked).toContain('driftwarden secret set key')
    expect(await heldBy(world, 'c')).toEqual({ token: 'canary-supplied-1' })

    world.clock.advance(MINUTE)
    expect((await world.setSecret('key', 'canary-supplied-2')).remaining).toEqual([])
    expect(await heldBy(world, 'c')).toEqual({ token: 'canary-supplied-2' })
  })
})

describe('a forged marker', () => {
  const forge = async (world: World, generation: number) => {
    const marker = (await read(world, 'credential', 'c')).metadata.driftwarden.replace(/:1:/, `:${generation}:`)
    const change = { metadata: { driftwarden: marker }, auth: { type: 'static_bearer', token: 'theirs' } }
    await tamper(world, 'credential', 'c', change)
    return world.scan()
  }

  it('stops a write, and does not pass for proof that the consumer has our value', async () => {
    const { world, held } = await rotating('http')
    expect(blocks((await forge(world, 99)).remaining)).toHaveLength(1)
    expect((await recover(world)).remaining).toEqual([])
    expect(held()[0]).toBe(await world.secret('key'))
  })

  it('is passed over if no restore could explain it', async () => {
    const { world, held } = await rotating('http')
    expect((await forge(world, 999_999_999)).remaining).toEqual([])
    expect(held()[0]).toBe(await world.secret('key'))
  })
})

it('revokes no old value while a consumer cannot be read, and does once it can', async () => {
  const { world, liveCount } = await rotating('http')
  await world.rotate('key')
  const mend = world.sandbox.fault({ path: /^\/v1\/(vaults|deployments)/, status: 403 })
  await later(world)
  expect(liveCount()).toBe(2)
  mend()
  await world.scan()
  expect(liveCount()).toBe(1)
})

it('finds nothing to recover after more rotations than the ledger remembers', async () => {
  const { world } = await rotating('http')
  await rotate(world, 14)
  expect(await planSecretRecovery(world.engine(), {})).toEqual([])
})
