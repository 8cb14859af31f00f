import { describe, expect, it } from 'vitest'
import { HOUR, MINUTE } from '../../shared/core/duration.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import {
  AUTO,
  active,
  agent,
  archive,
  at,
  bearer,
  brief,
  deployment,
  environment,
  heldBy,
  read,
  token,
  vault,
} from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

const PRUNED = { policy: { mode: 'auto', prune: true } }
const others = Array.from({ length: 12 }, (_, index) => agent(`other${index}`))
const SECRETS = { secrets: { key: 'canary-value-of-the-key' } }

async function scanAfter(world, milliseconds: number) {
  await world.scan()
  world.clock.advance(milliseconds)
  return (await world.scan()).remaining
}

describe('what is no longer declared', () => {
  it('stays live without the policy or the flag', async () => {
    const world = await appliedWorld([...others, agent('old', {}, AUTO)])
    await world.declare(others)
    await world.apply()
    expect(brief(await scanAfter(world, HOUR))).toEqual(['orphaned old'])
    expect(world.writes()).toEqual([])
    expect((await world.apply({ prune: true })).outcomes).toMatchObject([{ action: 'archive' }])
    expect(await world.drift()).toEqual([])
  })

  it('is pruned unattended only after 15 minutes', async () => {
    const world = await appliedWorld([...others, agent('old', {}, PRUNED)])
    await world.declare(others)
    expect(brief(await scanAfter(world, 14 * MINUTE))).toEqual(['orphaned old'])
    expect(await scanAfter(world, MINUTE)).toEqual([])
    expect(active(world, 'agents')).toHaveLength(others.length)
  })

  it('starts the wait again if it was declared in between', async () => {
    const world = await appliedWorld([...others, agent('old', {}, PRUNED)])
    await world.declare(others)
    await scanAfter(world, 10 * MINUTE)
    await world.declare([...others, agent('old', {}, PRUNED)])
    await world.scan()
    await world.declare(others)
    expect(brief(await scanAfter(world, 10 * MINUTE))).toEqual(['orphaned old'])
  })

  it('is left to `apply` in manual mode', async () => {
    const world = await appliedWorld([...others, agent('old', {}, { policy: { prune: true } })])
    await world.declare(others)
    expect(brief(await scanAfter(world, HOUR))).toEqual(['orphaned old'])
    expect((await world.apply()).remaining).toEqual([])
  })

  it('is not pruned unattended when that would take over a fifth of the target', async () => {
    const doomed = ['x', 'y', 'z', 'w'].map((name) => agent(name, {}, PRUNED))
    const world = await appliedWorld([...others, ...doomed])
    await world.declare(others)
    const remaining = await scanAfter(world, HOUR)
    expect(remaining.filter(({ type }) => type === 'blocked')).toHaveLength(4)
    expect(world.writes()).toEqual([])
    expect((await world.apply()).remaining).toEqual([])
  })

  it('is deleted only under `prune: delete`', async () => {
    const world = await appliedWorld([
      ...others,
      environment('a', {}, PRUNED),
      environment('b', {}, { policy: { mode: 'auto', prune: 'delete' } }),
    ])
    await world.declare(others)
    await scanAfter(world, HOUR)
    expect(world.sandbox.claude.all('environments')).toMatchObject([{ name: 'a', archived_at: expect.any(String) }])
  })

  it('goes in the reverse of dependency order', async () => {
    const world = await appliedWorld(
      [
        ...others,
        agent('worker'),
        environment('box'),
        vault(),
        bearer('c', 'key'),
        deployment('d', { vault_ids: [{ ref: 'team' }] }),
      ],
      SECRETS,
    )
    await world.declare(others)
    const order = (await world.apply({ prune: true })).outcomes.map(({ address }) => address.split('/').at(-1))
    expect(order.slice(0, 2).sort()).toEqual(['c', 'd'])
    expect(order.slice(2).sort()).toEqual(['box', 'team', 'worker'])
  })

  it('can be forgotten, and is then only unmanaged', async () => {
    const world = await appliedWorld([...others, agent('old')])
    await expect(forget(world.engine(), at('agent', 'old'))).rejects.toThrow('still declared')
    await world.declare(others)
    await forget(world.engine(), at('agent', 'old'))
    await world.apply({ prune: true })
    expect((await world.scan()).findings).toMatchObject([{ type: 'unmanaged', severity: 'info' }])
    expect(world.writes()).toEqual([])
  })

  it('is never touched if it was only observed', async () => {
    const world = await appliedWorld([...others, agent('old', {}, PRUNED)])
    await world.declare([...others, agent('old', {}, { policy: { mode: 'observe', prune: true } })])
    await world.scan()
    await world.declare(others)
    await world.apply({ prune: true })
    expect(world.writes()).toEqual([])
  })

  it('is not removed unless the confirmed plan showed it', async () => {
    const world = await appliedWorld([...others, agent('shown'), agent('later')])
    await world.declare([...others, agent('later')])
    const plan = await world.plan({ prune: true })
    await world.declare(others)
    expect((await apply(world.engine(), plan)).outcomes).toMatchObject([{ address: at('agent', 'shown') }])
    expect(brief(await world.drift())).toEqual(['orphaned later'])
  })

  it('keeps a Halos token whose value something still uses', async () => {
    const world = await appliedWorld([token('key'), vault(), bearer('c', 'key')])
    await world.declare([vault(), bearer('c', 'key')])
    expect((await world.apply({ prune: true })).held).toMatchObject([
      { blocked: true, reason: expect.stringContaining('still in use') },
    ])
    expect(world.sandbox.halos.accepts(await world.secret('key'))).toBe(true)
  })

  it('keeps a Halos token until its consumer holds the one that replaces it', async () => {
    const tokens = [1, 2, 3, 4, 5].map((index) => token(`other${index}`))
    const world = await appliedWorld([...tokens, token('old', {}, PRUNED), vault(), bearer('c', 'old')])
    const value = await world.secret('old')
    await world.declare([...tokens, token('new', {}, PRUNED), vault(), bearer('c', 'new')])
    expect(brief(await scanAfter(world, HOUR))).toContain('blocked old')
    expect(world.sandbox.halos.accepts(value)).toBe(true)

    await world.rotate()
    expect(await scanAfter(world, HOUR)).toEqual([])
    expect(world.sandbox.halos.accepts(value)).toBe(false)
  })

  it('mints anew a pruned Halos token that is declared again, and never sends the dead value', async () => {
    const world = await appliedWorld([token('key'), vault()])
    await world.declare([vault()])
    await world.apply({ prune: true })
    await world.declare([token('key'), vault(), bearer('c', 'key')])
    expect((await world.apply({ session: false })).outcomes).toEqual([])
    expect((await world.apply()).remaining).toEqual([])
    expect(world.sandbox.halos.accepts((await heldBy(world, 'c')).token)).toBe(true)
  })

  it('lists a forgotten Halos token as unmanaged', async () => {
    const world = await appliedWorld([token('key'), vault()])
    await world.declare([vault()])
    await forget(world.engine(), 'fleet/halos.token/key')
    expect((await world.scan()).remaining).toMatchObject([{ type: 'unmanaged' }])
  })
})

describe('pruning never cascades', () => {
  it('into a deployment that nobody declared', async () => {
    const world = await appliedWorld([...others, agent('worker', {}, PRUNED), environment('box')])
    const { initial_events } = deployment('').spec
    const ids = {
      agent: await world.idOf(at('agent', 'worker')),
      environment_id: await world.idOf(at('environment', 'box')),
    }
    await world.sandbox.claude.call('POST', '/v1/deployments', { name: 'theirs', initial_events, ...ids })
    await world.declare([...others, environment('box')])
    expect(brief(await scanAfter(world, HOUR))).toContain('blocked worker')
    await world.apply({ prune: true })
    expect(world.writes()).toEqual([])
  })

  it('into a credential that is still declared', async () => {
    const world = await appliedWorld([...others, vault('team', PRUNED), bearer('c', 'key')], SECRETS)
    const byId = bearer('c', 'key')
    await world.declare([
      ...others,
      { ...byId, spec: { ...byId.spec, vault_id: await world.idOf(at('vault', 'team')) } },
    ])
    expect(brief(await scanAfter(world, HOUR))).toEqual(['blocked team', 'orphaned team'])
    expect(world.writes()).toEqual([])
  })
})

describe('what someone ended', () => {
  it('is not made anew without the policy or the flag', async () => {
    const world = await appliedWorld([agent('a', {}, AUTO), environment('e')])
    await archive(world, 'agent', 'a')
    expect(brief((await world.scan()).remaining)).toEqual(['blocked a', 'missing a'])
    expect((await world.apply()).held).toMatchObject([{ blocked: true, reason: expect.stringContaining('--recreate') }])
    expect(world.writes()).toEqual([])
    expect((await world.apply({ recreate: true })).remaining).toEqual([])
  })

  it('is made anew under `recreate`, and what refs it follows', async () => {
    const policy = { policy: { mode: 'auto', recreate: true } }
    const world = await appliedWorld([agent('worker'), environment('box', {}, policy), deployment('d', {}, AUTO)])
    await archive(world, 'environment', 'box')
    await world.scan()
    expect((await world.scan()).remaining).toEqual([])
    expect((await read(world, 'deployment', 'd')).environment_id).toBe(active(world, 'environments')[0].id)
  })
})

describe('a change to an immutable field', () => {
  const before = [agent('worker'), environment('box'), deployment('d')]
  const after = [agent('worker'), environment('box', { config: { type: 'self_hosted' } }), deployment('d')]

  it('is blocked without `recreate`', async () => {
    const world = await appliedWorld(before)
    await world.declare(after)
    expect((await world.apply()).held).toMatchObject([
      { blocked: true, reason: expect.stringContaining('config.type') },
    ])
    expect(world.writes()).toEqual([])
  })

  it('makes the new one, moves what refs it, and only then archives the old', async () => {
    const world = await appliedWorld(before)
    await world.declare(after)
    const { plan, outcomes, remaining } = await world.apply({ recreate: true })
    expect(plan.steps.map(({ action }) => action)).toEqual(['replace', 'update'])
    expect(outcomes.map(({ action }) => action)).toEqual(['replace', 'update', 'archive'])
    expect(remaining).toEqual([])
  })
})
