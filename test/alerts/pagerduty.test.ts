import fc from 'fast-check'
import { expect, test } from 'vitest'
import { pagerduty } from '../../shared/alerts/pagerduty.ts'
import { finding, HOSTILE, many, outcome, rig } from './rig.ts'

const KEY = '0123456789abcdef'.repeat(2)
const settings = { routing_key: { secret: 'k' }, endpoint: 'http://127.0.0.1' }

/** Keeps alerts by dedup key as PagerDuty does. Each delivery opens the destination anew, with only its saved groups. */
function service() {
  const open = new Map()
  const pages = []
  const groups = new Map()
  function serve({ json: { event_action, dedup_key, payload } }) {
    if (event_action === 'resolve') open.delete(dedup_key)
    else if (!open.has(dedup_key)) {
      open.set(dedup_key, payload)
      pages.push(payload)
    }
    return Response.json({ status: 'success', dedup_key }, { status: 202 })
  }
  async function deliver(events) {
    const run = await rig(pagerduty, settings, { credential: KEY, serve })
    await run.deliver(events, groups)
    return run.requests
  }
  return { open, pages, groups, deliver }
}

test('a finding triggers an alert that says what changed and what to run', async () => {
  const [{ url, json }] = await service().deliver([finding('opened')])
  expect(url).toBe('http://127.0.0.1/v2/enqueue')
  expect(json).toEqual({
    routing_key: KEY,
    dedup_key: 'driftwarden/finding-support',
    event_action: 'trigger',
    client: 'Driftwarden',
    payload: {
      summary: '[high] changed: prod/claude.agent/support',
      source: '/driftwarden/targets/prod',
      severity: 'error',
      timestamp: '2027-01-04T09:00:00.000Z',
      component: 'prod/claude.agent/support',
      group: 'default',
      class: 'changed',
      custom_details: {
        message: 'It can now run commands. Run `driftwarden apply`.',
        changes: ['tools[bash].enabled: false → true'],
      },
    },
  })
})

test('a finding pages once, however it changes, and its end resolves the alert', async () => {
  const { deliver, open, pages } = service()
  await deliver([finding('opened'), finding('changed')])
  expect(open.size).toBe(1)
  await deliver([finding('resolved')])
  expect([pages.length, open.size]).toEqual([1, 0])
})

test("a failed rotation pages until that secret's next rotation completes", async () => {
  const { deliver, open } = service()
  await deliver([
    outcome('rotation.failed'),
    outcome('rotation.failed'),
    outcome('rotation.completed', 'default/secret/b'),
  ])
  expect(open.size).toBe(1)
  await deliver([outcome('rotation.completed')])
  expect(open.size).toBe(0)
})

test('successes never page, and a failed reconcile is left to its finding', async () => {
  const { deliver, pages } = service()
  await deliver(['reconcile.applied', 'reconcile.failed', 'rotation.completed'].map((type) => outcome(type)))
  expect(pages).toEqual([])
})

test('it asks for the events that resolve alerts, whatever their severity', () => {
  const events = [finding('resolved'), outcome('rotation.completed'), finding('opened'), outcome('reconcile.applied')]
  expect(events.map(pagerduty.closes)).toEqual([true, true, false, false])
})

test('a thousand alike findings make one page, which hides no worse one and resolves with them', async () => {
  const { deliver, open, pages } = service()
  const requests = await deliver([...many(1000, 'opened'), finding('opened', 'worst', { severity: 'critical' })])
  expect(pages.map(({ summary }) => summary)).toEqual([
    '[high] changed: prod/claude.agent/agent-999 and 999 more',
    '[critical] changed: prod/claude.agent/worst',
  ])
  expect(requests[0].body.length).toBeLessThan(512_000)
  const resolves = await deliver(many(1000, 'resolved'))
  expect([...open.keys()]).toEqual(['driftwarden/finding-worst'])
  expect(resolves.filter(({ at }) => at < 60_000)).toHaveLength(120)
})

test("a storm's page rests on a finding that is still open", async () => {
  const { deliver, open } = service()
  await deliver([...many(10, 'opened'), ...many(10, 'resolved').slice(1)])
  expect([...open.keys()]).toEqual(['driftwarden/finding-agent-0'])
})

test('a new page does not wait behind resolves', async () => {
  const requests = await service().deliver([...many(20, 'resolved'), finding('opened', 'new')])
  expect(requests[0].json.event_action).toBe('trigger')
})

test('once every finding has resolved, no alert is open, however the events were split between runs', async () => {
  const run = fc.array(fc.tuple(fc.constantFrom('opened', 'changed', 'resolved'), fc.nat(9)), {
    maxLength: 20,
    size: 'max',
  })
  await fc.assert(
    fc.asyncProperty(fc.array(run, { maxLength: 3 }), async (runs) => {
      const { deliver, open } = service()
      const deliveries = runs.map((steps) => steps.map(([step, n]) => finding(step, `agent-${n}`)))
      const last = [...(deliveries.pop() ?? []), ...many(10, 'resolved')]
      for (const events of [...deliveries, last]) await deliver(events)
      expect(open.size).toBe(0)
    }),
    { numRuns: 30 },
  )
})

test('after each run, an alert is open if and only if a finding is', async () => {
  const toggles = fc.array(fc.uniqueArray(fc.nat(11), { size: 'max', maxLength: 12 }), { maxLength: 8, size: 'max' })
  await fc.assert(
    fc.asyncProperty(toggles, async (runs) => {
      const { deliver, open, groups } = service()
      const wrong = new Map()
      for (const [run, numbers] of runs.entries()) {
        const events = numbers.map((n) => {
          const id = wrong.get(n) ?? `${run}-${n}`
          const step = !wrong.has(n) ? 'opened' : run % 3 === 2 ? 'changed' : 'resolved'
          if (step === 'resolved') wrong.delete(n)
          else wrong.set(n, id)
          return finding(step, `agent-${n}`, { id })
        })
        await deliver(events)
        const covered = [...open.keys()].map((key) => [...(groups.get(key) ?? [key])])
        expect(new Set(covered.flat())).toEqual(new Set([...wrong.values()].map((id) => `driftwarden/${id}`)))
      }
    }),
    { seed: 9, numRuns: 60 },
  )
})

test("a storm's page still ends if the record of its group was lost", async () => {
  const { deliver, open, groups } = service()
  await deliver(many(6, 'opened'))
  groups.clear()
  await deliver(many(6, 'resolved'))
  expect(open.size).toBe(0)
})

test("a platform's text brings no link or control character, and fits the summary", async () => {
  const changes = [{ path: HOSTILE, declared: null, live: HOSTILE }]
  const [{ json, body }] = await service().deliver(
    many(6, 'opened', { address: HOSTILE.repeat(50), message: HOSTILE, changes }),
  )
  expect(body).not.toMatch(/:\/\/|www\.|\u202e/)
  expect(json.payload.summary).toMatch(/^\P{Cc}{1,1024}$/u)
})

test("a refusal gives PagerDuty's reasons, without the key", async () => {
  const serve = () => Response.json({ errors: [`${KEY} is unknown`] }, { status: 400 })
  const { deliver } = await rig(pagerduty, settings, { credential: KEY, serve })
  await expect(deliver([finding('opened')])).rejects.toThrow('PagerDuty answered 400: [redacted] is unknown')
})
