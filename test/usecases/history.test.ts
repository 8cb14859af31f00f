import fc from 'fast-check'
import { expect, it, vi } from 'vitest'
import { DAY, HOUR, MINUTE } from '../../shared/core/duration.ts'
import { appendToHistory, copyOlderByAddress, isCopiedByAddress } from '../../shared/ledger/history.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { encode } from '../../shared/ledger/stored-json.ts'
import { dailyCounts, history } from '../../shared/usecases/queries/history.ts'
import { agent, at, bearer, secret, vault } from '../support/declarations.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { MemoryBucket } from '../support/memory-runtime.ts'
import { appliedWorld } from '../support/world.ts'

function setUp() {
  const clock = fakeClock()
  const bucket = new MemoryBucket()
  const declared = { load: async () => ({ resources: new Map(), secrets: new Map() }) }
  const engine = { bucket, clock, declared, ledger: new Ledger(bucket, clock) } as never
  let made = 0
  const event = (ago: number, { subject = 'prod/a/x', type = 'opened', severity = 'low' } = {}) => {
    const [id, time] = [String(++made).padStart(5, '0'), new Date(clock.now().getTime() - ago).toISOString()]
    const envelope = { specversion: '1.0', source: '/', datacontenttype: 'application/json', correlationid: '' }
    const finding = { id, address: subject, bundle: null, type: 'changed', message: '', first_seen: time, changes: [] }
    return { ...envelope, id, time, subject, type: `driftwarden.finding.${type}`, data: { ...finding, severity } }
  }
  const setOutbox = (events, inHistory?: true) =>
    new Ledger(bucket, clock).update('service', (draft) => {
      draft.outbox = events.map((event) => ({ event, reach: 'low', delivered: [], inHistory }))
    })
  return { engine, bucket, event, setOutbox, record: (events) => appendToHistory(bucket, events) }
}

it('pages through every event once, newest first, however volumes overlap and whenever the outbox is emptied', async () => {
  const moment = fc.record({ hours: fc.nat(40), subject: fc.constantFrom('prod/a/x', 'prod/a/xy', 'fleet') })
  const cases = fc.record({
    volumes: fc.array(fc.array(moment, { minLength: 1, maxLength: 3 }), { maxLength: 90, size: 'max' }),
    waiting: fc.array(moment, { maxLength: 5 }),
    limit: fc.integer({ min: 1, max: 80 }),
    address: fc.constantFrom(undefined, 'prod/a/x', 'nowhere'),
    emptiedAfter: fc.nat(2),
  })
  const property = fc.asyncProperty(cases, async ({ volumes, waiting, limit, address, emptiedAfter }) => {
    const { engine, event, setOutbox, record } = setUp()
    const make = ({ hours, subject }) => event(hours * HOUR, { subject })
    const [recorded, outbox] = [volumes.map((volume) => volume.map(make)), waiting.map(make)]
    for (const volume of recorded) await record(volume)
    // As after a crash between recording events and clearing them.
    await record(outbox.slice(0, 2))
    await setOutbox(outbox)

    const told = []
    let cursor: string | undefined
    for (let pages = 0; pages === 0 || cursor; pages++) {
      expect(pages).toBeLessThan(400)
      if (pages === emptiedAfter) await record(outbox).then(() => setOutbox(outbox.slice(0, 1), true))
      const page = await history(engine, { address, limit, cursor })
      expect(page.events.length).toBeLessThanOrEqual(limit)
      told.push(...page.events)
      cursor = page.cursor
    }
    const expected = [...recorded.flat(), ...outbox].filter(({ subject }) => subject === (address ?? subject))
    const order = ({ time, id }) => `${time} ${id}`
    expect(told.map(order)).toEqual(expected.map(order).sort().reverse())
  })
  await fc.assert(property, { seed: 5, numRuns: 60 })
})

it.each([{ address: 'prod/a/quiet' }, { q: 'Quiet' }])(
  'finds %j behind 300 other volumes, and reads none of them',
  async (sought) => {
    const { engine, bucket, event, record } = setUp()
    for (let minutes = 0; minutes < 300; minutes++) await record([event(minutes * MINUTE)])
    const oldest = event(2 * DAY, { subject: 'prod/a/quiet' })
    await record([oldest])
    const get = vi.spyOn(bucket, 'get')
    expect(await history(engine, { ...sought, limit: 5 })).toEqual({ events: [oldest] })
    expect(get.mock.calls.filter(([key]) => key.includes('_about-'))).toHaveLength(1)
  },
)

it('lists and reads little more than the events of one address, though each volume by time has hundreds of others', async () => {
  const { engine, bucket, event, record } = setUp()
  const sought = [3, 11].map((hours) => event(hours * HOUR, { subject: 'prod/a/sought' }))
  for (let hours = 0; hours < 20; hours++) {
    const others = Array.from({ length: 300 }, (_, index) =>
      event(hours * HOUR, { subject: `prod/a/${hours}-${index}` }),
    )
    await record([...others, ...sought.filter(({ time }) => time === others[0].time)])
  }
  const [get, list] = [vi.spyOn(bucket, 'get'), vi.spyOn(bucket, 'list')]
  expect(await history(engine, { address: 'prod/a/sought', limit: 50 })).toEqual({ events: sought })
  expect(get.mock.settledResults.reduce((bytes, { value }) => bytes + (value?.body.length ?? 0), 0)).toBeLessThan(5000)
  expect(list.mock.settledResults.flatMap(({ value }) => value).length).toBeLessThanOrEqual(20)
})

it('writes as much for one event after a long history as after a short one', async () => {
  const bytesAfter = async (count: number) => {
    const { bucket, event, record } = setUp()
    for (let minutes = 0; minutes < count; minutes++) await record([event(minutes * MINUTE)])
    const before = bucket.puts.length
    await record([event(0)])
    return bucket.puts.slice(before).map(({ bytes }) => bytes)
  }
  expect(await bytesAfter(500)).toEqual(await bytesAfter(1))
})

it('misses no event of the first release, before, while or after those are copied by address', async () => {
  const { engine, bucket, event, record } = setUp()
  const events = Array.from({ length: 26 }, (_, minutes) => event(minutes * MINUTE))
  for (const one of events.slice(1))
    await bucket.put(`history/${one.time.replaceAll(':', '')}_1_0_${one.id}.json`, encode({ events: [one] }), null)
  await record(events.slice(0, 1))
  const query = { address: 'prod/a/x', limit: 50 }
  const firstPage = await history(engine, { ...query, limit: 5 })
  for (let step = 0; step < 3; step++) {
    expect([await isCopiedByAddress(bucket), await history(engine, query)]).toEqual([false, { events }])
    await copyOlderByAddress(bucket, () => false)
  }
  expect([await isCopiedByAddress(bucket), await history(engine, query)]).toEqual([true, { events }])
  expect(await history(engine, { ...query, cursor: firstPage.cursor })).toEqual({ events: events.slice(5) })

  bucket.objects.set('history/by-address/progress.json', { body: Buffer.from('{'), etag: 'damaged' })
  expect(await history(engine, query)).toEqual({ events })
  await copyOlderByAddress(bucket)
  expect([await isCopiedByAddress(bucket), await history(engine, query)]).toEqual([true, { events }])
})

it('follows a resource and a secret through two renames, once `moved_from` is gone, and not into a reused name', async () => {
  const named = (name: string, rest = {}) => [
    agent(name, { name: 'Support' }, rest),
    secret(name, { issuer: { type: 'random' } }, rest),
    vault(),
    bearer('holder', name),
  ]
  const world = await appliedWorld(named('first'), { targets: ['prod'] })
  for (const docs of [named('second', { moved_from: 'first' }), named('third', { moved_from: 'second' })]) {
    world.clock.advance(HOUR)
    await world.declare(docs)
    await world.scan()
  }
  world.clock.advance(HOUR)
  await world.declare([...named('third'), agent('first')])
  await world.apply()
  const trail = async (sought: object) =>
    (await history(world.engine(), { ...sought, limit: 50 })).events.map(({ subject }) => subject.split('/').at(-1))
  expect(await trail({ address: at('agent', 'third') })).toEqual(['third', 'second', 'first'])
  expect(await trail({ q: 'agent/thi' })).toEqual(['third', 'second', 'first'])
  expect(await trail({ address: 'default/secret/third' })).toEqual(['third', 'second', 'first'])
})

it('reads a bounded number of volumes that have no index for each page, and still reaches the oldest event', async () => {
  const { engine, bucket, event, record } = setUp()
  for (const one of Array.from({ length: 300 }, (_, minutes) => event(minutes * MINUTE)))
    await bucket.put(`history/${one.time.replaceAll(':', '')}_1_0_${one.id}.json`, encode({ events: [one] }), null)
  const oldest = event(2 * DAY, { subject: 'fleet' })
  await record([oldest])
  const get = vi.spyOn(bucket, 'get')

  expect((await history(engine, { limit: 5 })).events).toHaveLength(5)
  expect(get).toHaveBeenCalledTimes(8)
  let page = { events: [], cursor: undefined }
  do {
    get.mockClear()
    page = await history(engine, { address: 'fleet', limit: 5, cursor: page.cursor })
    expect(get.mock.calls.length).toBeLessThanOrEqual(64)
  } while (page.cursor)
  expect(page.events).toEqual([oldest])
})

it('counts each day from the keys of volumes, without reading one', async () => {
  const { engine, bucket, event, record, setOutbox } = setUp()
  await record([event(9 * DAY), event(2 * DAY), event(2 * DAY), event(2 * DAY, { severity: 'info' })])
  await record([event(HOUR, { type: 'resolved' }), event(HOUR, { type: 'changed' })])
  await setOutbox([event(0)])
  const get = vi.spyOn(bucket, 'get')
  expect(await dailyCounts(engine, 3)).toEqual([
    { day: '2027-01-02', opened: 2, resolved: 0 },
    { day: '2027-01-03', opened: 0, resolved: 0 },
    { day: '2027-01-04', opened: 1, resolved: 1 },
  ])
  expect(get.mock.calls.map(([key]) => key)).toEqual(['ledger/service.json'])
})

it('counts an event once while it is both in a volume and in an outbox', async () => {
  const { engine, event, record, setOutbox } = setUp()
  const events = [event(MINUTE)]
  await record(events)
  for (const inHistory of [undefined, true] as const) {
    await setOutbox(events, inHistory)
    expect(await dailyCounts(engine, 1)).toMatchObject([{ opened: 1 }])
  }
})
