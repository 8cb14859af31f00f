import { expect, it } from 'vitest'
import { SECOND } from '../../shared/core/duration.ts'
import { withTarget } from '../../shared/engine/read-target.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { AUTO, active, agent, read, tamper } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const RECONCILE = { type: 'reconcile', scope: 'prod', trace: 'test' } as const
const agents = Array.from({ length: 30 }, (_, index) => agent(`a${index}`, {}, AUTO))

/** Thirty agents are waiting to be created, one at a time, and each write takes a second. */
async function longJob(duringWrite: (count: number) => unknown = () => undefined) {
  const world = await createWorld({ config: { targets: { prod: { concurrency: 1 } } } })
  await world.declare(agents)
  await scanNow(world.engine())
  world.runtime.queue.take()
  let writes = 0
  const send = world.sandbox.fetch
  world.sandbox.fetch = async (url, init) => {
    if (String(url).includes('/v1/agents') && init.method === 'POST') {
      world.clock.advance(SECOND)
      await duringWrite(++writes)
    }
    return send(url, init)
  }
  return world
}

it('saves near its deadline, and goes on in a new message', async () => {
  const world = await longJob()
  await runJob(world.engine({ deadline: new Date(world.clock.now().getTime() + 10 * SECOND) }), RECONCILE)
  expect(active(world, 'agents')).toHaveLength(10)
  expect(world.runtime.queue.take()).toContainEqual({ ...RECONCILE, hops: 1 })
  await runJob(world.engine(), RECONCILE)
  expect(active(world, 'agents')).toHaveLength(30)
})

it('goes on in eight messages at most, and leaves the rest to the schedule', async () => {
  const world = await longJob()
  const jobs = [RECONCILE]
  for (const job of jobs) {
    await runJob(world.engine({ deadline: new Date(world.clock.now().getTime() + SECOND) }), job)
    jobs.push(...world.runtime.queue.take().filter(({ type }) => type === 'reconcile'))
  }
  expect([jobs.length, active(world, 'agents').length]).toEqual([9, 9])
})

it.each(['reconcile', 'scan', 'rotate'] as const)('does not queue a %s again that got nowhere', async (type) => {
  const world = await longJob()
  const hang = async () => {
    world.clock.advance(30 * SECOND)
    throw new TypeError('fetch failed')
  }
  const deadline = new Date(world.clock.now().getTime() + (type === 'rotate' ? 0 : 10 * SECOND))
  await runJob(world.engine({ deadline, fetch: hang }), { ...RECONCILE, type, scope: type === 'rotate' ? '*' : 'prod' })
  expect(world.runtime.queue.take().filter((job) => job.type === type)).toEqual([])
})

it('leaves nothing unclear after Ctrl-C', async () => {
  const stop = new AbortController()
  const world = await longJob((count) => count === 3 && stop.abort())
  await apply(world.engine({ signal: stop.signal }), await world.plan())
  expect(active(world, 'agents')).toHaveLength(3)
  expect((await world.engine().ledger.read('targets/prod')).intents.toJSON()).toEqual({})
})

it('stops a long unattended run within seconds of a pause', async () => {
  const world = await longJob((count) => count === 3 && pause(world.engine()))
  await runJob(world.engine(), RECONCILE)
  expect(active(world, 'agents')).toHaveLength(5)
})

it.each(['reconcile', 'scan'] as const)('does not act on what was declared before it waited to %s', async (type) => {
  const world = await appliedWorld([agent('a', { system: 'Old.' }, AUTO)])
  await tamper(world, 'agent', 'a', { system: 'Theirs.' })
  await scanNow(world.engine())
  const engine = world.engine()
  let waiting: Promise<void>
  let hasAsked: () => void
  const asked = new Promise<void>((resolve) => {
    hasAsked = resolve
  })
  const clock = { now: world.clock.now, sleep: () => new Promise<void>((wake) => setImmediate(wake, hasAsked())) }
  await withTarget(engine, (await engine.declared.config()).targets.get('prod'), async () => {
    waiting = runJob(world.engine({ clock }), { ...RECONCILE, type })
    await asked
    await world.declare([agent('a', { system: 'New.' }, AUTO)])
    await tamper(world, 'agent', 'a', { system: 'New.' })
  })
  await waiting
  expect((await read(world, 'agent', 'a')).system).toBe('New.')
  expect((await engine.ledger.read('targets/prod')).findings.toJSON()).toEqual({})
})
