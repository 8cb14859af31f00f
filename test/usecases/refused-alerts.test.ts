import { expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { redriveAlerts } from '../../shared/usecases/commands/redrive-alerts.ts'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { appliedProject, agent as supportAgent } from '../cli/project.ts'
import { agent, at, eventsOf, tamper } from '../support/declarations.ts'
import { appliedWorld, ENDPOINT, type World } from '../support/world.ts'

const refuse = (world: World, status: number, sink = 'ops', text = 'Poison') =>
  world.sandbox.fault({ path: `/sink/${sink}`, when: (request) => request.text.includes(text), status })
const checkOf = async (world: World) => (await doctor(world.engine())).find(({ name }) => name === 'alert ops')
const redrive = async (world: World, options = {}) =>
  world.settled({ alerts: await redriveAlerts(world.engine(), options) })
const opened = (world: World) =>
  world.events().flatMap(({ type, subject }) => (type.endsWith('.opened') ? subject : []))

/** Agent `a` has an event that names the poison, and `b` has one behind it. */
async function poisoned(status: number) {
  const world = await appliedWorld([agent('a'), agent('b')], { targets: ['prod'] })
  const relent = refuse(world, status)
  await tamper(world, 'agent', 'a', { system: 'Poison' })
  await tamper(world, 'agent', 'b', { system: 'Harmless' })
  return { world, relent, ...(await world.scan()) }
}

it.each([400, 413, 422])('an event that is refused with %d is set aside until it is redriven', async (status) => {
  const { world, relent, errors } = await poisoned(status)
  expect(errors).toEqual([expect.stringMatching(`redrive.*ops refused 1 event .*answered ${status}`)])
  relent()
  expect((await world.scan()).errors).toEqual([])
  expect(opened(world)).toEqual([at('agent', 'b')])
  expect(await checkOf(world)).toMatchObject({
    ok: false,
    detail: expect.stringMatching(`${status}.*driftwarden redrive`),
  })

  expect(await redrive(world)).toMatchObject({ alerts: [{ alert: 'ops', events: 1 }], errors: [] })
  expect(opened(world)).toEqual([at('agent', 'b'), at('agent', 'a')])
  expect(await checkOf(world)).toMatchObject({ ok: true })
})

it.each([401, 404, 500])(
  'a %d is about the destination, so all wait in order, and doctor fails once that lasts',
  async (status) => {
    const { world, relent } = await poisoned(status)
    expect(await checkOf(world)).toMatchObject({ ok: true })
    world.clock.advance(HOUR)
    expect(await checkOf(world)).toMatchObject({ ok: false, detail: expect.stringContaining('yet to take 2 events') })
    relent()
    await world.scan()
    expect(opened(world)).toEqual([at('agent', 'a'), at('agent', 'b')])
  },
)

it('an event that is refused again is set aside again, and can be given up', async () => {
  const { world } = await poisoned(422)
  expect((await redrive(world)).errors).toEqual([expect.stringContaining('set aside')])
  expect((await redrive(world, { discard: true })).errors).toEqual([])
  expect((await world.engine().ledger.read('targets/prod')).outbox).toEqual([])
  expect(opened(world)).toEqual([at('agent', 'b')])
})

it('a redriven event opens no page for what has been mended since', async () => {
  const pager = { type: 'pagerduty', routing_key: { env: 'HOOK_KEY' }, endpoint: `${ENDPOINT}/sink/pager` }
  const world = await appliedWorld([agent('a')], { targets: ['prod'], config: { alerts: { pager } } })
  const relent = refuse(world, 400, 'pager')
  await tamper(world, 'agent', 'a', { system: 'Poison' })
  await world.scan()
  await world.apply()
  relent()
  await redrive(world)
  expect(world.sandbox.sink.received('pager').map(({ body }) => JSON.parse(body).event_action)).toEqual(['resolve'])
})

async function manyTampered(count: number, alerts = {}) {
  const names = Array.from({ length: count }, (_, index) => `agent-${index}`)
  const world = await appliedWorld(
    names.map((name) => agent(name)),
    { targets: ['prod'] },
  )
  world.env.SLACK_URL = `${ENDPOINT}/sink/team`
  await world.configure({ alerts })
  for (const [index, name] of names.entries())
    await tamper(world, 'agent', name, { system: index ? 'Harmless' : 'Poison' })
  return world
}

it('of a digest that is refused, only the event at fault is set aside', async () => {
  const world = await manyTampered(16, { team: { type: 'slack', url: { env: 'SLACK_URL' } } })
  refuse(world, 400, 'team')
  expect((await world.scan()).errors).toEqual([expect.stringContaining('team refused 1 event')])
  expect(world.sandbox.sink.received('team').map(({ body }) => JSON.parse(body).text)).toEqual([
    expect.stringContaining('changed'),
    ...[2, 4, 8].map((count) => `Driftwarden: ${count} events`),
  ])
})

it('a receiver that refuses everything is asked 25 times in a run, and loses nothing', async () => {
  const world = await manyTampered(30)
  const relent = refuse(world, 400, 'ops', 'finding')
  expect((await world.scan()).errors[0]).toContain('refused 25 events')
  relent()
  await redrive(world)
  expect(eventsOf(world)).toHaveLength(30)
})

it('the command line warns of it, fails doctor, and redrives it without a stack', async () => {
  const project = await appliedProject([supportAgent()])
  const relent = project.sandbox.fault({ path: '/sink/ops', status: 413 })
  await project.tamper()
  expect(await project.run('scan')).toMatchObject({ code: 2, stderr: expect.stringContaining('driftwarden redrive') })
  expect((await project.run('status')).stdout).toContain('driftwarden doctor')
  expect((await project.run('doctor')).code).toBe(1)
  expect((await project.run('redrive')).code).toBe(1)
  relent()
  expect(await project.json('redrive')).toEqual({ code: 0, queues: [], alerts: [{ alert: 'ops', events: 1 }] })
  expect(project.events().at(-1).type).toBe('driftwarden.finding.opened')
})
