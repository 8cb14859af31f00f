import { expect, it } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { scanTargets } from '../../shared/engine/scan-target.ts'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { revoke } from '../../shared/usecases/commands/change-secret.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { get } from '../../shared/usecases/queries/get.ts'
import {
  AUTO,
  agent,
  at,
  bearer,
  brief,
  credential,
  MODEL,
  read,
  secret,
  tamper,
  vault,
} from '../support/declarations.ts'
import { appliedWorld } from '../support/world.ts'

// Each world also fails its test if the value reaches the bucket, a log, an alert or a result.

const VALUE = 'correct horse battery staple'
const WORKER = at('agent', 'worker')
const leaking = (rest = {}) =>
  appliedWorld([agent('worker', { system: 'Help.' }, rest), vault(), bearer('c', 'key')], { secrets: { key: VALUE } })

it('masks our own value in a prompt, and says that it leaked', async () => {
  const world = await leaking()
  await tamper(world, 'agent', 'worker', { system: `Help. Use ${VALUE}, twice: ${VALUE}` })
  const planned = await world.plan()
  expect(planned.steps[0].changes).toMatchObject([{ live: 'Help. Use [redacted], twice: [redacted]' }])
  expect((await world.scan()).remaining).toMatchObject([
    {
      address: 'default/secret/key',
      severity: 'critical',
      message: expect.stringContaining(`found in the text of ${WORKER}`),
    },
    { address: WORKER, severity: 'critical', changes: [{ live: 'Help. Use [redacted], twice: [redacted]' }] },
  ])
})

it('keeps the finding after the heal, until the value is revoked', async () => {
  const world = await appliedWorld([agent('worker', {}, AUTO), secret('key', { issuer: { type: 'random' } })])
  await world.rotate('key')
  await tamper(world, 'agent', 'worker', { system: await world.secret('key') })
  expect(brief((await world.scan()).remaining)).toEqual(['unhealthy key'])
  expect((await read(world, 'agent', 'worker')).system).toBeNull()
  await revoke(world.engine(), { name: 'key' }, 'leaked')
  expect(await world.drift()).toEqual([])
})

it('finds it in a key, in a name, and where a long text would be cut', async () => {
  const world = await leaking(AUTO)
  await tamper(world, 'agent', 'worker', { metadata: { [VALUE]: 'x' }, system: `${'x'.repeat(7990)}${VALUE}` })
  await world.sandbox.claude.call('POST', '/v1/agents', { name: `${'x'.repeat(85)}${VALUE}`, model: MODEL })
  await world.scan()
  expect(world.runtime.bucket.text()).toContain('[redacted]')
  expect(world.runtime.bucket.text()).not.toContain('correct')
})

it('finds a field of a JSON value that someone put straight into the store, and not the URL beside it', async () => {
  const auth = {
    type: 'static_bearer',
    mcp_server_url: 'https://c.example.com/mcp',
    token: { secret: 'key', key: 'v' },
  }
  const world = await appliedWorld([agent('worker'), vault(), credential('c', auth)], { secrets: { key: '{"v":"x"}' } })
  const docs = 'https://docs.example.com/start'
  await world.runtime.secrets.stage('bundles/default/key', 'theirs', new Secret(JSON.stringify({ v: VALUE, docs })))
  await world.runtime.secrets.promote('bundles/default/key', 'theirs')
  await tamper(world, 'agent', 'worker', { system: `${VALUE} ${docs}` })
  const { remaining } = await world.scan()
  expect(remaining.at(-1).changes).toMatchObject([{ live: `[redacted] ${docs}` }])
})

it('reads no value of a bundle to do so', async () => {
  const world = await leaking()
  await tamper(world, 'agent', 'worker', { system: VALUE })
  const { secrets } = world.runtime
  const [read, locations] = [secrets.read.bind(secrets), []]
  secrets.read = (location, version) => locations.push(location) && read(location, version)
  await scanTargets(world.engine(), (await world.engine().declared.config()).targets.values())
  expect(locations).toEqual(['config/targets/_digest-key'])
  expect(world.runtime.bucket.text()).toContain('has leaked into its text')
})

it('goes on finding it once the key of the digests has been lost', async () => {
  const world = await leaking()
  world.runtime.secrets.secrets.delete('config/targets/_digest-key')
  await tamper(world, 'agent', 'worker', { system: VALUE })
  expect((await world.scan()).remaining.map(({ severity }) => severity)).toEqual(['critical', 'critical'])
})

it('keeps it out of files, and out of what get prints', async () => {
  const world = await leaking()
  await tamper(world, 'agent', 'worker', { system: VALUE })
  await expect(accept(world.engine(), { dir: world.dir, address: WORKER })).rejects.toThrow(
    'holds a value of default/secret/key',
  )
  const versions = await get(world.engine(), { query: 'agent-versions', argument: WORKER })
  expect(JSON.stringify(versions)).toContain('"system":"[redacted]"')

  await world.sandbox.claude.call('POST', '/v1/agents', { name: 'stray', model: MODEL, system: VALUE })
  const { skipped } = await importTarget(world.engine(), { dir: world.dir, target: 'prod' })
  expect(skipped).toMatchObject([{ reason: expect.stringContaining('holds a value of default/secret/key') }])
})
