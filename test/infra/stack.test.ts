import { beforeAll, describe, expect, it } from 'vitest'
import { parseJob, QUEUE_OF } from '../../shared/runtime/aws/queue.ts'
import { FUNCTIONS, packagedTemplate } from './package.ts'
import { allows, messagesOf, resolveTemplate, STACK, secretArn } from './template.ts'

const KEY = 'arn:aws:kms:us-east-1:123456789012:key/ours'
const TOPIC = 'arn:aws:sns:us-east-1:123456789012:alerts'

let plain: ReturnType<typeof resolveTemplate>
let full: ReturnType<typeof resolveTemplate>

const userArn = (name: string) => `arn:aws:iam::123456789012:user/${name}`
const parameterArn = (name: string) => `arn:aws:ssm:us-east-1:123456789012:parameter/${name}`

beforeAll(async () => {
  const template = await packagedTemplate({
    kmsKey: KEY,
    federation: 'true',
    alertTopics: TOPIC,
    alarmEmail: 'ops@example.com',
    outsideSecrets: `${secretArn('team/*').replace('-AbCdEf', '')},${secretArn('one')}`,
    outsideParameters: `${parameterArn('team/*')},${parameterArn('one')}`,
    iamUsers: userArn('agent'),
    outsideKeys: 'arn:aws:kms:us-east-1:123456789012:key/theirs',
    subnets: 'subnet-1,subnet-2',
    securityGroups: 'sg-1',
  })
  full = resolveTemplate(template)
  plain = resolveTemplate(template, {
    parameters: Object.fromEntries(Object.keys(template.Parameters).map((name) => [name, ''])),
  })
})

const whoMay = (action: string, resource: string, stack = full) =>
  FUNCTIONS.filter((name) => allows(stack.statementsOf(name), action, resource)).join(' ')

describe('the roles', () => {
  it.each([
    ['driftwarden/test/bundles/default/token', 'reconcile rotate', 'rotate'],
    ['driftwarden/test/config/targets/key', 'scan reconcile rotate', 'rotate'],
    ['driftwarden/test/config/alerts/key', 'notify', ''],
    ['driftwarden/test/config/http/key', 'api', ''],
    ['driftwarden/test/internal/key', 'reconcile rotate', 'reconcile rotate'],
    ['team/key', 'reconcile rotate', 'rotate'],
    ['one', 'reconcile rotate', 'rotate'],
    ['driftwarden/prod/bundles/default/token', '', ''],
    ['unrelated', '', ''],
  ])('let the secret %s be read by [%s] and written by [%s]', (name, readers, writers) => {
    expect(whoMay('secretsmanager:GetSecretValue', secretArn(name))).toBe(readers)
    expect(whoMay('secretsmanager:PutSecretValue', secretArn(name))).toBe(writers)
    expect(whoMay('secretsmanager:UpdateSecretVersionStage', secretArn(name))).toBe(writers)
  })

  it.each([
    ['team/key', 'reconcile rotate', 'rotate'],
    ['driftwarden-staging/team/key', 'reconcile rotate', 'rotate'],
    ['driftwarden-staging/one', 'reconcile rotate', 'rotate'],
    ['driftwarden-staging/unrelated', '', ''],
    ['unrelated', '', ''],
  ])('let the parameter %s be read by [%s] and written by [%s]', (name, readers, writers) => {
    expect(whoMay('ssm:GetParameter', parameterArn(name))).toBe(readers)
    expect(whoMay('ssm:GetParameterHistory', parameterArn(name))).toBe(readers)
    expect(whoMay('ssm:PutParameter', parameterArn(name))).toBe(writers)
  })

  it.each(['iam:CreateAccessKey', 'iam:DeleteAccessKey'])('give %s to rotate alone, for a named user', (action) => {
    expect(whoMay(action, userArn('agent'))).toBe('rotate')
    expect(whoMay(action, userArn('admin'))).toBe('')
  })

  it.each([
    ['config.json', ''],
    ['declared/default.json', ''],
    ['folders/default/hash.json', ''],
    ['accepted/config.json', 'scan rotate'],
    ['status/prod.json', 'scan notify'],
    ['status/progress/prod.json', 'scan notify'],
    ['history/2026.json', 'notify'],
    ['ledger/service.json', FUNCTIONS.join(' ')],
    ['ledger/chunks/hash.json', FUNCTIONS.join(' ')],
  ])('let %s be written by [%s]', (key, writers) => {
    expect(whoMay('s3:PutObject', `arn:aws:s3:::the-bucket/${key}`)).toBe(writers)
  })

  it('let every function list the bucket, and read the ledger and the status', () => {
    expect(whoMay('s3:ListBucket', 'arn:aws:s3:::the-bucket')).toBe(FUNCTIONS.join(' '))
    for (const key of ['ledger/service.json', 'ledger/chunks/hash.json', 'status/progress/prod.json'])
      expect(whoMay('s3:GetObject', `arn:aws:s3:::the-bucket/${key}`)).toBe(FUNCTIONS.join(' '))
  })

  it("name each action, and delete no secret, no version, and no object but the ledger's chunks, by notify", () => {
    const deletes = FUNCTIONS.flatMap((name) =>
      full.statementsOf(name).flatMap(({ Action, Resource }) =>
        [Action]
          .flat()
          .filter((action) => /\*|^(s3|secretsmanager|ssm):Delete/.test(action))
          .map((action) => [name, action, Resource]),
      ),
    )
    expect(deletes).toEqual([['notify', 's3:DeleteObject', 'arn:aws:s3:::the-bucket/ledger/chunks/*']])
  })

  it.each([
    ['reconcile', 'secretsmanager'],
    ['rotate', 'secretsmanager'],
    ['notify', 'sns'],
  ])('let %s use an outside key through %s in any region', (name, service) => {
    const grants = full.statementsOf(name).filter(({ Resource }) => String(Resource).endsWith('key/theirs'))
    expect(grants.map(({ Condition }) => Condition)).toContainEqual({
      StringLike: { 'kms:ViaService': `${service}.*.amazonaws.com` },
    })
  })

  it('reach outside the stack only where a parameter says so', () => {
    expect(whoMay('sns:Publish', TOPIC)).toBe('notify')
    const isProof = ({ Action }) => Action === 'sts:GetWebIdentityToken'
    expect(FUNCTIONS.filter((name) => full.statementsOf(name).some(isProof))).toEqual(['scan', 'reconcile', 'rotate'])
    expect(whoMay('kms:Decrypt', KEY)).toBe(FUNCTIONS.join(' '))
    const outside = FUNCTIONS.flatMap((name) =>
      plain
        .statementsOf(name)
        .filter(({ Resource }) => [Resource].flat().some((arn) => !/the-bucket|driftwarden[-/]test/.test(arn)))
        .map(({ Action }) => [name, Action]),
    )
    expect(outside).toEqual([['rotate', 'secretsmanager:ListSecrets']])
  })
})

describe('the stack', () => {
  it('keeps its bucket, versioned, private and encrypted with the key if there is one', () => {
    const encryption = (stack: typeof full) =>
      stack.resources.Bucket.Properties.BucketEncryption.ServerSideEncryptionConfiguration[0]
        .ServerSideEncryptionByDefault
    expect(plain.resources.Bucket).toMatchObject({
      DeletionPolicy: 'Retain',
      Properties: { VersioningConfiguration: { Status: 'Enabled' } },
    })
    expect(Object.values(plain.resources.Bucket.Properties.PublicAccessBlockConfiguration)).toEqual(Array(4).fill(true))
    expect(encryption(plain)).toEqual({ SSEAlgorithm: 'AES256' })
    expect(encryption(full)).toEqual({ SSEAlgorithm: 'aws:kms', KMSMasterKeyID: KEY })
  })

  it('keeps the policy that demands TLS for as long as the bucket', () => {
    const kept = { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' }
    expect(plain.resources).toMatchObject({ Bucket: kept, BucketPolicy: kept })
    expect(plain.resources.BucketPolicy.Properties.PolicyDocument.Statement).toMatchObject([
      { Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } },
    ])
  })

  it.each(['ledger/service.json', 'ledger/chunks/hash.json'])(
    'keeps the earlier versions of %s for 30 days, and then no delete marker',
    (key) => {
      const { Rules } = plain.resources.Bucket.Properties.LifecycleConfiguration
      expect(Rules.filter(({ Prefix }) => key.startsWith(Prefix))).toEqual([
        {
          Prefix: 'ledger/',
          Status: 'Enabled',
          NoncurrentVersionExpiration: { NoncurrentDays: 30 },
          ExpiredObjectDeleteMarker: true,
        },
      ])
    },
  )

  it.each(Object.keys(QUEUE_OF))('raises an alarm when loop detection drops one invocation of %s', (name) => {
    const alarm = plain.ofType('AWS::CloudWatch::Alarm').find(({ AlarmName }) => AlarmName.endsWith(`/${name}-dropped`))
    expect(alarm).toMatchObject({
      Namespace: 'AWS/Lambda',
      MetricName: 'RecursiveInvocationsDropped',
      Threshold: 0,
      DatapointsToAlarm: 1,
    })
    expect(alarm.Dimensions[0].Value.toLowerCase()).toBe(`${name}lambdafunction`)
    // `Allow` would turn the metric off.
    expect(plain.lambda(name).RecursiveLoop).toBeUndefined()
  })

  it.each(Object.entries(QUEUE_OF))('feeds %s from the FIFO queue %s, with watched dead letters', (name, queue) => {
    const lambda = plain.lambda(name)
    const mapping = plain
      .ofType('AWS::Lambda::EventSourceMapping')
      .find((one) => one.EventSourceArn.endsWith(`${queue}.fifo`))
    expect(mapping.FunctionName.toLowerCase()).toContain(`${name}lambdafunction`)
    expect(mapping.BatchSize).toBe(1)
    expect(mapping.FunctionResponseTypes).toEqual(['ReportBatchItemFailures'])

    const deadLetters = `${STACK}-${queue}-dead.fifo`
    const live = plain.ofType('AWS::SQS::Queue').find(({ QueueName }) => QueueName === `${STACK}-${queue}.fifo`)
    expect(live.FifoQueue).toBe(true)
    expect(live.VisibilityTimeout).toBeGreaterThanOrEqual(6 * lambda.Timeout)
    expect(live.RedrivePolicy.deadLetterTargetArn).toContain(deadLetters)
    expect(lambda.Environment.Variables.DEAD_LETTERS).toContain(deadLetters)
    expect(plain.ofType('AWS::CloudWatch::Alarm').map((alarm) => alarm.Dimensions[0].Value)).toContain(deadLetters)
  })

  it.each([
    ['ScheduleRule', ['scan', 'rotate', 'notify']],
    ['PushRule', ['scan', 'rotate']],
    ['SecretRule', ['rotate']],
  ])('turns an event of %s into the jobs %j, each on a queue that admits it', (id, types) => {
    const event = { id: 'event-1', time: '2026-01-01T00:00:00Z', detail: { name: 'team/key' } }
    const messages = messagesOf(plain.resources[id].Properties, event)
    expect(messages.map(({ body }) => parseJob(body))).toMatchObject(
      types.map((type) => ({ type, scope: '*', trace: 'event-1' })),
    )
    expect(messages.map(({ queueName }) => queueName)).toEqual(types.map((type) => `${STACK}-${QUEUE_OF[type]}.fifo`))
    for (const { queueName } of messages) {
      const { PolicyDocument } = plain
        .ofType('AWS::SQS::QueuePolicy')
        .find(({ Queues }) => Queues[0].endsWith(queueName))
      expect(PolicyDocument.Statement[0].Condition.ArnEquals['aws:SourceArn']).toContain(`${id}.Arn`)
    }
  })

  it('puts every function in the VPC, or none', () => {
    for (const name of FUNCTIONS) {
      expect(plain.lambda(name).VpcConfig).toBeUndefined()
      expect(full.lambda(name).VpcConfig).toEqual({ SubnetIds: ['subnet-1', 'subnet-2'], SecurityGroupIds: ['sg-1'] })
    }
  })

  it('throttles the API, expires logs, and sends every alarm to its topic', () => {
    expect(plain.resources.HttpApiStage.Properties.DefaultRouteSettings).toMatchObject({ ThrottlingRateLimit: 20 })
    expect(plain.ofType('AWS::Logs::LogGroup').map((group) => group.RetentionInDays)).toEqual(Array(5).fill(30))
    const actions = new Set(plain.ofType('AWS::CloudWatch::Alarm').map((alarm) => alarm.AlarmActions.join()))
    expect([...actions]).toEqual([`arn:aws:sns:us-east-1:123456789012:${STACK}-alarms`])
    expect(full.ofType('AWS::SNS::Subscription')).toMatchObject([{ Endpoint: 'ops@example.com' }])
    expect(plain.ofType('AWS::SNS::Subscription')).toEqual([])
  })
})
