import { describe, expect, it } from 'vitest'
import { DAY, HOUR } from '../../shared/core/duration.ts'
import { FORMAT } from '../../shared/core/format.ts'
import { pause, resume, silence } from '../../shared/usecases/commands/controls.ts'
import { handleScan } from '../../shared/usecases/jobs/scan.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { rotatingWorld } from '../rotation/issuers.ts'
import { AUTO, agent, bearer, brief, read, secret, tamper, token, vault } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'
import { keyOf, overwrite, recovered, textOf } from './damaged-pages.ts'

const DAMAGE: [string, (sound: string) => string][] = [
  ['is not JSON', () => '<<<<<<< HEAD'],
  ['is cut short', (sound) => sound.slice(0, sound.length / 2)],
  ['is empty', () => ''],
  ['has the wrong shape', (sound) => JSON.stringify({ ...JSON.parse(sound), outbox: 7 })],
]
const healing = () => appliedWorld([agent('a', {}, AUTO)], { targets: ['prod', 'fleet'] })
const copies = async (world) =>
  (await world.runtime.bucket.list('ledger/damaged/')).map(({ key }) => textOf(world, key))

describe('a damaged service page', () => {
  it.each(DAMAGE)('that %s is copied by a pause, which then holds', async (_how, spoil) => {
    const world = await healing()
    await resume(world.engine())
    const damaged = spoil(textOf(world, keyOf('service')))
    overwrite(world, 'service', damaged)
    await pause(world.engine(), 'prod', 'incident')
    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    const { errors, remaining } = await world.scan()
    expect([errors, brief(remaining)]).toEqual([[], ['changed a', 'unreadable service.json']])
    expect((await read(world, 'agent', 'a')).system).toBe('By hand.')
    expect(await copies(world)).toEqual([damaged])
  })

  it('stops every unattended write and alerts once, though nobody has paused', async () => {
    const world = await healing()
    overwrite(world, 'service', '{', { versions: false })
    expect(await status(world.engine())).toMatchObject({ summary: { unreadable: 1 }, pause: { actor: 'driftwarden' } })
    expect(textOf(world, keyOf('service'))).toBe('{')

    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    await world.scan()
    await world.scan()
    expect((await read(world, 'agent', 'a')).system).toBe('By hand.')
    const alerts = world.events().filter(({ subject }) => subject === 'service.json')
    expect(alerts).toMatchObject([{ data: { message: expect.stringContaining('`driftwarden recover`') } }])
  })

  it('stays paused after a recovery, which brings back what only an earlier version knows', async () => {
    const world = await healing()
    await pause(world.engine(), 'fleet', 'incident')
    await silence(world.engine(), 'prod', new Date(world.clock.now().getTime() + DAY), 'known')
    overwrite(world, 'service', '')
    const { bucket } = world.runtime
    // As a stack's function has it.
    bucket.versions = () => {
      throw new Error('AccessDenied')
    }
    await world.scan()
    delete bucket.versions

    expect((await recovered(world)).remaining).toEqual([])
    const { pauses, silences } = await world.engine().ledger.read('service')
    expect([pauses.map(({ target }) => target), silences.length]).toEqual([['fleet', undefined], 1])
    expect((await recovered(world)).plan.pages).toEqual([])
  })

  it('does not let a project that has moved to a stack write again', async () => {
    const world = await healing()
    await world.engine().ledger.update('service', (draft) => {
      draft.migratedTo = 'stack'
    })
    overwrite(world, 'service', '')
    await expect(world.apply()).rejects.toThrow('has moved to the stack')
  })
})

describe('a damaged target page', () => {
  it.each(DAMAGE)('that %s is reported once, and other targets heal and alert', async (_how, spoil) => {
    const world = await appliedWorld([agent('a', {}, AUTO), token('t')])
    const damaged = spoil(textOf(world, keyOf('targets/fleet')))
    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    overwrite(world, 'targets/fleet', damaged)
    await world.scan()
    const { errors, remaining } = await world.scan()
    expect([errors, brief(remaining)]).toEqual([[], ['unreadable fleet']])
    expect(world.sandbox.claude.all('agents')[0].system).toBeNull()
    const opened = world.events().filter(({ type }) => type === 'driftwarden.finding.opened')
    expect(brief(opened.map(({ data }) => data))).toEqual(['changed a', 'unreadable fleet'])
    expect((await history(world.engine(), { limit: 1 })).events).toHaveLength(1)
    expect(textOf(world, keyOf('targets/fleet'))).toBe(damaged)
  })

  it('shows before any scan, in a plan too, and through a silence on its target', async () => {
    const world = await healing()
    await silence(world.engine(), 'prod', new Date(world.clock.now().getTime() + DAY), 'known')
    overwrite(world, 'targets/prod', '[]')
    expect((await status(world.engine())).summary).toMatchObject({ total: 1, unreadable: 1 })
    expect(await world.plan()).toMatchObject({ steps: [], findings: [{ address: 'prod', type: 'unreadable' }] })
    expect((await world.scan()).summary).toMatchObject({ total: 1, unreadable: 1 })
  })

  it('is alerted by a job for that target alone, which does not fail', async () => {
    const world = await healing()
    overwrite(world, 'targets/prod', '')
    await handleScan(world.engine(), { type: 'scan', scope: 'prod', trace: 't' })
    await world.settled({})
    expect(world.events().at(-1)).toMatchObject({ subject: 'prod', data: { type: 'unreadable' } })
  })

  it('keeps the value that its consumers hold from being revoked, while rotation and other deliveries go on', async () => {
    const { world, accepts, held, liveCount } = await rotatingWorld('http', { every: '5h' })
    const [old] = held()
    overwrite(world, 'targets/prod', '')
    world.clock.advance(5 * HOUR)
    await world.scan()
    world.clock.advance(2 * HOUR)
    expect((await world.scan()).errors).toEqual([])
    const current = await world.secret('key')
    expect([held(), accepts(old), liveCount()]).toEqual([[old, old, current], true, 2])

    await recovered(world)
    world.clock.advance(HOUR)
    await world.scan()
    expect([held(), liveCount()]).toEqual([[current, current, current], 1])
  })
})

describe('a damaged bundle page', () => {
  it('stops only what uses its secrets', async () => {
    const bundles = { one: { path: 'one', targets: ['prod'] }, two: { path: 'two', targets: ['prod'] } }
    const world = await createWorld({ targets: ['prod'], config: { bundles } })
    const random = secret('key', { issuer: { type: 'random' }, every: '1d' })
    await world.declare([random, vault(), bearer('c', 'key'), agent('a', {}, AUTO)], 'one/main.yaml')
    await world.declare([random], 'two/main.yaml')
    await world.apply()
    const before = [await world.secret('key', 'one'), await world.secret('key', 'two')]
    overwrite(world, 'bundles/one', '')
    await tamper(world, 'agent', 'a', { system: 'By hand.' })
    world.clock.advance(DAY)

    const { errors, remaining } = await world.scan()
    expect([errors, brief(remaining)]).toEqual([[], ['unreadable one']])
    expect((await read(world, 'agent', 'a')).system).toBeNull()
    expect(await world.secret('key', 'one')).toBe(before[0])
    expect(await world.secret('key', 'two')).not.toBe(before[1])
  })

  it('keeps a token that is no longer declared from being pruned, since its holders are unknown', async () => {
    const { world, accepts, held } = await rotatingWorld('halos')
    overwrite(world, 'bundles/default', '')
    await world.declare([agent('worker')])
    const { outcomes } = await world.apply({ address: 'fleet', bundle: 'default', prune: true })
    expect([outcomes, accepts(held()[0])]).toEqual([[], true])
    await recovered(world)
    expect(brief(await world.drift())).toContain('orphaned key')
  })
})

it.each([
  ['whole', `{"format":${FORMAT + 1},"anything":true}`],
  ['cut short', `{"format":${FORMAT + 1},"anyth`],
])('a page of a newer format is no damage when %s, and nothing writes over it', async (_how, text) => {
  const world = await healing()
  overwrite(world, 'service', text)
  await expect(pause(world.engine())).rejects.toThrow('upgrade Driftwarden')
  await expect(recovered(world)).rejects.toThrow('upgrade Driftwarden')
  expect([textOf(world, keyOf('service')), await copies(world)]).toEqual([text, []])
})
