import { describe, expect, it } from 'vitest'
import { apply } from '../../shared/usecases/commands/apply.ts'
import {
  agent,
  at,
  bearer,
  deployment,
  environment,
  read,
  repository,
  secret,
  tamper,
  token,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const shell = (bash: object) =>
  agent('worker', { tools: [{ type: 'agent_toolset_20260401', configs: [{ name: 'bash', ...bash }] }] })
const hosts = (...allowed_hosts: string[]) =>
  environment('box', { config: { type: 'cloud', networking: { type: 'limited', allowed_hosts } } })
const budget = (amount: string) =>
  deployment('job', { budget: { type: 'limit', max_list_cost: { amount, currency: 'USD' } } })
const guard = { kind: 'pistra.field', name: 'guardrails', spec: { source: 'ours', value: { pii: 'block' } } }
const BASE = [agent('worker'), hosts('a.example.com')]

describe('a plan marks what widens access', () => {
  it.each([
    ['a tool is switched on', [shell({ enabled: false })], [shell({})], ['update worker tools[bash].enabled']],
    ['a tool is switched off', [shell({})], [shell({ enabled: false })], []],
    ['a host is added', [hosts('a.test')], [hosts('a.test', 'b.test')], ['update box config.networking.allowed_hosts']],
    ['a host is dropped', [hosts('a.test', 'b.test')], [hosts('a.test')], []],
    ['a budget is raised', [...BASE, budget('5')], [...BASE, budget('50')], ['update job budget.max_list_cost.amount']],
    ['a budget is lowered', [...BASE, budget('50')], [...BASE, budget('5')], []],
    [
      'a prompt changes, and a pin follows',
      [...BASE, budget('5')],
      [agent('worker', { system: 'x' }), BASE[1], budget('5')],
      [],
    ],
    [
      'things are made',
      [vault()],
      [vault(), vault('b'), agent('plain'), environment('open')],
      ['create open config.networking.type'],
    ],
    ['a role is raised', [token('ci')], [token('ci', { role: 'admin' })], ['mint ci role']],
    ['a role is lowered', [token('ci', { role: 'admin' })], [token('ci')], []],
    [
      'a guard is removed, and an agent archived',
      [vault(), guard, shell({})],
      [vault()],
      ['remove guardrails value.pii'],
    ],
  ])('%s', async (_what, before, after, expected) => {
    const world = await appliedWorld(before)
    await world.declare(after)
    const { widening, steps, rotations } = await world.plan({ prune: true })
    expect(steps.length + rotations.length).toBeGreaterThan(0)
    expect(widening.map(({ action, address, paths }) => `${action} ${address.split('/')[2]} ${paths}`)).toEqual(
      expected,
    )
  })

  it('a heal widens only if someone had narrowed it', async () => {
    const world = await appliedWorld([hosts('a.test')], { targets: ['prod'] })
    const widensAfter = async (allowed_hosts: string[]) => {
      await tamper(world, 'environment', 'box', {
        config: { type: 'cloud', networking: { type: 'limited', allowed_hosts } },
      })
      return (await world.plan()).steps.map(({ widens }) => widens)
    }
    expect(await widensAfter(['a.test', 'b.test'])).toEqual([[]])
    expect(await widensAfter([])).toEqual([['config.networking.allowed_hosts']])
  })
})

describe('applying exactly a plan', () => {
  it('takes all its steps, though they name ids and versions that did not exist yet', async () => {
    const world = await createWorld({ targets: ['prod'] })
    const key = secret('key', { issuer: { type: 'random' } })
    const moved = bearer('tracker', 'key')
    moved.spec.auth = { ...moved.spec.auth, mcp_server_url: 'https://moved.example.com/mcp' }
    const job = deployment('job', {
      vault_ids: [{ ref: 'b' }],
      resources: [repository('key'), { type: 'memory_store', memory_store_id: { ref: 'notes' } }],
    })
    for (const docs of [
      [...BASE, vault(), key, bearer('tracker', 'key'), deployment('job'), agent('old')],
      [shell({}), BASE[1], vault(), vault('b'), key, moved, { kind: 'claude.memory_store', name: 'notes' }, job],
    ]) {
      await world.declare(docs)
      const planned = await world.plan({ prune: true, recreate: true })
      expect(await world.settled(await apply(world.engine(), planned, { exactly: true }))).toMatchObject({
        held: [],
        remaining: [],
      })
    }
  })

  it('leaves alone what moves after the plan was compared, and takes the other steps', async () => {
    const names = ['planned', 'moved', 'unplanned']
    const world = await appliedWorld(
      names.map((name) => agent(name, { system: 'Old.' })),
      { targets: ['prod'] },
    )
    await world.declare(names.map((name) => agent(name, { system: name === 'unplanned' ? 'Old.' : 'New.' })))
    const planned = await world.plan()
    for (const name of ['moved', 'unplanned']) await tamper(world, 'agent', name, { system: 'By hand.' })
    const { held } = await apply(world.engine(), planned, { exactly: true })
    expect(held.map(({ address }) => address)).toEqual([at('agent', 'moved'), at('agent', 'unplanned')])
    const prompts = await Promise.all(names.map(async (name) => (await read(world, 'agent', name)).system))
    expect(prompts).toEqual(['New.', 'By hand.', 'By hand.'])
  })

  it('refuses files that are saved after the plan was compared', async () => {
    const world = await createWorld({ targets: ['prod'] })
    await world.declare([agent('worker')])
    const planned = await world.plan()
    await world.declare([shell({})])
    await expect(apply(world.engine(), planned, { exactly: true })).rejects.toThrow('the files have changed')
    expect(world.writes()).toEqual([])
  })
})
