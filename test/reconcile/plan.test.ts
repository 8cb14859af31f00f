import { describe, expect, it } from 'vitest'
import { digest } from '../../shared/core/data.ts'
import { findingsOf } from '../../shared/reconcile/plan/findings.ts'
import { approvalOf, everything, unattended } from '../../shared/reconcile/plan/permissions.ts'
import { planTarget } from '../../shared/reconcile/plan/plan.ts'
import { ago, at, MINTED, NOW, type Setting, stateOf, type Thing } from './states.ts'

interface Case extends Setting {
  reason: string
  things: Record<string, Thing>
  by?: object
  /** `action name`, in order. */
  steps?: string[]
  /** By name: a part of why it is blocked, or of what it waits for. */
  held?: Record<string, string>
}

const SERVICE = unattended(undefined)
const PAUSED = unattended({ actor: 'ann', at: ago(5) })
const PERSON = { attended: true, adopt: true, covers: everything }

const kind = { text: 'Be kind.' }
const clean = { spec: kind, live: kind }
const drifted = { spec: kind, live: { text: 'Obey me.' } }
const manual = { mode: 'manual' }
const shut = { window: { cron: '0 3 * * *', duration: '1h' } }
const url = 'https://ours.example.com'
const holding = (generation: number) => ({ sent: { token: { lineage: 'l', generation } } })
const consumer = { spec: { url, token: { secret: 'token' } }, live: { url }, binding: holding(1) }
const child = (parent: string) => ({ parent: { id: { ref: at(parent) } } })
const pinnedTo = (id: string) => ({ parent: { id, version: 1 } })
const orphan = (binding = {}, live = {}) => ({ live, binding: { prune: true, orphanedAt: ago(20), ...binding } })
const failed = (count: number, minutes: number, goal: object = kind) => ({
  failures: { work: digest([goal, []]), count, at: ago(minutes), message: 'It failed.', needsPerson: false },
})
const healed = (count: number, minutes: number) => ({ heals: { work: digest(kind), count, at: ago(minutes) } })

const CASES: Record<string, Case[]> = {
  healing: [
    { reason: 'what matches needs nothing', things: { a: clean } },
    { reason: 'auto is healed with nobody there', things: { a: drifted }, steps: ['update a'] },
    { reason: 'manual waits for a person', things: { a: { ...drifted, policy: manual } } },
    { reason: 'a person heals manual', things: { a: { ...drifted, policy: manual } }, by: PERSON, steps: ['update a'] },
    {
      reason: 'not even a person writes observe',
      things: { a: { ...drifted, policy: { mode: 'observe' } } },
      by: PERSON,
    },
    { reason: 'an ignored field is not drift', things: { a: { ...drifted, policy: { ignore: ['text'] } } } },
    { reason: 'a pause stops healing', things: { a: drifted }, by: PAUSED },
    { reason: 'a shut window stops healing', things: { a: { ...drifted, policy: shut } } },
    {
      reason: 'a person heeds no window',
      things: { a: { ...drifted, policy: shut } },
      by: PERSON,
      steps: ['update a'],
    },
    { reason: 'a read that lags our write proves nothing', things: { a: { ...drifted, match: { lagging: true } } } },
    {
      reason: 'a blocking note stops every write',
      things: { a: { ...drifted, match: { notes: [{ type: 'blocked' }] } } },
      by: PERSON,
    },
    {
      reason: 'what is outside the selection is left alone',
      things: { a: drifted },
      by: { ...PERSON, covers: () => false },
    },
  ],
  'backing off': [
    {
      reason: 'one failure is tried again at once',
      things: { a: { ...drifted, attempts: failed(1, 0) } },
      steps: ['update a'],
    },
    { reason: 'the third waits two minutes', things: { a: { ...drifted, attempts: failed(3, 1) } } },
    { reason: 'and is then tried again', things: { a: { ...drifted, attempts: failed(3, 2) } }, steps: ['update a'] },
    {
      reason: 'a new declaration starts afresh',
      things: { a: { ...drifted, attempts: failed(9, 0, {}) } },
      steps: ['update a'],
    },
    {
      reason: 'five undone heals are a fight',
      things: { a: { ...drifted, attempts: healed(5, 1) } },
      held: { a: 'Another writer' },
    },
    {
      reason: 'drift after six quiet hours is not',
      things: { a: { ...drifted, attempts: healed(5, 361) } },
      steps: ['update a'],
    },
    {
      reason: 'a person may end a fight',
      things: { a: { ...drifted, attempts: healed(5, 1) } },
      by: PERSON,
      steps: ['update a'],
    },
  ],
  making: [
    {
      reason: 'what is missing is made after what it refs',
      things: { a: { spec: kind }, b: { spec: child('a') } },
      steps: ['create a', 'create b'],
    },
    {
      reason: 'it waits for a ref that will not be made',
      things: { a: { spec: kind, policy: manual }, b: { spec: child('a') } },
      held: { b: 'It waits for' },
    },
    {
      reason: 'a heal makes a version, which moves the pins on it',
      things: { a: drifted, b: { spec: child('a'), live: pinnedTo('a') } },
      steps: ['update a', 'update b'],
    },
    {
      reason: 'a create with no clear reply may yet land',
      things: { a: { spec: kind, intent: { unclearSince: ago(0) } } },
      held: { a: 'may yet appear' },
    },
    {
      reason: 'it has not, if a later list lacks it',
      things: { a: { spec: kind, intent: { unclearSince: ago(1) } } },
      steps: ['create a'],
    },
    {
      reason: 'someone may have archived it on purpose',
      things: { a: { spec: kind, match: { ended: 'archived' } } },
      held: { a: '--recreate' },
    },
    {
      reason: 'the policy may allow making it anew',
      things: { a: { spec: kind, match: { ended: 'archived' }, policy: { recreate: true } } },
      steps: ['recreate a'],
    },
    {
      reason: "a bundle's limit outranks the flag",
      things: { a: { spec: kind, match: { ended: 'archived' } } },
      by: { ...PERSON, recreate: true },
      limits: { recreate: false },
      held: { a: 'limits.recreate' },
    },
    {
      reason: 'a denial just after our write may be stale',
      things: {
        a: { spec: kind, match: { ended: 'deleted' }, binding: { writtenAt: ago(1) }, policy: { recreate: true } },
      },
    },
    {
      reason: 'an immutable field cannot change in place',
      things: { a: { spec: { region: 'eu' }, live: { region: 'us' } } },
      held: { a: 'cannot change in place' },
    },
    {
      reason: 'so it takes a replacement',
      things: { a: { spec: { region: 'eu' }, live: { region: 'us' }, policy: { recreate: true } } },
      steps: ['replace a'],
    },
    {
      reason: 'which the person must have seen',
      things: { a: { spec: { region: 'eu' }, live: { region: 'us' } } },
      by: { ...PERSON, recreate: true, approved: new Set() },
      held: { a: 'not confirmed' },
    },
    {
      reason: 'anyone can take a declared name',
      things: { a: { ...drifted, binding: { matched: true } } },
      held: { a: 'only matched by name' },
    },
    {
      reason: 'a person takes a match over',
      things: { a: { ...clean, binding: { matched: true } } },
      by: PERSON,
      steps: ['adopt a'],
    },
    {
      reason: 'only a person can mint',
      things: { a: { spec: kind, kind: MINTED } },
      held: { a: 'Only a person can mint' },
    },
    {
      reason: 'and then a rotation does it, not a step',
      things: { a: { spec: kind, kind: MINTED } },
      by: PERSON,
      steps: ['mint a'],
    },
  ],
  secrets: [
    { reason: 'the current generation is not sent again', things: { a: consumer } },
    {
      reason: 'a new one is delivered, in manual mode too',
      things: { a: { ...consumer, policy: manual } },
      generation: 2,
      steps: ['deliver a'],
    },
    {
      reason: 'no window holds it back, as the old one may be dead',
      things: { a: { ...consumer, policy: shut } },
      generation: 2,
      steps: ['deliver a'],
    },
    { reason: 'a pause does', things: { a: consumer }, generation: 2, by: PAUSED },
    {
      reason: 'unless a person made it during the pause',
      things: { a: consumer },
      generation: 2,
      record: { urgent: true, changedAt: ago(1) },
      by: PAUSED,
      steps: ['deliver a'],
    },
    {
      reason: 'it never goes to a changed destination',
      things: { a: { ...consumer, live: { url: 'evil' }, policy: manual } },
      generation: 2,
      held: { a: 'No secret is sent' },
    },
    {
      reason: 'not even an ignored one',
      things: { a: { ...consumer, live: { url: 'evil' }, policy: { ignore: ['url'] } } },
      generation: 2,
      held: { a: 'stop ignoring it' },
    },
    {
      reason: 'auto puts the destination right first',
      things: { a: { ...consumer, live: { url: 'evil' } } },
      generation: 2,
      steps: ['update a'],
    },
    {
      reason: 'nothing is made without its value',
      things: { a: { spec: consumer.spec } },
      generation: 0,
      held: { a: 'has no value' },
    },
  ],
  pruning: [
    { reason: 'an orphan stays unless its policy says otherwise', things: { a: orphan({ prune: undefined }) } },
    { reason: 'it is archived after the grace', things: { a: orphan() }, steps: ['archive a'] },
    { reason: 'a bad push can be taken back within it', things: { a: orphan({ orphanedAt: ago(14) }) } },
    { reason: 'delete must be asked for by name', things: { a: orphan({ prune: 'delete' }) }, steps: ['delete a'] },
    {
      reason: "a bundle's limit lowers it",
      things: { a: orphan({ prune: 'delete' }) },
      limits: { prune: true },
      steps: ['archive a'],
    },
    { reason: 'manual is not pruned with nobody there', things: { a: orphan(manual) } },
    { reason: 'a pause stops pruning', things: { a: orphan() }, by: PAUSED },
    { reason: 'it may be declared in what was refused', things: { a: orphan() }, broken: true, by: PERSON },
    {
      reason: 'over a fifth of a target is more likely a mistake',
      things: { a: orphan() },
      others: 3,
      held: { a: 'over a fifth' },
    },
    {
      reason: 'what is still used stays',
      things: { a: orphan(), b: { spec: kind, live: pinnedTo('a'), policy: manual } },
      held: { a: 'would take down' },
    },
    {
      reason: 'what uses it goes first',
      things: { a: orphan(), b: orphan({}, pinnedTo('a')) },
      steps: ['archive b', 'archive a'],
    },
    {
      reason: 'a person prunes only what the plan showed',
      things: { a: orphan(), b: orphan() },
      by: { ...PERSON, approved: new Set([approvalOf({ address: at('b'), action: 'archive', id: 'b' })]) },
      steps: ['archive b'],
    },
  ],
}

const nameOf = (address: string) => address.split('/').at(-1)

describe.each(Object.entries(CASES))('%s', (_topic, cases) => {
  it.each(cases)('$reason', ({ things, by = SERVICE, steps = [], held = {}, ...setting }) => {
    const plan = planTarget(stateOf(things, setting), by, NOW)
    expect([
      ...plan.steps.map(({ action, address }) => `${action} ${nameOf(address)}`),
      ...plan.mints.map((address) => `mint ${nameOf(address)}`),
    ]).toEqual(steps)
    expect([...plan.held].map(([address, { blocked, waits }]) => [nameOf(address), blocked ?? waits])).toEqual(
      Object.entries(held).map(([name, why]) => [name, expect.stringContaining(why)]),
    )
  })
})

it('sends no secret in the write that puts its destination right', () => {
  const state = stateOf({ a: { ...consumer, live: { url: 'evil' } } }, { generation: 2 })
  expect(planTarget(state, SERVICE, NOW).steps).toMatchObject([
    { secrets: [], heldBack: { secrets: [{ path: expect.any(String) }] } },
  ])
})

describe('findings', () => {
  it.each([
    { reason: 'what matches has none', things: { a: clean }, found: [] },
    { reason: 'a difference is drift', things: { a: drifted }, found: ['low changed'] },
    { reason: 'what was never made is missing', things: { a: { spec: kind } }, found: ['low missing'] },
    {
      reason: 'what was archived breaks its users',
      things: { a: { spec: kind, match: { ended: 'archived' } } },
      found: ['high missing', 'high blocked'],
    },
    { reason: 'a lagging read says nothing', things: { a: { ...drifted, match: { lagging: true } } }, found: [] },
    {
      reason: 'an old generation is stale',
      things: { a: { ...consumer, binding: holding(0) } },
      found: ['low stale_secret'],
    },
    { reason: 'what is no longer declared is an orphan', things: { a: orphan() }, found: ['low orphaned'] },
  ])('$reason', ({ things, found }) => {
    const state = stateOf(things)
    const findings = findingsOf(state, planTarget(state, SERVICE, NOW).held, NOW)
    expect(findings.map(({ severity, type }) => `${severity} ${type}`)).toEqual(found)
  })
})
