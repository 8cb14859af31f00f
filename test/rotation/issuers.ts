import { generateKeyPairSync } from 'node:crypto'
import { onTestFinished } from 'vitest'
import { createIssuer } from '../../examples/http-issuer/server.ts'
import { KEYS } from '../../sandbox/sandbox.ts'
import {
  agent,
  bearer,
  deployment,
  environment,
  REPOSITORY,
  repository,
  sealed,
  secret,
  token,
  vault,
} from '../support/declarations.ts'
import { goStreamless } from '../support/streamless.ts'
import { createWorld, ENDPOINT, type World, type WorldOptions } from '../support/world.ts'

const ISSUER_KEY = 'canary-key-that-signs-issuer-calls'
const GITHUB_KEYS = generateKeyPairSync('rsa', {
  modulusLength: 2048,
  publicKeyEncoding: { type: 'spki', format: 'pem' },
  privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
})

export const ISSUERS = ['random', 'halos', 'oauth2', 'github_app', 'http'] as const
export type IssuerName = (typeof ISSUERS)[number]

export const SETTINGS = {
  random: {},
  oauth2: {
    token_url: `${ENDPOINT}/oauth/token`,
    revocation_url: `${ENDPOINT}/oauth/revoke`,
    client_id: KEYS.oauthClientId,
    client_secret: { secret: 'needed' },
  },
  github_app: { endpoint: ENDPOINT, app_id: 1, installation_id: 2, private_key: { secret: 'needed' } },
  http: { url: `${ENDPOINT}/issuer`, key: { secret: 'needed' } },
}
const NEEDED = { oauth2: KEYS.oauthClientSecret, github_app: GITHUB_KEYS.privateKey, http: ISSUER_KEY }

/** The secret `key`, from one of the issuers, feeding a credential, a deployment and Pistra's sealed store. */
export async function rotatingWorld(issuer: IssuerName, spec = {}, rest = {}, options: WorldOptions = {}) {
  const world = await createWorld(options)
  const { sandbox } = world
  const endpoint = createIssuer(ISSUER_KEY, world.clock.now)
  const platforms = sandbox.fetch
  sandbox.fetch = async (url, init) =>
    String(url).endsWith('/issuer') ? endpoint.fetch(new Request(url, init)) : platforms(url, init)
  sandbox.issuers.trustGithubApp(1, GITHUB_KEYS.publicKey)

  const everyConsumer = [
    ...[vault(), bearer('c', 'key'), sealed('KEY', { secret: 'key' })],
    ...[agent('worker'), environment('box'), deployment('d', { resources: [repository('key')] })],
  ]
  const declare = (settings = {}, consumers: object[] = everyConsumer) =>
    world.declare([
      issuer === 'halos'
        ? token('key', { ...spec, ...settings }, rest)
        : secret('key', { issuer: { type: issuer, ...SETTINGS[issuer] }, ...spec, ...settings }, rest),
      ...consumers,
    ])
  await declare()
  if (NEEDED[issuer]) await world.setSecret('needed', NEEDED[issuer])
  await world.apply()
  world.writes()

  const accepts = (value: string) =>
    sandbox.halos.accepts(value) || sandbox.issuers.accepts(value) || endpoint.live().includes(value)
  const liveCount = () =>
    sandbox.halos.tokens().filter(({ revoked, expired }) => !revoked && !expired).length +
    sandbox.issuers.live().length +
    endpoint.live().length
  return { world, declare, accepts, liveCount, held: holdings(world) }
}

/** The same for a test of many rounds, without the costs that each round would repeat and learn nothing from. */
export function enduringWorld(issuer: IssuerName, spec = {}) {
  onTestFinished(goStreamless())
  const targets = issuer === 'halos' ? undefined : ['prod', 'gateway']
  return rotatingWorld(issuer, spec, {}, { targets, warm: true })
}

/** Gives what each consumer holds at any moment, without going through the engine. */
function holdings(world: World) {
  const { claude, pistra } = world.sandbox
  const [credential, job] = [claude.all('credentials')[0].id, claude.all('deployments')[0].id]
  return (): string[] => [claude.secretsOf(credential).token, claude.secretsOf(job)[REPOSITORY], pistra.sealed('KEY')]
}
