import { describe, expect, it } from 'vitest'
import { HOUR, MINUTE } from '../../shared/core/duration.ts'
import { pause, resume, silence } from '../../shared/usecases/commands/controls.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { rotatingWorld } from '../rotation/issuers.ts'
import { agent, at, eventsOf, secret, tamper } from '../support/declarations.ts'
import { appliedWorld, ENDPOINT, type World } from '../support/world.ts'

const alerts = {
  pager: { type: 'pagerduty', routing_key: { env: 'HOOK_KEY' }, endpoint: `${ENDPOINT}/sink/pager` },
}
const ON_CALL = { targets: ['prod'], config: { alerts } }

/** The titles of every page so far, and of those that are open, kept by dedup key as PagerDuty does. */
function pagerOf(world: World) {
  const open = new Map()
  const all = []
  for (const { body } of world.sandbox.sink.received('pager')) {
    const { event_action, dedup_key, payload } = JSON.parse(body)
    if (event_action === 'resolve') open.delete(dedup_key)
    else if (!open.has(dedup_key)) all.push(open.set(dedup_key, payload.summary).get(dedup_key))
  }
  return { all, open: [...open.values()] }
}

const runOnly = (world: World, type: 'rotate' | 'notify' | 'scan', scope = '*') =>
  runJob(world.engine(), { type, scope, trace: 'test' })

describe('a page for many findings', () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f']

  it.each([
    ['first', names.toReversed()],
    ['last', names],
  ])('stays open until all are mended, when the one in its title is mended %s', async (_, order) => {
    const world = await appliedWorld(
      names.map((name) => agent(name)),
      ON_CALL,
    )
    for (const name of names) await tamper(world, 'agent', name, { system: 'Be rude.' })
    await world.scan()
    const page = [`[low] changed: ${at('agent', 'f')} and 5 more`]
    for (const name of order) {
      expect(pagerOf(world)).toEqual({ all: page, open: page })
      await tamper(world, 'agent', name, { system: null })
      await world.scan()
    }
    expect(pagerOf(world).open).toEqual([])
    expect((await world.engine().ledger.read('targets/prod')).alertGroups).toBeUndefined()
  })
})

describe("a failed rotation's page", () => {
  async function failed() {
    const { world } = await rotatingWorld('oauth2', {}, {}, { config: { alerts } })
    const recover = world.sandbox.fault({ path: '/oauth/token', status: 500 })
    await world.rotate('key')
    await world.scan()
    const isOpen = () => pagerOf(world).open.includes('[high] rotation failed: default/secret/key')
    expect(isOpen()).toBe(true)
    return { world, recover, isOpen }
  }

  it.each([
    ['its secret is no longer declared', []],
    ['its issuer is no longer declared', [secret('key')]],
  ])('ends once %s, and no webhook is told of a rotation', async (_, docs) => {
    const { world, isOpen } = await failed()
    const rotations = eventsOf(world, 'rotation')
    await world.declare([agent('worker'), ...docs])
    await world.scan()
    await world.scan()
    expect(isOpen()).toBe(false)
    expect([eventsOf(world, 'rotation'), eventsOf(world, 'audit')]).toEqual([rotations, []])
    const { events } = await history(world.engine(), { address: 'default/secret/key', limit: 50 })
    expect(events.filter(({ data }) => data.action === 'drop rotation')).toHaveLength(1)
  })

  it('stays open while its bundle is broken', async () => {
    const { world, isOpen } = await failed()
    await world.declare('kind: [')
    await world.scan()
    expect(isOpen()).toBe(true)
  })

  it('ends when a rotation completes under a silence', async () => {
    const { world, recover, isOpen } = await failed()
    await silence(world.engine(), 'default/secret/key', new Date(world.clock.now().getTime() + HOUR), 'On it')
    recover()
    await world.rotate('key')
    expect(isOpen()).toBe(false)
  })
})

describe('a target that cannot be read', () => {
  async function failing(fault) {
    const world = await appliedWorld([agent('a')], ON_CALL)
    const recover = world.sandbox.fault({ path: /^\/v1\//, ...fault })
    await world.scan()
    return { world, recover }
  }

  it.each([{ status: 529 }, { status: 429 }, { drop: 'before' }])(
    'for one scan, by %j, is a finding and no page',
    async (fault) => {
      const { world, recover } = await failing(fault)
      expect(await world.drift()).toMatchObject([{ type: 'unreadable', severity: 'low' }])
      recover()
      world.clock.advance(HOUR)
      await runOnly(world, 'notify')
      await world.scan()
      expect(world.sandbox.sink.received('pager')).toEqual([])
      expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
    },
  )

  it('pages once the next scheduled scan fails too, until it can be read', async () => {
    const { world, recover } = await failing({ status: 529 })
    world.clock.advance(5 * MINUTE)
    await world.scan()
    expect(pagerOf(world).open).toEqual(['[high] unreadable (updated): prod'])
    recover()
    await world.scan()
    expect(pagerOf(world).open).toEqual([])
  })

  it('ends its page under a silence, though another destination has yet to take its first event', async () => {
    const world = await appliedWorld([agent('a')], ON_CALL)
    world.sandbox.fault({ path: '/sink/ops', status: 503 })
    const recover = world.sandbox.fault({ path: /^\/v1\//, status: 529 })
    await world.scan()
    world.clock.advance(5 * MINUTE)
    await world.scan()
    await silence(world.engine(), 'prod', new Date(world.clock.now().getTime() + HOUR), 'On it')
    recover()
    await world.scan()
    expect(pagerOf(world)).toEqual({ all: [expect.stringContaining('unreadable')], open: [] })
  })

  it('pages at once when its key is refused', async () => {
    const { world } = await failing({ status: 401 })
    expect(pagerOf(world).open).toEqual(['[high] unreadable: prod'])
  })
})

describe('a rotation to three consumers', () => {
  /** The secret has just been rotated, and nothing has been delivered. */
  async function rotated(before = async (_world: World) => {}) {
    const { world } = await rotatingWorld('random', { every: '30d' }, {}, { config: { alerts } })
    world.env.SLACK_URL = `${ENDPOINT}/sink/team`
    await world.configure({ alerts: { ...alerts, team: { type: 'slack', url: { env: 'SLACK_URL' } } } })
    const earlier = world.events().length
    world.clock.advance(30 * 24 * HOUR)
    await runOnly(world, 'rotate')
    world.runtime.queue.take()
    await before(world)
    return {
      world,
      messages: () => world.sandbox.sink.received('team').map(({ body }) => JSON.parse(body).text),
      events: () => world.events().slice(earlier),
    }
  }
  const stalePages = (world: World) => pagerOf(world).open.filter((title) => title.includes('stale_secret'))
  const staleMessage = async (world: World) =>
    (await scanNow(world.engine())).findings.find(({ address }) => address === at('credential', 'c')).message

  it('is one Slack message and no page, though a scan sees them behind, and a webhook gets every event', async () => {
    const { world, messages, events } = await rotated()
    await scanNow(world.engine())
    await runOnly(world, 'notify')
    await world.scan()
    expect(messages()).toEqual(['Driftwarden: [low] rotated: default/secret/key'])
    expect(pagerOf(world).all).toEqual([])
    const thrice = ['finding.opened', 'finding.resolved', 'reconcile.applied'].flatMap((type) => [type, type, type])
    expect(
      events()
        .map(({ type }) => type.replace('driftwarden.', ''))
        .sort(),
    ).toEqual([...thrice, 'rotation.completed'])
  })

  it.each(['halos', 'oauth2'] as const)(
    'is one Slack message when a person asks %s for it, to the end of its overlap',
    async (issuer) => {
      const { world } = await rotatingWorld(issuer, { overlap: '10m' })
      world.env.SLACK_URL = `${ENDPOINT}/sink/team`
      await world.configure({ alerts: { team: { type: 'slack', url: { env: 'SLACK_URL' } } } })
      await world.rotate('key')
      world.clock.advance(11 * MINUTE)
      await world.scan()
      expect(world.sandbox.sink.received('team').map(({ body }) => JSON.parse(body).text)).toEqual([
        expect.stringContaining('rotated'),
      ])
    },
  )

  it('pages for the consumer whose delivery has failed, until it has the value', async () => {
    const { world } = await rotated()
    const recover = world.sandbox.fault({ method: 'POST', path: /\/credentials\//, status: 503 })
    await world.scan()
    expect(stalePages(world)).toEqual([expect.stringContaining(at('credential', 'c'))])
    expect(await staleMessage(world)).toMatch(/^Its delivery has failed\./)
    recover()
    world.clock.advance(HOUR)
    await world.scan()
    expect(pagerOf(world).open).toEqual([])
  })

  it('pages for those whose delivery is held', async () => {
    const { world } = await rotated((world) => pause(world.engine(), 'prod'))
    await world.scan()
    expect(stalePages(world)).toHaveLength(2)
    expect(await staleMessage(world)).toMatch(/^Its delivery is held\./)
    await resume(world.engine(), 'prod')
    await world.scan()
    expect(pagerOf(world).open).toEqual([])
  })

  it('pages for those whose delivery is late', async () => {
    const { world } = await rotated()
    await scanNow(world.engine())
    world.clock.advance(15 * MINUTE)
    expect(await staleMessage(world)).toMatch(/^Its delivery is late\./)
    await runOnly(world, 'notify')
    expect(stalePages(world)).toHaveLength(3)
  })
})
