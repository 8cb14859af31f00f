import { describe, expect, it } from 'vitest'
import { MINUTE } from '../../shared/core/duration.ts'
import { queueHint } from '../../shared/usecases/commands/webhook.ts'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { active, agent, bearer, brief, deployment, environment, tamper, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

const reading = (kinds: string[], policy = {}) => ({
  targets: { prod: { kinds: kinds.map((kind) => `claude.${kind}`) } },
  policy,
})
const routesOf = ({ sandbox }: World) =>
  new Set(sandbox.requests.flatMap(({ path }) => (path.startsWith('/v1/') ? path.replace(/\/\w+_01\d+/g, '/ID') : [])))

describe('`kinds:` on a target', () => {
  it('keeps every command and webhook away from the routes of other kinds', async () => {
    const skills = [{ type: 'anthropic', skill_id: 'xlsx' }]
    const world = await appliedWorld([agent('worker', { skills })], { config: reading(['agent']) })
    await tamper(world, 'agent', 'worker', { system: 'Be rude.' })
    expect(brief((await world.scan()).findings)).toEqual(['changed worker'])
    await doctor(world.engine(), {})
    for (const type of ['vault.created', 'deployment_run.failed'])
      expect(await queueHint(world.engine(), 'prod', { data: { type, id: 'some_1' } })).toBe(false)
    await world.apply()
    expect(routesOf(world)).toEqual(new Set(['/v1/agents', '/v1/agents/ID']))
  })

  it('reads credentials in the vault that they name, with no list of vaults', async () => {
    const world = await createWorld({ config: reading(['credential']) })
    const { id: vault_id } = await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'Theirs' })
    const tracker = bearer('tracker', 'key')
    await world.declare([{ ...tracker, spec: { ...tracker.spec, vault_id } }])
    await world.setSecret('key', 'the-value-of-the-key')
    expect((await world.apply()).remaining).toEqual([])
    expect([(await world.scan()).findings, active(world, 'credentials').length]).toEqual([[], 1])
    expect(routesOf(world)).not.toContain('/v1/vaults')
  })

  it('concludes nothing of what was bound before its kind was left out', async () => {
    const world = await appliedWorld([agent('worker'), vault()], { config: { policy: { prune: true } } })
    await world.configure(reading(['agent'], { prune: true }))
    await world.declare([agent('worker')])
    expect((await world.apply({ prune: true })).remaining).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it.each([
    [['environment', 'vault'], 1],
    [['environment', 'vault', 'deployment'], 0],
  ])('with %j leaves %i of an environment that is no longer declared', async (kinds, left) => {
    const world = await appliedWorld([vault(), environment('box')], {
      config: reading(kinds, { mode: 'auto', prune: true }),
    })
    await world.declare([vault()])
    await world.scan()
    world.clock.advance(60 * MINUTE)
    await world.scan()
    const { plan } = await world.apply({ prune: true })
    expect(active(world, 'environments')).toHaveLength(left)
    const blocked = plan.held.map(({ reason }) => reason)
    expect(blocked).toEqual(Array(left).fill(expect.stringContaining('claude.deployment, which prod does not read')))
  })

  it('blocks the replacement of what an unread kind could use', async () => {
    const world = await appliedWorld([environment('box')], { config: reading(['environment'], { recreate: true }) })
    await world.declare([environment('box', { config: { type: 'self_hosted' } })])
    const { plan } = await world.apply()
    expect(world.writes()).toEqual([])
    expect(plan.held).toContainEqual(
      expect.objectContaining({ blocked: true, reason: expect.stringContaining('which prod does not read') }),
    )
  })

  it('refuses a declaration of a kind that it leaves out', async () => {
    const world = await createWorld({ config: reading(['agent', 'environment']) })
    await world.declare([agent('worker'), environment('box'), deployment('nightly')])
    await expect(world.apply()).rejects.toThrow('prod does not read this kind')
  })
})
