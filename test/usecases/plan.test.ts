import { expect, it } from 'vitest'
import { plan } from '../../shared/usecases/queries/plan.ts'
import {
  agent,
  at,
  bearer,
  brief,
  deployment,
  environment,
  secret,
  tamper,
  token,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const steps = ({ steps }) =>
  steps.map(({ cause, action, address }) => `${cause}: ${action} ${address.split('/').at(-1)}`)

it('records and sends nothing', async () => {
  const world = await createWorld()
  await world.declare([
    agent('a'),
    vault(),
    bearer('c', 'key'),
    secret('key', { issuer: { type: 'random' } }),
    token('t'),
  ])
  const planned = await world.plan()
  expect(steps(planned)).toEqual(['change: create a', 'change: create team', 'change: create c'])
  expect(planned.rotations).toMatchObject([{ action: 'issue' }, { action: 'mint', settings: { role: 'viewer' } }])
  expect([
    world.writes(),
    world.runtime.bucket.puts,
    world.runtime.secrets.values(),
    world.runtime.queue.take(),
  ]).toEqual([[], [], [], []])
})

it('sets this change, and what follows from it, apart from older drift', async () => {
  const world = await appliedWorld([agent('worker'), environment('box'), deployment('d'), agent('other')])
  await tamper(world, 'agent', 'other', { system: 'Theirs.' })
  await world.declare([agent('worker', { system: 'New.' }), environment('box'), deployment('d'), agent('other')])
  expect(steps(await world.plan())).toEqual(['change: update worker', 'change: update d', 'drift: update other'])
})

it('tells them apart within one resource, given what is published', async () => {
  const world = await appliedWorld([agent('a')])
  const baseline = await world.engine().declared.load()
  await tamper(world, 'agent', 'a', { description: 'Theirs.' })
  await world.declare([agent('a', { system: 'New.' })])
  const [{ changes }] = (await plan(world.engine(), {}, baseline)).steps
  expect(changes.map(({ cause, path }) => `${cause}: ${path}`).sort()).toEqual(['change: system', 'drift: description'])
})

it('shows the deliveries that a bumped version leads to', async () => {
  const project = (version: number) => [
    vault(),
    bearer('c', 'key'),
    secret('key', { issuer: { type: 'random' }, version }),
  ]
  const world = await appliedWorld(project(1))
  await world.declare(project(2))
  expect(steps(await world.plan())).toEqual(['change: deliver c'])
})

it('applies only the address that it is given', async () => {
  const world = await createWorld()
  await world.declare([agent('a'), agent('ab')])
  expect(brief((await world.apply({ address: at('agent', 'a') })).remaining)).toEqual(['missing ab'])
})

it('refuses an address that nothing has, and suggests one', async () => {
  const world = await appliedWorld([agent('support')])
  await expect(world.plan({ address: 'support' })).rejects.toThrow(`did you mean ${at('agent', 'support')}?`)
})
