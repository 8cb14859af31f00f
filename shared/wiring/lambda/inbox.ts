import { ChangeMessageVisibilityBatchCommand, SendMessageCommand, type SQSClient } from '@aws-sdk/client-sqs'
import type { SQSRecord } from 'aws-lambda'
import { messageOf } from '../../core/errors.ts'
import type { Logger } from '../../core/logger.ts'

/** The queue that a worker is fed from. */
export interface Inbox {
  /** Never fails: at worst the messages come back after the queue's own, much longer, timeout. */
  showAgainAfter(records: readonly SQSRecord[], seconds: number): Promise<void>
  /** Copies a message to the dead-letter queue. */
  setAside(record: SQSRecord): Promise<void>
}

export function sqsInbox(sqs: SQSClient, urls: { queue: string; deadLetters: string }, log: Logger): Inbox {
  return {
    async showAgainAfter(records, seconds) {
      if (records.length === 0) return
      const Entries = records.map(({ receiptHandle }, index) => ({
        Id: String(index),
        ReceiptHandle: receiptHandle,
        VisibilityTimeout: seconds,
      }))
      await sqs
        .send(new ChangeMessageVisibilityBatchCommand({ QueueUrl: urls.queue, Entries }))
        .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'could not shorten the wait for a retry'))
    },

    async setAside({ body, messageId, attributes }) {
      await sqs.send(
        new SendMessageCommand({
          QueueUrl: urls.deadLetters,
          MessageBody: body,
          MessageGroupId: attributes.MessageGroupId,
          MessageDeduplicationId: messageId,
        }),
      )
    },
  }
}
