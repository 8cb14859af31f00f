import { expect, test } from 'vitest'
import { slack } from '../../shared/alerts/slack.ts'
import { finding, HOSTILE, many, rig } from './rig.ts'

const open = (options) => rig(slack, { url: { secret: 'k' } }, { credential: 'http://127.0.0.1/hook\n', ...options })
const sectionsOf = ({ json }) => json.blocks.map((block) => block.text.text)

async function posted(events) {
  const { deliver, requests } = await open()
  await deliver(events)
  return requests
}

test('an alert says what changed, why it matters and what to run, and its end is one line', async () => {
  expect((await posted([finding('opened'), finding('resolved')])).map(sectionsOf)).toEqual([
    [
      '[high] changed: prod/claude.agent/support\ntools[bash].enabled: false → true\nIt can now run commands. Run `driftwarden apply`.',
    ],
    ['[resolved] changed: prod/claude.agent/support'],
  ])
})

test('messages go out a second apart', async () => {
  expect((await posted(many(3, 'opened'))).map(({ at }) => at)).toEqual([0, 1000, 2000])
})

test('a thousand findings make one digest, with the worst first', async () => {
  const events = [...many(999, 'opened', { severity: 'low' }), finding('opened', 'worst', { severity: 'critical' })]
  const requests = await posted(events)
  expect(requests).toHaveLength(1)
  const sections = sectionsOf(requests[0])
  expect(sections[0]).toBe('1,000 events at once\n1 × [critical] changed\n999 × [low] changed')
  expect(sections[1]).toContain('prod/claude.agent/worst')
  expect(sections.at(-1)).toContain('driftwarden status')
})

test('a digest puts what is still open before what has been fixed since', async () => {
  const [request] = await posted([
    ...many(20, 'opened'),
    finding('opened', 'open', { severity: 'low' }),
    ...many(20, 'resolved'),
  ])
  expect(sectionsOf(request)[1]).toContain('[low] changed: prod/claude.agent/open')
  expect(sectionsOf(request)[2]).toBe('[high] changed: prod/claude.agent/agent-0 (since resolved or updated)')
})

test.each([1, 50])("a platform's text stays text, in %d events", async (count) => {
  const changes = [{ path: HOSTILE, declared: HOSTILE, live: { [HOSTILE]: 1 } }]
  const [{ json, body }] = await posted(many(count, 'opened', { address: HOSTILE, message: HOSTILE, changes }))
  expect(body).toContain('&lt;!channel&gt;')
  expect(body).not.toMatch(/[<>\u202e]|:\/\/|www\./)
  expect(sectionsOf({ json }).join('\n')).not.toMatch(/^fake line|[^\P{Cc}\n]/mu)
  expect(json).toMatchObject({ mrkdwn: false, unfurl_links: false })
  expect(new Set(json.blocks.map((block) => block.text.type))).toEqual(new Set(['plain_text']))
})

test.each([1, 50])("%d huge events stay within Slack's limits once escaped", async (count) => {
  const huge = '&'.repeat(4000)
  const changes = Array(9).fill({ path: huge, declared: huge, live: `x${huge}` })
  const [request] = await posted(many(count, 'opened', { address: huge, message: huge, changes }))
  for (const section of sectionsOf(request)) expect(section.length).toBeLessThanOrEqual(3000)
  expect(request.body.length).toBeLessThan(12_000)
})

test("Slack's own error code is passed on", async () => {
  const { deliver } = await open({ serve: () => new Response('channel_is_archived', { status: 410 }) })
  await expect(deliver([finding('opened')])).rejects.toThrow('Slack answered 410: channel_is_archived')
})

test('a maintenance page is not a delivery', async () => {
  const { deliver } = await open({ serve: () => new Response('<html>Back soon') })
  await expect(deliver([finding('opened')])).rejects.toThrow('with a web page')
})

test.each(['hunter2', 'http://example.com/hunter2'])(
  'a stored URL of %j is refused, and not echoed',
  async (credential) => {
    const { message } = await open({ credential }).catch((error) => error)
    expect(message).toContain('Slack webhook URL cannot be used')
    expect(message).not.toContain('hunter2')
  },
)
