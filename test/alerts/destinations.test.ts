import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { pagerduty } from '../../shared/alerts/pagerduty.ts'
import { slack } from '../../shared/alerts/slack.ts'
import { sns } from '../../shared/alerts/sns.ts'
import { webhook } from '../../shared/alerts/webhook.ts'
import { groupBy } from '../../shared/core/data.ts'
import { finding, outcome, rig } from './rig.ts'

const SECRET_URL = 'http://127.0.0.1/services/hunter2'
const posting = [
  ['webhook', webhook, { url: SECRET_URL, key: { secret: 'k' } }],
  ['slack', slack, { url: { secret: 'k' } }],
  ['pagerduty', pagerduty, { routing_key: { secret: 'k' }, endpoint: SECRET_URL }],
]

const anyEvent = fc
  .tuple(fc.constantFrom('opened', 'changed', 'resolved', 'reconcile.failed', 'rotation.completed'), fc.nat(12))
  .map(([step, n]) => (step.includes('.') ? outcome(step, `prod/claude.agent/${n}`) : finding(step, String(n))))

test.each([...posting, ['sns', sns, { topic_arn: 'arn:aws:sns:eu-west-1:123456789012:alerts' }]])(
  '%s batches every event once, in order for each address',
  async (_, type, settings) => {
    const { destination } = await rig(type, settings, { credential: SECRET_URL })
    const bySubject = (events) => groupBy(events, (event) => event.subject)
    fc.assert(
      fc.property(fc.array(anyEvent, { maxLength: 60, size: 'max' }), (events) => {
        const batches = destination.batches(events)
        expect(bySubject(batches.flat())).toEqual(bySubject(events))
        expect(batches).not.toContainEqual([])
      }),
      { numRuns: 40 },
    )
  },
)

describe.each(posting)('%s', (_, type, settings) => {
  const open = (serve) => rig(type, settings, { credential: SECRET_URL, serve })
  const throttled = (seconds) => new Response(null, { status: 429, headers: { 'retry-after': seconds } })

  test('waits out a short Retry-After', async () => {
    const { deliver, requests } = await open((_, count) => (count === 1 ? throttled('7') : new Response('ok')))
    await deliver([finding('opened')])
    expect(requests.map(({ at }) => at)).toEqual([0, 7000])
  })

  test.each([
    ['600', 1],
    ['20', 2],
    ['0', 3],
  ])('leaves a lasting Retry-After of %s to a later run', async (seconds, tries) => {
    const { deliver, requests } = await open(() => throttled(seconds))
    await expect(deliver([finding('opened')])).rejects.toMatchObject({ status: 429 })
    expect(requests).toHaveLength(tries)
  })

  test.each([
    ['a page that repeats the URL', () => new Response(`Cannot POST ${SECRET_URL}`, { status: 404 })],
    ['a server error', () => Response.json({ errors: [SECRET_URL] }, { status: 500 })],
    ['a redirect', () => Response.redirect(`${SECRET_URL}/`, 308)],
    ['a broken connection', () => Promise.reject(new TypeError('fetch failed'))],
  ])('fails on %s, and keeps the URL to itself', async (_, serve) => {
    const error = await (await open(serve)).deliver([finding('opened')]).catch((error) => error)
    expect(error.name).toBe('RemoteError')
    expect(error.message).not.toContain('hunter2')
  })
})
