import type { Context, SQSBatchResponse, SQSEvent } from 'aws-lambda'
import * as z from 'zod'
import { systemClock } from '../../core/clock.ts'
import { SECOND } from '../../core/duration.ts'
import type { Job } from '../../core/runtime.ts'
import type { Engine } from '../../engine/engine.ts'
import { QUEUE_OF } from '../../runtime/aws/queue.ts'
import { sqsClient } from '../../runtime/aws/runtime.ts'
import { processBatch } from './batch.ts'
import { createHost } from './host.ts'
import { sqsInbox } from './inbox.ts'
import { awaitsSetup } from './setup.ts'

/** Time to finish the slowest thing that may be in flight, an alert that waits out a rate limit, and then to save. */
const TIME_TO_FINISH = 130 * SECOND
const GRACE_SECONDS = 30

/** The Lambda handler for one type of job. */
export function worker(
  type: Job['type'],
  handle: (engine: Engine, job: Job) => Promise<void>,
): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  const host = createHost(type)
  const { runtime, count } = host
  const onScanned = (): void => count('ScansFinished')
  const { DEAD_LETTERS: deadLetters } = z.object({ DEAD_LETTERS: z.string() }).parse(process.env)
  const inbox = sqsInbox(sqsClient(), { queue: host.queueUrls[QUEUE_OF[type]], deadLetters }, host.log)

  return async ({ Records: records }, context) => {
    const log = host.log.child({ request: context.awsRequestId })
    const remaining = context.getRemainingTimeInMillis()
    const deadline = new Date(Date.now() + Math.max(remaining - TIME_TO_FINISH, remaining / 2))
    // Should this invocation crash, its groups are held up for no longer than it could have run.
    await inbox.showAgainAfter(records, Math.ceil(remaining / SECOND) + GRACE_SECONDS)

    async function run(job: Job): Promise<void> {
      const engine = host.engine({ log: log.child({ trace: job.trace }), trace: job.trace, deadline, onScanned })
      // An AWS event gives a secret's whole name.
      const location = job.location && runtime.secrets.locationOf(job.location)
      try {
        await handle(engine, { ...job, location })
      } catch (error) {
        // Only this engine knows which secret values the error may quote.
        const reason = engine.redactor.explain(error)
        if (!(await awaitsSetup(runtime.bucket, job, error))) throw new Error(reason)
        engine.log.warn({ reason }, 'waiting to be set up')
      }
    }

    return processBatch(records, { type, run, inbox, queue: runtime.queue, deadline, clock: systemClock, log, count })
  }
}
