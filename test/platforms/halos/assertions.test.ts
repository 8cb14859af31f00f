import { describe, expect, it } from 'vitest'
import type { Status } from '../../../sandbox/halos/status.ts'
import type { Fields } from '../../../shared/core/data.ts'
import { faultsOf } from '../direct.ts'
import { check, connectHalos } from './connect.ts'

const kill = (experiment: string, killed = true) => ({ experiment, killed, by: 'someone', at: '', reason: '' })
const edit = (item: object | undefined, changes: object) => Object.assign(item ?? {}, changes)
const channelOf = (status: Status) => status.releases.rings[1]?.channels[0]
const healthy = { releases: { healthy: true } }
const noneHalted = { rollouts: { none_halted: true } }

const CASES: [string, Fields, (status: Status) => unknown][] = [
  ['lacks the role admin', { me: { roles: ['admin'] } }, ({ me }) => edit(me, { roles: [] })],
  ['lacks the permission read', { me: { permissions: ['read'] } }, ({ me }) => edit(me, { permissions: ['audit'] })],
  ['is not an admin', { me: { admin: true } }, ({ me }) => edit(me, { admin: false })],
  ['is not configured', { capabilities: { kill_switch: true } }, (s) => edit(s.capabilities, { killSwitch: false })],
  ['ring ring1-canary is unpublished', healthy, (s) => edit(s.releases.rings[1], { published: false })],
  ['ring ring1-canary is expired', healthy, (s) => edit(s.releases.rings[1], { expired: true })],
  ['ring ring1-canary is stale', healthy, (s) => edit(s.releases.rings[1], { stale: true })],
  ['ring ring1-canary is suspicious', healthy, (s) => edit(s.releases.rings[1], { suspicious: true })],
  ['ring ring1-canary is in error', healthy, (s) => edit(s.releases.rings[1], { error: 'no registry' })],
  ['channel new-model of ring ring1-canary is expired', healthy, (s) => edit(channelOf(s), { expired: true })],
  ['channel new-model of ring ring1-canary is unpublished', healthy, (s) => edit(channelOf(s), { published: false })],
  ['channel new-model of ring ring1-canary is in error', healthy, (s) => edit(channelOf(s), { error: 'no registry' })],
  ['the release of ring ring1-canary is stale', healthy, (s) => edit(channelOf(s), { stale: true })],
  ['shows no ring', healthy, (s) => edit(s.releases, { rings: [] })],
  ['shows no ring ring2-broad', { releases: { rings: ['ring2-broad'] } }, (s) => s.releases.rings.pop()],
  [
    'under 90% of ring ring2-broad is on its release',
    { releases: { min_converged_percent: 90 } },
    (s) => edit(s.releases.rings[2]?.convergence, { onDigest: 6 }),
  ],
  [
    'experiment new-model is paused, not running',
    { experiments: { names: ['new-model'], status: 'running' } },
    (s) => edit(s.experiments[0], { status: 'paused' }),
  ],
  ['shows no experiment new-model', { experiments: { names: ['new-model'] } }, (s) => s.experiments.pop()],
  ['rollout new-model is halted', noneHalted, (s) => edit(s.rollouts[0]?.state, { halted: 'rollback' })],
  ['cannot read the state of rollout new-model', noneHalted, (s) => edit(s.rollouts[0], { stateError: 'disk' })],
  [
    'is paused, not active',
    { rollouts: { status: 'active' } },
    (s) => edit(s.rollouts[0]?.timeline, { status: 'paused' }),
  ],
  ['shows no rollout new-model', { rollouts: { names: ['new-model'], none_halted: true } }, (s) => s.rollouts.pop()],
  ['a kill is active for old', { killswitch: { none_active: true } }, (s) => s.killswitch.killed.push(kill('old'))],
  [
    'a kill is active for toggle:dark-mode',
    { killswitch: { none_active: true, experiments: ['new-model', 'toggle:dark-mode'] } },
    (s) => s.killswitch.killed.push(kill('toggle:dark-mode')),
  ],
  [
    'shows no experiment new-model',
    { killswitch: { none_active: true, experiments: ['new-model'] } },
    (s) => s.experiments.pop(),
  ],
  [
    'over 5% of ring ring2-broad is drifting',
    { fleet: { max_drift_percent: 5 } },
    (s) => edit(s.fleet.rings[2], { driftHosts: 1 }),
  ],
  [
    'ring ring2-broad has fewer than 7 hosts',
    { fleet: { rings: ['ring2-broad'], min_hosts: 7 } },
    (s) => edit(s.fleet.rings[2], { hosts: 6 }),
  ],
  ['no host reports from ring ring2-broad', { fleet: { rings: ['ring2-broad'] } }, (s) => s.fleet.rings.pop()],
  ['no host reports to Halos', { fleet: { max_drift_percent: 5 } }, (s) => edit(s.fleet, { rings: [] })],
]

describe('a Halos check', () => {
  it.each(CASES)('passes, and then fails with "%s"', async (message, spec, spoil) => {
    const { look, sandbox } = await connectHalos()
    expect(await check.check?.(look(), spec)).toEqual([])
    spoil(sandbox.halos.status)
    expect(await check.check?.(look(), spec)).toEqual([
      { type: 'unhealthy', message: expect.stringContaining(message) },
    ])
  })

  it('passes at its limit, past a lifted kill, and past trouble in what it does not name', async () => {
    const { look, sandbox } = await connectHalos()
    const { fleet, killswitch } = sandbox.halos.status
    edit(fleet.rings[1], { driftHosts: 1 })
    edit(fleet.rings[2], { driftHosts: 7 })
    killswitch.killed.push(kill('new-model', false), kill('another'))
    const spec = {
      fleet: { rings: ['ring1-canary'], max_drift_percent: 50 },
      killswitch: { none_active: true, experiments: ['new-model'] },
    }
    expect(await check.check?.(look(), spec)).toEqual([])
  })

  it('keeps its message while counts and order move', async () => {
    const { look, sandbox } = await connectHalos()
    const spec = { fleet: { max_drift_percent: 5 } }
    const { rings } = sandbox.halos.status.fleet
    for (const ring of rings) ring.driftHosts = 1
    const before = await check.check?.(look(), spec)
    for (const ring of rings.reverse()) ring.driftHosts = ring.hosts
    expect(before).toHaveLength(1)
    expect(await check.check?.(look(), spec)).toEqual(before)
  })

  it('reads only the routes that are asserted on, once for all checks', async () => {
    const { look, sandbox } = await connectHalos()
    const reader = look()
    await check.check?.(reader, { fleet: { min_hosts: 1 } })
    await check.check?.(reader, { fleet: { max_drift_percent: 5 }, ...noneHalted })
    expect(sandbox.requests.map(({ path }) => path)).toEqual(['/api/v1/fleet', '/api/v1/rollouts'])
  })

  it('neither passes nor fails on a reply that it cannot read', async () => {
    const { look, sandbox } = await connectHalos()
    sandbox.fault({ status: 200, body: { version: 3 } })
    await expect(check.check?.(look(), { killswitch: { none_active: true } })).rejects.toThrow('(at killed)')
  })

  it.each([{}, { fleet: {} }, { me: {} }, { rollouts: {} }, { releases: {} }])(
    'refuses %j, which cannot fail',
    (spec) => {
      expect(faultsOf(check, spec)).toContain('assert something')
    },
  )
})
