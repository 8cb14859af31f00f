import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { HOUR } from '../../shared/core/duration.ts'
import { AUTO, active, agent, brief, environment, eventsOf, pathOf, tamper, token } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

const EAGER = { policy: { mode: 'auto', recreate: true, prune: true } }

describe('a target that cannot be read in full', () => {
  const faults = {
    'a server error': { status: 500 },
    'a maintenance page with status 200': { maintenancePage: true },
    'JSON of another shape': { status: 200, body: { ok: true } },
    'a broken connection': { drop: 'before' },
    'a refused key': { status: 401 },
  }
  const lists = { prod: '/v1/agents', fleet: '/api/v1/service-tokens', gateway: '/admin/v1/config/sources' }
  const cases = Object.entries(lists).flatMap(([target, path]) =>
    Object.entries(faults).map(([name, fault]) => ({ target, path, name, fault })),
  )

  it.each(cases)('$target is unreadable after $name, and nothing is written', async ({ target, path, fault }) => {
    const field = { kind: 'pistra.field', name: 'max_body_bytes', spec: { source: 'ours', value: 1024 }, ...EAGER }
    const world = await appliedWorld([agent('a', {}, EAGER), token('t', {}, EAGER), field])
    world.sandbox.fault({ method: 'GET', path, ...fault })
    expect(brief(await world.drift())).toEqual([`unreadable ${target}`])
    expect(world.writes()).toEqual([])
    world.sandbox.clearFaults()
    expect(await world.drift()).toEqual([])
  })

  it('concludes nothing from the pages before the one that fails', async () => {
    const world = await appliedWorld(Array.from({ length: 250 }, (_, index) => agent(`a${index}`, {}, EAGER)))
    world.sandbox.fault({ method: 'GET', path: '/v1/agents', skip: 2, status: 500 })
    expect(brief(await world.drift())).toEqual(['unreadable prod'])
    expect(world.writes()).toEqual([])
  })

  it('keeps its open findings, alerts once, and holds up no other target', async () => {
    const world = await appliedWorld([agent('a'), token('t')])
    await tamper(world, 'agent', 'a', { system: 'Other.' })
    await world.scan()
    world.sandbox.fault({ path: /^\/v1\//, status: 503 })
    await world.sandbox.halos.call('POST', `/api/v1/service-tokens/${await world.idOf('fleet/halos.token/t')}/revoke`, {
      reason: 'x',
    })
    for (let scan = 0; scan < 3; scan++) await world.scan()
    expect(brief(await world.drift())).toEqual(['changed a', 'missing t', 'unreadable prod'])
    expect(eventsOf(world)).toEqual(Array(3).fill('finding.opened'))
  })
})

describe('a resource that a list leaves out', () => {
  it('is not missing if a direct read finds it', async () => {
    const world = await appliedWorld([agent('a', {}, EAGER), environment('e')])
    world.sandbox.fault({ method: 'GET', path: '/v1/agents', status: 200, body: { data: [], next_page: null } })
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('is not missing if the direct read fails', async () => {
    const world = await appliedWorld([agent('a'), environment('e', {}, EAGER)])
    const path = await pathOf(world, 'environment', 'e')
    await world.sandbox.claude.call('DELETE', path)
    world.sandbox.fault({ method: 'GET', path, status: 500 })
    expect(brief(await world.drift())).toEqual(['unreadable prod'])
    world.sandbox.clearFaults()
    expect(brief(await world.drift())).toEqual(['missing e'])
  })
})

describe('a key for the wrong workspace', () => {
  it('is blocked, and creates nothing, whoever asks', async () => {
    const world = await appliedWorld([agent('a', {}, EAGER), environment('e', {}, EAGER)])
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    await world.declare([agent('a', {}, EAGER), environment('e', {}, EAGER), agent('new', {}, AUTO)])
    expect(brief(await world.drift())).toEqual(['blocked prod'])
    expect(brief((await world.apply()).failures)).toEqual(['blocked prod'])
    expect(world.writes()).toEqual([])

    world.env.CLAUDE_KEY = KEYS.claude
    expect((await world.scan()).remaining).toEqual([])
    expect(active(world, 'agents')).toHaveLength(2)
  })

  it('gives way to a person who says that everything really is gone', async () => {
    const world = await appliedWorld([agent('a'), environment('e')])
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    expect((await world.apply({ recreate: true })).remaining).toEqual([])
    expect(world.writes()).toHaveLength(2)
  })
})

describe('declarations that cannot be read', () => {
  const agents = Array.from({ length: 6 }, (_, index) => agent(`a${index}`, {}, EAGER))
  const breakages = {
    'one bad file': (world) => world.write('declared/other.yaml', 'kind: [unclosed'),
    'an emptied bundle': (world) => world.write('declared/main.yaml', ''),
    'a vanished folder': (world) => rm(join(world.dir, 'declared'), { recursive: true }),
    'a bad driftwarden.yaml': (world) => world.write('driftwarden.yaml', 'targets: 5'),
  }

  it.each(Object.entries(breakages))(
    'after %s, the last good revision is enforced, and nothing is pruned',
    async (_name, spoil) => {
      const world = await appliedWorld([...agents, agent('dropped', {}, EAGER)])
      await world.declare(agents)
      await world.scan()
      await spoil(world)
      await tamper(world, 'agent', 'a0', { system: 'Other.' })
      for (let scan = 0; scan < 3; scan++) {
        world.clock.advance(HOUR)
        await world.scan()
      }
      expect((await world.drift()).map(({ type }) => type).sort()).toEqual(['orphaned', 'unreadable'])
      expect(active(world, 'agents').map(({ system }) => system)).toEqual(Array(7).fill(null))
      expect(world.events().filter(({ data }) => data.type === 'unreadable')).toHaveLength(1)
    },
  )
})

it('takes a stale read just after its own write for nothing', async () => {
  const world = await appliedWorld([agent('a', { system: 'Ours.' }, AUTO)])
  await tamper(world, 'agent', 'a', { system: 'Theirs.' })
  await world.scan()
  world.writes()
  world.sandbox.fault({ path: /^\/v1\/agents/, stale: true })
  expect(await world.drift()).toEqual([])
  expect(world.writes()).toEqual([])
  expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
})
