import { randomUUID } from 'node:crypto'
import { S3Client } from '@aws-sdk/client-s3'
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager'
import { SQSClient } from '@aws-sdk/client-sqs'
import { type Clock, systemClock } from '../../core/clock.ts'
import type { ProcessIdentity, Runtime } from '../../core/runtime.ts'
import { S3Bucket } from './bucket.ts'
import { type ClientSettings, withTimeouts } from './calls.ts'
import { type QueueUrls, SqsQueue } from './queue.ts'
import { SecretsManagerStore } from './secret-store.ts'

export interface AwsSettings {
  bucket: string
  queueUrls: QueueUrls
  secretPrefix: string
  /** Encrypts the secrets that this runtime creates. The bucket and the queues know their own key. */
  kmsKeyId?: string
  client?: ClientSettings
  clock?: Clock
  /** By default, one that can tell nothing of other processes, as on Lambda. */
  process?: ProcessIdentity
}

export interface AwsRuntime extends Runtime {
  secrets: SecretsManagerStore
}

export function awsRuntime(settings: AwsSettings): AwsRuntime {
  const { bucket, queueUrls, secretPrefix: prefix, kmsKeyId, client, clock = systemClock } = settings
  return {
    bucket: new S3Bucket(new S3Client(withTimeouts(client)), bucket),
    queue: new SqsQueue(sqsClient(client), queueUrls, clock),
    secrets: new SecretsManagerStore(new SecretsManagerClient(withTimeouts(client)), { prefix, kmsKeyId, clock }),
    process: settings.process ?? { id: randomUUID(), hasEnded: () => false },
  }
}

/** Other servers seldom have a host name for each bucket, and the SDK has no variable that asks for paths. */
export function s3CompatibleBucket(name: string): S3Bucket {
  const forcePathStyle = Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL)
  return new S3Bucket(new S3Client({ ...withTimeouts(), forcePathStyle }), name)
}

export function secretsManagerUnder(prefix: string): SecretsManagerStore {
  return new SecretsManagerStore(new SecretsManagerClient(withTimeouts()), { prefix, clock: systemClock })
}

export function sqsClient(settings?: ClientSettings): SQSClient {
  return new SQSClient({ ...withTimeouts(settings), useQueueUrlAsEndpoint: false })
}
