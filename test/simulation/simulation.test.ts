import fc from 'fast-check'
import { describe, expect, onTestFinished, test } from 'vitest'
import { goStreamless } from '../support/streamless.ts'
import { play } from './play.ts'
import { withoutFindings, withoutIntents, withoutLeases } from './sabotage.ts'
import { ACTION_NAMES, scenarioOf, scenarios } from './scenario.ts'
import { written } from './written.ts'

const SEEDS = Array.from({ length: 60 }, (_, index) => index + 1)

/** For what few random sequences have, such as five resources and a quiet quarter of an hour. */
const RARE = [
  written({ resources: ['helper', 'notes', 'box', 'team', 'bearer'], prune: true }, 'apply', 'undeclare'),
  written({ resources: ['notes'], twin: true }, 'apply', 'handOver', 'pushEmpty'),
  written({ resources: ['team', 'bearer'] }, 'apply', 'revoke', { action: 'restore', choice: 7 }, 'recover'),
  written({ resources: ['helper', 'box', 'nightly'] }, 'apply', 'startSessions', 'request', 'quarantine', 'release'),
  written({ resources: ['helper', 'team', 'variable'] }, 'apply', 'paste', 'redirect', 'pushBroken'),
]

const everywhere = (fault: string) => ['platform', 'bucket', 'store', 'queue'].map((at) => `${fault} at the ${at}`)

const MUST_OCCUR = [
  ...ACTION_NAMES.map((action) => `step: ${action}`),
  ...['crash', 'lose', 'throttle', 'fail', 'freeze'].flatMap(everywhere),
  ...['stale at the platform', 'stale at the store', 'late at the platform', 'write landed, answered conflict'],
  ...[
    'message dropped',
    'message repeated',
    'message late',
    'webhook',
    'concurrent',
    'two workers at once',
    'lease lost',
  ],
  ...['created', 'made anew', 'healed unattended', 'updated by apply', 'pruned by apply', 'pruned unattended'],
  ...['value issued by http', 'value issued by oauth2', 'value issued by halos', 'secret delivered'],
  ...['old value revoked', 'undelivered value revoked', 'leaked value revoked', 'refresh token sent'],
  ...['finding opened', 'finding changed', 'finding resolved', 'event redelivered'],
  ...['shown as in_sync', 'shown as unknown', 'shown as needs_attention'],
  ...['session interrupted', 'token sent to a session', 'paused by a quarantine', 'resumed by a release'],
  'quarantine held to the end',
  ...['converged by itself', 'converged after an apply'],
]

test('the promises hold through a quick set of sequences, in which every kind of event occurs', async () => {
  // As the long runner does. The other sequences here, and the regressions, use the real Request and Response.
  onTestFinished(goStreamless())
  const occurred = new Set<string>()
  for (const scenario of RARE) {
    const { violation, tally } = await play(scenario)
    expect(violation).toBeUndefined()
    for (const what of tally.keys()) occurred.add(what)
  }
  for (const seed of SEEDS) {
    const { violation, tally } = await play(scenarioOf(seed))
    expect(violation, `see why with: npm run simulate -- --explain ${seed}`).toBeUndefined()
    for (const what of tally.keys()) occurred.add(what)
  }
  expect(MUST_OCCUR.filter((what) => !occurred.has(what))).toEqual([])
}, 240_000)

test.each([1, 2, 3])('seed %i replays call for call', async (seed) => {
  const [first, second] = [await play(scenarioOf(seed)), await play(scenarioOf(seed))]
  expect(first.trace.length).toBeGreaterThan(100)
  expect(second.trace).toEqual(first.trace)
})

describe.each([
  ['the lease', withoutLeases, 'concurrent'],
  ['the intent record', withoutIntents, 'late'],
])('with %s taken out', (_safeguard, sabotage, fault) => {
  test('the simulation finds a duplicate, in a sequence that is sound with it', async () => {
    // Only to find it sooner: the opening step alone, and with the fault that this safeguard is for.
    const openings = scenarios.map(({ setup, steps: [first] }) => ({ setup, steps: [{ ...first, faults: [fault] }] }))
    const hasNoDuplicate = async (scenario) =>
      !(await play(scenario, { sabotage })).violation?.startsWith('no duplicate')
    const search = { seed: 1, numRuns: 200, endOnFailure: true }
    const { counterexample } = await fc.check(fc.asyncProperty(openings, hasNoDuplicate), search)
    expect(counterexample).not.toBeNull()
    expect((await play(counterexample[0])).violation).toBeUndefined()
  })
})

test('with findings taken out, the simulation finds something shown as in sync that was not', async () => {
  const scenario = written(
    { resources: ['helper'], mode: 'manual' },
    'apply',
    'tamper',
    { action: 'wait', choice: 1 },
    'schedule',
  )
  expect((await play(scenario, { sabotage: withoutFindings })).violation).toMatch(/^green: helper .* not as declared/)
  expect((await play(scenario)).violation).toBeUndefined()
})
