import { describe, expect, it } from 'vitest'
import { createSandbox } from '../../sandbox/sandbox.ts'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { AUTO, agent, at, bearer, environment, pathOf, read, tamper, vault } from '../support/declarations.ts'
import { fakeClock } from '../support/fake-clock.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const accepting = async (world, address: string) =>
  world.settled(await accept(world.engine(), { dir: world.dir, address }))

describe('a credential whose value we never sent', () => {
  async function imported(policy = {}) {
    const source = await appliedWorld([vault(), bearer('tracker', 'key')], {
      targets: ['prod'],
      secrets: { key: 'theirs' },
    })
    const path = await pathOf(source, 'credential', 'tracker')
    const world = await source.importInto('prod')
    await world.configure({ policy })
    const write = (change: object) => world.sandbox.claude.call('POST', path, change)
    const overwrite = () => write({ auth: { type: 'static_bearer', token: 'mine' } })
    return { world, write, overwrite }
  }
  const TRACKER = at('credential', 'tracker')

  it('is reported when it is overwritten, and not written, until that is accepted', async () => {
    const { world, overwrite } = await imported({ mode: 'auto' })
    expect(await world.drift()).toEqual([])
    await overwrite()
    world.writes()
    for (let scan = 0; scan < 2; scan++)
      expect(await world.drift()).toMatchObject([
        { address: TRACKER, type: 'changed', changes: [{ path: 'auth.token' }] },
      ])
    expect(world.writes()).toEqual([])
    expect((await accepting(world, TRACKER)).changes).toMatchObject([{ path: 'auth.token' }])
    expect(await world.drift()).toEqual([])
  })

  it('stays reported when the rest of it is healed, and ends when it is given a value', async () => {
    const { world, write } = await imported({ mode: 'auto' })
    await write({ display_name: 'Other', auth: { type: 'static_bearer', token: 'mine' } })
    const { remaining } = await world.scan()
    expect(remaining).toMatchObject([{ changes: [{ path: 'auth.token' }] }])
    const [, name] = remaining[0].message.match(/secret set ([^`]+)`/)
    await world.setSecret(name, 'ours')
    expect(await world.drift()).toEqual([])
  })

  it('is announced, with no finding left open, where it is only observed', async () => {
    const { world, overwrite } = await imported({ mode: 'observe' })
    await world.scan()
    await overwrite()
    expect(await world.drift()).toEqual([])
    expect(world.events().at(-1)?.data).toMatchObject({ address: TRACKER, resolution: 'reverted' })
  })
})

describe('a field that we do not know', () => {
  /** A world on a newer API, whose replies about agents and environments have whatever `add` gives them. */
  async function onNewerApi(docs: object[]) {
    const clock = fakeClock()
    const sandbox = createSandbox({ now: clock.now })
    const api = { add: (_item) => {} }
    async function fetch(url, init) {
      const response = await sandbox.fetch(url, init)
      if (!/\/v1\/(agents|environments)/.test(String(url))) return response
      const body = await response.json()
      for (const item of body.data ?? [body]) api.add(item)
      return Response.json(body, response)
    }
    const world = await createWorld({ targets: ['prod'], clock, sandbox: { ...sandbox, fetch } })
    await world.declare(docs)
    await world.apply()
    return { world, api }
  }

  it('is no drift when it appears or moves with no write, or with ours', async () => {
    const { world, api } = await onNewerApi([agent('worker')])
    for (const egress of ['none', 'some']) {
      api.add = (item) => Object.assign(item, { egress })
      expect(await world.drift()).toEqual([])
    }
    api.add = (item) => Object.assign(item, { egress: item.system })
    await world.declare([agent('worker', { system: 'New.' })])
    await world.apply()
    expect(await world.drift()).toEqual([])
  })

  it.each([
    ['agent', agent('subject', {}, AUTO)],
    ['environment', environment('subject', {}, AUTO)],
  ])('of an %s is reported with its diff when a write changes it, and never written', async (kind, declared) => {
    const { world, api } = await onNewerApi([declared])
    api.add = (item) => Object.assign(item, { egress: 'none' })
    await world.scan()
    api.add = (item) => Object.assign(item, { egress: 'anywhere' })
    await tamper(world, kind, 'subject', { description: 'Mine' })
    world.writes()

    await world.scan()
    expect((await read(world, kind, 'subject')).description).toBeFalsy()
    expect(JSON.stringify(world.writes())).not.toContain('egress')
    expect(await world.drift()).toMatchObject([{ changes: [{ path: 'egress', declared: 'none', live: 'anywhere' }] }])
    expect(world.writes()).toEqual([])

    api.add = (item) => Object.assign(item, { egress: 'none' })
    expect(await world.drift()).toEqual([])
  })

  it('is found inside a list, and accepted together with what a file can take', async () => {
    const { world, api } = await onNewerApi([agent('worker', { tools: [{ type: 'agent_toolset_20260401' }] })])
    api.add = (item) => Object.assign(item.tools[0], { sudo: true })
    await tamper(world, 'agent', 'worker', { description: 'Mine' })
    const paths = ['description', 'tools[agent_toolset_20260401].sudo']
    expect((await world.drift())[0].changes.map(({ path }) => path)).toEqual(paths)
    expect((await accepting(world, at('agent', 'worker'))).changes.map(({ path }) => path)).toEqual(paths)
    expect(await world.drift()).toEqual([])
  })
})
