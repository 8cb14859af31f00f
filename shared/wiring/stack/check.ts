import { CloudWatchClient, DescribeAlarmsCommand, type MetricAlarm } from '@aws-sdk/client-cloudwatch'
import {
  GetBucketEncryptionCommand,
  GetBucketVersioningCommand,
  GetPublicAccessBlockCommand,
  HeadObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3'
import { ListSubscriptionsByTopicCommand, SNSClient } from '@aws-sdk/client-sns'
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs'
import { MINUTE } from '../../core/duration.ts'
import { messageOf } from '../../core/errors.ts'
import { plural } from '../../core/text.ts'
import { KEYS } from '../../declared/stored/format.ts'
import { type ClientSettings, withTimeouts } from '../../runtime/aws/calls.ts'
import { QUEUE_OF, type QueueName } from '../../runtime/aws/queue.ts'
import { sqsClient } from '../../runtime/aws/runtime.ts'
import { describeStack, type Stack } from './connect.ts'

/** How long a new alarm may take to fire, or a firing one to hear of a scan. */
const ALARM_LAG = 10 * MINUTE

interface Verdict {
  ok: boolean
  detail: string
}

export interface StackCheck extends Verdict {
  name: string
}

const pass = (detail: string): Verdict => ({ ok: true, detail })
const fail = (detail: string): Verdict => ({ ok: false, detail })

/** Only reads. A check that cannot be made fails with the reason, and the others go on. */
export async function checkStack(name: string, client?: ClientSettings): Promise<StackCheck[]> {
  const stack = await describeStack(name, client)
  const checks: [string, Promise<Verdict>][] = [
    ['stack', checkStatus(stack)],
    ['bucket', checkBucket(stack)],
    ...Object.values(QUEUE_OF).map((queue): [string, Promise<Verdict>] => [`${queue} queue`, checkQueue(stack, queue)]),
    ['alarms', checkAlarms(stack)],
    ['alarm topic', checkAlarmTopic(stack)],
  ]
  return Promise.all(
    checks.map(async ([name, verdict]) => ({ name, ...(await verdict.catch((error) => fail(messageOf(error)))) })),
  )
}

async function checkStatus({ name, status }: Stack): Promise<Verdict> {
  return /^(CREATE|UPDATE|IMPORT)_COMPLETE/.test(status)
    ? pass(`${name} is ${status}`)
    : fail(`${name} is ${status}: read its events in CloudFormation, then deploy again`)
}

async function checkBucket({ bucket: Bucket, client }: Stack): Promise<Verdict> {
  const s3 = new S3Client(withTimeouts(client))
  const [versioning, encryption, { PublicAccessBlockConfiguration: block = {} }] = await Promise.all([
    s3.send(new GetBucketVersioningCommand({ Bucket })),
    s3.send(new GetBucketEncryptionCommand({ Bucket })),
    s3.send(new GetPublicAccessBlockCommand({ Bucket })),
  ])
  const lacking = Object.entries({
    versioned: versioning.Status === 'Enabled',
    encrypted: encryption.ServerSideEncryptionConfiguration?.Rules?.length,
    private: block.BlockPublicAcls && block.BlockPublicPolicy && block.IgnorePublicAcls && block.RestrictPublicBuckets,
  }).flatMap(([quality, holds]) => (holds ? [] : [quality]))
  return lacking.length === 0
    ? pass(`${Bucket} is versioned, encrypted and private`)
    : fail(`${Bucket} is not ${lacking.join(' or ')}: turn that back on in S3`)
}

async function checkQueue(stack: Stack, queue: QueueName): Promise<Verdict> {
  const sqs = sqsClient(stack.client)
  const attributesOf = async (QueueUrl: string) =>
    (await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }))).Attributes ?? {}
  const [live, dead] = await Promise.all([
    attributesOf(stack.queueUrls[queue]),
    attributesOf(stack.deadLetterUrls[queue]),
  ])
  const deadLetters = Number(dead.ApproximateNumberOfMessages)
  if (!live.RedrivePolicy) return fail('it has no dead-letter queue: put its redrive policy back in SQS')
  if (deadLetters > 0) {
    return fail(
      `${plural(deadLetters, 'dead letter')}: find the cause in the logs, then run driftwarden redrive --stack ${stack.name}`,
    )
  }
  return pass(`${plural(Number(live.ApproximateNumberOfMessages), 'job')} waiting, and no dead letters`)
}

async function checkAlarms(stack: Stack): Promise<Verdict> {
  const { name, alarmTopic, client } = stack
  const { MetricAlarms = [] } = await new CloudWatchClient(withTimeouts(client)).send(
    new DescribeAlarmsCommand({ AlarmNamePrefix: `${name}/`, MaxRecords: 100 }),
  )
  const noScan = MetricAlarms.find(({ AlarmName }) => AlarmName === `${name}/no-scan`)
  const excused = noScan && (await awaitsFirstScan(stack, noScan)) ? noScan.AlarmName : undefined
  const troubles = MetricAlarms.flatMap(({ AlarmName, AlarmDescription, StateValue, ActionsEnabled, AlarmActions }) => {
    if (StateValue === 'ALARM' && AlarmName !== excused) return [`${AlarmName} is firing. ${AlarmDescription}`]
    return ActionsEnabled !== false && AlarmActions?.includes(alarmTopic) ? [] : [`${AlarmName} is muted.`]
  })
  if (MetricAlarms.length === 0) return fail('the stack has no alarms: deploy it again')
  if (troubles.length > 0) return fail(troubles.join(' '))
  const state = excused ? 'of which no-scan clears a few minutes after the first scan' : 'none firing'
  return pass(`${plural(MetricAlarms.length, 'alarm')}, ${state}`)
}

/** On a new stack it fires from the start. That is no fault while the push that starts the first scan is fresh. */
async function awaitsFirstScan({ bucket, client }: Stack, alarm: MetricAlarm): Promise<boolean> {
  const { StateValue, StateUpdatedTimestamp: firedAt, AlarmConfigurationUpdatedTimestamp: madeAt } = alarm
  if (StateValue !== 'ALARM' || !firedAt || !madeAt || firedAt.getTime() - madeAt.getTime() > ALARM_LAG) return false
  const config = await new S3Client(withTimeouts(client))
    .send(new HeadObjectCommand({ Bucket: bucket, Key: KEYS.config }))
    .catch(() => undefined)
  return Date.now() - (config?.LastModified?.getTime() ?? 0) < ALARM_LAG
}

async function checkAlarmTopic({ alarmTopic, client }: Stack): Promise<Verdict> {
  const { Subscriptions = [] } = await new SNSClient(withTimeouts(client)).send(
    new ListSubscriptionsByTopicCommand({ TopicArn: alarmTopic }),
  )
  const confirmed = Subscriptions.filter(({ SubscriptionArn }) => SubscriptionArn?.startsWith('arn:'))
  return confirmed.length > 0
    ? pass(plural(confirmed.length, 'subscriber'))
    : fail(`alarms reach nobody: subscribe to ${alarmTopic}, or deploy with alarmEmail and confirm the email`)
}
