import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { eventSchema } from '../../shared/core/event.ts'
import { silence } from '../../shared/usecases/commands/controls.ts'
import { agent, at, eventsOf, tamper, token } from '../support/declarations.ts'
import { appliedWorld, CONFIG, ENDPOINT } from '../support/world.ts'

const to = (sink: string, routing = {}) => ({ ...CONFIG.alerts.ops, url: `${ENDPOINT}/sink/${sink}`, ...routing })
const say = (world, system: string | null) => tamper(world, 'agent', 'a', { system })
const aboutFindings = (world, sink = 'ops') => world.events(sink).filter(({ type }) => type.includes('.finding.'))

describe('a finding', () => {
  it('gives one event when it opens, one when it changes and one when it resolves', async () => {
    const world = await appliedWorld([agent('a')])
    await say(world, 'One.')
    for (let scan = 0; scan < 100; scan++) {
      world.clock.advance(HOUR)
      await world.scan()
    }
    for (const system of ['Two.', null]) {
      await say(world, system)
      await world.scan()
      await world.scan()
    }
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.changed', 'finding.resolved'])
    const events = aboutFindings(world).map((event) => eventSchema.parse(event))
    expect(new Set(events.map(({ data }) => data.id)).size).toBe(1)
    expect(new Set(events.map(({ id }) => id)).size).toBe(3)
    expect(events.map(({ subject }) => subject)).toEqual(Array(3).fill(at('agent', 'a')))
  })

  it('gets a new id when it opens again', async () => {
    const world = await appliedWorld([agent('a')])
    for (const system of ['One.', null, 'One.']) {
      await say(world, system)
      await world.scan()
    }
    const [first, , again] = aboutFindings(world)
    expect(again.data.id).not.toBe(first.data.id)
  })

  it('masks a token that someone pasted into live data', async () => {
    const world = await appliedWorld([agent('a')])
    await say(world, `Use ghp_${'a'.repeat(36)} to push.`)
    expect(await world.drift()).toMatchObject([{ changes: [{ live: 'Use [redacted] to push.' }] }])
  })

  it('shows where two long prompts part', async () => {
    const start = 'A line of the prompt.\n'.repeat(2000)
    const world = await appliedWorld([agent('a', { system: `${start}Be kind.` })])
    await say(world, `${start}Be rude.`)
    const [
      {
        changes: [change],
      },
    ] = await world.drift()
    expect(change).toMatchObject({
      declared: expect.stringMatching(/^….{150,300}kind\.$/s),
      live: expect.stringMatching(/rude\.$/),
    })
  })
})

describe('a destination', () => {
  it('that is down neither loses alerts nor repeats them to the others', async () => {
    const world = await appliedWorld([agent('a')], { config: { alerts: { second: to('second') } } })
    const recover = world.sandbox.fault({ path: '/sink/second', status: 503 })
    for (const system of ['One.', null]) {
      await say(world, system)
      expect((await world.scan()).errors).toEqual([expect.stringContaining('second:')])
    }
    recover()
    await world.scan()
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
    expect(aboutFindings(world, 'second')).toEqual(aboutFindings(world))
  })

  it('whose reply is lost gets the event again, under the same id', async () => {
    const world = await appliedWorld([agent('a')])
    const recover = world.sandbox.fault({ path: '/sink/ops', drop: 'after' })
    await say(world, 'One.')
    await world.scan()
    recover()
    await world.scan()
    expect(aboutFindings(world).length).toBeGreaterThan(1)
    expect(new Set(aboutFindings(world).map(({ id }) => id)).size).toBe(1)
  })

  it('is sent only what its filters let through', async () => {
    const alerts = {
      severe: to('severe', { min_severity: 'high' }),
      changes: to('changes', { types: ['changed'] }),
      fleet: to('fleet', { targets: ['fleet'] }),
      owners: to('owners', { bundles: ['default'], min_severity: 'info' }),
    }
    const world = await appliedWorld([agent('a'), token('t')], { config: { alerts } })
    await say(world, 'One.')
    await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'unmanaged' })
    await world.sandbox.halos.call('POST', `/api/v1/service-tokens/${await world.idOf('fleet/halos.token/t')}/revoke`, {
      reason: 'x',
    })
    await world.scan()
    const types = (sink: string) =>
      aboutFindings(world, sink)
        .map(({ data }) => data.type)
        .sort()
    expect(Object.keys(alerts).map(types)).toEqual([['missing'], ['changed'], ['missing'], ['changed', 'missing']])
  })

  it('that heard of a finding hears it resolve, even if it has become less severe', async () => {
    const world = await appliedWorld([agent('a')], { config: { alerts: { ops: { min_severity: 'high' } } } })
    for (const change of [
      { tools: [{ type: 'agent_toolset_20260401' }] },
      { tools: [], system: 'One.' },
      { system: null },
    ]) {
      await tamper(world, 'agent', 'a', change)
      await world.scan()
    }
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.changed', 'finding.resolved'])
  })
})

describe('a silence', () => {
  const hush = (world) =>
    silence(world.engine(), at('agent', 'a'), new Date(world.clock.now().getTime() + HOUR), 'An experiment')

  it('mutes a finding until it ends, and no longer', async () => {
    const world = await appliedWorld([agent('a')])
    await hush(world)
    await say(world, 'One.')
    expect((await world.scan()).summary).toMatchObject({ total: 1, drift: 0, silenced: 1 })
    expect(eventsOf(world)).toEqual([])
    world.clock.advance(HOUR)
    expect((await world.scan()).summary.drift).toBe(1)
    expect(eventsOf(world)).toEqual(['finding.opened'])
  })

  it('swallows a finding that comes and goes under it', async () => {
    const world = await appliedWorld([agent('a')])
    await hush(world)
    for (const system of ['One.', null]) {
      await say(world, system)
      await world.scan()
    }
    world.clock.advance(HOUR)
    await world.scan()
    expect(eventsOf(world)).toEqual([])
  })

  it('lets through the end of a finding that was already announced', async () => {
    const world = await appliedWorld([agent('a')])
    await say(world, 'One.')
    await world.scan()
    await hush(world)
    await world.apply()
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
  })

  it('is refused for an address that nothing has', async () => {
    const world = await appliedWorld([agent('b')])
    await expect(hush(world)).rejects.toThrow('nothing has the address')
  })
})
