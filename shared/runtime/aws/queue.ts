import { randomUUID } from 'node:crypto'
import { SendMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs'
import type { Clock } from '../../core/clock.ts'
import { groupBy } from '../../core/data.ts'
import { RemoteError } from '../../core/errors.ts'
import { jsonFields } from '../../core/redactor.ts'
import { isFullScan, type Job, jobSchema, type Queue } from '../../core/runtime.ts'
import { awsError, chunks } from './calls.ts'

export const QUEUE_OF = { scan: 'scans', reconcile: 'drift', rotate: 'rotations', notify: 'alerts' } as const
export type QueueName = (typeof QUEUE_OF)[Job['type']]
export type QueueUrls = Readonly<Record<QueueName, string>>

const BATCH_SIZE = 10
const ATTEMPTS = 3

export function parseJob(messageBody: string): Job | undefined {
  return jobSchema.safeParse(jsonFields(messageBody)).data
}

export class SqsQueue implements Queue {
  readonly #client: SQSClient
  readonly #urls: QueueUrls
  readonly #clock: Clock

  constructor(client: SQSClient, urls: QueueUrls, clock: Clock) {
    this.#client = client
    this.#urls = urls
    this.#clock = clock
  }

  async send(jobs: readonly Job[]): Promise<void> {
    for (const [queue, its] of groupBy(jobs, (job) => QUEUE_OF[job.type])) {
      for (const batch of chunks(its, BATCH_SIZE)) await this.#sendBatch(queue, batch)
    }
  }

  /** A batch can fail in part under HTTP 200, which the SDK does not retry. */
  async #sendBatch(queue: QueueName, jobs: readonly Job[]): Promise<void> {
    let entries = jobs.map((job, index) => ({
      Id: String(index),
      MessageBody: JSON.stringify(job),
      MessageGroupId: job.type === 'scan' && !isFullScan(job) ? `${job.scope}/webhooks` : job.scope,
      // An id made from the job would swallow a real second request for five minutes.
      MessageDeduplicationId: randomUUID(),
    }))
    for (let attempt = 1; ; attempt++) {
      const { Failed: failed = [] } = await this.#client
        .send(new SendMessageBatchCommand({ QueueUrl: this.#urls[queue], Entries: entries }))
        .catch((error: unknown) => {
          throw awsError(`send to the ${queue} queue`, error)
        })
      const [first] = failed
      if (!first) return
      if (attempt === ATTEMPTS || failed.every((entry) => entry.SenderFault)) {
        throw new RemoteError(`The ${queue} queue refused ${failed.length} of ${jobs.length} jobs: ${first.Code}`)
      }
      entries = entries.filter(({ Id }) => failed.some((entry) => entry.Id === Id))
      await this.#clock.sleep(100 * attempt)
    }
  }
}
