import { expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import { Secret } from '../../shared/core/secret.ts'
import { pause, resume } from '../../shared/usecases/commands/controls.ts'
import { incidentWorld, STRANGER } from '../incidents/rig.ts'
import { agent, deployment, environment, REPOSITORY, repository, secret } from '../support/declarations.ts'
import { ENDPOINT } from '../support/world.ts'

const issuer = {
  type: 'oauth2',
  token_url: `${ENDPOINT}/oauth/token`,
  revocation_url: `${ENDPOINT}/oauth/revoke`,
  client_id: KEYS.oauthClientId,
  client_secret: { secret: 'client' },
}
const ELSEWHERE = 'https://github.com/example/elsewhere'
const DECLARED = [
  agent('worker'),
  agent('helper'),
  agent('lead', { multiagent: { type: 'coordinator', agents: [{ ref: 'worker' }] } }),
  environment('box'),
  environment('open'),
  secret('token', { issuer, overlap: '5m' }),
  deployment('nightly', { resources: [repository('token')] }),
]

async function setUp(docs = DECLARED) {
  const world = await incidentWorld([agent('worker')])
  await world.setSecret('client', KEYS.oauthClientSecret)
  await world.declare(docs)
  await world.apply()
  const path = `/v1/deployments/${world.named('deployments', 'nightly').id}`
  return {
    ...world,
    first: await world.secret('token'),
    run: async () => (await world.claude.call('POST', `${path}/run`)).session_id,
    change: (body: object) => world.claude.call('POST', path, body),
    heldBy: (id: string, url = REPOSITORY) => world.claude.secretsOf(id)[url],
    async scanAfter(minutes: number) {
      world.clock.advance(minutes * MINUTE)
      return (await world.scan()).remaining
    },
  }
}

it('sends a new token to the running and idle sessions of our deployment, once, before the old one is revoked', async () => {
  const world = await setUp()
  const [running, idle] = [await world.run(), await world.run()]
  world.sessions.finish(idle)
  const theirs = await world.start('worker', {
    resources: [{ type: 'github_repository', url: REPOSITORY, authorization_token: 'own' }],
  })
  await world.rotate('token')
  const second = await world.secret('token')
  expect([running, idle, theirs].map((id) => world.heldBy(id))).toEqual([second, second, undefined])
  expect(world.sandbox.issuers.live()).toEqual([world.first, second])

  const before = world.sandbox.requests.length
  expect(await world.scanAfter(6)).toEqual([])
  expect(world.sandbox.issuers.live()).toEqual([second])
  expect(world.sandbox.requests.slice(before).filter(({ path }) => path.includes('/sessions'))).toEqual([])
})

it('keeps the old token alive, and says so, for as long as a session cannot be sent the new one', async () => {
  const world = await setUp()
  const session = await world.run()
  const mend = world.sandbox.fault({ path: /\/resources\//, status: 403 })
  await world.rotate('token')
  expect(await world.scanAfter(20)).toMatchObject([
    {
      type: 'unhealthy',
      severity: 'high',
      message: expect.stringContaining('sessions of prod/claude.deployment/nightly'),
    },
  ])
  expect(world.sandbox.issuers.accepts(world.heldBy(session))).toBe(true)

  mend()
  expect(await world.scanAfter(1)).toEqual([])
  expect(world.sandbox.issuers.live()).toHaveLength(2)
  await world.scanAfter(6)
  expect(world.sandbox.issuers.live()).toEqual([world.heldBy(session)])
})

it('sends a value that someone supplies too, but not unattended during a pause', async () => {
  const world = await setUp()
  const session = await world.run()
  const mend = world.sandbox.fault({ path: /\/resources\//, status: 403 })
  await world.runtime.secrets.stage('bundles/default/token', 'theirs', new Secret('a-value-from-elsewhere'))
  await world.runtime.secrets.promote('bundles/default/token', 'theirs')
  await world.scanAfter(1)
  await pause(world.engine())
  mend()
  await world.scanAfter(1)
  expect(world.heldBy(session)).toBe(world.first)
  await resume(world.engine())
  await world.scanAfter(1)
  expect(world.heldBy(session)).toBe('a-value-from-elsewhere')
})

const pin = (world, name: string) => ({ agent: world.named('agents', name).id })

it.each([
  [
    'runs a foreign version',
    async (world) => {
      await world.widen()
      await world.change(pin(world, 'worker'))
      return world.run()
    },
  ],
  [
    'has overridden its version',
    async (world) => {
      const id = await world.run()
      world.sessions.finish(id)
      await world.claude.call('POST', `/v1/sessions/${id}`, { agent: STRANGER })
      return id
    },
  ],
  ['runs another agent', (world) => world.change(pin(world, 'helper')).then(world.run)],
  [
    'runs in another environment',
    (world) => world.change({ environment_id: world.named('environments', 'open').id }).then(world.run),
  ],
  ['is quarantined', (world) => world.run().then((id) => world.quarantine().then(() => id))],
])('sends nothing to a session that %s, which holds back no revocation', async (_why, start) => {
  const world = await setUp()
  const session = await start(world)
  await world.apply()
  await world.rotate('token')
  await world.scanAfter(6)
  expect(world.heldBy(session)).toBe(world.first)
  expect(world.sandbox.issuers.live()).toEqual([await world.secret('token')])
})

it('sends nothing to a session whose subagent is quarantined, or for another repository', async () => {
  const led = deployment('nightly', { agent: { ref: 'lead' }, resources: [repository('token')] })
  const world = await setUp([...DECLARED.slice(0, -1), led])
  const sound = await world.run()
  await world.change({ resources: [{ type: 'github_repository', url: ELSEWHERE, authorization_token: 'own' }] })
  const astray = await world.run()
  await world.apply()
  await world.rotate('token')
  const second = await world.secret('token')
  expect([world.heldBy(sound), world.claude.secretsOf(astray)]).toEqual([second, { [ELSEWHERE]: 'own' }])

  await world.quarantine()
  await world.rotate('token')
  expect(world.heldBy(sound)).toBe(second)
})
