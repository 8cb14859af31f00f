import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { HOUR } from '../../shared/core/duration.ts'
import { active, agent, brief, environment } from '../support/declarations.ts'
import { appliedWorld, CONFIG, createWorld } from '../support/world.ts'

const store = (target: string, rest = {}) => ({ kind: 'claude.memory_store', name: 'notes', target, ...rest })
const others = (target: string) => ['a', 'b', 'c', 'd', 'e'].map((name) => agent(`${target}-${name}`, {}, { target }))
const POLICY = { mode: 'auto', prune: 'delete' }

describe('a target', () => {
  it('is held to its workspace, even where all that it has could have been deleted', async () => {
    const policy = { mode: 'auto', recreate: true }
    const world = await appliedWorld([{ kind: 'claude.memory_store', name: 'notes', policy }])
    world.clock.advance(HOUR)
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    const [finding, ...rest] = await world.drift()
    expect([finding, rest]).toMatchObject([{ type: 'blocked', severity: 'critical', address: 'prod' }, []])
    expect(finding.message).toMatch(/wrkspc_sandbox.*wrkspc_other.*apply prod --recreate/)
    await world.apply()
    expect(world.writes()).toEqual([])
  })

  it('is moved by apply --recreate, and is then held to the new one', async () => {
    const world = await appliedWorld([environment('box')])
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    expect((await world.apply({ recreate: true })).remaining).toEqual([])
    world.env.CLAUDE_KEY = KEYS.claude
    expect(brief(await world.drift())).toEqual(['blocked prod'])
  })

  it('may open another workspace while nothing is bound', async () => {
    const world = await createWorld()
    await world.declare([environment('box')])
    await world.scan()
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    expect((await world.apply()).remaining).toEqual([])
  })
})

describe('two targets on one workspace', () => {
  const config = { targets: { twin: CONFIG.targets.prod }, policy: POLICY }
  const base = [...others('prod'), ...others('twin')]

  it('do not report what the other declares as unmanaged', async () => {
    const world = await appliedWorld(base, { config })
    expect((await world.scan()).remaining).toEqual([])
  })

  it.each(['by name', 'by id'])('do not delete a store whose declaration has moved to the other, %s', async (how) => {
    const world = await appliedWorld([...base, store('prod')], { config })
    const id = await world.idOf('prod/claude.memory_store/notes')
    await world.declare([...base, store('twin', how === 'by id' ? { id } : {})])
    await world.apply({ prune: true })
    world.clock.advance(HOUR)
    const [blocked] = (await world.scan()).remaining.filter(({ type }) => type === 'blocked')
    expect(blocked.message).toContain('It now belongs to twin/claude.memory_store/notes')
    expect(active(world, 'memory_stores').map((one) => one.id)).toEqual([id])
    expect(await world.idOf('twin/claude.memory_store/notes')).toBe(id)
  })

  it('give a resource one owner', async () => {
    const world = await appliedWorld([...base, store('twin')], { config })
    const id = await world.idOf('twin/claude.memory_store/notes')
    await world.declare([...base, store('twin'), store('prod', { id, spec: { description: 'Mine.' } })])
    const { remaining } = await world.apply()
    expect(remaining).toMatchObject([{ type: 'blocked', message: expect.stringContaining('belongs to twin/') }])
    expect(world.writes()).toEqual([])
  })

  it('let one watch what the other owns, and then it is not removed', async () => {
    const watched = store('twin', { policy: { mode: 'observe' } })
    const world = await appliedWorld([...base, store('prod')], { config })
    await world.declare([...base, store('prod'), watched])
    expect(await world.drift()).toEqual([])
    await world.declare([...base, watched])
    await world.apply({ prune: true })
    expect(active(world, 'memory_stores')).toHaveLength(1)
  })
})

it('prunes on one workspace what another workspace declares under the same name', async () => {
  const world = await createWorld({
    config: { targets: { other: { ...CONFIG.targets.prod, token: { env: 'OTHER_KEY' } } }, policy: POLICY },
  })
  world.env.OTHER_KEY = KEYS.claudeOtherWorkspace
  await world.declare([...others('prod'), ...others('other'), store('prod')])
  await world.apply()
  await world.declare([...others('prod'), ...others('other'), store('other')])
  expect((await world.apply()).outcomes.map(({ action }) => action).sort()).toEqual(['create', 'delete'])
})
