import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { RemoteError } from '../../shared/core/errors.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import { planRecovery, recover } from '../../shared/usecases/commands/recover.ts'
import { requestReconcile } from '../../shared/usecases/commands/request.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import { rotatingWorld } from '../rotation/issuers.ts'
import {
  AUTO,
  active,
  agent,
  archive,
  at,
  bearer,
  brief,
  credential,
  heldBy,
  secret,
  vault,
} from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'
import { keyOf, overwrite, recovered, textOf } from './damaged-pages.ts'

const PAGE = 'targets/prod'
const CREDENTIAL = at('credential', 'c')
const [OLD, NEW] = ['canary-old-value', 'canary-new-value']
const ALONE = { versions: false }

const applied = (docs: object[] = [agent('a'), vault(), bearer('c', 'key')]) =>
  appliedWorld(docs, { targets: ['prod'], secrets: { key: OLD } })
const evidenceIn = ({ bindings }) =>
  Object.fromEntries(bindings.map(({ address, evidence }) => [address.split('/').at(-1), evidence]))
const addresses = (list) => list.map(({ address }) => address)

it('finds nothing to recover in a sound ledger, and planning writes nothing', async () => {
  const world = await applied()
  const { length } = world.runtime.bucket.puts
  expect(await planRecovery(world.engine())).toMatchObject({ pages: [], bindings: [], unbound: [], failures: [] })
  overwrite(world, PAGE, '')
  await planRecovery(world.engine())
  expect([world.runtime.bucket.puts.length, world.writes()]).toEqual([length, []])
})

it('refuses an address that nothing has', async () => {
  await expect(planRecovery((await applied()).engine(), { address: 'prd' })).rejects.toThrow('nothing has the address')
})

describe('a damaged target page', () => {
  it('is kept, rebuilt from the newest version that parses with no question, and audited', async () => {
    const world = await applied()
    const id = await world.idOf(CREDENTIAL)
    overwrite(world, PAGE, 'garbage')
    world.runtime.bucket.kept.get(keyOf(PAGE)).unshift(Buffer.from('garbage'))
    const { plan, pages, unconfirmed, remaining } = await recovered(world)
    expect(evidenceIn(plan)).toEqual({ a: 'ledger', team: 'ledger', c: 'ledger' })
    expect([unconfirmed, remaining, world.writes(), await world.idOf(CREDENTIAL)]).toEqual([[], [], [], id])
    expect(textOf(world, pages[0].copy)).toBe('garbage')
    expect((await world.engine().ledger.names()).filter((name) => name.includes('damaged'))).toEqual([])
    const { events } = await history(world.engine(), { address: 'prod', limit: 20 })
    expect(events.filter(({ data }) => data.message.includes(pages[0].copy))).toMatchObject([
      { type: 'driftwarden.audit', data: { action: 'recover', actor: 'tester' } },
    ])
  })

  it('with no earlier version is rebuilt from `id:` and names, and a marker proves nothing', async () => {
    const world = await applied()
    await world.declare([agent('a', {}, { id: await world.idOf(at('agent', 'a')) }), vault(), bearer('c', 'key')])
    overwrite(world, PAGE, '', ALONE)
    const { plan, unconfirmed } = await recovered(world)
    expect(evidenceIn(plan)).toEqual({ a: 'id', team: 'name', c: 'name' })
    expect(addresses(unconfirmed)).toEqual([CREDENTIAL])
    await world.setSecret('key', NEW)
    expect(await heldBy(world, 'c')).toEqual({ token: OLD })

    expect((await recovered(world, [CREDENTIAL])).remaining).toEqual([])
    expect(await heldBy(world, 'c')).toEqual({ token: NEW })
  })

  it('that is cut short gives up the bindings before the cut', async () => {
    const world = await applied()
    const text = textOf(world, keyOf(PAGE))
    overwrite(world, PAGE, text.slice(0, text.indexOf(CREDENTIAL) + 60), ALONE)
    expect(evidenceIn(await planRecovery(world.engine()))).toEqual({ a: 'ledger', team: 'ledger', c: 'name' })
  })

  it('does not take over, unconfirmed, a vault that a secret would then be put in', async () => {
    const world = await applied([vault()])
    await world.declare([vault(), bearer('c', 'key', AUTO)])
    overwrite(world, PAGE, '', ALONE)
    const { plan, unconfirmed } = await recovered(world)
    expect([addresses(unconfirmed), addresses(plan.unbound)]).toEqual([[at('vault', 'team')], [CREDENTIAL]])
    expect(active(world, 'credentials')).toEqual([])
  })

  it('does not bind another resource than the one that was confirmed', async () => {
    const world = await applied()
    const [vaultId, id] = (await world.idOf(CREDENTIAL)).split('/')
    overwrite(world, PAGE, '', ALONE)
    const plan = await planRecovery(world.engine())
    const path = `/v1/vaults/${vaultId}/credentials`
    await world.sandbox.claude.call('POST', `${path}/${id}/archive`)
    const auth = { type: 'static_bearer', mcp_server_url: 'https://c.example.com/mcp', token: 'theirs' }
    await world.sandbox.claude.call('POST', path, { display_name: 'c', auth })
    const { unconfirmed } = await world.settled(await recover(world.engine(), plan, new Set([CREDENTIAL])))
    expect([addresses(unconfirmed), await heldBy(world, 'c')]).toEqual([[CREDENTIAL], { token: 'theirs' }])
  })

  it('names what several resources could be, and binds none of them', async () => {
    const world = await applied([agent('a')])
    await world.sandbox.claude.call('POST', '/v1/agents', { name: 'a', model: 'claude-opus-4-7' })
    overwrite(world, PAGE, '', ALONE)
    const { plan, bound } = await recovered(world)
    expect([plan.unbound, bound]).toMatchObject([[{ blocked: true, reason: expect.stringContaining('`id:`') }], []])
  })

  it('stays as it is while its target cannot be read', async () => {
    const world = await applied()
    overwrite(world, PAGE, '')
    world.sandbox.fault({ path: /agents/, status: 403 })
    const { pages, failures, remaining } = await recovered(world)
    expect([pages, addresses(failures), brief(remaining)]).toEqual([[], ['prod'], ['unreadable prod']])
    expect(textOf(world, keyOf(PAGE))).toBe('')
  })

  it.each([
    ['goes on without versions that it may not read', 403, true],
    ['is not rebuilt from less because of an outage', 503, false],
  ])('%s', async (_name, status, goesOn) => {
    const world = await applied()
    overwrite(world, PAGE, '')
    world.runtime.bucket.versions = () => {
      throw new RemoteError('Could not read earlier versions', status)
    }
    const planning = expect(planRecovery(world.engine(), { address: 'prod' }))
    if (goesOn) await planning.resolves.toMatchObject({ pages: [{ refusal: 'Could not read earlier versions' }] })
    else await planning.rejects.toThrow('Could not read earlier versions')
  })

  it('prunes nothing, and repeats no request, on the word of an earlier version', async () => {
    const kept = [...'bcdef'].map((name) => agent(name))
    const world = await applied([agent('a', {}, { policy: { mode: 'auto', prune: true } }), ...kept])
    await world.declare(kept)
    await world.scan()
    await requestReconcile(world.engine(), 'prod')
    const stale = Buffer.from(textOf(world, keyOf(PAGE)))
    await world.settled(await forget(world.engine(), at('agent', 'a')))
    overwrite(world, PAGE, '')
    world.runtime.bucket.kept.set(keyOf(PAGE), [stale])

    await recovered(world)
    world.clock.advance(HOUR)
    expect([brief(await world.drift()), active(world, 'agents').length]).toEqual([['orphaned a'], 6])
    expect(world.events().filter(({ type }) => type === 'driftwarden.reconcile.failed')).toMatchObject([
      { subject: 'prod', data: { message: expect.stringContaining('ask again') } },
    ])
  })

  it('keeps the old value working for a match that is unconfirmed, even one with no marker', async () => {
    const { world, accepts, held, liveCount } = await rotatingWorld('http')
    const [old] = held()
    overwrite(world, 'targets/gateway', '', ALONE)
    expect(addresses((await recovered(world)).unconfirmed)).toEqual(['gateway/pistra.secret/KEY'])
    await world.rotate('key')
    world.clock.advance(2 * HOUR)
    await world.scan()
    expect([held()[2], accepts(old)]).toEqual([old, true])

    await recovered(world, ['gateway/pistra.secret/KEY'])
    world.clock.advance(HOUR)
    await world.scan()
    expect([held()[2], liveCount()]).toEqual([await world.secret('key'), 1])
  })
})

describe('a target page that was lost', () => {
  it('comes back from its last version', async () => {
    const world = await applied()
    overwrite(world, PAGE, undefined)
    const { plan, unconfirmed, remaining } = await recovered(world)
    expect([plan.pages, unconfirmed, remaining]).toMatchObject([[{ state: 'lost' }], [], []])
  })

  it('has its name matches vouched for by an older version, after a scan has written a new page', async () => {
    const world = await applied()
    overwrite(world, PAGE, undefined)
    await world.scan()
    expect(evidenceIn((await recovered(world)).plan)).toEqual({ a: 'ledger', team: 'ledger', c: 'ledger' })
    await world.setSecret('key', NEW)
    expect(await heldBy(world, 'c')).toEqual({ token: NEW })
  })

  it('has only the selected part taken over', async () => {
    const world = await applied()
    overwrite(world, PAGE, undefined, ALONE)
    expect(addresses((await recovered(world, [], { address: 'prod/claude.agent' })).bound)).toEqual([at('agent', 'a')])
    expect(evidenceIn(await planRecovery(world.engine()))).toEqual({ team: 'name', c: 'name' })
  })
})

it('moves a restored page on to what was made anew since, and leaves what was archived as archived', async () => {
  const world = await applied([agent('a'), agent('b', {}, AUTO), vault(), bearer('c', 'key')])
  const backup = textOf(world, keyOf(PAGE))
  await archive(world, 'agent', 'a')
  await archive(world, 'vault', 'team')
  await world.apply({ recreate: true })
  await archive(world, 'agent', 'b')
  const id = await world.idOf(CREDENTIAL)
  overwrite(world, PAGE, backup, ALONE)

  const { remaining } = await recovered(world, [CREDENTIAL])
  expect([brief(remaining), await world.idOf(CREDENTIAL)]).toEqual([['blocked b', 'missing b'], id])
  expect(active(world, 'agents')).toHaveLength(1)
})

describe('a refresh token that was sent', () => {
  const oauth = (name: string) =>
    credential(name, {
      type: 'mcp_oauth',
      mcp_server_url: `https://${name}.example.com/mcp`,
      access_token: { secret: 'key' },
      refresh: {
        client_id: 'ours',
        refresh_token: { secret: 'refresh' },
        token_endpoint: 'https://auth.example.com/token',
        token_endpoint_auth: { type: 'none' },
      },
    })
  const secrets = { key: OLD, refresh: 'canary-refresh-token' }
  const granted = () => appliedWorld([vault(), oauth('c'), secret('refresh')], { targets: ['prod'], secrets })

  it('is not sent again once both its pages are gone', async () => {
    const world = await granted()
    for (const page of [PAGE, 'bundles/default']) overwrite(world, page, '', ALONE)
    await recovered(world, [CREDENTIAL])
    await world.scan()
    const sent = JSON.stringify(world.writes())
    expect([sent.includes(OLD), sent.includes(secrets.refresh)]).toEqual([true, false])
  })

  it('is not given to a new credential, where only an undeclared one tells of it', async () => {
    const world = await granted()
    await world.declare([vault(), oauth('other'), secret('refresh')])
    overwrite(world, PAGE, '', ALONE)
    await recovered(world, [at('vault', 'team')])
    expect((await world.apply()).outcomes).toMatchObject([{ error: expect.stringContaining('may be spent') }])
  })
})

describe('a damaged bundle page', () => {
  it('is replaced by its earlier version', async () => {
    const world = await applied()
    const { secrets } = await world.engine().ledger.read('bundles/default')
    overwrite(world, 'bundles/default', '')
    await world.scan()
    expect((await recovered(world, [], { address: 'default' })).remaining).toEqual([])
    expect([(await world.engine().ledger.read('bundles/default')).secrets, world.writes()]).toEqual([secrets, []])
  })

  it('is replaced by an empty page where there is none', async () => {
    const world = await applied()
    overwrite(world, 'bundles/default', '{"format":2}', ALONE)
    const { pages } = await recovered(world)
    expect(pages).toMatchObject([{ name: 'bundles/default', earlier: undefined, salvaged: 0 }])
    expect(textOf(world, pages[0].copy)).toBe('{"format":2}')
    expect(brief((await world.scan()).remaining)).toEqual([])
  })
})

it('mends the page of a target that is no longer configured', async () => {
  const world = await applied()
  overwrite(world, 'targets/former', '')
  expect(brief((await world.scan()).remaining)).toEqual(['unreadable former'])
  expect((await recovered(world)).remaining).toEqual([])
})
