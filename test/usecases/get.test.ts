import { expect, it } from 'vitest'
import { get } from '../../shared/usecases/queries/get.ts'
import { post } from '../adoption/rig.ts'
import { agent, deployment, environment, MODEL } from '../support/declarations.ts'
import { appliedWorld, ENDPOINT } from '../support/world.ts'

const WORKER = 'prod/claude.agent/worker'
const NIGHTLY = 'prod/claude.deployment/nightly'
const DOCS = [agent('worker'), environment('box'), deployment('nightly'), deployment('weekly')]

const ask = (world, query, argument, target) => get(world.engine(), { query, argument, target })
const idsOf = async (answer) => (await answer).map(({ id }) => id)

it('takes an address in place of an id, and the target from it', async () => {
  const staging = { platform: 'claude', endpoint: ENDPOINT, token: { env: 'CLAUDE_KEY' } }
  const docs = DOCS.map((doc) => ({ ...doc, target: 'prod' }))
  const world = await appliedWorld(docs, { config: { targets: { staging } } })
  const run = world.sandbox.claude.fire(await world.idOf(NIGHTLY))
  world.sandbox.claude.fire(await world.idOf('prod/claude.deployment/weekly'))

  expect(await idsOf(ask(world, 'deployment-runs', NIGHTLY))).toEqual([run.id])
  expect(await idsOf(ask(world, 'agent-versions', WORKER))).toEqual([await world.idOf(WORKER)])
  await expect(ask(world, 'agent-versions', WORKER, 'staging')).rejects.toThrow('is on prod, and not on staging')
})

it('finds what is unmanaged, orphaned, or declared by an id that no scan has seen', async () => {
  const world = await appliedWorld([agent('worker'), agent('old')])
  const old = await world.idOf('prod/claude.agent/old')
  const { id } = await post(world, 'agents', { name: 'stray', model: MODEL })
  await world.declare([agent('worker')])
  await world.scan()
  expect(await idsOf(ask(world, 'agent-versions', `prod/claude.agent/${id}`))).toEqual([id])
  expect(await idsOf(ask(world, 'agent-versions', 'prod/claude.agent/old'))).toEqual([old])

  await world.declare([agent('worker', {}, { id })])
  expect(await idsOf(ask(world, 'agent-versions', WORKER))).toEqual([id])
})

it.each([
  ['prod/claude.deployment/nightl', `nothing has the address prod/claude.deployment/nightl: did you mean ${NIGHTLY}?`],
  ['prod/claude.deployment/new', 'has no live id yet'],
  [WORKER, 'deployment-runs is about a claude.deployment'],
  ['prod/claude.deployment', 'an address such as prod/claude.deployment/NAME'],
  ['prd/claude.deployment/nightly', 'there is no target prd'],
  ['nightly', 'there is no deployment with the id "nightly"'],
  ['', 'there is no deployment with the id ""'],
])('refuses the runs of "%s", and gives no empty list', async (argument, message) => {
  const world = await appliedWorld(DOCS)
  await world.declare([...DOCS, deployment('new')])
  await expect(ask(world, 'deployment-runs', argument)).rejects.toThrow(message)
})
