import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test, vi } from 'vitest'
import { sns } from '../../shared/alerts/sns.ts'
import { finding, HOSTILE, many, outcome, rig } from './rig.ts'

const TOPIC = 'arn:aws:sns:eu-west-1:123456789012:alerts'

function entriesOf(form) {
  const entries = []
  for (const [name, value] of form) {
    const [, number, field] = name.match(/^PublishBatchRequestEntries\.member\.(\d+)\.(.+)/) ?? []
    if (field) entries[number - 1] = { ...entries[number - 1], [field]: value }
  }
  return entries
}

function attributesOf(entry) {
  const names = Object.keys(entry).filter((field) => field.endsWith('.Name'))
  return Object.fromEntries(names.map((name) => [entry[name], entry[name.replace('Name', 'Value.StringValue')]]))
}

/** The real SDK against a loopback server. `fault` may blame an entry's failure on 'sender' or 'service'. */
async function open({ topic = TOPIC, fault = () => undefined, denied = false, code = 'Oops' } = {}) {
  const calls = []
  const server = createServer(async (request, response) => {
    const entries = entriesOf(new URLSearchParams(await text(request)))
    calls.push({ entries, authorization: request.headers.authorization })
    if (denied) {
      response.statusCode = 403
      return response.end(
        '<ErrorResponse><Error><Code>AuthorizationError</Code><Message>not allowed</Message></Error></ErrorResponse>',
      )
    }
    const blame = (entry) => fault(entry, calls.length)
    const taken = entries.filter((entry) => !blame(entry)).map(({ Id }) => `<member><Id>${Id}</Id></member>`)
    const failed = entries
      .filter(blame)
      .map(
        (entry) =>
          `<member><Id>${entry.Id}</Id><Code>${code}</Code><SenderFault>${blame(entry) === 'sender'}</SenderFault></member>`,
      )
    response.end(
      `<PublishBatchResponse><PublishBatchResult><Successful>${taken.join('')}</Successful><Failed>${failed.join('')}</Failed></PublishBatchResult></PublishBatchResponse>`,
    )
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`)
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'dummy')
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy')
  onTestFinished(() => {
    vi.unstubAllEnvs()
    server.close().closeAllConnections()
  })
  return { calls, ...(await rig(sns, { topic_arn: topic })) }
}

test("events are published whole, in the topic's region, with attributes to filter on", async () => {
  const { deliver, calls } = await open()
  const events = [
    finding('opened'),
    finding('opened', 'stray', { type: 'unmanaged', bundle: null }),
    outcome('rotation.failed'),
  ]
  await deliver(events)
  const [{ entries, authorization }] = calls
  expect(authorization).toContain('/eu-west-1/sns/')
  expect(entries.map(({ Message }) => JSON.parse(Message))).toEqual(events)
  expect(attributesOf(entries[0])).toEqual({
    type: 'driftwarden.finding.opened',
    severity: 'high',
    finding_type: 'changed',
    target: 'prod',
    bundle: 'default',
  })
  expect(attributesOf(entries[1])).not.toHaveProperty('bundle')
  expect(entries[0]).not.toHaveProperty('MessageDeduplicationId')
})

test('a subject is one line of under 100 characters', async () => {
  const { deliver, calls } = await open()
  await deliver([finding('opened', 'x', { address: `\n${HOSTILE}${HOSTILE}` })])
  expect(calls[0].entries[0].Subject).toMatch(/^\P{Cc}{1,99}$/u)
})

test('a batch holds ten events and 256 KiB at most', async () => {
  const { deliver, calls } = await open()
  await deliver(many(25, 'opened'))
  expect(calls.splice(0).map(({ entries }) => entries.length)).toEqual([10, 10, 5])
  await deliver(many(6, 'opened', { message: '語'.repeat(20_000) }))
  expect(calls.map(({ entries }) => entries.length)).toEqual([4, 2])
})

test('on a FIFO topic an address is one group, whose events never share a batch', async () => {
  const { deliver, calls } = await open({ topic: `${TOPIC}.fifo` })
  const events = [finding('opened', 'café'), finding('resolved', 'café')]
  await deliver(events)
  const [[first], [second]] = calls.map(({ entries }) => entries)
  expect(first.MessageGroupId).toMatch(/^[!-~]{1,128}$/)
  expect(second.MessageGroupId).toBe(first.MessageGroupId)
  expect([first, second].map((entry) => entry.MessageDeduplicationId)).toEqual(events.map(({ id }) => id))
})

test('after a partial failure, only what failed is sent again', async () => {
  const { deliver, calls } = await open({ fault: ({ Id }, call) => (Id === '1' && call === 1 ? 'service' : undefined) })
  await deliver(many(3, 'opened'))
  expect(calls.map(({ entries }) => entries.map(({ Id }) => Id))).toEqual([['0', '1', '2'], ['1']])
})

test.each([
  ['service', 3],
  ['sender', 1],
])('a lasting %s fault fails the batch, though the status was 200', async (blame, tries) => {
  const { deliver, calls } = await open({ fault: ({ Id }) => (Id === '1' ? blame : undefined) })
  await expect(deliver(many(3, 'opened'))).rejects.toThrow('did not take 1 event: Oops')
  expect(calls).toHaveLength(tries)
})

test.each([
  ['InvalidParameter', 400],
  ['KMSDisabled', undefined],
])('an entry that fails with %s has the status %s, which says whether it is set aside', async (code, status) => {
  const { deliver } = await open({ code, fault: () => 'sender' })
  await expect(deliver(many(1, 'opened'))).rejects.toMatchObject({ status })
})

test('a denied call names the topic and the reason', async () => {
  const { deliver } = await open({ denied: true })
  await expect(deliver(many(1, 'opened'))).rejects.toMatchObject({
    status: 403,
    message: `could not publish to ${TOPIC}: not allowed`,
  })
})

test.each(['alerts', `${TOPIC}:a-subscription`, TOPIC.replace('sns', 'sqs')])('%s is not a topic', (topic_arn) => {
  expect(sns.settings.safeParse({ topic_arn }).error.message).toContain("write the topic's ARN")
})
