import { expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { formatProblem } from '../../shared/core/errors.ts'
import { hostRefusal } from '../../shared/core/grants.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { secret } from '../support/declarations.ts'
import { createWorld, ENDPOINT } from '../support/world.ts'

const NAMED = {
  vault_servers: { main: { url: 'https://vault.example.com', login: { type: 'aws', role: 'warden' } } },
  iam_users: ['agent'],
}
const withBundle = (keys = {}) => ({ ...NAMED, bundles: { team: { path: 'declared', targets: [], ...keys } } })
const lease = { issuer: { type: 'vault', server: 'main', path: 'database/creds/reader' } }
const accessKey = { issuer: { type: 'aws_iam', user: 'agent' } }
const admin = { secret: 'admin' }

async function problemsIn(config: object, ...specs: object[]) {
  const world = await createWorld({ targets: [], config })
  await world.declare(specs.map((spec, at) => secret(`key-${at}`, spec)))
  return readProject(world.dir, catalog).then(
    ({ problems }) => problems.map(formatProblem).join('\n'),
    (error) => error.message,
  )
}

it.each([
  ['the only bundle has all that is named', NAMED, [lease, accessKey], /^$/],
  [
    'a bundle has what it is granted',
    withBundle({ vault_servers: ['main'], iam_users: ['agent'] }),
    [lease, accessKey],
    /^$/,
  ],
  ['a server must be named', {}, [lease], /main.yaml:\d+.*not granted the Vault server main/],
  ['a user must be named', {}, [accessKey], /not granted the IAM user agent/],
  ['a server must be granted', withBundle(), [lease], /bundles.team.vault_servers/],
  ['a user must be granted', withBundle(), [accessKey], /bundles.team.iam_users/],
  ['a grant names a server that exists', withBundle({ vault_servers: ['mian'] }), [lease], /did you mean main/],
  ['a grant names a user that is listed', withBundle({ iam_users: ['agnet'] }), [lease], /did you mean agent/],
  ['a user has one secret', NAMED, [accessKey, accessKey], /the IAM user agent is also claimed/],
  ['a bundle cannot give a server of its own', NAMED, [{ issuer: { ...lease.issuer, url: ENDPOINT } }], /unknown key/],
  ['a path stays in its place', NAMED, [{ issuer: { ...lease.issuer, path: 'a/../sys' } }], /no empty, "." or ".."/],
  ['a host is not a URL', withBundle({ limits: { hosts: ['https://example.com'] } }), [lease], /no scheme or path/],
])('%s', async (_rule, config, specs, problems) => {
  expect(await problemsIn(config, ...specs)).toMatch(problems)
})

const oauth = { type: 'oauth2', token_url: 'https://a.example.com/token', client_id: 'id', client_secret: admin }

it.each([
  [{ issuer: oauth }, undefined],
  [{ issuer: { ...oauth, revocation_url: 'https://example.org/revoke' } }, 'example.org'],
  [{ issuer: { type: 'http', url: 'https://example.org', key: admin } }, 'example.org'],
  [{ issuer: { type: 'github_app', app_id: 1, installation_id: 1, private_key: admin } }, 'api.github.com'],
  [{ issuer: { type: 'openai', project: 'p', admin_key: admin } }, 'api.openai.com'],
  [
    {
      issuer: {
        type: 'api',
        endpoint: 'https://example.org',
        auth: { token: admin },
        issue: { path: '/', value: '/k' },
      },
    },
    'example.org',
  ],
  [{ verify: { url: 'https://example.org/me' } }, 'example.org'],
])('limits.hosts holds %j to its hosts', async (spec, refused) => {
  const problems = await problemsIn(withBundle({ limits: { hosts: ['*.example.com'] } }), spec)
  expect(problems.match(/bundle team may not call (\S+): have it added/)?.[1] ?? problems).toBe(refused ?? '')
})

it.each([
  ['API.example.com', 'https://api.EXAMPLE.com:8443/x', true],
  ['example.com', 'https://api.example.com', false],
  ['example.com', 'https://example.com.example.org', false],
  ['*.example.com', 'https://a.b.example.com', true],
  ['*.example.com', 'https://example.com', false],
  ['*.example.com', 'https://notexample.com', false],
  ['example.com:443', 'https://example.com', true],
  ['example.com:443', 'https://example.com:8443', false],
])('%s allows %s: %s', (pattern, url, allowed) => {
  expect(hostRefusal({ name: 'team', limits: { hosts: [pattern] } }, url) === undefined).toBe(allowed)
})

it('a host that is taken off the list is not called to revoke an old value either', async () => {
  const world = await createWorld({ targets: [], config: withBundle() })
  const client = { token_url: `${ENDPOINT}/oauth/token`, revocation_url: `${ENDPOINT}/oauth/revoke` }
  await world.declare([secret('key', { issuer: { ...oauth, ...client, client_id: KEYS.oauthClientId } })])
  await world.setSecret('admin', KEYS.oauthClientSecret)
  await world.rotate('key')

  await world.configure(withBundle({ limits: { hosts: [] } }))
  await world.declare([secret('key', { issuer: { type: 'random' }, overlap: '1m' })])
  await world.rotate('key')
  await world.clock.sleep(120_000)
  expect((await world.scan()).remaining).toMatchObject([
    { message: expect.stringContaining('may not call 127.0.0.1:9') },
  ])
  expect(world.sandbox.issuers.live()).toHaveLength(1)
})
