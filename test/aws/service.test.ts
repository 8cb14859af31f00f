import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns'
import { SendMessageCommand } from '@aws-sdk/client-sqs'
import { afterAll, beforeAll, describe, expect, it } from 'vitest'
import { createSandbox, KEYS } from '../../sandbox/sandbox.ts'
import { STRANGER } from '../incidents/rig.ts'
import { FUNCTIONS } from '../infra/package.ts'
import { allows, STACK, secretArn } from '../infra/template.ts'
import { ACCOUNT, REGION } from '../support/moto.ts'
import { type Deployed, deploy } from './deployed.ts'
import { agent, behindPrivateCa, CONFIG_SECRETS, config, credential, DECLARED, runCli, TOPIC } from './project.ts'

// One story, told in order: each test starts where the one before it ended.

const PREFIX = 'driftwarden/test'
const DAY = 24 * 60 * 60 * 1000

let ahead = 0
const sandbox = createSandbox({ now: () => new Date(Date.now() + ahead) })
const printed: string[] = []
let platforms: Awaited<ReturnType<typeof sandbox.listen>>
let halos: Awaited<ReturnType<typeof behindPrivateCa>>
let aws: Deployed
let project: string

beforeAll(async () => {
  platforms = await sandbox.listen()
  const outsideSecrets = `arn:aws:secretsmanager:${REGION}:${ACCOUNT}:secret:team/*`
  aws = await deploy({ alertTopics: TOPIC, outsideSecrets, logLevel: 'debug' }, () => ahead)
  await new SNSClient(aws.moto.client).send(new CreateTopicCommand({ Name: 'drift' }))
  project = join(aws.dir, 'project')
  await mkdir(join(project, 'declared'), { recursive: true })
  halos = await behindPrivateCa(sandbox.fetch, project)
  await writeFile(join(project, 'driftwarden.yaml'), config(platforms.url, halos.url))
  await declare('main', DECLARED)
})
afterAll(async () => {
  await aws?.stop()
  await platforms?.close()
  halos?.close()
})

async function cli(command: string, { exits = 0, ...options } = {}) {
  const { code, output } = await runCli(aws, ['-C', project, '--stack', STACK, ...command.split(' ')], options)
  printed.push(output)
  expect(code, output).toBe(exits)
  return output
}

const declare = (name: string, text: string) => writeFile(join(project, `declared/${name}.yaml`), text)
const events = () => sandbox.sink.received('ops').map(({ body }) => JSON.parse(body))
const liveAgent = (name: string) => sandbox.claude.all('agents').find((one) => one.name === name)
const stored = async (name: string) => (await aws.runtime.secrets.read(`bundles/default/${name}`))?.reveal()

function tamperWith(name: string) {
  const { id, version } = liveAgent(name)
  return sandbox.claude.call('POST', `/v1/agents/${id}`, { version, system: 'Tampered with.' })
}

/** The value that the platform holds in a credential. */
function held(name: string) {
  const { id } = sandbox.claude.all('credentials').find(({ auth }) => auth.mcp_server_url.includes(`//${name}.`))
  return Object.values(sandbox.claude.secretsOf(id))[0]
}

/** The AWS calls that some work made. */
async function callsOf(work: () => Promise<unknown>) {
  const before = aws.recorder.calls.length
  await work()
  return aws.recorder.calls.slice(before)
}

describe('a stack on moto', () => {
  it('takes a configuration, its secrets and a bundle from the command line', async () => {
    await cli('push --config')
    for (const [name, input] of Object.entries(CONFIG_SECRETS)) await cli(`secret set ${name}`, { input })
    await cli('push --bundle default', { caller: 'push' })
    await cli('secret set supplied', { input: 'canary-supplied-first-value\n' })
    await aws.fire('PushRule')

    expect(sandbox.claude.all('agents').map(({ name }) => name)).toEqual(['triage'])
    expect(await stored('supplied')).toBe('canary-supplied-first-value')
  })

  it('plans, and then applies what is manual, minting a Halos token into Secrets Manager', async () => {
    expect(await cli('plan --format markdown', { caller: 'plan', exits: 2 })).toContain('support')
    await cli('apply --yes --bundle default', { caller: 'apply', env: { HALO_SESSION: KEYS.halosSession } })
    await aws.drain()

    expect(liveAgent('support')?.system).toBe('As declared.')
    expect([held('issued'), held('supplied')]).toEqual([await stored('issued'), 'canary-supplied-first-value'])
    expect(sandbox.halos.accepts(await stored('dashboard'))).toBe(true)
  })

  it('alerts once on drift that a scheduled scan finds, under one correlation id', async () => {
    await aws.fire('ScheduleRule')
    const before = events().length
    await tamperWith('support')
    const trace = await aws.fire('ScheduleRule')
    await aws.fire('ScheduleRule')

    expect(events().slice(before)).toMatchObject([
      {
        type: 'driftwarden.finding.opened',
        subject: 'prod/claude.agent/support',
        correlationid: trace,
        data: { changes: [{ path: 'system', declared: 'As declared.', live: 'Tampered with.' }] },
      },
    ])
    expect(liveAgent('support')?.system).toBe('Tampered with.')
    expect(
      aws.recorder.calls.filter(({ action, body }) => action === 'sns:Publish' && body.includes(trace)),
    ).toHaveLength(1)
    const messages = aws.logs().flatMap((line) => (line.trace === trace ? [`${line.function} ${line.msg}`] : []))
    expect(messages).toEqual(expect.arrayContaining(['scan scanned', 'notify alerted']))

    await cli('apply --yes')
    await aws.drain()
  })

  it('heals on a signed webhook, and does not answer its own write with another', async () => {
    const deliveries = []
    const stop = sandbox.claude.onWebhook((delivery) => deliveries.push(delivery))
    await tamperWith('triage')
    const forged = { ...deliveries[0], body: `${deliveries[0].body} ` }
    const calls = await callsOf(async () => {
      expect((await aws.http('POST', '/webhooks/claude/prod', forged)).statusCode).toBe(401)
    })
    expect(calls.filter(({ action }) => /Send|Put/.test(action))).toEqual([])

    for (const delivery of deliveries) {
      expect((await aws.http('POST', '/webhooks/claude/prod', delivery)).statusCode).toBe(202)
      await aws.drain()
    }
    stop()
    expect(liveAgent('triage')?.system).toBe('As declared.')
    expect(deliveries).toHaveLength(2)
  })

  it('counts the sessions in a high alert, and investigates, quarantines and releases within each policy', async () => {
    const address = 'prod/claude.agent/triage'
    const { sessions } = sandbox.claude
    const post = async (name: string, input = {}) => {
      const headers = { authorization: `Bearer ${CONFIG_SECRETS['api-write']}` }
      const { statusCode } = await aws.http('POST', `/api/v1/${name}`, {
        headers,
        body: JSON.stringify({ address, ...input }),
      })
      expect(statusCode).toBe(202)
      await aws.drain()
    }
    const { id } = await sandbox.claude.call('POST', `/v1/agents/${liveAgent('triage').id}`, STRANGER)
    const session = await sessions.start({ agent: id })
    await aws.fire('ScheduleRule')
    expect(events().find(({ data }) => data.message.includes('1 session ran')).link).toBe(
      `https://HttpApi.execute-api.us-east-1.amazonaws.com/resource?address=${encodeURIComponent(address)}`,
    )
    expect(await cli(`investigate ${address}`, { caller: 'plan' })).toContain(session.id)
    await post('investigate')
    await post('quarantine', { reason: 'a stranger' })
    expect(sessions.running()).toEqual([])
    await sessions.message(session.id)
    await cli(`quarantine ${address} --reason again --yes`, { caller: 'apply' })
    await cli(`release ${address} --yes`, { caller: 'apply' })
    await aws.drain()
    expect(sessions.interrupted()).toEqual([session.id, session.id])
  })

  it('delivers a value that is put straight into Secrets Manager, and rolls it back', async () => {
    const name = `${PREFIX}/bundles/default/supplied`
    await new SecretsManagerClient(aws.moto.client).send(
      new PutSecretValueCommand({ SecretId: name, SecretString: 'canary-supplied-second-value' }),
    )
    await aws.fire('SecretRule', { name })
    expect(held('supplied')).toBe('canary-supplied-second-value')

    await cli('rollback supplied')
    await aws.fire('SecretRule', { name })
    expect([held('supplied'), await stored('supplied')]).toEqual(Array(2).fill('canary-supplied-first-value'))
  })

  it('delivers a secret from outside its prefix', async () => {
    const { ARN } = await new SecretsManagerClient(aws.moto.client).send(
      new CreateSecretCommand({ Name: 'team/shared', SecretString: 'canary-outside-value' }),
    )
    const outside = `${credential('outside').replace('spec:', 'policy: { mode: auto }\nspec:')}
kind: secret
name: outside
spec: { store: "${ARN}" }`
    await declare('outside', outside)
    await cli('push --bundle default', { caller: 'push' })
    await aws.fire('PushRule')
    expect(held('outside')).toBe('canary-outside-value')
  })

  it('revokes a leaked Halos token from the command line, and mints another', async () => {
    const leaked = await stored('dashboard')
    await cli('revoke dashboard --reason pasted', { env: { HALO_SESSION: KEYS.halosSession } })
    await aws.drain()
    expect([leaked, await stored('dashboard')].map(sandbox.halos.accepts)).toEqual([false, true])
  })

  it('revokes and replaces a value when the API asks, but not for the read token', async () => {
    const leaked = held('issued')
    const ask = async (token: string) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' }
      const body = JSON.stringify({ name: 'issued', reason: 'pasted' })
      const { statusCode } = await aws.http('POST', '/api/v1/revoke', { headers, body })
      await aws.drain()
      return statusCode
    }
    expect([await ask(CONFIG_SECRETS['api-read']), held('issued')]).toEqual([403, leaked])
    expect(await ask(CONFIG_SECRETS['api-write'])).toBe(202)
    expect(held('issued')).not.toBe(leaked)
    expect(held('issued')).toBe(await stored('issued'))
  })

  it('serves every read of the API', async () => {
    const headers = { authorization: `Bearer ${CONFIG_SECRETS['api-read']}` }
    for (const path of ['/healthz', ...['findings', 'resources', 'secrets', 'history'].map((at) => `/api/v1/${at}`)]) {
      const { statusCode, body } = await aws.http('GET', path, { headers })
      printed.push(body)
      expect(statusCode, path).toBe(200)
    }
  })

  it('serves the dashboard to whoever signs in', async () => {
    expect((await aws.http('GET', '/')).statusCode).toBe(303)
    const headers = { origin: 'https://api.example.com' }
    const signedIn = await aws.http('POST', '/sign-in', { headers, body: `token=${CONFIG_SECRETS['api-read']}` })
    const cookies = signedIn.cookies.map((cookie: string) => cookie.split(';')[0])
    for (const path of ['/', '/findings', '/resources', '/secrets', '/history']) {
      const { statusCode, body } = await aws.http('GET', path, { cookies })
      printed.push(body)
      expect(statusCode, path).toBe(200)
    }
  })

  it('sets a poison message aside, and runs the job behind it', async () => {
    const QueueUrl = aws.stack.queueUrls.scans
    await aws.sqs.send(new SendMessageCommand({ QueueUrl, MessageGroupId: '*', MessageBody: 'poison' }))
    const scans = () => aws.logs().filter((line) => line.ScansFinished === 1).length
    const before = scans()
    await aws.fire('ScheduleRule')

    expect(scans()).toBe(before + 2)
    expect(await cli('doctor', { exits: 1 })).toMatch(/scans queue +1 dead letter/)
    expect(await cli('redrive')).toContain('dropped 1')
  })

  it('makes the same few calls in a clean tick, however much is declared', async () => {
    async function cleanTick() {
      // One tick to settle, and one more for every function to cache what that wrote.
      for (const _ of [1, 2]) await aws.fire('ScheduleRule')
      return callsOf(() => aws.fire('ScheduleRule'))
    }
    const tally = (calls) => calls.map(({ caller, action }) => `${caller} ${action}`).sort()
    const small = await cleanTick()

    const names = Array.from({ length: 12 }, (_, n) => `more-${n}`)
    const more = names.map(
      (name) =>
        `${agent(name, 'manual')}${credential(name)}\nkind: secret\nname: ${name}\nspec: { issuer: { type: random } }\n---`,
    )
    await declare('more', more.join(''))
    await cli('apply --yes')
    const large = await cleanTick()

    expect(sandbox.claude.all('agents')).toHaveLength(14)
    // Until the ledger has its first chunk, notify lists for one at each tick. From then on it does that once a day.
    expect([...tally(large), 'notify s3:ListBucket'].sort()).toEqual(tally(small))
    const resourcesOf = (action: string) =>
      large.filter((call) => call.action === action).map(({ resource }) => resource)
    expect(resourcesOf('sqs:SendMessage')).toEqual([expect.stringMatching(/-scans\.fifo$/)])
    expect(resourcesOf('s3:PutObject').length).toBeLessThanOrEqual(3 * 2)
  })

  it('rotates a secret when the schedule finds it due, and only then', async () => {
    const old = held('issued')
    ahead = 29 * DAY
    await aws.fire('ScheduleRule')
    expect(held('issued')).toBe(old)

    ahead = 31 * DAY
    const trace = await aws.fire('ScheduleRule')
    const fresh = await stored('issued')
    expect(fresh).not.toBe(old)
    expect(held('issued')).toBe(fresh)
    expect(events()).toContainEqual(
      expect.objectContaining({
        type: 'driftwarden.rotation.completed',
        subject: 'default/secret/issued',
        correlationid: trace,
      }),
    )

    await aws.fire('SecretRule', { name: `${PREFIX}/bundles/default/issued` })
    expect(await stored('issued')).toBe(fresh)
  })
})

describe('over the whole run', () => {
  function refusedTo(caller: string) {
    expect(aws.recorder.calls.map((call) => call.caller)).toContain(caller)
    const refused = aws.recorder.refused.filter((call) => call.caller === caller)
    return [...new Set(refused.map(({ action, resource }) => `${action} ${resource}`))]
  }

  it.each([...FUNCTIONS, 'plan', 'apply'])('%s made no call that its policy refuses', (caller) => {
    expect(refusedTo(caller)).toEqual([])
  })

  it('a pipeline that may push one bundle was refused only its entry in the history', () => {
    expect(refusedTo('push')).toEqual([`s3:GetObject arn:aws:s3:::${aws.stack.bucket}/ledger/service.json`])
  })

  it.each(['push', 'plan', 'apply'])('%s could not have written the configuration or another bundle', (caller) => {
    for (const key of ['config.json', 'declared/other.json']) {
      expect(allows(aws.recorder.policies.get(caller), 's3:PutObject', `arn:aws:s3:::${aws.stack.bucket}/${key}`)).toBe(
        false,
      )
    }
  })

  it("only reconcile and rotate read a bundle's secret values, and only they could", () => {
    const reads = aws.recorder.calls.filter(
      ({ action, resource }) => action === 'secretsmanager:GetSecretValue' && !resource.includes(`${PREFIX}/config/`),
    )
    expect(reads.map(({ resource }) => resource)).toContain(secretArn(`${PREFIX}/bundles/default/issued`))
    for (const name of ['scan', 'notify', 'api']) {
      const statements = aws.template.statementsOf(name)
      expect(
        reads.filter(({ caller, action, resource }) => caller === name || allows(statements, action, resource)),
      ).toEqual([])
    }
  })

  it('no secret value reached the bucket, a queue, a topic, a log, an alert or an output', () => {
    const { calls } = aws.recorder
    const isToTheStore = ({ action }) => action.startsWith('secretsmanager:')
    const written = calls.filter(isToTheStore).flatMap(({ body }) => JSON.parse(body).SecretString ?? [])
    const values = [...written, 'canary-supplied-second-value', 'canary-outside-value', KEYS.halosSession]
    expect(values).toEqual(expect.arrayContaining([...Object.values(CONFIG_SECRETS), held('issued')]))

    // Every version of every object, and every message, was once the body of a call.
    const sent = calls.filter((call) => !isToTheStore(call)).map(({ body }) => body)
    const everywhere = [...sent, JSON.stringify([aws.logs(), events()]), ...printed].join('\n')
    expect(everywhere).toContain('Tampered with.')
    const spellings = values.flatMap((value) => [value, encodeURIComponent(value)])
    expect(spellings.filter((value) => everywhere.includes(value))).toEqual([])
  })

  it('the functions complained of nothing but the forged webhook and the poison message', () => {
    const complaints = aws.logs().filter(({ level }) => level === 'warn' || level === 'error')
    expect(complaints).toMatchObject([{ function: 'api' }, { function: 'scan' }])
  })
})
