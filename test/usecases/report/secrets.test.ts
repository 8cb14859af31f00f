import { expect, it } from 'vitest'
import { DAY, MINUTE } from '../../../shared/core/duration.ts'
import { Secret } from '../../../shared/core/secret.ts'
import { requestRevocation } from '../../../shared/usecases/commands/request.ts'
import { auditReport } from '../../../shared/usecases/queries/report/report.ts'
import { replay } from '../../../shared/usecases/queries/report/rotations.ts'
import { at, bearer, secret, vault } from '../../support/declarations.ts'
import { appliedWorld } from '../../support/world.ts'

const ISSUED = { issuer: { type: 'random' }, every: '30d' }
const worldOf = (spec: object, secrets = {}) =>
  appliedWorld([vault(), secret('key', spec), bearer('holder', 'key')], { targets: ['prod'], secrets })
const secretsOf = async (world, days: number) =>
  (await auditReport(world.engine(), { since: new Date(world.clock.now().getTime() - days * DAY) })).secrets
const trail = ({ rotations }) => rotations.map(({ kind, age_seconds, on_time }) => [kind, age_seconds, on_time])
const days = (count: number) => (count * DAY) / 1000

it('judges each rotation by the age of the value that it replaced, though that was made before the period', async () => {
  const world = await worldOf(ISSUED)
  for (const wait of [30 * DAY, 30 * DAY + 4 * MINUTE]) {
    world.clock.advance(wait)
    await world.scan()
  }
  const [punctual] = await secretsOf(world, 1)
  expect(punctual).toMatchObject({
    status: 'on_time',
    consumers: [{ address: at('credential', 'holder'), behind: false }],
  })
  expect(trail(punctual)).toEqual([['rotated', days(30) + 240, true]])

  world.clock.advance(33 * DAY)
  expect(await secretsOf(world, 1)).toMatchObject([{ status: 'overdue', rotations: [] }])
  await world.scan()
  const [late] = await secretsOf(world, 100)
  expect(late.status).toBe('was_late')
  expect(trail(late)).toEqual([
    ['first', null, null],
    ['rotated', days(30), true],
    ['rotated', days(30) + 240, true],
    ['rotated', days(33), false],
  ])
})

it('does not take a value that was sent again for one that was rotated', async () => {
  const world = await worldOf({ every: '30d' }, { key: 'the-first-value' })
  world.clock.advance(20 * DAY)
  await world.rotate('key')
  world.clock.advance(5 * DAY)
  await world.setSecret('key', 'the-first-value')
  world.clock.advance(15 * DAY)
  expect(await secretsOf(world, 30)).toMatchObject([
    { status: 'overdue', rotations: [{ kind: 'resent' }, { kind: 'resent' }] },
  ])
  await world.setSecret('key', 'the-second-value')
  expect(trail((await secretsOf(world, 1))[0])).toEqual([['supplied', days(40), false]])
})

it('dates a first value that was found in the store, and so has no event', async () => {
  const world = await appliedWorld([vault()], { targets: ['prod'] })
  await world.runtime.secrets.stage('bundles/default/key', 'one', new Secret('the-first-value'))
  await world.declare([vault(), secret('key', { every: '30d' })])
  await world.scan()
  world.clock.advance(10 * DAY)
  await world.setSecret('key', 'the-second-value')
  expect(trail((await secretsOf(world, 30))[0])).toEqual([['supplied', days(10), true]])
})

it('keeps the age of a value that was rolled back to', () => {
  const kinds = ['first', 'rotated', 'rolled_back', 'rotated']
  const events = kinds.map((kind, index) => ({ kind, time: new Date(index * 12 * DAY).toISOString(), data: {} }))
  expect(trail({ rotations: replay(events as never, undefined, 30 * DAY) })).toEqual([
    ['first', null, null],
    ['rotated', days(12), true],
    ['rolled_back', days(12), true],
    ['rotated', days(36), false],
  ])
})

it('does not call a rotation on time when the age of the old value is not on record', () => {
  const event = { kind: 'rotated', time: new Date(0).toISOString(), data: {} }
  expect(trail({ rotations: replay([event] as never, undefined, DAY) })).toEqual([['rotated', null, null]])
})

it('follows a secret through a rename', async () => {
  const world = await worldOf(ISSUED)
  world.clock.advance(DAY)
  await world.declare([vault(), secret('new', ISSUED, { moved_from: 'key' }), bearer('holder', 'new')])
  await world.scan()
  world.clock.advance(DAY)
  await world.rotate('new')
  const found = await secretsOf(world, 0.5)
  expect(found).toMatchObject([
    { address: 'default/secret/new', rotations: [{ actor: 'tester', age_seconds: days(2) }] },
  ])
})

it("lists what has no schedule or no value, Driftwarden's own credentials included", async () => {
  const config = { alerts: { ops: { key: { secret: 'hook' }, min_severity: 'critical' } } }
  const world = await appliedWorld([secret('key')], { targets: ['prod'], config, secrets: { key: 'the-first-value' } })
  await world.declare([secret('key'), secret('empty', { every: '30d' })])
  expect((await secretsOf(world, 1)).map(({ address, status }) => [address, status])).toEqual([
    ['default/secret/empty', 'no_value'],
    ['default/secret/key', 'no_schedule'],
    ['config/alerts/hook', 'no_schedule'],
  ])
})

it('tells a revocation from the request for one', async () => {
  const world = await worldOf({ every: '30d' }, { key: 'the-first-value' })
  world.clock.advance(DAY)
  await requestRevocation(world.engine(), { name: 'key' }, 'It was in a log')
  expect(await secretsOf(world, 0.5)).toMatchObject([{ status: 'on_time', rotations: [] }])
  await world.scan()
  const [{ status, rotations }] = await secretsOf(world, 0.5)
  expect([status, rotations.filter(({ kind }) => kind === 'revoked').length]).toEqual(['revoked', 1])
})

it('says that it cannot tell while a page is damaged', async () => {
  const world = await worldOf(ISSUED)
  world.runtime.bucket.objects.set('ledger/bundles/default.json', { body: Buffer.from('{'), etag: 'damaged' })
  expect(await auditReport(world.engine(), { since: new Date(0) })).toMatchObject({
    warnings: [expect.stringContaining('bundles/default is damaged')],
    secrets: [{ status: 'unknown' }],
  })
})
