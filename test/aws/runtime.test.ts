import { randomUUID } from 'node:crypto'
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3'
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs'
import { afterAll, beforeAll, describe } from 'vitest'
import { QUEUE_OF } from '../../shared/runtime/aws/queue.ts'
import { awsRuntime, sqsClient } from '../../shared/runtime/aws/runtime.ts'
import { runtimeContract } from '../runtime/contract.ts'
import { startMoto } from '../support/moto.ts'

let moto: Awaited<ReturnType<typeof startMoto>>
beforeAll(async () => {
  moto = await startMoto()
})
afterAll(() => moto?.stop())

describe('the AWS runtime keeps the contract on moto', () => {
  runtimeContract(async () => {
    const { client } = moto
    const name = randomUUID()
    const sqs = sqsClient(client)
    await new S3Client(client).send(new CreateBucketCommand({ Bucket: name }))
    const queueUrls = { scans: '', drift: '', rotations: '', alerts: '' }
    for (const queue of Object.values(QUEUE_OF)) {
      const create = new CreateQueueCommand({ QueueName: `${name}-${queue}.fifo`, Attributes: { FifoQueue: 'true' } })
      queueUrls[queue] = (await sqs.send(create)).QueueUrl ?? ''
    }

    async function drain(QueueUrl: string) {
      const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }))
      for (const { ReceiptHandle } of Messages) await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }))
      return Messages.length ? [...Messages.map(({ Body = '' }) => JSON.parse(Body)), ...(await drain(QueueUrl))] : []
    }

    return {
      runtime: awsRuntime({ bucket: name, queueUrls, secretPrefix: `driftwarden/${name}`, client }),
      received: async () => (await Promise.all(Object.values(queueUrls).map(drain))).flat(),
    }
  })
})
