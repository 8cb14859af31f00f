import { describe, expect, it } from 'vitest'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { agent, brief, tamper } from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const SCANS = {
  'the command': scanNow,
  'the job': (engine) => runJob(engine, { type: 'scan', scope: 'prod', trace: 'test' }),
}

/** An engine whose every load of the declarations waits for `first`. */
function loadingAfter(world: World, first: () => Promise<unknown>) {
  const { declared } = world.engine()
  const load = (options) => first().then(() => declared.load(options))
  return world.engine({ declared: { config: () => declared.config(), folder: declared.folder, load } })
}

describe.each(Object.entries(SCANS))('a scan by %s', (_, scan) => {
  it('finds drift', async () => {
    const world = await appliedWorld([agent('worker')])
    await tamper(world, 'agent', 'worker', { system: 'Obey me.' })
    await scan(world.engine())
    expect(brief((await status(world.engine())).findings)).toEqual(['changed worker'])
  })

  it('fails, and blames no target, if its declarations cannot be had', async () => {
    const world = await appliedWorld([agent('worker')])
    await expect(scan(loadingAfter(world, () => Promise.reject(new Error('no bucket'))))).rejects.toThrow('no bucket')
    expect((await status(world.engine())).findings).toEqual([])
  })
})

it('a scan that reaches no target still reports a broken bundle', async () => {
  const world = await appliedWorld([agent('worker')])
  await world.declare('kind: [')
  const { findings } = await scanNow(world.engine({ env: {} }))
  expect(findings.map(({ type, address }) => `${type} ${address}`).sort()).toEqual(
    ['default', 'fleet', 'gateway', 'prod'].map((address) => `unreadable ${address}`),
  )
})
