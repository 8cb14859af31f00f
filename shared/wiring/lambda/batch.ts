import type { SQSBatchResponse, SQSRecord } from 'aws-lambda'
import type { Clock } from '../../core/clock.ts'
import type { Logger } from '../../core/logger.ts'
import { Redactor } from '../../core/redactor.ts'
import type { Job, Queue } from '../../core/runtime.ts'
import { parseJob } from '../../runtime/aws/queue.ts'
import type { Inbox } from './inbox.ts'
import type { Count } from './metrics.ts'

/** Fewer than the queues' maxReceiveCount, at which SQS would give up on the rest of the group too. */
const ATTEMPTS = 3
const RETRY_SECONDS = 20

export interface Batch {
  type: Job['type']
  run(job: Job): Promise<void>
  inbox: Inbox
  queue: Queue
  /** No job starts after this. */
  deadline: Date
  clock: Clock
  log: Logger
  count: Count
}

/** Runs the jobs in order. One that fails holds up its own group for two short retries, and is then set aside. */
export async function processBatch(records: readonly SQSRecord[], batch: Batch): Promise<SQSBatchResponse> {
  const stopped = new Set<string | undefined>()
  const retries: SQSRecord[] = []
  for (const record of records) {
    const group = record.attributes.MessageGroupId
    const settled =
      !stopped.has(group) &&
      (await settle(record, batch).catch((error: unknown) => {
        batch.log.error({ messageId: record.messageId, error: explain(error) }, 'could not pass a message on')
        return false
      }))
    if (settled) continue
    stopped.add(group)
    retries.push(record)
  }
  await batch.inbox.showAgainAfter(retries, RETRY_SECONDS)
  return { batchItemFailures: retries.map(({ messageId }) => ({ itemIdentifier: messageId })) }
}

/** True when the message is done with, one way or another. */
async function settle(record: SQSRecord, batch: Batch): Promise<boolean> {
  const { inbox, clock, count } = batch
  const job = parseJob(record.body)
  if (job?.type !== batch.type) {
    batch.log.error({ messageId: record.messageId }, `set aside a message that is not a ${batch.type} job`)
    await inbox.setAside(record)
    return true
  }

  const log = batch.log.child({ trace: job.trace, scope: job.scope })
  const start = clock.now()
  if (start >= batch.deadline) {
    // A new message, since being put off must not use up one of the job's attempts.
    await batch.queue.send([job])
    log.info({}, 'out of time, so queued the job again')
    return true
  }

  try {
    await batch.run(job)
    log.info({ milliseconds: clock.now().getTime() - start.getTime() }, 'job done')
    count('Jobs')
    return true
  } catch (error) {
    const attempt = Number(record.attributes.ApproximateReceiveCount)
    const last = attempt >= ATTEMPTS
    log.error({ attempt, error: explain(error) }, last ? 'job failed, and is set aside' : 'job failed')
    count('Failures')
    if (last) await inbox.setAside(record)
    return last
  }
}

const explain = (error: unknown) => new Redactor().explain(error)
