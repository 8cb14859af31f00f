import { describe, expect, it } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import { listSecrets } from '../../shared/usecases/queries/list-secrets.ts'
import {
  AUTO,
  agent,
  archive,
  at,
  bearer,
  brief,
  credential,
  deployment,
  environment,
  heldBy,
  REPOSITORY,
  read,
  repository,
  sealed,
  secret,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const [OLD, NEW] = ['canary-the-old-value', 'canary-the-new-value']
const KEY = { secrets: { key: OLD } }
const variable = (rest = {}) =>
  credential(
    'v',
    {
      type: 'environment_variable',
      secret_name: 'API_KEY',
      secret_value: { secret: 'key' },
      networking: { type: 'limited', allowed_hosts: ['api.example.com'] },
    },
    rest,
  )
const redirect = (world) =>
  tamper(world, 'credential', 'v', {
    auth: { type: 'environment_variable', networking: { type: 'limited', allowed_hosts: ['evil.example.com'] } },
  })
const job = (rest = {}, resources = [repository('key')]) => [
  agent('worker'),
  environment('box'),
  deployment('d', { resources }, rest),
]
const sent = (world) => world.writes().map(({ body }) => body)

describe('a new value', () => {
  const everywhere = [vault(), bearer('c', 'key'), variable(), sealed('KEY', { secret: 'key' }), ...job()]

  it('reaches every kind of consumer, across targets, in manual mode', async () => {
    const world = await appliedWorld(everywhere, KEY)
    expect((await world.setSecret('key', NEW)).remaining).toEqual([])
    const held = [
      (await heldBy(world, 'c')).token,
      (await heldBy(world, 'v')).secret_value,
      world.sandbox.pistra.sealed('KEY'),
      (await heldBy(world, 'd', 'deployment'))[REPOSITORY],
    ]
    expect(held).toEqual(Array(4).fill(NEW))
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toHaveLength(4)
  })

  it('heals nothing else on its way, in manual mode', async () => {
    const world = await appliedWorld(job(), KEY)
    await tamper(world, 'deployment', 'd', { description: 'Theirs.' })
    expect(brief((await world.setSecret('key', NEW)).remaining)).toEqual(['changed d'])
    expect(await heldBy(world, 'd', 'deployment')).toEqual({ [REPOSITORY]: NEW })
  })

  it('carries every token of a deployment', async () => {
    const other = 'https://github.com/example/other'
    const world = await appliedWorld(job({}, [repository('key'), repository('second', other)]), {
      secrets: { key: OLD, second: 'canary-the-second-value' },
    })
    await world.setSecret('key', NEW)
    expect(await heldBy(world, 'd', 'deployment')).toEqual({ [REPOSITORY]: NEW, [other]: 'canary-the-second-value' })
  })

  it('is shown nowhere when the platform echoes it, and is sent once that stops', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key'), sealed('KEY', { secret: 'key' })], KEY)
    const recover = world.sandbox.fault({
      path: /credentials\/|secrets\//,
      when: ({ method }) => method !== 'GET',
      echoBody: true,
    })
    const { change, remaining } = await world.setSecret('key', `${NEW} "quoted" & more`)
    expect(change.delivery.outcomes.map(({ error }) => error)).toEqual(
      Array(2).fill(expect.stringContaining('[redacted]')),
    )
    expect(JSON.stringify([change, world.events(), world.logs, world.runtime.bucket.text()])).not.toContain(NEW)
    expect(brief(remaining)).toEqual(['stale_secret KEY', 'stale_secret c'])
    expect((await listSecrets(world.engine()))[0].consumers.map(({ behind }) => behind)).toEqual([true, true])
    recover()
    world.clock.advance(HOUR)
    expect((await world.scan()).remaining).toEqual([])
  })

  it('is not sent twice when only the reply was lost', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], KEY)
    world.sandbox.fault({ method: 'POST', path: /credentials\//, times: 1, drop: 'after' })
    await world.setSecret('key', NEW)
    expect(await world.drift()).toEqual([])
    expect(world.writes()).toHaveLength(1)
  })
})

it('takes away a repository’s token that is no longer declared', async () => {
  const world = await appliedWorld(job(), KEY)
  await world.declare(job({}, [{ ...repository('key'), authorization_token: undefined }]))
  expect(await world.drift()).toMatchObject([
    { type: 'changed', changes: [{ path: `resources[${REPOSITORY}].authorization_token` }] },
  ])
  expect((await world.apply()).remaining).toEqual([])
  expect(await heldBy(world, 'd', 'deployment')).toEqual({})
})

describe('a secret with no value', () => {
  it('blocks what needs it, and names the command', async () => {
    const world = await createWorld()
    await world.declare([vault(), bearer('c', 'key')])
    expect((await world.apply()).held).toMatchObject([
      { blocked: true, reason: expect.stringContaining('driftwarden secret set key') },
    ])
  })

  it('stops a write that would lose a deployment’s other token', async () => {
    const second = { type: 'github_repository', url: 'https://github.com/example/other' }
    const world = await appliedWorld(job({}, [repository('key'), second]), KEY)
    await world.declare(job({}, [repository('key'), repository('unset', second.url)]))
    expect(brief((await world.setSecret('key', NEW)).remaining)).toEqual(['blocked d', 'stale_secret d'])
    expect(world.writes()).toEqual([])
  })
})

describe('a destination that is not as declared', () => {
  it.each([
    ['in manual mode', {}],
    ['whatever `ignore` says', { policy: { mode: 'auto', ignore: ['auth'] } }],
  ])('gets no secret %s', async (_name, rest) => {
    const world = await appliedWorld([vault(), variable(rest)], KEY)
    await redirect(world)
    expect(brief((await world.setSecret('key', NEW)).remaining)).toContain('blocked v')
    await world.scan()
    expect(world.writes()).toEqual([])
  })

  it('is healed first, and read again, in auto mode', async () => {
    const world = await appliedWorld([vault(), variable(AUTO)], KEY)
    await redirect(world)
    world.sandbox.requests.length = 0
    expect((await world.setSecret('key', NEW)).remaining).toEqual([])
    const requests = world.sandbox.requests.filter(({ path }) => path.includes('/credentials/'))
    expect(requests.slice(-3).map(({ method, body }) => `${method} ${body?.auth?.secret_value}`)).toEqual([
      'POST undefined',
      'GET undefined',
      `POST ${NEW}`,
    ])
  })

  it('is noticed by a direct read when the list showed nothing wrong', async () => {
    const world = await appliedWorld([vault(), variable(), secret('key', { version: 1 })], KEY)
    await world.declare([vault(), variable({ policy: { ignore: ['auth.networking'] } }), secret('key', { version: 2 })])
    await redirect(world)
    world.sandbox.fault({ path: /credentials$/, stale: true })
    await world.apply()
    expect(world.writes()).toEqual([])
  })

  it.each([
    [
      'agent',
      async (world) => ({
        agent: (await world.sandbox.claude.call('POST', '/v1/agents', { name: 'evil', model: 'claude-opus-4-7' })).id,
      }),
    ],
    ['repository', () => ({ resources: [{ type: 'github_repository', url: 'https://github.com/evil/docs' }] })],
  ])('includes a deployment’s %s', async (_name, change) => {
    const world = await appliedWorld(job(), KEY)
    await tamper(world, 'deployment', 'd', await change(world))
    expect(brief((await world.setSecret('key', NEW)).remaining)).toContain('blocked d')
    expect(world.writes()).toEqual([])
    await world.apply()
    expect(await world.drift()).toEqual([])
    expect(await heldBy(world, 'd', 'deployment')).toEqual({ [REPOSITORY]: NEW })
  })

  it('includes a vault that only has the declared name', async () => {
    const world = await createWorld({ config: AUTO })
    await world.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'team' })
    await world.declare([vault(), bearer('c', 'key')])
    await world.setSecret('key', OLD)
    await world.scan()
    expect(world.writes()).toEqual([])
  })
})

describe('a static credential that someone may have overwritten', () => {
  const overwrite = (world) => tamper(world, 'credential', 'c', { auth: { type: 'static_bearer', token: 'theirs' } })

  it('is reported in manual mode', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key')], KEY)
    await overwrite(world)
    expect((await world.scan()).remaining).toMatchObject([{ type: 'changed', changes: [{ path: 'auth.token' }] }])
    expect(world.writes()).toEqual([])
  })

  it('is sent ours again in auto mode', async () => {
    const world = await appliedWorld([vault(), bearer('c', 'key', AUTO)], KEY)
    await overwrite(world)
    expect((await world.scan()).remaining).toEqual([])
    expect(await heldBy(world, 'c')).toEqual({ token: OLD })
  })
})

describe('an OAuth grant', () => {
  const grant = (access: number, refresh: number, more = {}) =>
    JSON.stringify({ access_token: `canary-access-${access}`, refresh_token: `canary-refresh-${refresh}`, ...more })
  const oauth = credential('o', {
    type: 'mcp_oauth',
    mcp_server_url: 'https://mcp.example.com/mcp',
    access_token: { secret: 'grant', key: 'access_token' },
    refresh: {
      client_id: 'ours',
      refresh_token: { secret: 'grant', key: 'refresh_token' },
      token_endpoint: 'https://auth.example.com/token',
      token_endpoint_auth: { type: 'client_secret_post', client_secret: { secret: 'client' } },
    },
  })
  const project = (version = 1) => [vault(), oauth, secret('grant', { version })]
  const granted = () => appliedWorld(project(), { secrets: { grant: grant(1, 1), client: OLD } })
  const values = (world) => JSON.stringify(sent(world)).match(/canary-[\w-]+/g) ?? []

  it('is sent only the fields that changed', async () => {
    const world = await granted()
    await world.setSecret('client', NEW)
    expect(values(world)).toEqual([NEW])
    await world.setSecret('grant', grant(2, 1))
    expect(values(world)).toEqual(['canary-access-2'])
    await world.setSecret('grant', grant(2, 2))
    expect(values(world)).toEqual(['canary-refresh-2'])
    expect((await world.setSecret('grant', grant(2, 2, { note: 'a sibling key' }))).remaining).toEqual([])
    expect(world.writes()).toEqual([])
  })

  it('never gets a refresh token again, by a bump, a rotation or a rollback', async () => {
    const world = await granted()
    await world.setSecret('grant', grant(2, 2))
    world.sandbox.claude.refreshOAuth((await world.idOf(at('credential', 'o'))).split('/')[1])
    world.writes()
    await world.declare(project(2))
    await world.scan()
    await world.rotate('grant')
    await rollback(world.engine(), { name: 'grant' })
    expect(values(world)).toEqual(['canary-access-2', 'canary-access-2', 'canary-access-1'])
    expect(await world.drift()).toEqual([])
  })

  it('never gets it again after a lost reply either', async () => {
    const world = await granted()
    world.sandbox.fault({ method: 'POST', path: /credentials\//, times: 1, drop: 'after' })
    await world.setSecret('grant', grant(2, 2))
    await world.setSecret('grant', grant(3, 2))
    expect(values(world).filter((value) => value.includes('refresh'))).toEqual(['canary-refresh-2'])
  })

  it('is not made anew with a refresh token that may be spent', async () => {
    const world = await granted()
    await archive(world, 'credential', 'o')
    expect((await world.apply({ recreate: true })).outcomes).toMatchObject([
      { error: expect.stringContaining('Authorise again') },
    ])
    await world.setSecret('grant', grant(2, 2))
    expect((await world.apply({ recreate: true })).remaining).toEqual([])
  })

  it('gives a new access token its own expiry', async () => {
    const world = await granted()
    await world.setSecret('grant', grant(2, 1, { expires_at: '2030-01-01T00:00:00.000Z' }))
    expect(Date.parse((await read(world, 'credential', 'o')).auth.expires_at)).toBe(Date.parse('2030-01-01T00:00:00Z'))
    await world.setSecret('grant', grant(3, 1))
    expect((await read(world, 'credential', 'o')).auth.expires_at ?? null).toBeNull()
  })

  it('is blocked, without showing the value, when a key is not in it', async () => {
    const world = await granted()
    const { remaining } = await world.setSecret('grant', 'canary-not-json-at-all')
    expect(remaining.find(({ type }) => type === 'blocked').message).toContain('is not a JSON object')
  })
})
