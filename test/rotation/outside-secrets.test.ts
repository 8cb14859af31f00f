import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { HOUR } from '../../shared/core/duration.ts'
import { noticeSecrets } from '../../shared/engine/notice-secrets.ts'
import { SecretsManagerStore } from '../../shared/runtime/aws/secret-store.ts'
import { brief, secret } from '../support/declarations.ts'
import { awsEnvironment, clientSettings } from '../support/moto.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

const ARN = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:team/key-AbCdEf'
const VERSION = '11111111-1111-1111-1111-111111111111'

/** A Secrets Manager in which each of `names` has one version. `refuse` gives the error for a call, if any. */
async function secretsManager(world: World, names: string[], refuse: (operation: string) => string | false) {
  const time = world.clock.now().getTime() / 1000
  const labels = { [VERSION]: ['AWSCURRENT'] }
  const replies = {
    ListSecrets: { SecretList: names.map((Name) => ({ Name, CreatedDate: time, SecretVersionsToStages: labels })) },
    DescribeSecret: { CreatedDate: time, VersionIdsToStages: labels },
    ListSecretVersionIds: { Versions: [{ VersionId: VERSION, CreatedDate: time }] },
    GetSecretValue: { SecretString: 'canary-value-from-outside' },
  }
  const server = createServer(async (request, response) => {
    await text(request)
    const [, operation] = request.headers['x-amz-target'].split('.')
    const __type = refuse(operation)
    response.writeHead(__type ? 400 : 200).end(JSON.stringify(__type ? { __type, message: 'No.' } : replies[operation]))
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const endpoint = `http://127.0.0.1:${server.address().port}`
  for (const [name, value] of Object.entries(awsEnvironment(endpoint))) vi.stubEnv(name, value)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    server.close().closeAllConnections()
  })
  // The SDK's own tries wait in real time.
  const client = new SecretsManagerClient({ ...clientSettings(endpoint), maxAttempts: 1 })
  return new SecretsManagerStore(client, { prefix: 'driftwarden/test', clock: world.clock })
}

describe.each([
  ['name', 'team/key'],
  ['ARN', ARN],
])('an outside secret that is given by %s, and may not be read', (_, store) => {
  const other = secret('other', { issuer: { type: 'random' }, every: '1h' })

  async function worldWith(before: object[]) {
    const world = await appliedWorld([other, ...before], { targets: ['prod'] })
    const access = { denied: true }
    const refuse = (operation: string) => access.denied && operation !== 'ListSecrets' && 'AccessDeniedException'
    const outside = await secretsManager(world, ['team/key'], refuse)
    const own = world.runtime.secrets
    for (const method of ['current', 'versions', 'read', 'stage', 'promote']) {
      const ours = own[method].bind(own)
      own[method] = (location, ...rest) =>
        location === store ? outside[method](location, ...rest) : ours(location, ...rest)
    }
    const sweep = own.sweep.bind(own)
    own.sweep = async (locations) =>
      new Map([...(await sweep(locations.filter((one) => one !== store))), ...(await outside.sweep(locations))])
    return { world, access }
  }
  const unreadable = {
    address: 'default/secret/kept',
    type: 'unreadable',
    message: expect.stringMatching(/outsideSecrets/),
  }

  it.each([
    ['is new', [], {}],
    ['has an issuer', [], { issuer: { type: 'random' } }],
    ['is to move there', [secret('kept', { issuer: { type: 'random' } })], {}],
  ])('is a finding that names the parameter when it %s, and the others rotate', async (_, before, spec) => {
    const { world } = await worldWith(before)
    await world.declare([other, secret('kept', { ...spec, store })])
    const old = await world.secret('other')
    world.clock.advance(HOUR)
    const { errors, remaining } = await world.scan()
    expect(errors).toEqual([])
    expect(remaining).toContainEqual(expect.objectContaining(unreadable))
    expect(await world.secret('other')).not.toBe(old)
    await expect(world.plan()).resolves.toBeDefined()
  })

  it('is a finding for just as long as the grant is missing', async () => {
    const { world, access } = await worldWith([])
    await world.declare([other, secret('kept', { store })])
    for (const denied of [true, false, true, false]) {
      access.denied = denied
      expect(brief((await world.scan()).remaining)).toEqual(denied ? ['unreadable kept'] : [])
    }
  })
})

it('records 200 new secrets in one sweep, at 50 listings of versions a second', async () => {
  const world = await createWorld({ targets: ['prod'] })
  const names = Array.from({ length: 200 }, (_, index) => `key-${index}`)
  await world.declare(names.map((name) => secret(name, {})))
  const listings = new Map<number, number>()
  let throttled = 0
  const stored = names.map((name) => `driftwarden/test/bundles/default/${name}`)
  const secrets = await secretsManager(world, stored, (operation) => {
    if (operation !== 'ListSecretVersionIds') return false
    const second = Math.floor(world.clock.now().getTime() / 1000)
    listings.set(second, (listings.get(second) ?? 0) + 1)
    return listings.get(second) > 50 && ++throttled > 0 && 'ThrottlingException'
  })
  const engine = world.engine({ runtime: { ...world.runtime, secrets } })
  const records = await noticeSecrets(engine, await engine.declared.load(), { bundles: ['default'] })
  expect(throttled).toBeGreaterThan(0)
  expect([...records.values()].filter(({ current }) => current === VERSION)).toHaveLength(200)
})
