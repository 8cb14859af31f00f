import { expect, it } from 'vitest'
import { planWithdrawal, revoke } from '../../shared/usecases/commands/change-secret.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import * as declare from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'
import { rotatingWorld } from './issuers.ts'

const { agent, at, bearer, brief, credential, deployment, environment, heldBy, repository, sealed, secret, vault } =
  declare
const [LEAKED, NEXT] = ['canary-a-leaked-value', 'canary-its-replacement']
const STAND_IN = expect.stringMatching(/^withdrawn-by-driftwarden-/)
const DOCS = [
  ...[vault(), bearer('c', 'key'), sealed('KEY', { secret: 'key' }), agent('worker'), environment('box')],
  deployment('clones', { resources: [repository('key')] }),
  deployment('uses-vault', { vault_ids: [{ ref: 'team' }] }),
  deployment('unrelated'),
]
const withdraw = async (world: World, bundle?: string) =>
  world.settled(await revoke(world.engine(), { name: 'key', bundle }, 'leaked', { withdraw: true }))
const held = async (world: World) => [
  (await heldBy(world, 'c')).token,
  (await heldBy(world, 'clones', 'deployment'))[declare.REPOSITORY],
  world.sandbox.pistra.sealed('KEY'),
]

it('shows what will stop working, takes the value out of each consumer while paused, and is mended by the next', async () => {
  const world = await appliedWorld(DOCS, { secrets: { key: LEAKED } })
  const { consumers, dependents } = await planWithdrawal(world.engine(), { name: 'key' })
  expect([consumers.length, dependents, world.writes()]).toEqual([3, [at('deployment', 'uses-vault')], []])

  await pause(world.engine())
  expect(await withdraw(world)).toMatchObject({ withdrawn: true, delivery: { behind: [] } })
  expect(await held(world)).toEqual(Array(3).fill(STAND_IN))
  world.writes()
  expect([brief(await world.drift()), world.writes()]).toEqual([['blocked key'], []])

  await expect(world.setSecret('key', LEAKED)).rejects.toThrow('barred')
  expect([(await world.setSecret('key', NEXT)).remaining, await held(world)]).toEqual([[], Array(3).fill(NEXT)])
})

it('reaches a credential that someone has redirected, and makes no new one', async () => {
  const networking = { type: 'limited', allowed_hosts: ['api.example.com'] }
  const auth = { type: 'environment_variable', secret_name: 'KEY', secret_value: { secret: 'key' }, networking }
  const docs = [vault(), credential('c', auth)]
  const world = await appliedWorld(docs, { targets: ['prod'], secrets: { key: LEAKED } })
  await declare.tamper(world, 'credential', 'c', { auth: { type: auth.type, networking: { type: 'unrestricted' } } })
  await withdraw(world)
  expect(await heldBy(world, 'c')).toEqual({ secret_value: STAND_IN })

  await world.declare([...docs, bearer('another', 'key')])
  await world.apply()
  expect(declare.active(world, 'credentials')).toHaveLength(1)
})

it('reaches the consumers of another bundle that follows the same place', async () => {
  const grant = { targets: ['prod'], secrets: ['shared/*'] }
  const bundles = { first: { path: 'first', ...grant }, second: { path: 'second', ...grant } }
  const world = await createWorld({ targets: ['prod'], config: { bundles } })
  await world.declare([secret('key', { store: 'shared/key' })], 'first/main.yaml')
  await world.declare([secret('key', { store: 'shared/key' }), vault(), bearer('c', 'key')], 'second/main.yaml')
  await world.setSecret('key', LEAKED, 'first')
  await world.apply()
  await withdraw(world, 'first')
  expect(await heldBy(world, 'c')).toEqual({ token: STAND_IN })
})

it('sends the replacement instead, where an issuer makes one', async () => {
  const { world, held } = await rotatingWorld('random')
  expect(await withdraw(world)).toMatchObject({ withdrawn: false, remaining: [] })
  expect(held()).toEqual(Array(3).fill(await world.secret('key')))
})
