import { mkdir, readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { CreateBucketCommand, DeleteObjectCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3'
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { allows, STACK } from '../infra/template.ts'
import { PROVIDERS, terraformApply } from '../support/terraform.ts'
import { type Deployed, deploy } from './deployed.ts'
import { runCli } from './project.ts'

const Bucket = 'company-states'
const ARN = `arn:aws:s3:::${Bucket}`
const Key = 'env:/prod/agents.tfstate'
const TOKENS = { prod: KEYS.claude, fleet: KEYS.halosToken, gateway: KEYS.pistra, hook: KEYS.claudeWebhook }

let aws: Deployed
let s3: S3Client

beforeAll(async () => {
  aws = await deploy({ terraformStates: `${ARN},${ARN}/${Key}` }, () => 0)
  s3 = new S3Client(aws.moto.client)
  await s3.send(new CreateBucketCommand({ Bucket }))
})
afterAll(() => aws?.stop())

const put = (key: string, Body: string) => s3.send(new PutObjectCommand({ Bucket, Key: key, Body }))

async function applied(provider, name: string, credential: 'env' | 'secret') {
  const sandbox = createSandbox()
  const { url, close } = await sandbox.listen()
  onTestFinished(close)
  const terraform = await terraformApply(sandbox, provider)
  await put(Key, terraform.state)
  const dir = join(aws.dir, name)
  await mkdir(dir)
  const target = (name: string, platform: string) => ({
    [name]: { platform, endpoint: url, token: { [credential]: name } },
  })
  const config = {
    targets: { ...target('prod', 'claude'), ...target('fleet', 'halos'), ...target('gateway', 'pistra') },
    alerts: { ops: { type: 'webhook', url: `${url}/sink/ops`, key: { [credential]: 'hook' } } },
    bundles: { infra: { format: 'terraform', path: `s3://${Bucket}/${Key}`, targets: ['prod', 'fleet', 'gateway'] } },
  }
  await writeFile(join(dir, 'driftwarden.yaml'), JSON.stringify(config))
  return {
    ...terraform,
    cli: (command: string, options = {}) =>
      runCli(aws, ['-C', dir, ...command.split(' ')], { env: TOKENS, ...options }),
    alerts: () => sandbox.sink.received('ops').map(({ body }) => JSON.parse(body).subject),
    writes: () => sandbox.requests.filter(({ method, path }) => method !== 'GET' && !path.startsWith('/sink/')).length,
  }
}

describe('a state in S3', () => {
  it.each(PROVIDERS)('of %s scans clean, and then alerts of a change, with no write', async (provider) => {
    const { cli, tamper, alerts, writes } = await applied(provider, provider.replace('/', '-'), 'env')
    expect(await cli('scan')).toMatchObject({ code: 0, output: expect.stringMatching(/No drift in [1-9]/) })
    const address = await tamper()
    const before = writes()
    expect((await cli('scan')).code).toBe(2)
    expect([alerts(), writes()]).toEqual([[address], before])
  })

  it('keeps import from declaring what it lists', async () => {
    const { cli } = await applied('ippontech/anthropic', 'import', 'env')
    const path = join(aws.dir, 'import/driftwarden.yaml')
    const config = JSON.parse(await readFile(path, 'utf8'))
    config.bundles.default = { path: 'declared', targets: ['prod'] }
    await writeFile(path, JSON.stringify(config))
    expect(await cli('import --target prod --kind agent')).toMatchObject({
      code: 0,
      output: expect.stringContaining('nothing new'),
    })
  })

  it("is read by a stack's scan function alone, which heeds its lock and stores only the translation", async () => {
    const { cli, tamper, alerts } = await applied('ippontech/anthropic', 'stack', 'secret')
    expect((await cli(`--stack ${STACK} push --config`)).code).toBe(0)
    for (const [name, input] of Object.entries(TOKENS)) await cli(`--stack ${STACK} secret set ${name}`, { input })
    const start = aws.recorder.calls.length
    expect((await cli(`--stack ${STACK} push`)).code).toBe(0)
    await aws.fire('ScheduleRule')
    expect((await cli(`--stack ${STACK} outputs`)).output).toContain('prod/claude.agent/worker')

    await put(`${Key}.tflock`, JSON.stringify({ Created: new Date().toISOString() }))
    const address = await tamper()
    await aws.fire('ScheduleRule')
    expect(await cli(`--stack ${STACK} scan`)).toMatchObject({
      code: 0,
      output: expect.stringContaining('has been locked'),
    })
    expect(alerts()).toEqual([])
    await s3.send(new DeleteObjectCommand({ Bucket, Key: `${Key}.tflock` }))
    await aws.fire('ScheduleRule')
    expect(alerts()).toEqual([address])

    const calls = aws.recorder.calls.slice(start)
    const reads = calls.filter(({ resource }) => resource.startsWith(ARN))
    expect(new Set(reads.map(({ caller }) => caller))).toEqual(new Set(['scan']))
    const mayRead = (name: string) =>
      reads.map(({ action, resource }) => allows(aws.template.statementsOf(name), action, resource))
    expect(mayRead('scan')).not.toContain(false)
    expect(['reconcile', 'rotate', 'notify', 'api'].flatMap(mayRead)).not.toContain(true)
    expect(calls.map(({ body }) => body).join()).not.toContain('canary')
  })
})
