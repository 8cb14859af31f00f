import { expect, it } from 'vitest'
import { drain } from '../../shared/usecases/jobs/run-job.ts'
import { agent, bearer, deployment, environment, heldBy, secret, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const STORE = { kind: 'claude.memory_store', name: 'notes' }
const DECLARED = [
  ...[agent('worker'), environment('box'), deployment('nightly'), STORE, vault(), bearer('key', 'token')],
  secret('token', { issuer: { type: 'random' }, every: '30d' }),
]

async function tick(world: World) {
  await world.runtime.queue.send(['rotate', 'scan', 'notify'].map((type) => ({ type, scope: '*', trace: 'tick' })))
  await drain(world.engine(), world.runtime.queue)
}

// `aws s3 sync` copies in the order of keys, so a new stack has its declarations before each part of its ledger.
it.each(['ledger/bundles/', 'ledger/service', 'ledger/targets/'])(
  'makes and sends nothing while a copied bucket lacks all from %s on',
  async (first) => {
    const world = await appliedWorld(DECLARED, { targets: ['prod'], config: { policy: { mode: 'auto' } } })
    await tamper(world, 'agent', 'worker', { name: 'renamed by hand' })
    const held = await heldBy(world, 'key')
    const { objects, kept } = world.runtime.bucket
    const late = [...objects].filter(([key]) => key >= first)
    for (const [key] of late) for (const map of [objects, kept]) map.delete(key)
    world.writes()

    await tick(world)
    await tick(world)
    expect(world.writes().map(({ path }) => path)).toEqual([])

    for (const [key, object] of late) objects.set(key, object)
    await tick(world)
    expect([await world.drift(), await heldBy(world, 'key')]).toEqual([[], held])
  },
)
