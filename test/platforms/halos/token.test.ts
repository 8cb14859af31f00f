import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import type { Token } from '../../../sandbox/halos/tokens.ts'
import type { Sandbox } from '../../../sandbox/sandbox.ts'
import { DAY } from '../../../shared/core/duration.ts'
import { rotationSettings } from '../../../shared/core/rotation-settings.ts'
import { halos } from '../../../shared/platforms/halos/platform.ts'
import { createWorld } from '../../support/world.ts'
import { faultsOf } from '../direct.ts'
import { describeKind } from '../kind-suite.ts'
import { TOKENS, token } from './connect.ts'

const RINGS = ['ring0-internal', 'ring1-canary', 'ring2-broad']
const alter = (changes: Partial<Token>) => (sandbox: Sandbox, id: string) => sandbox.halos.alterToken(id, changes)
const lasting = (hours: number) => (sandbox: Sandbox, id: string) => {
  const { createdAt = '' } = sandbox.halos.tokens().find((token) => token.id === id) ?? {}
  sandbox.halos.alterToken(id, { expiresAt: new Date(Date.parse(createdAt) + hours * 3_600_000).toISOString() })
}
const line = fc.string({ unit: 'grapheme', maxLength: 12 })

describeKind({
  platform: halos,
  kind: 'halos.token',
  spec: {
    name: 'dashboard',
    role: 'operator',
    ttl: '720h',
    owner: 'Platform',
    description: 'For the wall',
    scope: { rings: ['ring1-canary', 'ring0-internal'], units: ['platform'] },
  },
  tampers: [
    { path: 'name', tamper: alter({ name: 'other' }), severity: 'low' },
    { path: 'role', title: 'stronger', tamper: alter({ role: 'admin' }), severity: 'high' },
    { path: 'role', title: 'sideways', tamper: alter({ role: 'auditor' }), severity: 'high' },
    { path: 'role', title: 'weaker', tamper: alter({ role: 'viewer' }), severity: 'low' },
    { path: 'ttl', title: 'longer', tamper: lasting(2000), severity: 'high' },
    { path: 'ttl', title: 'shorter', tamper: lasting(700), severity: 'low' },
    { path: 'owner', tamper: alter({ owner: 'Someone' }), severity: 'low' },
    { path: 'description', tamper: alter({ description: 'Other' }), severity: 'low' },
    {
      path: 'scope.rings',
      title: 'more',
      tamper: alter({ scope: { rings: RINGS, units: ['platform'] } }),
      severity: 'high',
    },
    {
      path: 'scope.rings',
      title: 'fewer',
      tamper: alter({ scope: { rings: ['ring1-canary'], units: ['platform'] } }),
      severity: 'low',
    },
    { path: 'scope.units', title: 'global', tamper: alter({ scope: {} }), severity: 'high' },
  ],
  exempt: Object.fromEntries(Object.keys(rotationSettings.shape).map((key) => [key, 'never sent to Halos'])),
  specs: fc.record(
    {
      name: fc.stringMatching(/^[a-z0-9][a-z0-9._-]{0,20}$/),
      role: fc.constantFrom('viewer', 'operator', 'approver', 'auditor', 'admin'),
      ttl: fc.constantFrom('24h', '1440m', '36.5h', '100h0m30s', '2159h'),
      owner: line,
      description: fc.oneof(line, fc.constant('é'.repeat(128))),
      scope: fc.record(
        { rings: fc.shuffledSubarray(RINGS, { minLength: 1 }), units: fc.shuffledSubarray(['platform', 'support']) },
        { requiredKeys: ['rings'] },
      ),
    },
    { requiredKeys: ['role'] },
  ),
})

describe('a declared Halos token', () => {
  it.each([
    [{ name: 'Dashboard' }, 'a-z, 0-9'],
    [{ name: 'a'.repeat(64) }, 'at most 63'],
    [{ ttl: '30d' }, 'no unit for days'],
    [{ ttl: '59m' }, 'from 1h to 8760h'],
    [{ ttl: '8761h' }, 'from 1h to 8760h'],
    [{ owner: 'é'.repeat(129) }, 'at most 256 bytes'],
    [{ description: 'two\nlines' }, 'one line'],
    [{ scope: {} }, 'leave scope out'],
    [{ scope: { rings: [] } }, 'leave scope out'],
  ])('is refused offline with %j', (spec, advice) => {
    expect(faultsOf(token, { role: 'viewer', ...spec })).toContain(advice)
  })

  it("is refused when the declaration's name will not do for Halos, unless the spec gives one", () => {
    expect(faultsOf(token, { role: 'viewer' }, 'Dashboard')).toContain('set name in its spec')
    expect(faultsOf(token, { role: 'viewer', name: 'dashboard' }, 'Dashboard')).toBe('')
  })

  it('has one normal form, however it is spelt', () => {
    const typed = { role: 'viewer', ttl: '90m', description: ' Folded\n', scope: { rings: ['b', 'a', 'b'], units: [] } }
    const normal = { name: 'ci', role: 'viewer', ttl: '1h30m', description: 'Folded', scope: { rings: ['a', 'b'] } }
    expect(token.normalise(typed, 'ci')).toEqual(normal)
  })

  const declaration = { kind: 'halos.token', name: 'ci', spec: { role: 'viewer' } }

  it('is not minted without a session, and says what to run', async () => {
    const world = await createWorld()
    await world.declare([declaration])
    const { remaining } = await world.apply({ session: false })
    expect(remaining).toMatchObject([{ type: 'missing', message: expect.stringContaining('HALO_SESSION') }])
    expect(world.writes()).toEqual([])
  })

  it('is blocked well before it expires, with the command that mints its successor', async () => {
    const world = await createWorld()
    await world.declare([declaration])
    await world.apply()
    await world.clock.advance(61 * DAY)
    const message = expect.stringMatching(/set HALO_SESSION.*`driftwarden rotate --due`/)
    expect(await world.drift()).toContainEqual(expect.objectContaining({ type: 'blocked', message }))
    await world.rotate()
    expect(await world.drift()).toEqual([])
  })

  it("can be Driftwarden's own: first minted, and replaced after it has expired, with a session alone", async () => {
    const targets = { prod: null, gateway: null, fleet: { token: { secret: 'halos-admin' } } }
    const bundles = { default: { path: 'declared', targets: ['fleet'], secrets: ['config/targets/halos-admin'] } }
    const world = await createWorld({ config: { targets, bundles } })
    await world.declare([{ ...declaration, spec: { role: 'admin', ttl: '720h', store: 'config/targets/halos-admin' } }])
    expect(await world.drift()).toMatchObject([{ type: 'unreadable' }])
    await world.apply()
    expect(await world.drift()).toEqual([])

    await world.clock.advance(31 * DAY)
    expect(await world.drift()).toContainEqual(expect.objectContaining({ type: 'unreadable' }))
    await world.rotate()
    expect(await world.drift()).toEqual([])
    expect(world.sandbox.halos.tokens().map(({ expired }) => expired)).toEqual([true, false])
  })

  it('is missing once someone revokes it', async () => {
    const world = await createWorld()
    await world.declare([declaration])
    await world.apply()
    await world.sandbox.halos.call('POST', `${TOKENS}/${await world.idOf('fleet/halos.token/ci')}/revoke`, {
      reason: 'leak',
    })
    expect(await world.drift()).toContainEqual(
      expect.objectContaining({ address: 'fleet/halos.token/ci', type: 'missing' }),
    )
  })

  it('is revoked when it is pruned', async () => {
    const world = await createWorld()
    await world.declare([declaration, { ...declaration, name: 'kept' }])
    await world.apply()
    await world.declare([{ ...declaration, name: 'kept' }])
    await world.apply({ prune: true })
    const live = world.sandbox.halos.tokens().filter(({ revoked }) => !revoked)
    expect(live.map(({ name }) => name)).toEqual(['kept'])
  })
})
