import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { webhook } from '../../shared/alerts/webhook.ts'
import { eventSchema } from '../../shared/core/event.ts'
import { NO_VALUES } from '../../shared/core/value-digest.ts'
import { toChange } from '../../shared/drift/changes.ts'
import { finding, HOSTILE, outcome, rig } from './rig.ts'

const KEY = `whsec_${btoa('a dummy key for the alert webhook')}`
const open = (credential = KEY) => rig(webhook, { url: 'http://127.0.0.1/hook', key: { secret: 'k' } }, { credential })

test('each event arrives unchanged as a CloudEvent, signed under its own id', async () => {
  const events = [finding('opened', 'support', { message: HOSTILE }), outcome('rotation.completed')]
  const { deliver, requests } = await open()
  await deliver(events)
  expect(requests.map(({ body, headers }) => new Webhook(KEY).verify(body, headers))).toEqual(events)
  expect(requests.map(({ headers }) => headers['webhook-id'])).toEqual(events.map(({ id }) => id))
  expect(requests[0].headers['content-type']).toBe('application/cloudevents+json; charset=utf-8')
  expect(requests[0].body).not.toMatch(/[\p{Cc}\u202e]/u)
})

test('an empty key is refused before anything is sent', async () => {
  await expect(open('')).rejects.toThrow('the signing key is empty')
})

test.each([
  ['one long value', 1, '語'.repeat(100_000)],
  ['a large object', 1, { text: 'x'.repeat(100_000) }],
  ['thousands of changes', 5000, '\u0001'.repeat(50)],
])('an event with %s is cut to 64 KiB, and says so', async (_, count, live) => {
  const event = finding('opened', 'support', {
    changes: Array(count).fill({ path: 'system', declared: 'short', live }),
  })
  const { deliver, requests } = await open()
  await deliver([event])
  const [{ body, json }] = requests
  expect(Buffer.byteLength(body)).toBeLessThanOrEqual(65_536)
  expect(json).toMatchObject({ id: event.id, truncated: true, data: { message: event.data.message } })
  expect(eventSchema.parse(json).data.changes[0]).toMatchObject({ path: 'system', declared: 'short' })
})

async function received(declared, live) {
  const change = toChange({ path: 'system', segments: ['system'], declared, live }, NO_VALUES)
  const { deliver, requests } = await open()
  await deliver([finding('opened', 'support', { changes: [change] })])
  expect(Buffer.byteLength(requests[0].body)).toBeLessThanOrEqual(65_536)
  return requests[0].json.data
}
const prompt = (word, separator) => Array.from({ length: 8000 }, (_, at) => `${word} ${at}`).join(separator)

test('an event that is too large keeps each edit of a very long line', async () => {
  const line = prompt('rule', ' ')
  const { changes, omitted } = await received(line, line.replace('rule 20 ', 'first ').replace('rule 7000', 'second'))
  expect(changes[0].hunks[0].lines[1]).toMatch(/^\+.*first.*….*second/)
  expect(omitted).toMatchObject({ fields: 0, lines: 0 })
})

test('an event with too many changed lines counts those that it left out, and says where they are', async () => {
  const { changes, omitted } = await received(prompt('old', '\n'), prompt('new', '\n'))
  expect(omitted).toEqual({
    fields: 0,
    lines: 16_000 - changes[0].hunks[0].lines.length,
    command: 'driftwarden history prod/claude.agent/support --full',
  })
})
