import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { accept } from '../../shared/usecases/commands/accept.ts'
import {
  AUTO,
  active,
  agent,
  at,
  brief,
  deployment,
  environment,
  pathOf,
  read,
  tamper,
} from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const EVERYTHING_AUTO = { policy: { mode: 'auto' } }

describe('a version that someone uploads of a skill whose files we do not write', () => {
  async function upload(world: World, path: string, text: string) {
    const form = new FormData()
    form.append('files[]', new File([`---\nname: notes\ndescription: Notes.\n---\n${text}\n`], 'notes/SKILL.md'))
    return world.sandbox.claude.call('POST', path, form)
  }

  async function imported(config = EVERYTHING_AUTO) {
    const first = await appliedWorld([environment('box')])
    const skill = await upload(first, '/v1/skills', 'One.')
    const skills = [{ type: 'custom', skill_id: skill.id, version: skill.latest_version_id }]
    await first.sandbox.claude.call('POST', '/v1/agents', { name: 'worker', model: 'claude-opus-4-7', skills })
    const world = await first.importInto('prod')
    await world.configure(config)
    const version = await upload(world, `/v1/skills/${skill.id}/versions`, 'Two.')
    const pin = async () => (await read(world, 'agent', 'worker')).skills[0].version
    return { world, pin, before: skill.latest_version_id, after: version.id }
  }

  it('is reported, and the agent keeps its pin, even through an apply', async () => {
    const { world, pin, before, after } = await imported()
    const { remaining } = await world.scan()
    expect(remaining).toMatchObject([
      {
        type: 'changed',
        address: at('skill', 'notes'),
        changes: [{ declared: `version ${before}`, live: `version ${after}` }],
      },
    ])
    expect(remaining[0].message).toContain('driftwarden accept')
    expect((await world.apply()).outcomes).toEqual([])
    expect(await pin()).toBe(before)
  })

  it('is taken up once a person accepts it', async () => {
    const { world, pin, after } = await imported()
    await world.scan()
    await accept(world.engine(), { dir: world.dir, address: at('skill', 'notes') })
    expect([(await world.scan()).remaining, await pin()]).toEqual([[], after])
  })
})

describe('a deployment in auto', () => {
  const declared = (spec = {}) => [agent('worker'), environment('box'), deployment('d', spec, AUTO)]
  const pause = async (world: World) =>
    world.sandbox.claude.call('POST', `${await pathOf(world, 'deployment', 'd')}/pause`)
  const status = async (world: World) => (await read(world, 'deployment', 'd')).status

  it('that a person paused is reported, is otherwise healed, and is resumed by apply alone', async () => {
    const world = await appliedWorld(declared())
    await pause(world)
    await tamper(world, 'deployment', 'd', { description: 'Edited.' })
    const { remaining } = await world.scan()
    expect(remaining).toMatchObject([
      { changes: [{ path: 'desired_status' }], message: expect.stringContaining('only a person') },
    ])
    expect(await status(world)).toBe('paused')
    world.writes()
    await world.scan()
    expect(world.writes()).toEqual([])
    expect([(await world.apply()).remaining, await status(world)]).toEqual([[], 'active'])
  })

  it('that its declaration paused is resumed by its declaration, and by nothing after that', async () => {
    const world = await appliedWorld(declared({ desired_status: 'paused' }))
    await world.declare(declared())
    expect([(await world.scan()).remaining, await status(world)]).toEqual([[], 'active'])
    await pause(world)
    expect([brief((await world.scan()).remaining), await status(world)]).toEqual([['changed d'], 'paused'])
  })
})

describe('a store that was declared under prune: delete', () => {
  const WAS = { mode: 'auto', prune: 'delete' }
  const kept = ['a', 'b', 'c', 'd', 'e'].map((name) => agent(name))
  const bundle = (keys: object) => ({ bundles: { default: { path: 'declared', targets: ['prod'], ...keys } } })

  async function fate(config: object, own?: object) {
    const store = { kind: 'claude.memory_store', name: 'notes', policy: own }
    const world = await appliedWorld([...kept, store], { config: { policy: own ? {} : WAS } })
    await world.declare(kept)
    await world.configure(config)
    await world.scan()
    world.clock.advance(HOUR)
    await world.scan()
    const [row] = world.sandbox.claude.all('memory_stores')
    return { world, fate: row ? (row.archived_at ? 'archived' : 'kept') : 'deleted' }
  }

  it.each([
    ['the policy is the same', { policy: WAS }, undefined, 'deleted'],
    ['the file says observe', { policy: { ...WAS, mode: 'observe' } }, undefined, 'kept'],
    ['the file says prune: false', { policy: { ...WAS, prune: false } }, undefined, 'kept'],
    ['the file says prune: true', { policy: { ...WAS, prune: true } }, undefined, 'archived'],
    ['the file says manual', { policy: { ...WAS, mode: 'manual' } }, undefined, 'kept'],
    ['the file says nothing', {}, undefined, 'kept'],
    ['its target says observe', { policy: WAS, targets: { prod: { policy: { mode: 'observe' } } } }, undefined, 'kept'],
    ['its bundle says prune: false', { policy: WAS, ...bundle({ policy: { prune: false } }) }, undefined, 'kept'],
    ['its bundle is limited to manual', { policy: WAS, ...bundle({ limits: { mode: 'manual' } }) }, undefined, 'kept'],
    ['only its own policy ever said so', {}, WAS, 'deleted'],
    ['its own policy said so, and the file says observe', { policy: { mode: 'observe' } }, WAS, 'kept'],
    ['its own policy said so, and the file says prune: false', { policy: { prune: false } }, WAS, 'kept'],
  ])('when %s', async (_name, config, own, expected) => {
    expect((await fate(config, own)).fate).toBe(expected)
  })

  it('is kept by apply too, and --prune only archives it', async () => {
    const { world } = await fate({ policy: { prune: false } })
    await world.apply()
    expect(active(world, 'memory_stores')).toHaveLength(1)
    expect((await world.apply({ prune: true })).outcomes).toMatchObject([{ action: 'archive' }])
  })
})
