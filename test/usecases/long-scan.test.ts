import { describe, expect, it, vi } from 'vitest'
import { HOUR, MINUTE } from '../../shared/core/duration.ts'
import { RateLimiter } from '../../shared/platforms/rate-limiter.ts'
import { createTransport } from '../../shared/platforms/transport.ts'
import { drain, runJob } from '../../shared/usecases/jobs/run-job.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { Random } from '../simulation/random.ts'
import {
  AUTO,
  agent,
  archive,
  at,
  bearer,
  brief,
  eventsOf,
  FOREIGN_SERVER,
  MODEL,
  read,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, type World } from '../support/world.ts'

const SCAN = { type: 'scan', scope: 'prod', trace: 'test' } as const
const VALUE = 'a-value-that-someone-pastes-into-a-prompt'

/** Each takes a request of a scan. */
const vaults = (length: number) => Array.from({ length }, (_, index) => vault(`other-${index}`))

async function estate(size: number) {
  const declared = [
    agent('a', { system: 'Ours.' }, AUTO),
    agent('b', { system: 'Ours.' }),
    vault(),
    bearer('key', 'token'),
  ]
  return appliedWorld([...declared, ...vaults(size)], { targets: ['prod'], secrets: { token: VALUE }, warm: true })
}

/** Each reply takes a minute, and the run has twelve. Resolves to the scan that it queued, if any. */
async function hop(world: World, job = SCAN, onScanned = undefined) {
  const fetch = (url, init) => world.sandbox.fetch(url, init).finally(() => world.clock.advance(MINUTE))
  await runJob(world.engine({ fetch, deadline: new Date(world.clock.now().getTime() + 12 * MINUTE), onScanned }), job)
  return world.runtime.queue.take(({ type }) => type === 'scan')[0]
}

async function hopsToTheEnd(world: World, first = SCAN) {
  let count = 0
  for (let job = first; job; count++) job = await hop(world, job)
  return count
}

const findings = async (world: World) => brief((await status(world.engine())).findings)
const hint = async (world: World, name) => ({
  ...SCAN,
  only: { kind: 'claude.agent', id: await world.idOf(at('agent', name)) },
})
const listsSent = (world: World) => world.sandbox.requests.filter(({ path }) => path === '/v1/agents').length

describe('a scan that does not fit one run', () => {
  it('concludes nothing from a part, and reads nothing twice', async () => {
    const world = await estate(40)
    await tamper(world, 'agent', 'b', { system: 'Theirs.' })
    const before = listsSent(world)
    const next = await hop(world)
    expect([next.hops, await findings(world)]).toEqual([1, []])
    await hopsToTheEnd(world, next)
    expect(await findings(world)).toEqual(brief([{ type: 'changed', address: at('agent', 'b') }]))
    expect(listsSent(world) - before).toBe(1)
    expect(
      world.runtime.bucket
        .text()
        .split('\n')
        .filter((line) => line.includes('"lives"')),
    ).toEqual([])
  })

  it('counts as finished once, at its end, and no look at one resource or at sessions does', async () => {
    const world = await estate(40)
    const onScanned = vi.fn()
    await hop(world, await hint(world, 'a'), onScanned)
    await hop(world, { ...SCAN, sessions: {} }, onScanned)
    let next = await hop(world, SCAN, onScanned)
    expect([next.hops, onScanned.mock.calls.length]).toEqual([1, 0])
    while (next) next = await hop(world, next, onScanned)
    expect(onScanned).toHaveBeenCalledOnce()
  })

  it('stops after eight hops, and the next tick goes on from there', async () => {
    const world = await estate(220)
    await tamper(world, 'agent', 'b', { system: 'Theirs.' })
    const before = listsSent(world)
    expect([await hopsToTheEnd(world), await findings(world)]).toEqual([9, []])
    await hopsToTheEnd(world)
    expect([(await findings(world)).length, listsSent(world) - before]).toEqual([1, 1])
  })

  it('saves no value of ours and no token, and still finds that one has leaked', async () => {
    const world = await estate(40)
    const token = `ghp_${'a'.repeat(36)}`
    await tamper(world, 'agent', 'b', { system: `Use ${VALUE} or ${token}.` })
    const next = await hop(world)
    expect(world.runtime.bucket.text()).toMatch(/"Use \S+ or \S+\."/)
    for (const text of [VALUE, token]) expect(world.runtime.bucket.text()).not.toContain(text)
    await hopsToTheEnd(world, next)
    await drain(world.engine(), world.runtime.queue)
    expect((await status(world.engine())).findings.map(({ severity }) => severity)).toContain('critical')
  })

  it('drops what it saw of a resource that was healed, or found archived, between its runs', async () => {
    const world = await estate(40)
    await tamper(world, 'agent', 'a', { system: 'Theirs.' })
    const next = await hop(world)
    const hints = [await hint(world, 'a'), await hint(world, 'b')]
    await archive(world, 'agent', 'b')
    await world.runtime.queue.send(hints)
    await drain(world.engine(), world.runtime.queue)
    const events = eventsOf(world).length
    await hopsToTheEnd(world, next)
    await drain(world.engine(), world.runtime.queue)
    expect(await findings(world)).toEqual(brief([{ type: 'missing', address: at('agent', 'b') }]))
    expect(eventsOf(world)).toHaveLength(events)
  })

  it('does not hold an old list against a declaration that has changed since', async () => {
    const world = await appliedWorld([agent('b', { system: 'Ours.' }), ...vaults(40)], { targets: ['prod'] })
    const next = await hop(world)
    await tamper(world, 'agent', 'b', { system: 'New.' })
    await world.declare([agent('b', { system: 'New.' }), ...vaults(40)])
    await hopsToTheEnd(world, next)
    expect(await findings(world)).toEqual([])
  })

  it('is followed by another where one was asked for after it began', async () => {
    const world = await estate(40)
    await hop(world)
    await tamper(world, 'agent', 'b', { system: 'Theirs.' })
    await hopsToTheEnd(world, { ...SCAN, requestedAt: world.clock.now().toISOString() })
    expect(await findings(world)).toHaveLength(1)
  })

  it('saves no text of a field that we do not know, where that could be a secret', async () => {
    const world = await estate(40)
    const send = world.sandbox.fetch
    world.sandbox.fetch = async (url, init) => {
      const response = await send(url, init)
      const text = (await response.text())
        .replaceAll('"type":"agent",', '"type":"agent","client_password":"hunter2-hunter2",')
        .replaceAll('"type":"vault_credential",', '"type":"vault_credential","echo":"short-one",')
      return new Response(text, response)
    }
    for (let job = await hop(world); job; job = await hop(world, job))
      expect(world.runtime.bucket.text()).not.toMatch(/hunter2|short-one/)
    expect(world.runtime.bucket.text()).toMatch(/client_password.*echo|echo.*client_password/s)
  })

  it('leaves a heal that needs no list ahead of a create that does', async () => {
    const declared = [agent('a', { system: 'Ours.' }, AUTO), ...vaults(40)]
    const world = await appliedWorld(declared, { targets: ['prod'] })
    await tamper(world, 'agent', 'a', { system: 'Theirs.' })
    await world.declare([...declared, agent('new', {}, AUTO)])
    await hopsToTheEnd(world)
    await hop(world, { ...SCAN, type: 'reconcile' })
    expect((await read(world, 'agent', 'a')).system).toBe('Ours.')
  })

  it.each([
    ['has grown old', (world) => world.clock.advance(4 * HOUR)],
    ['has lost a part', (world) => world.runtime.bucket.objects.delete('status/progress/prod/0.json')],
  ])('starts again if what it saved %s', async (_what, spoil) => {
    const world = await estate(40)
    await hop(world)
    await tamper(world, 'agent', 'b', { system: 'Theirs.' })
    spoil(world)
    await hopsToTheEnd(world)
    expect(await findings(world)).toHaveLength(1)
  })
})

describe("a webhook's heal", () => {
  it('is done while a scan is still reading, and that scan does not report it again', async () => {
    const world = await estate(1)
    await tamper(world, 'agent', 'a', { system: 'Theirs.' })
    let healed: string
    const fetch = async (url, init) => {
      if (String(url).includes('/credentials?') && !healed) {
        healed = 'begun'
        await world.runtime.queue.send([await hint(world, 'a')])
        await drain(world.engine(), world.runtime.queue)
        healed = (await read(world, 'agent', 'a')).system
      }
      return world.sandbox.fetch(url, init)
    }
    world.clock.advance(HOUR)
    await runJob(world.engine({ fetch }), SCAN)
    expect([healed, await findings(world)]).toEqual(['Ours.', []])
  })

  it("leaves open what it found on a stranger's agent that the scan's list lacks", async () => {
    const rules = { named: { kinds: ['claude.agent'], require: 'spec.name != "stranger"', message: 'No.' } }
    const config = { rules, policy: { unmanaged: 'ignore' } }
    const world = await appliedWorld([agent('a'), ...vaults(40)], { targets: ['prod'], config })
    const next = await hop(world)
    const { id } = await world.sandbox.claude.call('POST', '/v1/agents', { name: 'stranger', model: MODEL })
    await runJob(world.engine(), { ...SCAN, only: { kind: 'claude.agent', id } })
    await hopsToTheEnd(world, next)
    expect(await findings(world)).toEqual(brief([{ type: 'violation', address: at('agent', id) }]))
  })

  it('writes before any version or session is read, and its alert still counts the sessions', async () => {
    const world = await estate(0)
    await tamper(world, 'agent', 'a', FOREIGN_SERVER)
    await world.runtime.queue.send([await hint(world, 'a')])
    const before = world.sandbox.requests.length
    await drain(world.engine(), world.runtime.queue)
    const requests = world.sandbox.requests
      .slice(before)
      .map(({ method, path }) => `${method} ${path.split('/').at(-1)}`)
    expect(requests.findIndex((one) => /sessions|versions/.test(one))).toBeGreaterThan(
      requests.findIndex((one) => one.startsWith('POST')),
    )
    const opened = world.events().findLast(({ type }) => type === 'driftwarden.finding.opened')
    expect(opened.data.message).toContain('0 sessions ran on version 2')
  })

  it("reads ahead of a scan's requests that were already waiting for their turn", async () => {
    const [sent, sleepers] = [[], []]
    let time = 0
    const clock = { now: () => new Date(time), sleep: (ms) => new Promise((wake) => sleepers.push([time + ms, wake])) }
    const fetch = async (url) => sent.push(url.split('/').at(-1)) && new Response('{}')
    const shared = { fetch, clock, rateLimiter: new RateLimiter() }
    const limits = { concurrency: 10, requestsPerMinute: 60, timeoutMs: MINUTE }
    const [scan, heal] = [createTransport(limits, { ...shared, givesWay: () => true }), createTransport(limits, shared)]
    const requests = Array.from({ length: 6 }, () => scan('http://127.0.0.1:9/scan'))
    await new Promise(setImmediate)
    requests.push(heal('http://127.0.0.1:9/heal'))
    while (sent.length < requests.length) {
      await new Promise(setImmediate)
      const [until, wake] = sleepers.sort(([a], [b]) => a - b).shift() ?? [time]
      time = until
      wake?.()
    }
    expect([sent.indexOf('heal'), time]).toEqual([1, 6000])
  })
})

it.each([1, 2, 3])(
  'a warm scan or plan, which skips what is unchanged, hides no change on either side, with seed %i',
  async (seed) => {
    const random = new Random(seed)
    const texts = ['Ours.', 'Ours!', 'Theirs.']
    const declared = new Map(['a', 'b', 'c'].map((name) => [name, { system: 'Ours.', ignore: [] }]))
    const documents = () =>
      [...declared].map(([name, { system, ignore }]) => agent(name, { system }, { policy: { ignore } }))
    const world = await appliedWorld(documents(), { targets: ['prod'], warm: true })
    const live = new Map([...declared.keys()].map((name) => [name, 'Ours.']))
    for (let step = 0; step < 25; step++) {
      const [name, system] = [random.pick([...declared.keys()]), random.pick(texts)]
      if (random.chance(0.3)) await tamper(world, 'agent', name, { system: live.set(name, system).get(name) })
      else if (random.chance(0.5)) {
        declared.set(name, { system, ignore: random.chance(0.3) ? ['system'] : [] })
        await world.declare(documents())
      }
      const differing = [...declared].filter(([one, { system, ignore }]) => system !== live.get(one) && !ignore.length)
      // A plan reads first, while what is kept of the last scan is from before the change.
      for (const found of [(await world.plan()).steps, await world.drift()])
        expect(found.map(({ address }) => address).sort()).toEqual(differing.map(([one]) => at('agent', one)))
    }
  },
)
