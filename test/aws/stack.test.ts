import { CloudWatchClient, SetAlarmStateCommand } from '@aws-sdk/client-cloudwatch'
import { PutBucketVersioningCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3'
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns'
import { ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs'
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest'
import { sqsClient } from '../../shared/runtime/aws/runtime.ts'
import { checkStack } from '../../shared/wiring/stack/check.ts'
import { connectStack } from '../../shared/wiring/stack/connect.ts'
import { redrive } from '../../shared/wiring/stack/redrive.ts'
import { STACK } from '../infra/template.ts'
import { startMoto } from '../support/moto.ts'
import { addWhatMotoSkips, createStack, type Moto } from './deployed.ts'

let moto: Moto
let stack: Awaited<ReturnType<typeof createStack>>['stack']

beforeAll(async () => {
  moto = await startMoto()
  const created = await createStack(moto)
  stack = created.stack
  await addWhatMotoSkips(moto, created)
})
afterAll(() => moto?.stop())

const failures = async () =>
  Object.fromEntries(
    (await checkStack(STACK, moto.client)).flatMap(({ name, ok, detail }) => (ok ? [] : [[name, detail]])),
  )

describe('connecting to a stack', () => {
  it('finds its secrets and who is calling', async () => {
    const runtime = await connectStack(STACK, moto.client)
    expect(runtime.secrets.describe('bundles/default/key')).toBe('driftwarden/test/bundles/default/key')
    expect(runtime.actor).toMatch(/^arn:aws:/)
  })

  it('says how a stack is named when there is none', async () => {
    await expect(connectStack('test', moto.client)).rejects.toThrow(/no stack test .* named driftwarden-STAGE/)
  })
})

describe('checking a stack', () => {
  it('passes once someone would hear its alarms', async () => {
    expect(await failures()).toEqual({ 'alarm topic': expect.stringContaining('alarms reach nobody') })
    const subscription = { TopicArn: stack.alarmTopic, Protocol: 'email', Endpoint: 'ops@example.com' }
    await new SNSClient(moto.client).send(new SubscribeCommand(subscription))
    expect(await failures()).toEqual({})
  })

  it('reports dead letters until they are redriven', async () => {
    const sqs = sqsClient(moto.client)
    const job = JSON.stringify({ type: 'reconcile', scope: 'prod', trace: 't' })
    for (const MessageBody of ['not a job', job]) {
      const ids = { MessageGroupId: 'prod', MessageDeduplicationId: String(MessageBody.length) }
      await sqs.send(new SendMessageCommand({ QueueUrl: stack.deadLetterUrls.drift, MessageBody, ...ids }))
    }
    expect((await failures())['drift queue']).toMatch(/^2 dead letters: .* driftwarden redrive/)

    expect(await redrive(STACK, moto.client)).toContainEqual({ queue: 'drift', moved: 1, discarded: 1 })
    expect(await failures()).not.toHaveProperty(['drift queue'])
    const { Messages } = await sqs.send(new ReceiveMessageCommand({ QueueUrl: stack.queueUrls.drift }))
    expect(Messages).toMatchObject([{ Body: job }])
  })

  it('reports suspended versioning and a firing alarm', async () => {
    await new S3Client(moto.client).send(
      new PutBucketVersioningCommand({ Bucket: stack.bucket, VersioningConfiguration: { Status: 'Suspended' } }),
    )
    await new CloudWatchClient(moto.client).send(
      new SetAlarmStateCommand({ AlarmName: `${STACK}/no-scan`, StateValue: 'ALARM', StateReason: 'test' }),
    )
    expect(await failures()).toMatchObject({
      bucket: expect.stringContaining('is not versioned'),
      alarms: expect.stringContaining('no-scan is firing. No scan has finished lately'),
    })
  })

  it('excuses the no-scan alarm of a new stack for ten minutes after a push', async () => {
    await new S3Client(moto.client).send(new PutObjectCommand({ Bucket: stack.bucket, Key: 'config.json', Body: '{}' }))
    expect(await failures()).not.toHaveProperty('alarms')
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11 * 60_000 })
    onTestFinished(() => void vi.useRealTimers())
    expect((await failures()).alarms).toContain('no-scan is firing')
  })
})
