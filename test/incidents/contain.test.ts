import { describe, expect, it } from 'vitest'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import { agent, MODEL, tamper } from '../support/declarations.ts'
import { incidentWorld, STRANGER, WORKER } from './rig.ts'

const AGENTS = [agent('worker'), agent('bystander')]
const contained = (policy = {}) => incidentWorld(AGENTS, { policy: { contain: true, ...policy } })

describe('contain', () => {
  it('interrupts only the sessions on a foreign version that widened access, also after it is healed', async () => {
    const world = await contained({ mode: 'auto' })
    const bystanders = [await world.start(), await world.start('bystander')]
    const { id } = await world.widen()
    const widened = await world.start()
    await tamper(world, 'agent', 'worker', { system: 'A harmless edit on top.' })
    const inherited = await world.start()
    await world.scan()
    expect(world.sessions.interrupted().sort()).toEqual([widened, inherited])
    expect(world.alerts('contain')).toMatchObject([{ address: WORKER, severity: 'high', actor: 'tester' }])

    bystanders.push(await world.start())
    await world.withWebhooks(() => world.start('worker', { agent: { type: 'agent', id, version: 2 } }))
    expect(world.sessions.running()).toEqual(bystanders)
  })

  it.each([
    ['it is off', (world) => world.configure().then(() => world.widen())],
    ['the version did not widen access', (world) => tamper(world, 'agent', 'worker', { system: 'Be rude.' })],
    ['the version is ours', (world) => world.declare([agent('worker', STRANGER)]).then(() => world.apply())],
    [
      'the version may be ours',
      (world) => tamper(world, 'agent', 'worker', { ...STRANGER, metadata: { driftwarden: 'lost @2' } }),
    ],
    [
      'the access has since been declared',
      (world) => world.declare([agent('worker', STRANGER)]).then(() => world.widen()),
    ],
    [
      'the policy ignores the path',
      (world) =>
        world.configure({ policy: { contain: true, ignore: ['tools', 'mcp_servers'] } }).then(() => world.widen()),
    ],
    [
      'the agent is only observed',
      (world) => world.configure({ policy: { contain: true, mode: 'observe' } }).then(() => world.widen()),
    ],
    ['the target is paused', (world) => pause(world.engine(), 'prod').then(() => world.widen())],
  ])('touches no session if %s', async (_reason, arrange) => {
    const world = await contained()
    await arrange(world)
    await world.withWebhooks(() => world.start())
    await world.scan()
    expect(world.sessions.running()).toHaveLength(1)
    expect(world.sessions.interrupted()).toEqual([])
  })

  it('leaves a session whose lead is another agent, and one that only overrides our version', async () => {
    const world = await contained()
    const { id } = await world.widen()
    await world.claude.call('POST', '/v1/agents', {
      name: 'lead',
      model: MODEL,
      multiagent: { type: 'coordinator', agents: [id] },
    })
    await world.start('lead')
    await world.start('worker', { agent: { type: 'agent_with_overrides', id, version: 1, ...STRANGER } })
    await world.scan()
    expect(world.sessions.interrupted()).toEqual([])
  })

  it('acts at the first scan after a pause is lifted', async () => {
    const world = await contained()
    await pause(world.engine())
    await world.widen()
    await world.start()
    await resume(world.engine())
    await world.scan()
    expect(world.sessions.running()).toEqual([])
  })

  it('says once that it cannot read sessions, and holds up no scan', async () => {
    const world = await contained()
    await world.widen()
    const mend = world.sandbox.fault({ path: '/v1/sessions', status: 403 })
    await world.scan()
    expect((await world.scan()).remaining).toMatchObject([{ type: 'changed' }])
    expect(world.alerts('contain')).toMatchObject([{ type: 'driftwarden.reconcile.failed', address: 'prod' }])
    mend()
    await world.scan()
    world.sandbox.fault({ path: '/v1/sessions', status: 403 })
    await world.scan()
    expect(world.alerts('contain')).toHaveLength(2)
  })
})
