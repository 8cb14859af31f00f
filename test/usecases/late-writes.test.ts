import { describe, expect, it } from 'vitest'
import { DAY, SECOND } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { apply } from '../../shared/usecases/commands/apply.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { queueScan } from '../../shared/usecases/commands/webhook.ts'
import { serviceStatus } from '../../shared/usecases/queries/service-status.ts'
import { agent, bearer, brief, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const KEPT = [vault(), bearer('c', 'key')]
const setUp = () =>
  appliedWorld([...KEPT, agent('a')], { targets: ['prod'], secrets: { key: 'a-supplied-value-0001' } })

const WRITES = {
  delivery: (world: World) => setSecret(world.engine(), { name: 'key' }, new Secret('a-supplied-value-0002')),
  async removal(world: World) {
    await world.declare(KEPT)
    return apply(world.engine(), await world.plan({ prune: true }))
  },
  async edit(world: World) {
    await world.declare([...KEPT, agent('a', { system: 'New.' })])
    return apply(world.engine(), await world.plan())
  },
}

/** How long a scan takes in a new process, which knows that every earlier one has ended. */
async function waitOfNextRun({ clock, engine, runtime }: World) {
  const start = clock.now().getTime()
  await scanNow(engine({ runtime: { ...runtime, process: { id: 'next', hasEnded: (id) => id !== 'next' } } }))
  return clock.now().getTime() - start
}

describe.each([
  ['delivery', 10 * SECOND],
  ['removal', 10 * SECOND],
  ['edit', 0],
])('after a process that made a %s has ended, the next', (write, wait) => {
  it(`waits ${wait} ms if the reply was not clear`, async () => {
    const world = await setUp()
    world.sandbox.fault({ method: 'POST', path: /^\/v1\//, drop: 'before' })
    await WRITES[write](world)
    expect([await waitOfNextRun(world), await waitOfNextRun(world)]).toEqual([wait, 0])
  })

  it(`waits ${wait} ms if it was killed before the reply`, async () => {
    const world = await setUp()
    const send = world.sandbox.fetch
    await new Promise<void>((killed) => {
      world.sandbox.fetch = (url, init) => (init.method === 'POST' ? new Promise(() => killed()) : send(url, init))
      void WRITES[write](world)
    })
    expect([await waitOfNextRun(world), await waitOfNextRun(world)]).toEqual([wait, 0])
  })

  it.each([200, 400])('does not wait if the reply was %i', async (status) => {
    const world = await setUp()
    if (status === 400) world.sandbox.fault({ method: 'POST', path: /^\/v1\//, status })
    await WRITES[write](world)
    expect(await waitOfNextRun(world)).toBe(0)
  })
})

it('neither skips a scan for one that is dated 400 days ahead, nor shows that one', async () => {
  const world = await setUp()
  world.clock.advance(400 * DAY)
  await scanNow(world.engine())
  world.runtime.queue.take()
  world.clock.advance(-400 * DAY)
  expect((await serviceStatus(world.engine())).targets[0].lastScan).toBeUndefined()
  await tamper(world, 'agent', 'a', { system: 'Theirs.' })
  await queueScan(world.engine(), 'prod')
  expect(brief((await world.settled({})).remaining)).toEqual(['changed a'])
})
