import { describe, expect, it } from 'vitest'
import { MINUTE } from '../../shared/core/duration.ts'
import { AUTO, active, agent, archive, at, brief, environment, MODEL, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const theirs = (world, fields = {}) =>
  world.sandbox.claude.call('POST', '/v1/agents', { name: 'a', model: MODEL, ...fields })

describe('a match by name', () => {
  it('is compared with, and only `apply` takes it over', async () => {
    const world = await createWorld()
    const { id } = await theirs(world, { system: 'Theirs.' })
    await world.declare([agent('a', {}, AUTO)])
    expect(brief((await world.scan()).remaining)).toEqual(['blocked a', 'changed a'])
    expect(world.writes()).toEqual([])
    const { plan, remaining } = await world.apply()
    expect(plan.steps).toMatchObject([{ action: 'update', adopts: true }])
    expect(remaining).toEqual([])
    expect(active(world, 'agents')).toMatchObject([{ id, system: null }])
  })

  it('leaves no orphan if it was never taken over', async () => {
    const world = await createWorld()
    await theirs(world)
    await world.declare([agent('a', {}, { policy: { prune: true } }), vault()])
    await world.scan()
    await world.declare([vault()])
    await world.apply({ prune: true })
    expect(active(world, 'agents')).toHaveLength(1)
  })

  it('is blocked by two candidates, until `id:` says which', async () => {
    const world = await createWorld()
    await theirs(world)
    const { id } = await theirs(world)
    await world.declare([agent('a')])
    expect(brief((await world.apply()).remaining.filter(({ type }) => type !== 'unmanaged'))).toEqual(['blocked a'])
    await world.declare([agent('a', {}, { id })])
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
  })
})

describe('a binding', () => {
  it('follows a resource that someone renamed, and ignores an impostor', async () => {
    const world = await appliedWorld([agent('a')])
    await tamper(world, 'agent', 'a', { name: 'renamed' })
    await theirs(world)
    expect(await world.drift()).toMatchObject([{ type: 'changed', changes: [{ path: 'name', live: 'renamed' }] }])
  })

  it('survives `moved_from`', async () => {
    const world = await appliedWorld([agent('a', {}, { policy: { prune: true } })])
    const id = await world.idOf(at('agent', 'a'))
    await world.declare([agent('b', {}, { moved_from: 'a' })])
    expect((await world.apply()).remaining).toEqual([])
    expect(world.sandbox.claude.all('agents')).toMatchObject([{ id, name: 'b', archived_at: null }])
  })

  it('moves with its resource when only the declaration is renamed', async () => {
    const world = await appliedWorld([agent('a', {}, { policy: { prune: true } })])
    await world.declare([agent('b', { name: 'a' })])
    expect((await world.apply()).remaining).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('outranks an `id:` once the resource has been made anew', async () => {
    const world = await createWorld()
    await world.declare([agent('a', {}, { id: (await theirs(world)).id })])
    await world.apply()
    await archive(world, 'agent', 'a')
    await world.apply({ recreate: true })
    await world.apply({ recreate: true })
    expect(active(world, 'agents')).toHaveLength(1)
    expect(await world.drift()).toEqual([])
  })
})

describe('a create with no clear reply', () => {
  const faults = {
    'its reply lost': { drop: 'after' },
    'its request lost': { drop: 'before' },
    'a 500': { status: 500 },
  }

  it.each(Object.entries(faults))('ends with one resource after %s, in `apply`', async (_name, fault) => {
    const world = await createWorld()
    await world.declare([agent('a')])
    world.sandbox.fault({ method: 'POST', path: '/v1/agents', times: 1, ...fault })
    const { outcomes, remaining } = await world.apply()
    expect(outcomes.map(({ action, error }) => error ?? action)).toEqual(['create'])
    expect(remaining).toEqual([])
    expect(active(world, 'agents')).toHaveLength(1)
  })

  it('is not sent again while lists may lag', async () => {
    const world = await createWorld()
    await world.declare([agent('a', {}, AUTO)])
    world.sandbox.fault({ method: 'POST', path: '/v1/agents', times: 1, drop: 'after' })
    await world.scan()
    const caughtUp = world.sandbox.fault({ path: '/v1/agents', stale: true })
    await world.scan()
    caughtUp()
    world.clock.advance(MINUTE)
    expect((await world.scan()).remaining).toEqual([])
    expect(active(world, 'agents')).toHaveLength(1)
  })

  it('is found, as an orphan, even if its declaration has gone', async () => {
    const world = await createWorld()
    await world.declare([agent('a', {}, AUTO), vault('v', AUTO)])
    world.sandbox.fault({ method: 'POST', path: '/v1/agents', times: 1, drop: 'after' })
    await world.scan()
    await world.declare([vault('v', AUTO)])
    expect(brief(await world.drift())).toEqual(['orphaned a'])
  })

  it('is found for a skill, which can carry no marker', async () => {
    const world = await createWorld()
    await world.write('declared/notes/SKILL.md', '---\nname: notes\ndescription: Takes notes.\n---\n')
    await world.declare([{ kind: 'claude.skill', name: 'notes', spec: { content: { dir: 'notes' } } }])
    world.sandbox.fault({ method: 'POST', path: '/v1/skills', times: 1, drop: 'after' })
    expect((await world.apply()).remaining).toEqual([])
    expect(world.sandbox.claude.all('skills')).toHaveLength(1)
  })
})

it('makes one resource when two workers take the same job', async () => {
  const world = await createWorld()
  await world.declare([agent('a'), environment('e')])
  await Promise.all([world.apply(), world.apply()])
  expect([active(world, 'agents').length, active(world, 'environments').length]).toEqual([1, 1])
})

describe('another bundle’s resource', () => {
  async function twoBundles(uses: string[]) {
    const bundles = { first: { path: 'first', targets: ['prod'] }, second: { path: 'second', targets: ['prod'], uses } }
    const world = await createWorld({ config: { bundles } })
    await world.declare([agent('a'), vault()], 'first/main.yaml')
    await world.declare([vault('other')], 'second/main.yaml')
    await world.apply()
    world.writes()
    return { world, id: await world.idOf(at('agent', 'a')) }
  }
  const leading = (id: string) => agent('lead', { multiagent: { type: 'coordinator', agents: [id] } })

  it('cannot be named by its raw id without `uses`', async () => {
    const { world, id } = await twoBundles([])
    await world.declare([vault('other'), leading(id)], 'second/main.yaml')
    expect(brief((await world.apply()).remaining)).toContain('blocked lead')
    expect(world.writes()).toEqual([])
  })

  it('can be with it', async () => {
    const { world, id } = await twoBundles(['first'])
    await world.declare([vault('other'), leading(id)], 'second/main.yaml')
    expect((await world.apply()).remaining).toEqual([])
  })

  it.each([
    ['`id:`', (id) => agent('mine', { system: 'Mine.' }, { id, ...AUTO })],
    ['its address', () => agent('a', { system: 'Mine.' }, AUTO)],
    ['`moved_from`', () => agent('mine', { name: 'a', system: 'Mine.' }, { moved_from: 'a', ...AUTO })],
  ])('is not taken unattended by %s once it is an orphan', async (_name, declaration) => {
    const { world, id } = await twoBundles([])
    await world.declare([vault()], 'first/main.yaml')
    await world.scan()
    await world.declare([vault('other'), declaration(id)], 'second/main.yaml')
    await world.scan()
    await world.scan()
    expect(world.writes()).toEqual([])
  })
})
