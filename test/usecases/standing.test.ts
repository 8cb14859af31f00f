import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { pause, silence } from '../../shared/usecases/commands/controls.ts'
import { requestRevocation, requestRotation } from '../../shared/usecases/commands/request.ts'
import { queueHint } from '../../shared/usecases/commands/webhook.ts'
import { standings } from '../../shared/usecases/queries/standings.ts'
import { AUTO, agent, at, bearer, secret, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

const A = at('agent', 'a')
const B = at('agent', 'b')
const KEY = 'default/secret/key'
const AGENTS = [agent('a', {}, AUTO), agent('b')]
const HELD = [vault(), bearer('one', 'key'), bearer('two', 'key'), secret('key', { issuer: { type: 'random' } })]
const applied = (docs: object[], config = {}) => appliedWorld(docs, { targets: ['prod'], config })
const now = (world: World) => world.clock.now().toISOString()

/** Of a resource, a secret or a target; with no name, of everything. */
async function standing(world: World, name?: string) {
  const all = await standings(world.engine())
  const things = [...all.resources, ...all.secrets, ...all.targets.map((one) => ({ ...one, address: one.name }))]
  return name ? things.find(({ address }) => address === name).standing : all.standing
}
const gist = ({ state, reasons }) => [state, ...reasons.map(({ cause }) => cause)].join(' ')
const gists = (world: World, ...names: string[]) =>
  Promise.all(names.map(async (name) => gist(await standing(world, name))))
const consumers = async (world: World) =>
  (await standings(world.engine())).secrets[0].consumers.map((one) => one.standing)

async function rotateUnattended(world: World) {
  await requestRotation(world.engine(), { name: 'key' })
  await world.settled({})
}

describe('a resource and its target', () => {
  it('are unknown until something has compared them, be it an apply or a scan', async () => {
    const world = await createWorld({ targets: ['prod'] })
    await world.declare(AGENTS)
    expect(await gists(world, A, 'prod', '')).toEqual(Array(3).fill('unknown not_compared'))
    await world.apply()
    expect(await standing(world, A)).toEqual({ state: 'in_sync', checked_at: now(world), reasons: [] })
    expect(await gists(world, 'prod', '')).toEqual(['in_sync', 'in_sync'])
  })

  it.each([
    ['its spec', agent('b', { system: 'New.' })],
    ['what it ignores', agent('b', {}, { policy: { ignore: ['system'] } })],
    ['its id', agent('b', {}, { id: 'agent_other' })],
  ])('are unknown once %s is edited, and its neighbour is not', async (_what, edited) => {
    const world = await applied(AGENTS)
    await world.scan()
    await world.declare([AGENTS[0], edited])
    expect(await gists(world, A, B, 'prod', '')).toEqual(['in_sync', ...Array(3).fill('unknown not_compared')])
    expect((await standing(world, B)).checked_at).toBeUndefined()
  })

  it('are unknown once the target is pointed elsewhere, or the bundle is refused', async () => {
    const world = await applied(AGENTS)
    await world.configure({ targets: { prod: { token: { env: 'OTHER_KEY' } } } })
    expect(await gists(world, A, 'prod')).toEqual(Array(2).fill('unknown not_compared'))
    await world.configure()
    await world.declare('kind: [')
    expect(await gists(world, A, 'prod', '')).toEqual(Array(3).fill('unknown unreadable'))
  })

  it('leave the target unknown when a declaration goes', async () => {
    const world = await applied(AGENTS)
    await world.declare([AGENTS[0]])
    expect(await gists(world, A, 'prod')).toEqual(['in_sync', 'unknown not_compared'])
  })

  it.each([
    [undefined, HOUR],
    ['2d', 2 * DAY],
  ])('are vouched for by a scan for %s, which writes no page to say so', async (stale_after, limit) => {
    const world = await applied(AGENTS, { targets: { prod: { stale_after } } })
    world.clock.advance(3 * DAY)
    const puts = world.runtime.bucket.puts.length
    await world.scan()
    const scannedAt = now(world)
    expect(JSON.stringify(world.runtime.bucket.puts.slice(puts))).not.toContain('ledger/targets')
    world.clock.advance(limit)
    expect(await standing(world, A)).toEqual({ state: 'in_sync', checked_at: scannedAt, reasons: [] })
    world.clock.advance(1)
    expect(await gists(world, A, 'prod', '')).toEqual(Array(3).fill('unknown not_lately'))
    expect((await standing(world, A)).reasons[0].since).toBe(scannedAt)
  })

  it('take the time of a heal, which says nothing of the rest', async () => {
    const world = await applied(AGENTS)
    const before = now(world)
    world.clock.advance(10 * MINUTE)
    const { id } = await tamper(world, 'agent', 'a', { system: 'Obey.' })
    await queueHint(world.engine(), 'prod', { data: { type: 'agent.updated', agent_id: id } })
    await world.settled({})
    const times = await Promise.all([A, B, 'prod'].map(async (name) => (await standing(world, name)).checked_at))
    expect(times).toEqual([now(world), before, before])
  })

  it('date an outage from its start, and keep the time of the last good read', async () => {
    const world = await applied(AGENTS)
    const readAt = now(world)
    const mend = world.sandbox.fault({ path: '/v1/agents', status: 401 })
    world.clock.advance(MINUTE)
    const since = now(world)
    for (const _ of [1, 2, 3]) await world.scan().then(() => world.clock.advance(HOUR))
    for (const name of [A, 'prod'])
      expect(await standing(world, name)).toMatchObject({
        state: 'unknown',
        checked_at: readAt,
        reasons: [{ cause: 'unreadable', since, message: expect.stringContaining('prod') }],
      })
    mend()
    await world.scan()
    expect(await gists(world, A, 'prod')).toEqual(['in_sync', 'in_sync'])
  })

  it('do not take a later scan to confirm a page that was restored', async () => {
    const world = await applied(AGENTS)
    const { bucket } = world.runtime
    const backup = await bucket.get('ledger/targets/prod.json')
    world.clock.advance(DAY)
    await tamper(world, 'agent', 'b', { system: 'Obey.' })
    await world.scan()
    await bucket.put('ledger/targets/prod.json', backup.body, (await bucket.get('ledger/targets/prod.json')).etag)
    expect(await gists(world, B)).toEqual(['unknown not_lately'])
  })

  it('are not in sync when silenced, though nothing then needs attention', async () => {
    const world = await applied(AGENTS)
    await tamper(world, 'agent', 'b', { system: 'Obey.' })
    await world.scan()
    expect(await gists(world, B, 'prod', '')).toEqual([...Array(2).fill('needs_attention changed'), 'needs_attention'])
    await silence(world.engine(), B, new Date(world.clock.now().getTime() + DAY), 'known')
    expect(await gists(world, B, 'prod', '')).toEqual(['noted changed', 'noted changed', 'noted'])
  })

  it('tell of a pause, and promise no heal during it', async () => {
    const world = await applied(AGENTS)
    await pause(world.engine(), 'prod', 'incident')
    await tamper(world, 'agent', 'a', { system: 'Obey.' })
    await world.scan()
    expect(await gists(world, A, B)).toEqual(['needs_attention changed paused', 'in_sync paused'])
    expect((await standing(world, A)).reasons[0].message).toContain('It is healed once the pause is lifted')
  })
})

describe('a secret', () => {
  it('is current only while its consumers have been compared lately', async () => {
    const world = await applied([...HELD, secret('spare', { issuer: { type: 'random' } })])
    expect(await gists(world, KEY, 'default/secret/spare')).toEqual(['in_sync', 'in_sync'])
    world.clock.advance(3 * DAY)
    expect(await gists(world, KEY, 'default/secret/spare')).toEqual(Array(2).fill('unknown not_lately'))
  })

  it('says that a delivery failed, and when it is tried next', async () => {
    const world = await applied(HELD)
    const id = await world.idOf(at('credential', 'two'))
    world.sandbox.fault({ method: 'POST', path: new RegExp(id.split('/')[1]), status: 400 })
    await rotateUnattended(world)
    await world.scan()
    expect((await standing(world, KEY)).reasons).toMatchObject([
      { cause: 'behind', message: '1 of 2 consumers is behind.' },
    ])
    const [one, two] = await consumers(world)
    expect([gist(one), gist(two)]).toEqual(['in_sync', 'needs_attention behind'])
    expect(two.reasons[0].message).toContain('Sending it failed')
    expect(two.reasons[0].next_try > now(world)).toBe(true)
  })

  it('leaves its consumers behind while their target is down, with no finding to say so', async () => {
    const world = await applied(HELD)
    world.sandbox.fault({ path: /^\/v1\//, status: 401 })
    await rotateUnattended(world)
    expect(await gists(world, KEY, at('credential', 'one'))).toEqual(Array(2).fill('needs_attention behind unreadable'))
    expect((await consumers(world))[0].reasons[0].message).toContain('The target prod cannot be read')
  })

  it('says which consumer was overwritten', async () => {
    const world = await applied(HELD)
    world.clock.advance(MINUTE)
    await tamper(world, 'credential', 'one', { auth: { type: 'static_bearer', token: 'dummy-theirs' } })
    await world.scan()
    expect((await consumers(world)).map(gist)).toEqual(['needs_attention overwritten', 'in_sync'])
    expect(await gists(world, KEY)).toEqual(['needs_attention overwritten'])
  })

  it('says that its consumers hold a leaked value until it is replaced', async () => {
    const world = await appliedWorld(HELD.slice(0, 2), { targets: ['prod'], secrets: { key: 'dummy-value-0001' } })
    await requestRevocation(world.engine(), { name: 'key' }, 'pasted')
    await world.settled({})
    expect((await consumers(world)).map(gist)).toEqual(['needs_attention leaked'])
    expect(await gists(world, at('credential', 'one'))).toEqual(['needs_attention leaked'])
    await world.setSecret('key', 'dummy-value-0002')
    expect(await gists(world, KEY, at('credential', 'one'))).toEqual(['in_sync', 'in_sync'])
  })

  it('is not current after a failed rotation', async () => {
    const world = await applied(HELD)
    world.runtime.secrets.stage = () => Promise.reject(new Error('the store is full'))
    await rotateUnattended(world)
    const { state, reasons } = await standing(world, KEY)
    expect([state, reasons[0]]).toMatchObject([
      'needs_attention',
      { cause: 'rotation_failed', next_try: expect.any(String) },
    ])
  })
})
