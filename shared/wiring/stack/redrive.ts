import { DeleteMessageCommand, GetQueueAttributesCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs'
import { awsError, type ClientSettings } from '../../runtime/aws/calls.ts'
import { parseJob, QUEUE_OF, type QueueName } from '../../runtime/aws/queue.ts'
import { awsRuntime, sqsClient } from '../../runtime/aws/runtime.ts'
import { describeStack, type Stack } from './connect.ts'

export interface Redriven {
  queue: QueueName
  /** Jobs put back in their queue. */
  moved: number
  /** Messages that are not jobs, and so could only fail again. */
  discarded: number
}

/** Empties the dead-letter queues. */
export async function redrive(name: string, client?: ClientSettings): Promise<Redriven[]> {
  const stack = await describeStack(name, client)
  return Promise.all(
    Object.values(QUEUE_OF).map((queue) =>
      redriveQueue(stack, queue).catch((error: unknown) => {
        throw awsError(`redrive the ${queue} queue`, error)
      }),
    ),
  )
}

async function redriveQueue(stack: Stack, queue: QueueName): Promise<Redriven> {
  const sqs = sqsClient(stack.client)
  const jobs = awsRuntime(stack).queue
  const QueueUrl = stack.deadLetterUrls[queue]
  const result = { queue, moved: 0, discarded: 0 }

  // Counted first, so that a job that fails again at once does not go round for ever.
  const { Attributes } = await sqs.send(
    new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['ApproximateNumberOfMessages'] }),
  )
  while (result.moved + result.discarded < Number(Attributes?.ApproximateNumberOfMessages)) {
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 1 }),
    )
    if (Messages.length === 0) break
    for (const { Body = '', ReceiptHandle } of Messages) {
      const job = parseJob(Body)
      if (job) await jobs.send([job])
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }))
      result[job ? 'moved' : 'discarded']++
    }
  }
  return result
}
