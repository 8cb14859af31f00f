import { expect, it } from 'vitest'
import { SECOND } from '../../shared/core/duration.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { AUTO, active, agent } from '../support/declarations.ts'
import { createWorld } from '../support/world.ts'

it.each(['scan', 'reconcile'] as const)('ends a %s within one request of its deadline', async (type) => {
  const world = await createWorld({ targets: ['prod'], config: { targets: { prod: { concurrency: 1 } } } })
  await world.declare([agent('a', {}, AUTO)])
  await scanNow(world.engine())
  const fetch = async () => {
    await world.clock.sleep(30 * SECOND)
    throw new Error('no answer')
  }
  const deadline = new Date(world.clock.now().getTime() + 40 * SECOND)
  await runJob(world.engine({ fetch, deadline }), { type, scope: 'prod', trace: 'test' })
  expect(world.clock.now().getTime() - deadline.getTime()).toBeLessThanOrEqual(30 * SECOND)

  await world.scan()
  expect(active(world, 'agents')).toHaveLength(1)
})
