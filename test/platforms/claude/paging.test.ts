import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { direct, kindOf, model } from './direct.ts'

const agent = kindOf('agent')
const idsOf = (items) => items.map(({ id }) => id).sort()

it('lists a small workspace with one request for each kind, and one for each vault', async () => {
  const { create, deployable, look, sent } = await direct()
  await create('deployment', await deployable())
  await create('vault', {})
  sent()
  const reader = look()
  await Promise.all(claude.kinds.map((kind) => kind.list(reader)))
  expect(sent()).toHaveLength(claude.kinds.length)
})

it('ends a list whose cursor comes round again', async () => {
  const { sandbox, look, sent } = await direct()
  sandbox.fault({ status: 200, body: { data: [], next_page: 'again' } })
  await expect(agent.list(look())).rejects.toThrow('twice')
  expect(sent()).toHaveLength(2)
})

it('passes over a vault that was deleted between two reads, but not one that failed', async () => {
  const { sandbox, create, look } = await direct()
  await create('vault', {})
  sandbox.fault({ path: /credentials/, status: 404, times: 1 })
  expect(await kindOf('credential').list(look())).toEqual([])
  sandbox.fault({ path: /credentials/, status: 500 })
  await expect(kindOf('credential').list(look())).rejects.toMatchObject({ status: 500 })
})

describe('a long list', async () => {
  const traffic = { open: 0, most: 0 }
  const world = await direct({
    async fetch(url, init, sandbox) {
      traffic.most = Math.max(traffic.most, ++traffic.open)
      return sandbox.fetch(url, init).finally(() => traffic.open--)
    },
  })
  for (let count = 0; count < 1000; count++) await world.call('POST', '/v1/agents', { name: 'a', model })
  const agents = world.sandbox.claude.all('agents').map(({ id, created_at }) => ({ id, createdAt: created_at }))

  const listKnowing = (known) => agent.list(world.look({ bound: { 'claude.agent': known } }))

  it('is read in ranges side by side, for hardly more requests', async () => {
    world.sent()
    expect(idsOf(await listKnowing(agents))).toEqual(idsOf(agents))
    expect(traffic.most).toBe(3)
    expect(world.sent()).toHaveLength(11)
  })

  it.each([
    ['nothing', () => []],
    ['only the middle', () => agents.slice(100, 900)],
    ['no times', () => agents.map(({ id }) => ({ id }))],
    ['one time for all', () => agents.map(({ id }) => ({ id, createdAt: agents[500].createdAt }))],
    ['times far from the truth', () => agents.map(({ id }, index) => ({ id, createdAt: new Date(index).toJSON() }))],
  ])('has each item once where the ledger knows %s', async (_, known) => {
    expect(idsOf(await listKnowing(known()))).toEqual(idsOf(agents))
  })

  it('fails whole when one page does', async () => {
    world.sandbox.fault({ status: 503, skip: 4, times: 1 })
    await expect(listKnowing(agents)).rejects.toMatchObject({ status: 503 })
  })
})
