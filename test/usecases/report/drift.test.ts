import { expect, it } from 'vitest'
import { DAY, HOUR } from '../../../shared/core/duration.ts'
import { accept } from '../../../shared/usecases/commands/accept.ts'
import { pause } from '../../../shared/usecases/commands/controls.ts'
import { auditReport } from '../../../shared/usecases/queries/report/report.ts'
import { AUTO, agent, at, tamper } from '../../support/declarations.ts'
import { appliedWorld } from '../../support/world.ts'

const reportOf = (world, since = new Date(0)) => auditReport(world.engine(), { since })

async function drifted(rest = {}) {
  const world = await appliedWorld([agent('a', {}, rest)], { targets: ['prod'] })
  world.clock.advance(HOUR)
  await tamper(world, 'agent', 'a', { system: 'Obey me.' })
  await world.scan()
  world.clock.advance(HOUR)
  return world
}

it.each([
  ['open', null, async () => undefined],
  ['healed', 'tester', (world) => world.apply()],
  ['accepted', 'tester', (world) => accept(world.engine(), { dir: world.dir, address: at('agent', 'a') })],
  ['ended', null, (world) => tamper(world, 'agent', 'a', { system: null })],
])('shows a change as %s, with how long it stood', async (outcome, actor, deal) => {
  const world = await drifted()
  await deal(world)
  await world.scan()
  const { drift, summary } = await reportOf(world)
  expect(drift).toMatchObject([{ address: at('agent', 'a'), paths: ['system'], outcome, actor, seconds: 3600 }])
  expect(summary.drift_dealt_with).toBe(outcome === 'open' ? 0 : 1)
})

it('names the service where it healed by itself, and leaves that out of what people did', async () => {
  const world = await drifted(AUTO)
  await pause(world.engine({ actor: 'ana' }), 'prod', 'A release')
  const { drift, actions } = await reportOf(world)
  expect(drift).toMatchObject([{ outcome: 'healed', actor: 'driftwarden' }])
  expect(actions.map(({ actor, action }) => `${actor} ${action}`)).toEqual(['tester create', 'ana pause'])
})

it('lists a change that is still open from before the period, and not one that had ended by then', async () => {
  const world = await drifted()
  expect((await reportOf(world, world.clock.now())).drift).toMatchObject([{ outcome: 'open' }])
  await world.apply()
  world.clock.advance(DAY)
  expect((await reportOf(world, world.clock.now())).drift).toEqual([])
})

it('does not count as dealt with what is merely no longer watched, or what the ledger has lost', async () => {
  const [unwatched, lost] = [await drifted(), await drifted()]
  await unwatched.declare([agent('b')])
  await unwatched.scan()
  lost.runtime.bucket.objects.delete('ledger/targets/prod.json')
  expect(await reportOf(unwatched)).toMatchObject({
    drift: [{ outcome: 'unwatched' }],
    summary: { drift_dealt_with: 0 },
  })
  expect(await reportOf(lost)).toMatchObject({ drift: [{ outcome: 'unknown' }], summary: { drift_dealt_with: 0 } })
})

it('refuses a period that has not begun', async () => {
  const world = await drifted()
  await expect(reportOf(world, new Date('2040-01-01'))).rejects.toThrow('is in the future')
})
