import { execFile, fork } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { CloudFormationClient, CreateStackCommand } from '@aws-sdk/client-cloudformation'
import { CloudWatchClient, PutMetricAlarmCommand } from '@aws-sdk/client-cloudwatch'
import {
  PutBucketEncryptionCommand,
  PutBucketVersioningCommand,
  PutPublicAccessBlockCommand,
  S3Client,
} from '@aws-sdk/client-s3'
import { DeleteMessageCommand, ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs'
import { QUEUE_OF } from '../../shared/runtime/aws/queue.ts'
import { awsRuntime, sqsClient } from '../../shared/runtime/aws/runtime.ts'
import { describeStack } from '../../shared/wiring/stack/connect.ts'
import { FUNCTIONS, type FunctionName, packagedTemplate, ROOT } from '../infra/package.ts'
import { messagesOf, resolveTemplate, STACK } from '../infra/template.ts'
import { ACCOUNT, awsEnvironment, REGION, startMoto } from '../support/moto.ts'
import { startRecorder } from './recorder.ts'

export type Moto = Awaited<ReturnType<typeof startMoto>>

/** Creates the packaged template's stack. */
export async function createStack(moto: Moto, params: Record<string, string> = {}, edit = (_template) => {}) {
  const template = await packagedTemplate(params)
  edit(template)
  // Given an event source mapping, moto would take each message itself and try to run the function in Docker.
  const Resources = Object.fromEntries(
    Object.entries(template.Resources).filter(([, { Type }]) => Type !== 'AWS::Lambda::EventSourceMapping'),
  )
  await new CloudFormationClient(moto.client).send(
    new CreateStackCommand({
      StackName: STACK,
      TemplateBody: JSON.stringify({ ...template, Resources }),
      Capabilities: ['CAPABILITY_IAM'],
    }),
  )
  const stack = await describeStack(STACK, moto.client)
  return { stack, template: resolveTemplate(template, { bucket: stack.bucket }) }
}

/** moto's CloudFormation skips these parts of the template. */
export async function addWhatMotoSkips(moto: Moto, { stack, template }) {
  const Bucket = stack.bucket
  const bucket = template.resources.Bucket.Properties
  const s3 = new S3Client(moto.client)
  await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: bucket.VersioningConfiguration }))
  await s3.send(
    new PutPublicAccessBlockCommand({ Bucket, PublicAccessBlockConfiguration: bucket.PublicAccessBlockConfiguration }),
  )
  const [{ ServerSideEncryptionByDefault }] = bucket.BucketEncryption.ServerSideEncryptionConfiguration
  const Rules = [{ ApplyServerSideEncryptionByDefault: ServerSideEncryptionByDefault }]
  await s3.send(new PutBucketEncryptionCommand({ Bucket, ServerSideEncryptionConfiguration: { Rules } }))
  for (const alarm of template.ofType('AWS::CloudWatch::Alarm')) {
    await new CloudWatchClient(moto.client).send(new PutMetricAlarmCommand({ ...alarm, ActionsEnabled: true }))
  }
}

function examplePolicy(name: string, bucket: string) {
  const values = { BUCKET: bucket, REGION, ACCOUNT, STAGE: 'test', BUNDLE: 'default' }
  const text = readFileSync(join(ROOT, `infra/policies/${name}.json`), 'utf8')
  return JSON.parse(text.replace(/BUCKET|REGION|ACCOUNT|STAGE|BUNDLE/g, (word) => values[word])).Statement
}

export type Deployed = Awaited<ReturnType<typeof deploy>>

/**
 * The stack on moto, with each built bundle in a process of its own under the template's environment.
 * `fire` plays the part of the EventBridge rules, and `drain` that of the event source mappings.
 */
export async function deploy(params: Record<string, string>, millisecondsAhead: () => number) {
  const dir = mkdtempSync(join(tmpdir(), 'driftwarden-aws-'))
  const dist = join(dir, 'dist')
  const [moto] = await Promise.all([
    startMoto(),
    promisify(execFile)(process.execPath, ['--import', 'tsx', 'scripts/build.ts', dist], { cwd: ROOT }),
  ])
  const { stack, template } = await createStack(moto, params).catch(async (error) => {
    await moto.stop()
    throw error
  })
  const recorder = await startRecorder(moto.endpoint)
  for (const name of FUNCTIONS) recorder.policies.set(name, template.statementsOf(name))
  for (const name of ['push', 'plan', 'apply']) recorder.policies.set(name, examplePolicy(name, stack.bucket))
  const sqs = sqsClient(moto.client)

  const logFile = join(dir, 'functions.log')
  const log = openSync(logFile, 'a')
  const hosts = Object.fromEntries(
    FUNCTIONS.map((name) => {
      const { Handler, Timeout, Environment } = template.lambda(name)
      const bundle = join(dir, Handler.replace(/\.handler$/, '.mjs'))
      const env = { ...Environment.Variables, ...awsEnvironment(recorder.endpoint, name) }
      const options = { env, execArgv: ['--no-warnings'], stdio: ['ignore', log, log, 'ipc'] }
      return [name, fork(join(import.meta.dirname, 'lambda-host.mjs'), [bundle, Timeout], options)]
    }),
  )

  async function invoke(name: FunctionName, event: object) {
    hosts[name].send({ event, millisecondsAhead: millisecondsAhead() })
    const [{ result, error }] = await once(hosts[name], 'message')
    if (error) throw new Error(`${name} crashed: ${error}`)
    return result
  }

  /** Hands a worker one batch from its queue, and gives the size of that batch. */
  async function poll(name: keyof typeof QUEUE_OF) {
    const QueueUrl = stack.queueUrls[QUEUE_OF[name]]
    const { BatchSize } = template
      .ofType('AWS::Lambda::EventSourceMapping')
      .find(({ EventSourceArn }) => EventSourceArn.endsWith(`-${QUEUE_OF[name]}.fifo`))
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: BatchSize, MessageSystemAttributeNames: ['All'] }),
    )
    if (Messages.length === 0) return 0
    const Records = Messages.map((message) => ({
      messageId: message.MessageId,
      receiptHandle: message.ReceiptHandle,
      body: message.Body,
      attributes: message.Attributes,
    }))
    const { batchItemFailures } = await invoke(name, { Records })
    for (const { MessageId, ReceiptHandle } of Messages) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId)) {
        throw new Error(`A ${name} job failed:\n${readFileSync(logFile, 'utf8').slice(-3000)}`)
      }
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }))
    }
    return Messages.length
  }

  async function drain() {
    for (let round = 0; round < 100; round++) {
      let taken = 0
      for (const name of ['scan', 'rotate', 'reconcile', 'notify'] as const) taken += await poll(name)
      if (taken === 0) return
    }
    throw new Error('The queues never ran dry')
  }

  /** Sends what a rule would for one event, runs the queues dry, and gives the event's id. */
  async function fire(rule: 'ScheduleRule' | 'PushRule' | 'SecretRule', detail = {}) {
    const event = { id: randomUUID(), time: new Date(Date.now() + millisecondsAhead()).toISOString(), detail }
    for (const { queueName, group, body } of messagesOf(template.resources[rule].Properties, event)) {
      const QueueUrl = Object.values(stack.queueUrls).find((url) => url.endsWith(queueName))
      await sqs.send(new SendMessageCommand({ QueueUrl, MessageGroupId: group, MessageBody: body }))
    }
    await drain()
    return event.id
  }

  /** A request as API Gateway hands it over. */
  function http(method: string, path: string, { headers = {}, body = undefined, cookies = undefined } = {}) {
    const domainName = 'api.example.com'
    return invoke('api', {
      version: '2.0',
      routeKey: '$default',
      rawPath: path,
      rawQueryString: '',
      headers: { host: domainName, ...headers },
      body,
      cookies,
      isBase64Encoded: false,
      requestContext: { domainName, requestId: randomUUID(), http: { method, path, sourceIp: '127.0.0.1' } },
    })
  }

  return {
    dir,
    dist,
    moto,
    stack,
    template,
    sqs,
    recorder,
    /** For the test's own reads and writes, which are not recorded. */
    runtime: awsRuntime(stack),
    drain,
    fire,
    http,
    /** All that the functions have written, which must be lines of JSON. */
    logs: () =>
      readFileSync(logFile, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    async stop() {
      for (const host of Object.values(hosts)) host.kill()
      recorder.stop()
      await moto.stop()
      rmSync(dir, { recursive: true })
    },
  }
}
