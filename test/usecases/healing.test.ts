import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { MAX_HEALS } from '../../shared/reconcile/plan/attempts.ts'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import {
  AUTO,
  agent,
  at,
  brief,
  deployment,
  environment,
  eventsOf,
  MODEL,
  read,
  tamper,
} from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const ours = (rest = AUTO, system = 'Ours.') => agent('a', { system }, rest)
const undo = (world) => tamper(world, 'agent', 'a', { system: 'Theirs.' })
const prompt = async (world) => (await read(world, 'agent', 'a')).system

describe('modes', () => {
  it('observe reports, and never writes, not even a marker', async () => {
    const world = await createWorld()
    await world.sandbox.claude.call('POST', '/v1/agents', { name: 'a', model: 'claude-opus-4-7' })
    await world.declare([ours({ policy: { mode: 'observe' } }), agent('absent', {}, { policy: { mode: 'observe' } })])
    expect(brief((await world.apply({ recreate: true, prune: true })).remaining)).toEqual([
      'changed a',
      'missing absent',
    ])
    await world.scan()
    expect(world.writes()).toEqual([])
  })

  it('manual leaves creating and healing to `apply`', async () => {
    const world = await appliedWorld([ours({})])
    await undo(world)
    await world.declare([ours({}), agent('b')])
    expect(brief((await world.scan()).remaining)).toEqual(['changed a', 'missing b'])
    expect(world.writes()).toEqual([])
    expect((await world.apply()).remaining).toEqual([])
  })

  it('auto creates in dependency order with nobody there', async () => {
    const world = await createWorld({ config: AUTO })
    await world.declare([deployment('d'), environment('box'), agent('worker')])
    const { findings, remaining } = await world.scan()
    expect(brief(findings)).toEqual(['missing box', 'missing d', 'missing worker'])
    expect(remaining).toEqual([])
  })

  it.each([
    ['report', ['info']],
    ['alert', ['low']],
    ['ignore', []],
  ])('unmanaged: %s', async (unmanaged, severities) => {
    const world = await appliedWorld([ours()], { config: { policy: { unmanaged, mode: 'auto', prune: true } } })
    await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'theirs' })
    expect((await world.scan()).remaining.map(({ severity }) => severity)).toEqual(severities)
    expect(world.writes()).toEqual([])
  })
})

describe('ignore', () => {
  it('leaves a field out of the comparison, and a heal keeps it as found', async () => {
    const policy = { mode: 'auto', ignore: ['metadata.cost_center', 'tools[bash].enabled', 'description'] }
    const world = await appliedWorld([
      agent('a', { tools: [{ type: 'agent_toolset_20260401' }], metadata: { team: 'x' } }, { policy }),
    ])
    const tools = (...off: string[]) => [
      { type: 'agent_toolset_20260401', configs: off.map((name) => ({ name, enabled: false })) },
    ]
    await tamper(world, 'agent', 'a', { metadata: { cost_center: '7' }, description: 'Theirs.', tools: tools('bash') })
    expect(await world.drift()).toEqual([])

    await tamper(world, 'agent', 'a', { metadata: { team: 'y' }, tools: tools('bash', 'grep') })
    expect((await world.scan()).remaining).toEqual([])
    const healed = await read(world, 'agent', 'a')
    expect(healed).toMatchObject({ description: 'Theirs.', metadata: { team: 'x', cost_center: '7' } })
    expect(healed.tools[0].configs.filter(({ enabled }) => !enabled).map(({ name }) => name)).toEqual(['bash'])
  })
})

describe('another writer', () => {
  async function fight(world, rounds: number) {
    for (let round = 0; round < rounds; round++) {
      await undo(world)
      await world.scan()
      // A moment of agreement resets nothing.
      await world.scan()
      world.clock.advance(5 * MINUTE)
    }
  }

  it('that undoes every heal is given in to, with one alert', async () => {
    const world = await appliedWorld([ours()])
    await fight(world, 20)
    world.clock.advance(7 * DAY)
    expect(brief((await world.scan()).remaining)).toEqual(['blocked a', 'changed a'])
    expect(world.writes()).toHaveLength(MAX_HEALS)
    expect(world.events().filter(({ data }) => data.type === 'blocked')).toHaveLength(1)
  })

  it.each([
    ['a new declaration', (world) => world.declare([ours(AUTO, 'New.')])],
    ['an apply', (world) => world.apply()],
  ])('is faced again after %s', async (_name, stepIn) => {
    const world = await appliedWorld([ours()])
    await fight(world, MAX_HEALS + 1)
    await stepIn(world)
    await undo(world)
    expect((await world.scan()).remaining).toEqual([])
  })

  it('that comes by once a day is no fight', async () => {
    const world = await appliedWorld([ours()])
    for (let day = 0; day < 2 * MAX_HEALS; day++) {
      await fight(world, 1)
      world.clock.advance(DAY)
    }
    expect(await prompt(world)).toBe('Ours.')
  })
})

describe('a heal that fails', () => {
  async function failing() {
    const world = await appliedWorld([ours()])
    await undo(world)
    world.sandbox.fault({ method: 'POST', path: /^\/v1\//, status: 400 })
    for (let scan = 0; scan < 6; scan++) await world.scan()
    return world
  }

  it('backs off, alerts once, and is tried again by itself', async () => {
    const world = await failing()
    expect(world.writes()).toHaveLength(2)
    expect(eventsOf(world, 'reconcile.failed')).toHaveLength(1)
    world.sandbox.clearFaults()
    world.clock.advance(MINUTE)
    expect((await world.scan()).remaining).toEqual([])
  })

  it('is tried at once for a new declaration', async () => {
    const world = await failing()
    world.sandbox.clearFaults()
    await world.declare([ours(AUTO, 'New.')])
    expect((await world.scan()).remaining).toEqual([])
  })

  it('holds up only what depends on it', async () => {
    const world = await createWorld()
    await world.declare([agent('worker'), environment('box'), deployment('d'), agent('free')])
    world.sandbox.fault({ method: 'POST', path: '/v1/environments', status: 400 })
    const { remaining, held } = await world.apply()
    expect(brief(remaining)).toEqual(['missing box', 'missing d'])
    expect(held).toMatchObject([{ address: at('deployment', 'd'), blocked: false }])
  })
})

describe('unattended healing waits', () => {
  it('for its window, which `apply` does not heed', async () => {
    const window = { cron: '0 22 * * *', duration: '1h', timezone: 'UTC' }
    const world = await appliedWorld([ours({ policy: { mode: 'auto', window } })])
    await undo(world)
    expect(brief((await world.scan()).remaining)).toEqual(['changed a'])
    world.clock.advance(13.5 * HOUR)
    expect((await world.scan()).remaining).toEqual([])
    world.clock.advance(HOUR)
    await undo(world)
    expect((await world.apply()).remaining).toEqual([])
  })

  it.each([undefined, 'prod'])('while %s is paused, and scans go on', async (target) => {
    const world = await appliedWorld([ours()])
    await pause(world.engine(), target)
    await undo(world)
    expect(brief((await world.scan()).remaining)).toEqual(['changed a'])
    expect(eventsOf(world)).toEqual(['finding.opened'])
    await resume(world.engine(), target)
    expect((await world.scan()).remaining).toEqual([])
  })
})

describe('a ref to an agent', () => {
  it('pins the last version that matched its declaration, never a tampered one', async () => {
    const world = await appliedWorld([agent('worker'), environment('box')])
    await tamper(world, 'agent', 'worker', { system: 'Tampered.' })
    await world.declare([agent('worker'), environment('box'), deployment('d', {}, AUTO)])
    await world.scan()
    expect((await read(world, 'deployment', 'd')).agent.version).toBe(1)
  })

  it('follows a heal in the same run', async () => {
    const world = await appliedWorld([agent('worker', {}, AUTO), environment('box'), deployment('d', {}, AUTO)])
    await tamper(world, 'agent', 'worker', { system: 'Tampered.' })
    expect((await world.scan()).remaining).toEqual([])
    expect((await read(world, 'deployment', 'd')).agent.version).toBe(3)
  })

  it('waits while no version has ever matched', async () => {
    const world = await createWorld()
    await world.sandbox.claude.call('POST', '/v1/agents', {
      name: 'worker',
      model: 'claude-opus-4-7',
      system: 'Tampered.',
    })
    await world.declare([agent('worker', {}, { policy: { mode: 'observe' } }), environment('box'), deployment('d')])
    expect(brief((await world.apply()).remaining)).toEqual(['changed worker', 'missing d'])
  })
})

it('reports an error-paused deployment, and never resumes it unattended', async () => {
  const world = await appliedWorld([agent('worker'), environment('box'), deployment('d', {}, AUTO)])
  world.sandbox.claude.pauseWithError(await world.idOf(at('deployment', 'd')), 'vault_archived_error')
  await tamper(world, 'deployment', 'd', { description: 'Theirs.' })
  expect(brief((await world.scan()).remaining)).toEqual(['unhealthy d'])
  expect((await read(world, 'deployment', 'd')).status).toBe('paused')
})

it('hands a field back to the platform when it stops being declared', async () => {
  const world = await appliedWorld([agent('plain'), agent('a', { model: { id: MODEL, effort: 'low' } })])
  await world.declare([agent('plain'), agent('a')])
  expect(await world.drift()).toMatchObject([{ changes: [{ path: expect.stringContaining('model.effort') }] }])
  expect((await world.apply()).remaining).toEqual([])
  expect((await read(world, 'agent', 'a')).model).toEqual((await read(world, 'agent', 'plain')).model)
})
