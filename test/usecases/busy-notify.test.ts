import { expect, it } from 'vitest'
import { HOUR, MINUTE, SECOND } from '../../shared/core/duration.ts'
import { Journal } from '../../shared/ledger/journal.ts'
import { silence } from '../../shared/usecases/commands/controls.ts'
import { handleNotify } from '../../shared/usecases/jobs/notify.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { agent, at } from '../support/declarations.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'

const NEW = at('agent', 'new')
const ALERTS = {
  pager: { type: 'pagerduty', routing_key: { env: 'HOOK_KEY' }, endpoint: `${ENDPOINT}/pager` },
  chat: { type: 'slack', url: { env: 'CHAT_URL' } },
  ops: { url: `${ENDPOINT}/ops` },
}
const finding = (address: string, severity = 'low') =>
  ({ address, bundle: 'default', type: 'changed', severity, message: 'It differs.', changes: [] }) as const

/** Findings that have been paged and have just resolved. `when` acts as PagerDuty is sent the nth of those ends. */
async function resolving(count: number) {
  const heard: { by: string; at: number; body: string }[] = []
  const acts = new Map<number, () => Promise<unknown>>()
  const down = new Set<string>()
  const resolves = () => heard.filter(({ by, body }) => by === 'pager' && body.includes('"resolve"'))
  const fetch = async (url, { body }) => {
    const by = new URL(url).pathname.slice(1)
    if (down.has(by)) return new Response('', { status: 500 })
    heard.push({ by, at: world.clock.now().getTime(), body })
    const act = acts.get(resolves().length)
    acts.delete(resolves().length)
    const answer = await act?.()
    return answer instanceof Response ? answer : new Response('ok')
  }
  const world = await createWorld({ targets: ['prod'], config: { alerts: ALERTS }, fetch, warm: true })
  world.env.CHAT_URL = `${ENDPOINT}/chat`
  await world.declare([agent('new')])
  const observe = (drafts) =>
    world.engine().ledger.update('targets/prod', (draft) => {
      new Journal(world.engine(), 'targets/prod', draft).observe(drafts, () => true)
    })
  const notify = (options = {}) => handleNotify(world.engine(options), { type: 'notify', scope: '*', trace: 'test' })
  await observe(Array.from({ length: count }, (_, index) => finding(at('agent', `a${index}`))))
  await notify()
  await observe([])
  heard.length = 0

  let raisedAt = 0
  async function raise(address = NEW) {
    raisedAt = world.clock.now().getTime()
    await observe([finding(address, 'high')])
  }
  const promptly = () =>
    heard.flatMap(({ by, at, body }) => (/\[high\]|"high"/.test(body) && at - raisedAt <= 10 * SECOND ? by : [])).sort()
  const outbox = async () => (await world.engine().ledger.read('targets/prod')).outbox
  return { world, heard, down, resolves, observe, notify, raise, promptly, outbox, when: acts.set.bind(acts) }
}

it('an alert raised among 1,000 resolutions reaches every destination within 10 s, and nothing is lost or repeated', async () => {
  const { world, heard, resolves, notify, raise, promptly, outbox, when } = await resolving(1000)
  when(20, raise)
  await notify()
  expect(promptly()).toEqual(['chat', 'ops', 'pager'])
  expect(new Set(resolves().map(({ body }) => body)).size).toBe(1000)
  expect(new Set(heard.map(({ body }) => body)).size).toBe(heard.length)
  expect(await outbox()).toEqual([])
  expect((await history(world.engine(), { address: NEW, limit: 5 })).events).toHaveLength(1)
})

it("one about an address whose own resolution still waits follows that, ahead of the others'", async () => {
  const { heard, notify, raise, promptly, when } = await resolving(100)
  when(20, () => raise(at('agent', 'a98')))
  await notify()
  expect(promptly()).toEqual(['chat', 'ops', 'pager'])
  const paged = heard.filter(({ by }) => by === 'pager').map(({ body }) => JSON.parse(body))
  const ended = heard.map(({ body }) => JSON.parse(body)).find(({ subject }) => subject === at('agent', 'a98'))
  const trigger = paged.findIndex(({ event_action }) => event_action === 'trigger')
  expect(paged[trigger - 1]).toMatchObject({ event_action: 'resolve', dedup_key: `driftwarden/${ended.data.id}` })
})

it("the others get it while PagerDuty's Retry-After is waited out", async () => {
  const { notify, raise, promptly, when } = await resolving(40)
  when(20, () => raise().then(() => new Response('', { status: 429, headers: { 'retry-after': '30' } })))
  await notify()
  expect(promptly()).toEqual(['chat', 'ops'])
})

it('a destination that failed earlier in the run is tried again for it', async () => {
  const { down, notify, raise, promptly, outbox, when } = await resolving(60)
  down.add('ops')
  when(20, () => raise().then(() => down.clear()))
  await notify()
  expect([promptly(), await outbox()]).toEqual([['chat', 'ops', 'pager'], []])
})

it('a destination that was added during the run gets it from the next, which is queued at once', async () => {
  const { world, notify, raise, promptly, when } = await resolving(60)
  const added = { type: 'webhook', url: `${ENDPOINT}/added`, key: { env: 'HOOK_KEY' }, min_severity: 'high' }
  when(20, () => world.configure({ alerts: { ...ALERTS, added } }).then(() => raise()))
  await notify()
  expect(world.runtime.queue.take()).toMatchObject([{ type: 'notify' }])
  await notify()
  expect(promptly()).toEqual(['added', 'chat', 'ops', 'pager'])
})

it('a finding that comes and goes under a silence during the run is never announced', async () => {
  const { world, heard, observe, notify, raise, outbox, when } = await resolving(60)
  await silence(world.engine(), NEW, new Date(world.clock.now().getTime() + HOUR), 'An experiment')
  when(10, raise)
  when(30, () => observe([]))
  await notify()
  expect([heard.filter(({ body }) => body.includes(NEW)), await outbox()]).toEqual([[], []])
})

it('a run that meets its deadline hands over to the next with no wait, and only if it got somewhere', async () => {
  const { world, down, resolves, notify } = await resolving(200)
  down.add('ops')
  await notify({ deadline: world.clock.now() })
  expect(world.runtime.queue.take()).toEqual([])
  await notify({ deadline: new Date(world.clock.now().getTime() + MINUTE) })
  expect(world.runtime.queue.take()).toMatchObject([{ type: 'notify' }])
  await expect(notify()).rejects.toThrow('ops: ')
  expect(resolves()).toHaveLength(200)
})
