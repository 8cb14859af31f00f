import type { PublishBatchRequestEntry } from '@aws-sdk/client-sns'
import * as z from 'zod'
import { awsConnection } from '../core/aws-requests.ts'
import type { Clock } from '../core/clock.ts'
import { digest } from '../core/data.ts'
import { defineDestination } from '../core/destination.ts'
import { SECOND } from '../core/duration.ts'
import { messageOf, RemoteError } from '../core/errors.ts'
import { type DriftEvent, isFindingEvent } from '../core/event.ts'
import { DEFAULT_TIMEOUT_MS } from '../core/http.ts'
import { clip, plural } from '../core/text.ts'
import { eventJson } from './event-json.ts'
import { headline } from './wording.ts'

const TOPIC_ARN = /^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}(?:\.fifo)?$/
const MAX_ENTRIES = 10
/** A batch may hold 256 KiB, and the rest is left for subjects and attributes. */
const MAX_MESSAGE_BYTES = 240 * 1024
const MAX_SUBJECT = 99
const MAX_TRIES = 3

export const sns = defineDestination({
  name: 'sns',
  summary: 'Each event as a CloudEvent, to an SNS topic.',
  settings: z.strictObject({
    topic_arn: z.string().regex(TOPIC_ARN, "write the topic's ARN, such as arn:aws:sns:eu-west-1:123456789012:alerts"),
  }),
  open: async ({ topic_arn }, { clock }) => ({ batches, send: await publisher(topic_arn, clock) }),
})

/** An address comes once in a batch, or a retry of its first event could land after its second. */
function batches(events: readonly DriftEvent[]): DriftEvent[][] {
  const all: DriftEvent[][] = []
  let room = 0
  for (const event of events) {
    const size = Buffer.byteLength(eventJson(event))
    const last = all.at(-1)
    if (last && last.length < MAX_ENTRIES && size <= room && last.every(({ subject }) => subject !== event.subject)) {
      last.push(event)
      room -= size
    } else {
      all.push([event])
      room = MAX_MESSAGE_BYTES - size
    }
  }
  return all
}

async function publisher(TopicArn: string, clock: Clock): Promise<(batch: readonly DriftEvent[]) => Promise<void>> {
  const { SNSClient, SNSServiceException, PublishBatchCommand } = await import('@aws-sdk/client-sns')
  const client = new SNSClient({ region: TopicArn.split(':')[3], ...awsConnection() })

  const publish = (PublishBatchRequestEntries: PublishBatchRequestEntry[]) =>
    client
      .send(new PublishBatchCommand({ TopicArn, PublishBatchRequestEntries }), {
        abortSignal: AbortSignal.timeout(DEFAULT_TIMEOUT_MS),
      })
      .catch((error: unknown) => {
        const answer = error instanceof SNSServiceException ? error : undefined
        const status = answer && statusOf(answer.name, answer.$metadata.httpStatusCode)
        throw new RemoteError(`could not publish to ${TopicArn}: ${messageOf(error)}`, status)
      })

  return async (batch) => {
    let entries = batch.map((event, index) => entryOf(event, String(index), TopicArn.endsWith('.fifo')))
    for (let tries = 1; ; tries++) {
      const { Successful = [], Failed = [] } = await publish(entries)
      entries = entries.filter((entry) => !Successful.some(({ Id }) => Id === entry.Id))
      if (entries.length === 0) return
      const refusal = Failed.find(({ SenderFault }) => SenderFault)
      if (refusal || tries === MAX_TRIES) {
        const { Code = 'no receipt', Message } = refusal ?? Failed[0] ?? {}
        const reason = Message ? `${Code}: ${Message}` : Code
        throw new RemoteError(
          `${TopicArn} did not take ${plural(entries.length, 'event')}: ${reason}`,
          refusal && statusOf(Code, 400),
        )
      }
      await clock.sleep(tries * SECOND)
    }
  }
}

/** AWS also answers 400 to throttling, an expired session or a disabled key, none of which is the event's fault. */
function statusOf(code: string, status: number | undefined): number | undefined {
  return status !== 400 || /^(?:InvalidParameter|ParameterValueInvalid|BatchRequestTooLong)/.test(code)
    ? status
    : undefined
}

function entryOf(event: DriftEvent, Id: string, fifo: boolean): PublishBatchRequestEntry {
  const attributes = {
    type: event.type,
    severity: event.data.severity,
    finding_type: isFindingEvent(event) ? event.data.type : undefined,
    target: event.source.match(/^\/driftwarden\/targets\/(.+)/)?.[1],
    bundle: event.data.bundle,
  }
  return {
    Id,
    Subject: clip(headline(event), MAX_SUBJECT),
    Message: eventJson(event),
    MessageAttributes: Object.fromEntries(
      Object.entries(attributes).flatMap(([name, StringValue]) =>
        StringValue ? [[name, { DataType: 'String', StringValue }]] : [],
      ),
    ),
    ...(fifo && { MessageGroupId: digest(event.subject), MessageDeduplicationId: event.id }),
  }
}
