import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { agent, at, FOREIGN_SERVER, NO_SERVER, secret, tamper, vault } from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

const WORKER = at('agent', 'worker')

async function tampered(change: object = FOREIGN_SERVER) {
  const world = await appliedWorld([agent('worker'), vault()], { targets: ['prod', 'fleet'] })
  await tamper(world, 'agent', 'worker', change)
  await world.scan()
  return world
}

const endings = (world, address = WORKER) =>
  world
    .events()
    .filter(({ type, subject }) => type === 'driftwarden.finding.resolved' && subject === address)
    .map(({ data }) => `${data.type} ${data.resolution ?? 'mended'}`)

describe('a finding that is no longer looked for', () => {
  it.each([
    ['its target is removed', (world) => [world.configure({ targets: { prod: null } }), world.declare([secret('s')])]],
    [
      'its kind is no longer read',
      (world) => [world.configure({ targets: { prod: { kinds: ['claude.vault'] } } }), world.declare([vault()])],
    ],
    ['its declaration is removed', (world) => world.declare([vault()])],
  ])('ends as unwatched when %s', async (_, change) => {
    const world = await tampered()
    change(world)
    await world.scan()
    expect(endings(world)).toEqual(['changed unwatched'])
  })

  it('ends as unwatched when its orphan is forgotten, or its secret is no longer declared', async () => {
    const world = await appliedWorld([agent('worker'), vault()], { targets: ['prod'] })
    await world.declare([vault(), secret('key')])
    await world.scan()
    await forget(world.engine(), WORKER)
    await world.declare([vault()])
    await world.scan()
    expect([...endings(world), ...endings(world, 'default/secret/key')]).toEqual([
      'orphaned unwatched',
      'missing unwatched',
    ])
  })

  it('has no such reason when it is mended', async () => {
    const world = await tampered()
    await tamper(world, 'agent', 'worker', NO_SERVER)
    await world.scan()
    expect(endings(world)).toEqual(['changed mended'])
  })
})

describe('accept', () => {
  const accepting = (world) => accept(world.engine({ actor: 'ana' }), { dir: world.dir, address: WORKER })

  it('tells the destinations who accepted a change that widens access', async () => {
    const world = await tampered()
    await world.settled(await accepting(world))
    expect(world.events().at(-1)).toMatchObject({
      type: 'driftwarden.drift.accepted',
      data: {
        address: WORKER,
        actor: 'ana',
        severity: 'high',
        message: expect.stringMatching(/^ana .*mcp_servers\[evil\].*more access/),
      },
    })
  })

  it('tells only the history of a harmless one', async () => {
    const world = await tampered({ description: 'Mine' })
    const sent = world.events().length
    await world.settled(await accepting(world))
    expect(world.events()).toHaveLength(sent)
    const { events } = await history(world.engine(), { limit: 10 })
    expect(events.map(({ data }) => data.message)).toContain('ana accepted a change to description.')
  })

  it('leaves the files as they were if it cannot be recorded', async () => {
    const world = await tampered()
    const text = () => readFileSync(join(world.dir, 'declared/main.yaml'), 'utf8')
    const before = text()
    const put = world.runtime.bucket.put.bind(world.runtime.bucket)
    world.runtime.bucket.put = (key, ...rest) =>
      key.startsWith('ledger/') ? Promise.reject(new Error('denied')) : put(key, ...rest)
    await expect(accepting(world)).rejects.toThrow('denied')
    expect(text()).toBe(before)
  })
})
