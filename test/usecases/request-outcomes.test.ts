import { describe, expect, it } from 'vitest'
import { DAY, HOUR, MINUTE, SECOND } from '../../shared/core/duration.ts'
import { withLease } from '../../shared/ledger/lease.ts'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import { requestReconcile, requestRevocation, requestRotation } from '../../shared/usecases/commands/request.ts'
import { scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { runJob } from '../../shared/usecases/jobs/run-job.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { serviceStatus } from '../../shared/usecases/queries/service-status.ts'
import { rotatingWorld } from '../rotation/issuers.ts'
import {
  AUTO,
  agent,
  archive,
  at,
  bearer,
  heldBy,
  read,
  secret,
  tamper,
  token,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld, ENDPOINT, type World } from '../support/world.ts'

const A = at('agent', 'a')
const KEY = { name: 'key' }
const RANDOM = { issuer: { type: 'random' } }
const PROD = { targets: ['prod'] }
const OURS = agent('a', { system: 'Ours.' })

const asker = (world: World) => world.engine({ actor: 'api:write', trace: 'asked' })
const open = async (world: World) => (await serviceStatus(world.engine())).requests
const systemOf = async (world: World, name = 'a') => (await read(world, 'agent', name)).system

/** What the history tells whoever follows the trace that their request was given. */
async function outcomes(world: World) {
  const { events } = await history(world.engine(), { limit: 200 })
  return events
    .filter(({ type, correlationid }) => correlationid === 'asked' && /reconcile|rotation/.test(type))
    .map(({ type, data }) => `${type.replace('driftwarden.', '')}: ${data.message}`)
}

async function expectEnded(world: World, ...expected: RegExp[]) {
  expect((await outcomes(world)).sort()).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
  expect(await open(world)).toEqual([])
}

async function drifted(others: object[] = []) {
  const world = await appliedWorld([OURS, ...others], PROD)
  await tamper(world, 'agent', 'a', { system: 'Theirs.' })
  return world
}

async function askedWhileDown() {
  const world = await drifted()
  const comeBack = world.sandbox.fault({ path: /^\/v1\//, status: 503 })
  await requestReconcile(asker(world), A)
  await world.settled({})
  return { world, comeBack }
}

/** Fails each write of the objects that match, until it is mended. */
function breakWrites({ runtime: { bucket } }: World, key: RegExp) {
  const put = bucket.put.bind(bucket)
  bucket.put = (...args) => (key.test(args[0]) ? Promise.reject(new Error('the bucket is down')) : put(...args))
  return () => {
    bucket.put = put
  }
}

describe('a reconcile whose target is down', () => {
  it('waits with the reason, and is done by the first scan after the target is back', async () => {
    const { world, comeBack } = await askedWhileDown()
    expect(await open(world)).toMatchObject([
      { action: 'reconcile', address: A, state: 'waiting', tries: 1, reason: expect.stringContaining('503') },
    ])
    comeBack()
    await world.scan()
    expect(await systemOf(world)).toBe('Ours.')
    await expectEnded(world, /^reconcile.applied: Updated system/)
  })

  it('backs off, and is not tried before the time that it gives', async () => {
    const { world } = await askedWhileDown()
    for (const minutes of [1, 2, 4]) {
      await world.scan()
      const [{ nextTry, tries }] = await open(world)
      expect(Date.parse(nextTry) - world.clock.now().getTime()).toBe(minutes * MINUTE)
      await world.scan()
      expect(await open(world)).toMatchObject([{ tries }])
      world.clock.advance(minutes * MINUTE)
    }
    const { events } = await history(world.engine(), { address: A, limit: 50 })
    expect(events.filter(({ data }) => data.message.includes('waits'))).toHaveLength(1)
  })

  it('fails after six hours with the reason, and then overwrites nothing', async () => {
    const { world, comeBack } = await askedWhileDown()
    world.clock.advance(6 * HOUR - MINUTE)
    await world.scan()
    expect(await open(world)).toHaveLength(1)
    comeBack()
    world.clock.advance(MINUTE)
    await world.scan()
    await expectEnded(world, /^reconcile.failed: It was given up after waiting for 6h.*503/)
    expect(await systemOf(world)).toBe('Theirs.')
    expect(world.events()).toContainEqual(expect.objectContaining({ type: 'driftwarden.reconcile.failed', subject: A }))
  })

  it('is held by a pause that came after it, until that is lifted', async () => {
    const { world, comeBack } = await askedWhileDown()
    await pause(world.engine({ actor: 'on-call' }), 'prod')
    comeBack()
    await world.scan()
    expect(await open(world)).toMatchObject([{ reason: expect.stringContaining('on-call paused prod') }])
    expect(await systemOf(world)).toBe('Theirs.')
    await world.settled(await resume(world.engine(), 'prod'))
    await expectEnded(world, /^reconcile.applied/)
  })

  it('fails once its target has left the config', async () => {
    const { world } = await askedWhileDown()
    await world.declare([token('t')])
    await world.configure({
      targets: { prod: null, fleet: { platform: 'halos', endpoint: ENDPOINT, token: { env: 'HALOS_KEY' } } },
    })
    await world.scan()
    await expectEnded(world, /^reconcile.failed: .*prod is no longer configured/)
  })

  it('is still tried, and still given up, after tries by a clock that was 400 days fast', async () => {
    const world = await drifted()
    world.sandbox.fault({ path: /^\/v1\//, status: 503 })
    await requestReconcile(asker(world), A)
    world.clock.advance(400 * DAY)
    await world.settled({})
    await world.scan()
    world.clock.advance(-400 * DAY)
    await world.scan()
    world.clock.advance(HOUR)
    await world.scan()
    expect(await open(world)).toMatchObject([{ tries: 3 }])
    world.clock.advance(6 * HOUR)
    await world.scan()
    await expectEnded(world, /^reconcile.failed: It was given up/)
  })
})

describe('a reconcile that is held', () => {
  const cases: [string, (world: World) => Promise<unknown>, RegExp][] = [
    ['was archived', (world) => archive(world, 'agent', 'a'), /It was archived, perhaps on purpose.*--recreate/],
    [
      'would have to be made anew',
      async (world) => {
        await world.declare([{ ...OURS, policy: { recreate: true } }])
        await archive(world, 'agent', 'a')
      },
      /a step that was not confirmed: recreate/,
    ],
    ['is no longer declared', (world) => world.declare([vault()]), /nothing is declared at/],
    ['is now only observed', (world) => world.declare([{ ...OURS, policy: { mode: 'observe' } }]), /observe mode/],
    [
      'is on a target where all that was bound is gone',
      async (world) => {
        world.sandbox.fault({ path: /^\/v1\/agents\/./, status: 404 })
        world.sandbox.fault({ path: '/v1/agents', status: 200, body: { data: [], next_page: null } })
      },
      /another account/,
    ],
  ]
  it.each(cases)('fails with the reason when it %s', async (_, meddle, reason) => {
    const world = await drifted()
    await requestReconcile(asker(world), A)
    await meddle(world)
    world.writes()
    await world.settled({})
    await expectEnded(world, new RegExp(`^reconcile.failed: .*${reason.source}`))
    expect(world.writes()).toEqual([])
  })

  it.each([
    [1, /only matched by name/],
    [2, /Several live resources have its name/],
  ])('fails with the reason when %i live resources merely have its name', async (count, reason) => {
    const world = await createWorld(PROD)
    await world.declare([OURS])
    for (let made = 0; made < count; made++)
      await world.sandbox.claude.call('POST', '/v1/agents', { name: 'a', model: OURS.spec.model })
    await world.settled(await requestReconcile(asker(world), A))
    await expectEnded(world, new RegExp(`^reconcile.failed: .*${reason.source}`))
  })

  it('fails with the reason when its vault does not exist yet', async () => {
    const world = await createWorld(PROD)
    await world.declare([vault(), bearer('c', 'key')])
    await world.setSecret('key', 'a-supplied-value-0001')
    await world.settled(await requestReconcile(asker(world), at('credential', 'c')))
    await expectEnded(world, /^reconcile.failed: .*It waits for prod\/claude.vault\/team/)
  })

  it('is not called in sync on a read that lags our last write', async () => {
    const world = await drifted()
    await world.apply()
    world.sandbox.fault({ stale: true })
    await world.settled(await requestReconcile(asker(world), A))
    await expectEnded(world, /^reconcile.failed: .*before our last write/)
  })

  it('mends the rest of a target, and names what it could not, for that bundle', async () => {
    const world = await drifted([agent('b'), agent('c')])
    for (const name of ['b', 'c']) await archive(world, 'agent', name)
    await world.settled(await requestReconcile(asker(world), 'prod'))
    await expectEnded(
      world,
      /^reconcile.applied/,
      /^reconcile.failed: .*2 resources.*agent\/b: It was archived.*agent\/c/,
    )
    expect(world.events().find(({ subject }) => subject === 'prod').data).toMatchObject({
      bundle: 'default',
      actor: 'api:write',
    })
  })
})

describe('any other reconcile', () => {
  it('that finds nothing to do says so in the history, and alerts nobody', async () => {
    const world = await appliedWorld([OURS], PROD)
    const alerts = world.events().length
    await world.settled(await requestReconcile(asker(world), 'prod'))
    await expectEnded(world, /^reconcile.applied: It was already as declared/)
    expect(world.events()).toHaveLength(alerts)
  })

  it('whose write is refused fails once', async () => {
    const world = await drifted()
    world.sandbox.fault({ method: 'POST', path: /^\/v1\/agents/, status: 400 })
    await world.settled(await requestReconcile(asker(world), A))
    await expectEnded(world, /^reconcile.failed: Could not update it/)
  })

  it('waits for an earlier create that got no clear reply', async () => {
    const world = await createWorld(PROD)
    await world.declare([{ ...OURS, ...AUTO }])
    world.sandbox.fault({ method: 'POST', path: '/v1/agents', drop: 'before', times: 1 })
    await world.scan()
    await world.settled(await requestReconcile(asker(world), A))
    expect(await open(world)).toMatchObject([{ reason: expect.stringContaining('no clear reply') }])
    await world.declare([OURS])
    world.clock.advance(MINUTE)
    await world.scan()
    await expectEnded(world, /^reconcile.applied: Created/)
  })

  it('that is asked for during a pause is carried out', async () => {
    const world = await drifted()
    await pause(world.engine())
    await world.settled(await requestReconcile(asker(world), A))
    await expectEnded(world, /^reconcile.applied/)
  })

  it('that runs out of time goes on in a new message, and does not count as a try', async () => {
    const world = await drifted()
    await requestReconcile(asker(world), A)
    const [job] = world.runtime.queue.take(({ type }) => type === 'reconcile')
    const stop = new AbortController()
    world.sandbox.fault({ when: () => Boolean(stop.abort()), status: 500 })
    await runJob(world.engine({ signal: stop.signal }), job)
    expect(await open(world)).toMatchObject([{ state: 'queued' }])
    await world.settled({})
    await expectEnded(world, /^reconcile.applied/)
  })

  it('that throws holds up neither the next request nor the healing', async () => {
    const world = await drifted([agent('b', { system: 'Ours.' }), agent('c', { system: 'Ours.' }, AUTO)])
    for (const name of ['b', 'c']) await tamper(world, 'agent', name, { system: 'Theirs.' })
    for (const address of [A, at('agent', 'b')]) await requestReconcile(asker(world), address)
    const { bucket } = world.runtime
    const put = bucket.put.bind(bucket)
    let failures = 1
    bucket.put = (key, ...rest) =>
      key.startsWith('leases/') && failures-- > 0 ? Promise.reject(new Error('the bucket is down')) : put(key, ...rest)
    expect((await world.settled({})).errors).toEqual(['the bucket is down'])
    expect([await systemOf(world), await systemOf(world, 'b'), await systemOf(world, 'c')]).toEqual([
      'Theirs.',
      'Ours.',
      'Ours.',
    ])
    expect(await open(world)).toMatchObject([{ address: A, reason: 'the bucket is down.' }])
  })
})

describe('a request to rotate', () => {
  const keyed = () => appliedWorld([secret('key', RANDOM), vault(), bearer('c', 'key')])
  const generationOf = async (world: World, name = 'key') =>
    (await world.engine().ledger.read('bundles/default')).secrets.get(`default/secret/${name}`)?.generation

  it.each([
    ['is no longer declared', [vault()], /no longer declared/],
    ['is now only observed', [secret('key', RANDOM, { policy: { mode: 'observe' } })], /observe mode/],
    ['has come to need a person', [token('key')], /HALO_SESSION/],
  ])('fails with the reason when the secret %s', async (_, docs, reason) => {
    const world = await keyed()
    await requestRotation(asker(world), KEY)
    await world.declare(docs)
    await world.settled({})
    await expectEnded(world, new RegExp(`^rotation.failed: Could not rotate it: .*${reason.source}`))
    expect(await generationOf(world)).toBe(1)
  })

  it('fails once when its issuer refuses', async () => {
    const { world } = await rotatingWorld('oauth2')
    world.sandbox.fault({ path: '/oauth/token', status: 401 })
    await world.settled(await requestRotation(asker(world), KEY))
    await expectEnded(world, /^rotation.failed: Could not rotate it/)
  })

  it('follows a rename, and starts no second line of values', async () => {
    const world = await keyed()
    await requestRotation(asker(world), KEY)
    await world.declare([secret('new', RANDOM, { moved_from: 'key' }), vault(), bearer('c', 'new')])
    await world.settled({})
    await expectEnded(world, /^reconcile.applied: Sent a new value/, /^rotation.completed: Generation 2/)
    expect([await generationOf(world), (await heldBy(world, 'c')).token]).toEqual([
      undefined,
      await world.secret('new'),
    ])
  })

  it('that another rotation has overtaken says so, and issues nothing', async () => {
    const world = await keyed()
    await requestRotation(asker(world), KEY)
    await world.rotate('key')
    await expectEnded(world, /^rotation.completed: Generation 1 had already been replaced/)
    expect(await generationOf(world)).toBe(2)
  })

  it('that throws holds up neither the next request nor what is due', async () => {
    const names = ['stuck', 'asked', 'due']
    const world = await appliedWorld(
      names.map((name) => secret(name, { ...RANDOM, every: name === 'due' ? '1d' : '90d' })),
    )
    world.clock.advance(DAY)
    for (const name of ['stuck', 'asked']) await requestRotation(asker(world), { name })
    const mend = breakWrites(world, /^leases\/.*stuck/)
    await world.settled({})
    expect(await Promise.all(names.map((name) => generationOf(world, name)))).toEqual([1, 2, 2])
    expect(await open(world)).toMatchObject([{ address: 'default/secret/stuck', state: 'waiting' }])
    mend()
    await world.scan()
    expect([await generationOf(world, 'stuck'), await open(world)]).toEqual([2, []])
  })
})

describe('a request to revoke', () => {
  async function leaked() {
    const rig = await rotatingWorld('oauth2')
    const { world } = rig
    const value = await world.secret('key')
    expect(rig.accepts(value)).toBe(true)
    const { origin } = (await world.engine().declared.load()).secrets.get('default/secret/key')
    const renamed = (rest = { moved_from: 'key' }) =>
      secret('new', { issuer: { type: 'oauth2', ...origin.settings } }, rest)
    return {
      world,
      renamed,
      works: () => rig.accepts(value),
      ask: () => requestRevocation(asker(world), KEY, 'leaked'),
    }
  }
  const undeclare = (world: World) => world.declare([vault()])
  async function dropBundle(world: World) {
    await world.declare([vault()], 'other/main.yaml')
    await world.configure({ bundles: { other: { path: 'other', targets: ['prod'] } } })
  }

  describe.each([
    ['its secret is no longer declared', undeclare],
    ['its bundle is no longer configured', dropBundle],
  ])('when %s', (_, drop) => {
    it('is carried out, though its message was lost', async () => {
      const { world, works, ask } = await leaked()
      await ask()
      world.runtime.queue.take()
      await drop(world)
      await world.scan()
      expect(works()).toBe(false)
      await expectEnded(world, /^rotation.completed: The value is revoked/)
    })

    it('is accepted', async () => {
      const { world, works, ask } = await leaked()
      await drop(world)
      await world.settled(await ask())
      expect(works()).toBe(false)
    })
  })

  it('follows a rename, and replaces the value under the new name', async () => {
    const { world, works, ask, renamed } = await leaked()
    await ask()
    await world.declare([renamed()])
    await world.settled({})
    expect([works(), world.sandbox.issuers.live()]).toEqual([false, [await world.secret('new')]])
    await expectEnded(world, /^rotation.completed: Generation 2 is current, because its value was revoked/)
  })

  it('follows a rename whose `moved_from` has been taken out again', async () => {
    const { world, works, ask, renamed } = await leaked()
    await ask()
    const jobs = world.runtime.queue.take()
    await world.declare([renamed()])
    await scanNow(world.engine())
    await world.declare([renamed({})])
    await world.runtime.queue.send(jobs)
    await world.settled({})
    expect(works()).toBe(false)
  })

  it('is carried out under the old name when the store refuses the rename', async () => {
    const { world, works, ask, renamed } = await leaked()
    await ask()
    await world.declare([renamed()])
    world.runtime.secrets.stage = () => Promise.reject(new Error('the store is down'))
    await world.settled({})
    expect(works()).toBe(false)
  })

  it('alerts with what is left for a person to do', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], { secrets: { key: 'a-supplied-value-0001' } })
    await world.settled(await requestRevocation(asker(world), KEY, 'leaked'))
    await expectEnded(world, /^rotation.failed: The value is barred.*wherever it is accepted.*secret set key/)
    expect(world.events().find(({ type }) => type === 'driftwarden.rotation.failed').data).toMatchObject({
      action: 'revoke',
      severity: 'critical',
    })
  })

  it('that must wait alerts once, and is stopped by no pause, backoff or time limit', async () => {
    const { world, works, ask } = await leaked()
    await ask()
    const mend = breakWrites(world, /^leases\/secrets/)
    await world.settled({})
    world.clock.advance(2 * DAY)
    await pause(world.engine())
    for (const _ of [1, 2]) await world.scan()
    mend()
    await world.scan()
    expect(works()).toBe(false)
    await expectEnded(world, /^rotation.completed/, /^rotation.failed: The request to revoke it waits/)
  })

  it('goes before a rotation that was asked for earlier, and is kept waiting', async () => {
    const world = await appliedWorld([secret('busy', RANDOM), secret('key', RANDOM)])
    await requestRotation(asker(world), { name: 'busy' })
    await requestRevocation(asker(world), KEY, 'leaked')
    const askedAt = world.clock.now().toISOString()
    const terms = { name: 'secrets/default/secret/busy', requestMs: 30 * SECOND }
    await withLease(world.engine(), terms, () => world.settled({}))
    const { secrets } = await world.engine().ledger.read('bundles/default')
    expect(secrets.get('default/secret/key')).toMatchObject({ generation: 2, changedAt: askedAt })
  })
})
