import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3'
import { DeleteSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { afterAll, beforeAll, expect, it } from 'vitest'
import { stringify } from 'yaml'
import { STACK } from '../infra/template.ts'
import { CLIENT_SECRET, startIdentityProvider } from '../support/identity-provider.ts'
import { type Deployed, deploy } from './deployed.ts'
import { runCli } from './project.ts'

// The built `api` function, under its own IAM policy. Each test starts where the one before it ended.

const ORIGIN = 'https://api.example.com'
const TOKENS = { read: 'dummy-read-token-0001', write: 'dummy-write-token-0002', deploy: 'dummy-deploy-token-0003' }
const HTTP = {
  read_token: { secret: 'read' },
  write_token: { secret: 'write' },
  tokens: { deploy: { role: 'write', token: { secret: 'deploy' } } },
}

let ahead = 0
let aws: Deployed

async function cli(command: string, options = {}) {
  const { code, output } = await runCli(
    aws,
    ['-C', join(aws.dir, 'project'), '--stack', STACK, ...command.split(' ')],
    options,
  )
  expect(code, output).toBe(0)
  return output
}

async function configure(http: object) {
  await mkdir(join(aws.dir, 'project/declared'), { recursive: true })
  await writeFile(join(aws.dir, 'project/driftwarden.yaml'), stringify({ http }))
  await cli('push --config')
  ahead += 10_000
}

const bearing = (token: string) => ({ headers: { authorization: `Bearer ${token}` } })
const statusFor = async (token: string) => (await aws.http('GET', '/api/v1/status', bearing(token))).statusCode
const cookiesOf = ({ cookies }) => cookies.map((line) => line.split(';')[0]).filter((pair) => !pair.endsWith('='))

beforeAll(async () => {
  aws = await deploy({}, () => ahead)
  await configure(HTTP)
  for (const [name, input] of Object.entries(TOKENS)) await cli(`secret set ${name}`, { input })
})
afterAll(() => aws?.stop())

it('makes no AWS call for each wrong token', async () => {
  expect(await statusFor('wrong')).toBe(401)
  const before = aws.recorder.calls.length
  for (let at = 0; at < 20; at++) expect(await statusFor(`wrong-${at}`)).toBe(401)
  expect(aws.recorder.calls.slice(before)).toEqual([])
})

it('refuses only the token whose secret is scheduled for deletion', async () => {
  expect(await statusFor(TOKENS.read)).toBe(200)
  const SecretId = 'driftwarden/test/config/http/read'
  await new SecretsManagerClient(aws.moto.client).send(new DeleteSecretCommand({ SecretId, RecoveryWindowInDays: 7 }))
  for (const wait of [0, 10_000]) {
    ahead += wait
    const statuses = []
    for (const token of [...Object.values(TOKENS), 'wrong']) statuses.push(await statusFor(token))
    expect(statuses).toEqual([401, 200, 200, 401])
  }
  expect(JSON.stringify(aws.logs())).toContain('InvalidRequestException')
})

it('signs a person in and out, and names the person, the token and the AWS identity in the history', async () => {
  const provider = await startIdentityProvider({
    redirectUri: `${ORIGIN}/sign-in/callback`,
    accounts: { operator: { email: 'operator@example.com', groups: ['platform'] } },
  })
  const client = { client_id: 'driftwarden', client_secret: { secret: 'sso' }, roles: { write: ['platform'] } }
  await configure({ ...HTTP, oidc: { issuer: provider.issuer, ...client } })
  await cli('secret set sso', { input: CLIENT_SECRET })
  // The provider goes by the real time.
  ahead = 0

  const begun = await aws.http('GET', '/sign-in/oidc')
  const answer = await provider.visit(begun.headers.location, 'operator')
  const cookies = cookiesOf(await aws.http('GET', answer.replace(ORIGIN, ''), { cookies: cookiesOf(begun) }))
  const submit = async (path: string) =>
    (await aws.http('POST', path, { headers: { origin: ORIGIN }, cookies })).headers.location
  expect(await submit('/actions/pause')).toBe('/')
  await aws.http('POST', '/api/v1/resume', bearing(TOKENS.deploy))
  const report = await aws.http('GET', '/report?format=csv', { cookies })
  expect(report.body).toMatch(/^\ufeff.*user:operator@example.com/s)
  await submit('/sign-out')
  expect(await submit('/actions/pause')).toBe('/sign-in')

  const history = await cli('history')
  expect(history.match(/pause +\* +\S+/g)).toEqual([expect.stringContaining('user:operator@example.com')])
  expect(history).toMatch(/resume +\* +token:deploy/)
  expect(history).toMatch(/push +driftwarden.yaml +arn:aws:/)
  expect(aws.recorder.refused).toEqual([])
  expect(JSON.stringify(aws.logs())).not.toContain(CLIENT_SECRET)
})

it('names the AWS identity with `state:` too', async () => {
  await new S3Client(aws.moto.client).send(new CreateBucketCommand({ Bucket: 'ledgers' }))
  const dir = join(aws.dir, 'stackless')
  await mkdir(join(dir, 'declared'), { recursive: true })
  await writeFile(join(dir, 'driftwarden.yaml'), 'state: s3://ledgers/prod')
  await runCli(aws, ['-C', dir, 'pause'])
  expect((await runCli(aws, ['-C', dir, 'history'])).output).toMatch(/pause +\* +arn:aws:/)
})
