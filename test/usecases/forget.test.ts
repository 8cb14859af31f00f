import { expect, it, vi } from 'vitest'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { agent, token, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const forgottenBy = async (world, ...request) =>
  (await forget(world.engine(), ...request)).forgotten.map(({ address }) => address).sort()
const orphansOf = async (world) =>
  (await world.scan()).findings.filter(({ type }) => type === 'orphaned').map(({ address }) => address)

it('forgets every orphan of a target in one write, and says what is still declared', async () => {
  const world = await appliedWorld([agent('a'), agent('b'), agent('kept'), vault(), token('key')])
  await world.declare([agent('kept')])
  expect(await orphansOf(world)).toHaveLength(4)
  const put = vi.spyOn(world.runtime.bucket, 'put')
  const { forgotten, declared, remaining } = await forget(world.engine(), 'prod').then((result) => {
    expect(put.mock.calls.filter(([key]) => key.startsWith('ledger/'))).toHaveLength(1)
    return world.settled(result)
  })

  expect(forgotten).toHaveLength(3)
  expect(declared).toEqual(['prod/claude.agent/kept'])
  expect(remaining.map(({ address }) => address)).toEqual(['fleet/halos.token/key'])
  expect(await orphansOf(world)).toEqual(['fleet/halos.token/key'])
  expect(world.writes()).toEqual([])
})

it('forgets one kind, even when nothing is declared any more', async () => {
  const world = await appliedWorld([agent('a'), agent('b'), vault()])
  await world.declare([])
  expect(await forgottenBy(world, 'prod/claude.agent')).toEqual(['prod/claude.agent/a', 'prod/claude.agent/b'])
  expect(await forgottenBy(world, 'prod')).toEqual(['prod/claude.vault/team'])
})

it('keeps the binding that a renamed declaration is about to take', async () => {
  const world = await appliedWorld([agent('a'), agent('old')])
  const id = await world.idOf('prod/claude.agent/old')
  await world.declare([agent('new', {}, { moved_from: 'old' })])
  expect(await forgottenBy(world, 'prod')).toEqual(['prod/claude.agent/a'])
  await world.scan()
  expect(await world.idOf('prod/claude.agent/new')).toBe(id)
})

it('keeps to one bundle if told to, and to bundles that can be read', async () => {
  const bundles = { ours: { path: 'declared', targets: ['prod'] }, theirs: { path: 'other', targets: ['prod'] } }
  const world = await createWorld({ config: { bundles } })
  await world.declare([agent('a'), vault()])
  await world.declare([agent('b'), agent('c')], 'other/main.yaml')
  await world.apply()
  await world.declare([vault()])
  await world.declare([agent('c')], 'other/main.yaml')
  await world.scan()
  await world.declare('kind: [', 'other/main.yaml')
  await expect(forget(world.engine(), 'prod')).rejects.toThrow('bundle theirs has problems, so nothing was forgotten')
  expect(await forgottenBy(world, 'prod', { bundle: 'ours' })).toEqual(['prod/claude.agent/a'])
})

it.each([
  ['prod/claude.vault', 'no orphan beneath prod/claude.vault: first remove the declarations of prod/claude.vault/team'],
  ['prod/claude.a', 'no orphan beneath prod/claude.a: '],
  ['prod/claude.agent/ol', 'no orphan prod/claude.agent/ol: did you mean prod/claude.agent/old?'],
  ['pro', 'there is no target pro'],
])('forgets nothing for %s', async (start, message) => {
  const world = await appliedWorld([agent('old'), vault()])
  await world.declare([vault()])
  await expect(forget(world.engine(), start)).rejects.toThrow(message)
  expect(await orphansOf(world)).toEqual(['prod/claude.agent/old'])
})
