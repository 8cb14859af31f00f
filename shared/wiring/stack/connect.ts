import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation'
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts'
import * as z from 'zod'
import { UserError } from '../../core/errors.ts'
import { FORMAT } from '../../core/format.ts'
import type { Bucket, Runtime } from '../../core/runtime.ts'
import { awsError, type ClientSettings, isNamed, withTimeouts } from '../../runtime/aws/calls.ts'
import type { QueueUrls } from '../../runtime/aws/queue.ts'
import { type AwsSettings, awsRuntime } from '../../runtime/aws/runtime.ts'
import { localProcess } from '../../runtime/local/process.ts'

const outputsSchema = z.object({
  /** The first release has none. */
  Format: z.coerce.number().default(1),
  Bucket: z.string(),
  SecretPrefix: z.string(),
  KmsKey: z.string().optional(),
  ScansQueue: z.string(),
  DriftQueue: z.string(),
  RotationsQueue: z.string(),
  AlertsQueue: z.string(),
  ScansDeadLetters: z.string(),
  DriftDeadLetters: z.string(),
  RotationsDeadLetters: z.string(),
  AlertsDeadLetters: z.string(),
  AlarmTopic: z.string(),
})

export interface Stack extends AwsSettings {
  name: string
  status: string
  format: number
  deadLetterUrls: QueueUrls
  alarmTopic: string
}

export interface StackRuntime extends Runtime {
  /** The caller's ARN, for the history. */
  actor?: string
  /** Throws if the stack's functions could not read what this program writes. */
  assertWritable(): void
}

/** The bucket, queues and secrets of a deployed stack, reached with the caller's own AWS credentials. */
export async function connectStack(name: string, client?: ClientSettings): Promise<StackRuntime> {
  const [stack, actor] = await Promise.all([describeStack(name, client), callerArn(client)])
  const runtime = awsRuntime({ ...stack, process: localProcess() })
  const assertWritable = (): void => {
    if (stack.format >= FORMAT) return
    throw new UserError(
      `the stack ${name} reads format ${stack.format}, and this Driftwarden writes format ${FORMAT}: deploy this version first`,
    )
  }
  const bucket: Bucket = {
    get: (key, knownEtag) => runtime.bucket.get(key, knownEtag),
    list: (prefix) => runtime.bucket.list(prefix),
    versions: runtime.bucket.versions?.bind(runtime.bucket),
    async put(key, body, ifEtag) {
      assertWritable()
      return runtime.bucket.put(key, body, ifEtag)
    },
  }
  return { ...runtime, bucket, actor, assertWritable }
}

export async function describeStack(name: string, client?: ClientSettings): Promise<Stack> {
  const { Stacks: [stack] = [] } = await new CloudFormationClient(withTimeouts(client))
    .send(new DescribeStacksCommand({ StackName: name }))
    .catch((error: unknown) => {
      throw explain(name, error)
    })
  const status = stack?.StackStatus ?? 'unknown'
  const { data: outputs } = outputsSchema.safeParse(
    Object.fromEntries((stack?.Outputs ?? []).map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue])),
  )
  if (!outputs) {
    throw new UserError(
      `The stack ${name} (${status}) lacks Driftwarden's outputs: check its name, or finish deploying it with npm run deploy`,
    )
  }
  const urls = (suffix: 'Queue' | 'DeadLetters'): QueueUrls => ({
    scans: outputs[`Scans${suffix}`],
    drift: outputs[`Drift${suffix}`],
    rotations: outputs[`Rotations${suffix}`],
    alerts: outputs[`Alerts${suffix}`],
  })
  return {
    name,
    status,
    format: outputs.Format,
    client,
    bucket: outputs.Bucket,
    secretPrefix: outputs.SecretPrefix,
    kmsKeyId: outputs.KmsKey || undefined,
    queueUrls: urls('Queue'),
    deadLetterUrls: urls('DeadLetters'),
    alarmTopic: outputs.AlarmTopic,
  }
}

/** Only a label, so a network with no route to STS does not stop the work. */
export async function callerArn(client?: ClientSettings): Promise<string | undefined> {
  const sts = new STSClient({ ...withTimeouts(client), maxAttempts: 1 })
  return (await sts.send(new GetCallerIdentityCommand()).catch(() => undefined))?.Arn
}

function explain(name: string, error: unknown): Error {
  if (isNamed(error, 'ValidationError')) {
    return new UserError(
      `There is no stack ${name} in this AWS account and region. A stack is named driftwarden-STAGE: check the name, AWS_PROFILE and AWS_REGION`,
    )
  }
  if (isNamed(error, 'CredentialsProviderError')) {
    return new UserError(`The stack ${name} needs AWS credentials, and none were found: sign in, or set AWS_PROFILE`)
  }
  if (error instanceof Error && error.message === 'Region is missing') {
    return new UserError(`Set AWS_REGION to the region of the stack ${name}`)
  }
  return awsError(`look up the stack ${name}`, error)
}
