import { describe, expect, it } from 'vitest'
import { DAY } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { AUTO, agent, bearer, heldBy, read, secret, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const OURS = agent('a', { system: 'Ours.' }, AUTO)

describe('resuming', () => {
  it.each([undefined, 'prod'])('%s heals and delivers what the pause held back, with no scan', async (target) => {
    const world = await appliedWorld([OURS, vault(), bearer('c', 'key')], { secrets: { key: 'a-supplied-value-0001' } })
    await pause(world.engine(), target)
    await tamper(world, 'agent', 'a', { system: 'Theirs.' })
    await world.runtime.secrets.stage('bundles/default/key', 'second', new Secret('a-supplied-value-0002'))
    await world.runtime.secrets.promote('bundles/default/key', 'second')
    expect((await world.scan()).remaining).toHaveLength(2)
    expect((await world.settled(await resume(world.engine(), target))).remaining).toEqual([])
    expect((await heldBy(world, 'c')).token).toBe('a-supplied-value-0002')
  })

  it('rotates what fell due meanwhile', async () => {
    const world = await appliedWorld([secret('key', { issuer: { type: 'random' }, every: '1d' })])
    const first = await world.secret('key')
    await pause(world.engine())
    world.clock.advance(DAY)
    await world.scan()
    expect(await world.secret('key')).toBe(first)
    await world.settled(await resume(world.engine()))
    expect(await world.secret('key')).not.toBe(first)
  })

  it('can lift only the pause on the service, so that a hand edit on a paused target stays', async () => {
    const world = await appliedWorld([OURS])
    await pause(world.engine(), 'prod', 'incident')
    await tamper(world, 'agent', 'a', { system: 'Theirs.' })
    await pause(world.engine())
    expect(await resume(world.engine(), undefined, { keepTargets: true })).toMatchObject({
      lifted: [expect.not.objectContaining({ target: 'prod' })],
      remaining: [{ target: 'prod', reason: 'incident' }],
    })
    await world.scan()
    expect((await read(world, 'agent', 'a')).system).toBe('Theirs.')
  })

  it('everything leaves a trace in the history of each target whose pause it lifted', async () => {
    const world = await createWorld()
    await pause(world.engine({ actor: 'on-call' }), 'prod')
    world.clock.advance(1)
    await world.settled(await resume(world.engine()))
    expect((await history(world.engine(), { address: 'prod', limit: 1 })).events).toMatchObject([
      { data: { action: 'resume', actor: 'tester', message: expect.stringContaining('on-call') } },
    ])
  })

  it('lifts the pause of a target that has left the config, and refuses a name that never had one', async () => {
    const world = await createWorld()
    await pause(world.engine(), 'fleet')
    await world.configure({ targets: { fleet: null } })
    expect((await resume(world.engine(), 'fleet')).lifted).toHaveLength(1)
    await expect(resume(world.engine(), 'fleet')).rejects.toThrow('there is no target fleet')
  })

  it('queues no work when nothing was paused', async () => {
    const world = await createWorld()
    await resume(world.engine())
    expect(world.runtime.queue.take().map(({ type }) => type)).toEqual(['notify'])
  })
})
