import { describe, expect, it } from 'vitest'
import { MINUTE } from '../../shared/core/duration.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import {
  AUTO,
  agent,
  archive,
  at,
  bearer,
  brief,
  deployment,
  environment,
  FOREIGN_SERVER,
  NO_SERVER,
  read,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld, ENDPOINT } from '../support/world.ts'

const WORKER = at('agent', 'worker')
const applied = (docs: object[], options = {}) => appliedWorld(docs, { targets: ['prod'], ...options })

/** The events that some work gives. */
async function during(world, work: () => Promise<unknown>) {
  const before = world.events().length
  await work()
  return world.events().slice(before)
}
const opened = (events) => events.filter(({ type }) => type === 'driftwarden.finding.opened').map(({ data }) => data)
const versionReads = (world) => world.sandbox.requests.filter(({ path }) => path.includes('/versions')).length

describe('an agent that is changed and put back between two scans', () => {
  it('is announced once, with what came and went, ranked as drift would be', async () => {
    const world = await applied([agent('worker')])
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    await tamper(world, 'agent', 'worker', NO_SERVER)

    const events = await during(world, async () => expect(await world.drift()).toEqual([]))
    expect(events).toMatchObject([
      { type: 'driftwarden.finding.opened', data: { address: WORKER, type: 'changed', severity: 'high' } },
      { type: 'driftwarden.finding.resolved', data: { id: events[0].data.id, resolution: 'reverted' } },
    ])
    expect(events[0].data.changes).toContainEqual(
      expect.objectContaining({ path: 'mcp_servers[evil]', declared: null, live: FOREIGN_SERVER.mcp_servers[0] }),
    )
    expect(events[0].data.message).toContain('in version 2')
    expect(await during(world, world.scan)).toEqual([])
    // One finds the change, and one counts the sessions that ran on it.
    expect(versionReads(world)).toBe(2)
  })

  it('is one Slack message', async () => {
    const config = { alerts: { team: { type: 'slack', url: { env: 'SLACK' } } } }
    const world = await createWorld({ targets: ['prod'], config })
    world.env.SLACK = `${ENDPOINT}/sink/team`
    await world.declare([agent('worker')])
    await world.apply()
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    await tamper(world, 'agent', 'worker', NO_SERVER)
    const sent = world.events('team').length
    await world.scan()
    expect(
      world
        .events('team')
        .slice(sent)
        .map((message) => JSON.stringify(message)),
    ).toEqual([expect.stringMatching(/\[high\] changed.*evil\.example\.net.*since been undone/)])
  })

  it.each([
    ['a harmless change', {}, { description: 'Hello' }, ['low']],
    ['hidden text', {}, { description: 'Hello\u{e0041}' }, ['high']],
    [
      'a change that the policy ranks',
      { severity: { description: 'critical' } },
      { description: 'Hello' },
      ['critical'],
    ],
    ['an ignored field', { ignore: ['description'] }, { description: 'Hello' }, []],
  ])('ranks %s', async (_, policy, change, severities) => {
    const world = await applied([agent('worker')], { config: { policy } })
    await tamper(world, 'agent', 'worker', change)
    await tamper(world, 'agent', 'worker', { description: null })
    expect(opened(await during(world, world.scan)).map(({ severity }) => severity)).toEqual(severities)
  })

  it('is not hidden by a harmless change that stays', async () => {
    const world = await applied([agent('worker')])
    await tamper(world, 'agent', 'worker', { ...FOREIGN_SERVER, description: 'Hello' })
    await tamper(world, 'agent', 'worker', NO_SERVER)
    const [undone, open] = opened(await during(world, world.scan))
    expect(undone.severity).toBe('high')
    expect(undone.changes.map(({ path }) => path)).not.toContain('description')
    expect(open).toMatchObject({ severity: 'low', changes: [{ path: 'description' }] })
  })

  it('is not hidden by a forged marker', async () => {
    const world = await applied([agent('worker')])
    await tamper(world, 'agent', 'worker', { ...FOREIGN_SERVER, metadata: { driftwarden: 'forged @2' } })
    await tamper(world, 'agent', 'worker', { ...NO_SERVER, metadata: { driftwarden: 'forged @3' } })
    expect(opened(await during(world, world.scan))).toMatchObject([{ severity: 'high' }])
  })

  it('is not lost to an apply that comes first', async () => {
    const world = await applied([agent('worker')])
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    await tamper(world, 'agent', 'worker', NO_SERVER)
    await world.declare([agent('worker', { system: 'New.' }), agent('other')])
    expect(opened(await during(world, world.apply))).toMatchObject([{ severity: 'high' }])
  })

  it('is a leak if the version between held one of our secrets', async () => {
    const key = 'a-value-that-must-stay-hidden'
    const world = await applied([agent('worker'), vault(), bearer('tracker', 'key')], { secrets: { key } })
    await tamper(world, 'agent', 'worker', { system: `Use ${key}` })
    await tamper(world, 'agent', 'worker', { system: null })
    expect((await world.scan()).remaining).toMatchObject([{ address: 'default/secret/key', severity: 'critical' }])
  })

  it('costs no request, and gives no alert, for our own versions or for drift that was reported', async () => {
    const world = await applied([agent('worker')])
    for (const system of ['One.', 'Two.']) {
      await world.declare([agent('worker', { system })])
      await world.apply()
    }
    await tamper(world, 'agent', 'worker', { system: 'By hand.' })
    await world.scan()
    await tamper(world, 'agent', 'worker', { system: 'Two.' })
    expect(opened(await during(world, world.scan))).toEqual([])
    expect(versionReads(world)).toBe(0)
  })

  it('is announced if it is changed again between the scan and the heal', async () => {
    const world = await applied([agent('worker', {}, AUTO)])
    await tamper(world, 'agent', 'worker', { description: 'Hello' })
    await scanNow(world.engine())
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    const events = await during(world, () => world.settled({}))
    expect(events.find(({ type }) => type.endsWith('.changed'))?.data.severity).toBe('high')
    expect((await read(world, 'agent', 'worker')).mcp_servers).toEqual([])
  })
})

describe('a kind with no versions', () => {
  const OPEN = { config: { type: 'cloud', networking: { type: 'unrestricted' } } }
  const LIMITED = { config: { type: 'cloud', networking: { type: 'limited' } } }

  it('says once that someone else wrote', async () => {
    const world = await applied([environment('box', LIMITED)])
    await tamper(world, 'environment', 'box', OPEN)
    await tamper(world, 'environment', 'box', LIMITED)
    expect(opened(await during(world, world.scan))).toMatchObject([
      { severity: 'low', message: expect.stringContaining('Someone else wrote') },
    ])
    expect(await during(world, world.scan)).toEqual([])
  })

  it('says nothing of a write that a finding, an ignored field or a run accounts for', async () => {
    const schedule = { type: 'cron', expression: '0 9 * * *', timezone: 'UTC' }
    const ignoring = { policy: { ignore: ['description'] } }
    const world = await applied([
      environment('box', LIMITED, ignoring),
      agent('worker'),
      deployment('daily', { schedule }),
    ])
    await tamper(world, 'environment', 'box', OPEN)
    await world.scan()
    await tamper(world, 'environment', 'box', LIMITED)
    expect(opened(await during(world, world.scan))).toEqual([])
    await tamper(world, 'environment', 'box', { description: 'Mine' })
    world.sandbox.claude.fire(await world.idOf(at('deployment', 'daily')))
    expect(await during(world, world.scan)).toEqual([])
  })
})

describe('a deployment whose agent was tampered with and put back', () => {
  async function putBack() {
    const world = await applied([agent('worker'), environment('box'), deployment('daily')])
    await tamper(world, 'agent', 'worker', FOREIGN_SERVER)
    await world.scan()
    await tamper(world, 'agent', 'worker', NO_SERVER)
    return world
  }

  it('says only that its pin is behind', async () => {
    const world = await putBack()
    const [finding, ...others] = await world.drift()
    expect(others).toEqual([])
    expect(finding).toMatchObject({ severity: 'low', changes: [{ path: 'agent.version', declared: 3, live: 1 }] })
    expect(finding.message).toMatch(/^Its pin is behind[^.]*agent\.version[^.]*\. Run/)
    expect((await world.apply()).remaining).toEqual([])
  })

  it('is high if someone has pinned it to the tampered version', async () => {
    const world = await putBack()
    await tamper(world, 'deployment', 'daily', { agent: { type: 'agent', id: await world.idOf(WORKER), version: 2 } })
    expect(await world.drift()).toMatchObject([{ severity: 'high' }])
  })
})

describe('a deployment that needs something archived', () => {
  const DAILY = at('deployment', 'daily')
  const coordinator = (helper) => agent('worker', { multiagent: { type: 'coordinator', agents: [helper] } })
  const unhealthy = async (world) => (await world.drift()).filter(({ type }) => type === 'unhealthy')

  it.each([
    ['environment', 'box', 'environment'],
    ['vault', 'team', 'vault'],
    ['agent', 'helper', 'subagent'],
  ])('is unhealthy when its declared %s %s is archived', async (kind, name, role) => {
    const daily = deployment('daily', { vault_ids: [{ ref: 'team' }] })
    const world = await applied([agent('helper'), coordinator({ ref: 'helper' }), environment('box'), vault(), daily])
    const { id } = await archive(world, kind, name)
    expect(await unhealthy(world)).toMatchObject([
      { address: DAILY, severity: 'high', message: expect.stringContaining(`Its ${role} ${id} was archived`) },
    ])
    world.clock.advance(5 * MINUTE)
    expect(brief((await world.apply({ recreate: true })).remaining)).toEqual([])
  })

  it('is unhealthy when a vault that nobody declared is deleted', async () => {
    const world = await applied([agent('worker'), environment('box')])
    const { id } = await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'theirs' })
    await world.declare([deployment('daily', { vault_ids: [id] })], 'declared/daily.yaml')
    await world.apply()
    await world.sandbox.claude.call('DELETE', `/v1/vaults/${id}`)
    expect(await unhealthy(world)).toMatchObject([{ message: expect.stringContaining(`${id} was deleted`) }])
  })

  it('goes by the version that it pins, which it reads only once', async () => {
    const world = await applied([agent('helper'), coordinator({ ref: 'helper' }), environment('box')])
    const pinned = { type: 'agent', id: await world.idOf(WORKER), version: 1 }
    await world.declare([agent('helper'), agent('worker'), environment('box'), deployment('daily', { agent: pinned })])
    await world.apply()
    expect(await world.drift()).toEqual([])
    await archive(world, 'agent', 'helper')
    expect(await unhealthy(world)).toMatchObject([{ address: DAILY }])
    expect(versionReads(world)).toBe(1)
  })

  it('is found from the webhook about what was archived, and outlasts one about itself', async () => {
    const world = await applied([agent('worker'), environment('box'), deployment('daily')])
    const scanOf = async (kind: string, id: string) => {
      await world.runtime.queue.send([{ type: 'scan', scope: 'prod', only: { kind, id }, trace: 'hook' }])
      return brief((await world.settled({})).remaining)
    }
    const { id } = await archive(world, 'environment', 'box')
    expect(await scanOf('claude.environment', id)).toEqual(['missing box', 'unhealthy daily'])
    expect(await scanOf('claude.deployment', await world.idOf(DAILY))).toEqual(['missing box', 'unhealthy daily'])
  })
})
