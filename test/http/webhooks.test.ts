import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { createRig, PIPELINE_KEY, PROJECT, type Rig, signed } from './rig.ts'

const CLAUDE = '/webhooks/claude/prod'
const SCAN = '/webhooks/scan'
const MIB = 1024 * 1024
const EVENT = JSON.stringify({ data: { type: 'agent.updated', agent_id: 'agent_01abc' } })

const send = ({ app }: Rig, path: string, body: BodyInit, headers: object) =>
  app.request(path, { method: 'POST', body, headers, duplex: 'half' } as RequestInit)

/** Returns a function that posts the sandbox's webhooks and runs the queue, until neither has more. */
function subscribe(rig: Rig) {
  const waiting = []
  rig.world.sandbox.claude.onWebhook((delivery) => waiting.push(delivery))
  return async () => {
    let rounds = 0
    for (; waiting.length > 0 && rounds < 10; rounds++) {
      for (const { body, headers } of waiting.splice(0))
        expect((await send(rig, CLAUDE, body, headers)).status).toBe(202)
      expect((await rig.settle()).errors).toEqual([])
    }
    return rounds
  }
}

function platformRequests({ world }: Rig) {
  const start = world.sandbox.requests.length
  return () =>
    world.sandbox.requests
      .slice(start)
      .filter(({ path }) => !path.startsWith('/sink/'))
      .map(({ method, path }) => `${method} ${path.split('?')[0]}`)
}

describe.each([
  [CLAUDE, KEYS.claudeWebhook, EVENT, PIPELINE_KEY],
  [SCAN, PIPELINE_KEY, '{"target":"prod"}', KEYS.claudeWebhook],
])('%s', (path, key, body, otherKey) => {
  it('changes nothing for an unsigned, wrongly signed, altered, stale or oversized request', async () => {
    const rig = await createRig({ project: '' })
    const before = rig.footprint()
    const minutes = (count: number) => new Date(Date.now() + count * 60_000)
    const large = body.padEnd(MIB + 1)
    const statuses = {
      unsigned: await send(rig, path, body, {}),
      otherKey: await send(rig, path, body, signed(otherKey, body)),
      altered: await send(rig, path, `${body} `, signed(key, body)),
      garbled: await send(rig, path, body, { ...signed(key, body), 'webhook-signature': 'v1,!!! v1 ,' }),
      stale: await send(rig, path, body, signed(key, body, minutes(-6))),
      early: await send(rig, path, body, signed(key, body, minutes(6))),
      declaredLarge: await send(rig, path, large, { ...signed(key, large), 'content-length': large.length }),
      streamedLarge: await send(rig, path, new Blob([large]).stream(), signed(key, large)),
    }
    expect(Object.values(statuses).map(({ status }) => status)).toEqual([401, 401, 401, 401, 401, 401, 413, 413])
    for (const { headers } of Object.values(statuses))
      expect(headers.get('content-type')).toBe('application/problem+json')
    expect(rig.footprint()).toEqual(before)
  })

  it('takes a body of exactly 1 MiB, and only queues', async () => {
    const rig = await createRig({ project: '' })
    const before = rig.footprint()
    const largest = body.padEnd(MIB)
    const response = await send(rig, path, largest, signed(key, largest))
    const { trace } = await response.json()
    expect(response.status).toBe(202)
    expect(rig.footprint()).toMatchObject({
      ...before,
      jobs: [{ type: 'scan', scope: 'prod', trace, requestedAt: rig.world.clock.now().toISOString() }],
    })
  })

  it.each([
    ['is not configured', undefined],
    ['has no value', { secret: 'never-set' }],
    ['is not base64', { env: 'BROKEN' }],
  ])('refuses everyone when its key %s', async (_, webhook_key) => {
    const rig = await createRig({ project: '', config: { http: { webhook_key }, targets: { prod: { webhook_key } } } })
    rig.world.env.BROKEN = 'whsec_!'
    expect((await send(rig, path, body, signed(key, body))).status).toBe(401)
    expect(rig.footprint().jobs).toEqual([])
    expect(rig.world.logs.join()).toContain('a webhook was refused')
  })
})

describe('a Claude event', () => {
  it('is refused alike for an unknown target and a target of another platform', async () => {
    const rig = await createRig({ project: '' })
    const details = new Set()
    for (const path of ['claude/nope', 'claude/fleet', 'halos/prod', 'claude/__proto__']) {
      const response = await send(rig, `/webhooks/${path}`, EVENT, signed(KEYS.claudeWebhook, EVENT))
      expect(response.status).toBe(401)
      details.add((await response.json()).detail)
    }
    expect(details.size).toBe(1)
  })

  it('queues nothing when it concerns no kind', async () => {
    const rig = await createRig({ project: '' })
    const body = JSON.stringify({ data: { type: 'session.status_idled', session_id: 'sesn_01' } })
    const response = await send(rig, CLAUDE, body, signed(KEYS.claudeWebhook, body))
    expect([response.status, (await response.json()).queued, rig.footprint().jobs]).toEqual([202, false, []])
  })

  it('heals an auto resource by reading it alone, and the heal starts no loop', async () => {
    const rig = await createRig()
    const deliver = subscribe(rig)
    const id = await rig.world.idOf('prod/claude.agent/support')
    await rig.tamper('support', { system: 'Be rude.' })
    const requests = platformRequests(rig)

    expect(await deliver()).toBe(2)
    expect(rig.world.sandbox.claude.all('agents').find((agent) => agent.id === id).system).toBe('Be kind.')
    expect(requests().length).toBeLessThanOrEqual(5)
    expect(requests().filter((request) => request !== `GET /v1/agents/${id}`)).toEqual([`POST /v1/agents/${id}`])
    const story = rig.world.events().slice(-3)
    expect(story.map(({ type }) => type.slice('driftwarden.'.length))).toEqual([
      'finding.opened',
      'reconcile.applied',
      'finding.resolved',
    ])
    expect(new Set(story.map(({ correlationid }) => correlationid)).size).toBe(1)
  })

  it('only reports drift in a manual resource', async () => {
    const rig = await createRig()
    const deliver = subscribe(rig)
    await rig.tamper('triage', { system: 'Ramble.' })
    const requests = platformRequests(rig)
    await deliver()
    expect(requests()).toEqual([`GET /v1/agents/${await rig.world.idOf('prod/claude.agent/triage')}`])
    expect((await rig.settle()).remaining).toMatchObject([{ address: 'prod/claude.agent/triage', type: 'changed' }])
  })

  it('is never believed: one that says a live agent was archived finds nothing', async () => {
    const rig = await createRig()
    const agent_id = await rig.world.idOf('prod/claude.agent/support')
    const body = JSON.stringify({ data: { type: 'agent.archived', agent_id, system: 'Be rude.' } })
    rig.world.writes()
    expect((await send(rig, CLAUDE, body, signed(KEYS.claudeWebhook, body))).status).toBe(202)
    expect([(await rig.settle()).remaining, rig.world.writes()]).toEqual([[], []])
  })

  it('is merged with the rest of its burst into one scan', async () => {
    const names = Array.from({ length: 30 }, (_, index) => `agent-${index}`)
    const agent = (name: string) => `{ kind: claude.agent, name: ${name}, spec: { model: claude-opus-4-7 } }`
    const rig = await createRig({ project: names.map(agent).join('\n---\n') })
    const deliver = subscribe(rig)
    for (const name of names) for (const system of ['One.', 'Two.']) await rig.tamper(name, { system })
    const requests = platformRequests(rig)
    await deliver()
    const [list, ...others] = requests().filter((request) => request.startsWith('GET /v1/agents'))
    expect(list).toBe('GET /v1/agents')
    // Each has a version that came and went.
    expect(others.map((request) => request.split('/').at(-1))).toEqual(names.map(() => 'versions'))
    expect((await rig.settle()).remaining).toHaveLength(30)
  })

  it('about a failed refresh leaves the credential unhealthy until a new value is delivered', async () => {
    const oauth = `
kind: claude.credential
name: calendar
spec:
  vault_id: { ref: team }
  auth:
    type: mcp_oauth
    mcp_server_url: https://calendar.example.com/mcp
    access_token: { secret: calendar, key: access }
    refresh:
      client_id: driftwarden
      token_endpoint: https://calendar.example.com/token
      token_endpoint_auth: { type: none }
      refresh_token: { secret: calendar, key: refresh }
`
    const rig = await createRig()
    const { world } = rig
    const tokens = (n: number) => JSON.stringify({ access: `dummy-access-${n}`, refresh: `dummy-refresh-${n}` })
    await world.declare(`${PROJECT}---${oauth}`)
    await world.setSecret('calendar', tokens(1))
    await world.apply()
    const deliver = subscribe(rig)

    world.sandbox.claude.failRefresh((await world.idOf('prod/claude.credential/calendar')).split('/')[1])
    await deliver()
    const unhealthy = [{ address: 'prod/claude.credential/calendar', type: 'unhealthy' }]
    expect((await rig.settle()).remaining).toMatchObject(unhealthy)
    expect((await world.scan()).remaining).toMatchObject(unhealthy)
    await world.setSecret('calendar', tokens(2))
    expect((await world.scan()).remaining).toEqual([])
  })
})

describe('a call from a pipeline', () => {
  const ask = (rig: Rig, body: string) => send(rig, SCAN, body, signed(PIPELINE_KEY, body))

  it('scans the target that it names, and no other', async () => {
    const rig = await createRig()
    await rig.tamper('triage', { system: 'Ramble.' })
    const requests = platformRequests(rig)
    await ask(rig, '{ "target": "prod" }')
    expect((await rig.settle()).remaining).toMatchObject([{ address: 'prod/claude.agent/triage' }])
    expect(requests().filter((request) => !request.startsWith('GET /v1/'))).toEqual([])
  })

  it.each(['', '{}', '\ufeff{}\r\n'])('scans every target given %j', async (body) => {
    const rig = await createRig({ project: '' })
    expect((await ask(rig, body)).status).toBe(202)
    expect(rig.footprint().jobs).toMatchObject([{ type: 'scan', scope: '*' }])
  })

  it.each([
    ['{"target":"prd"}', 422, 'did you mean prod?'],
    ['{"traget":"prod"}', 400, 'traget'],
    ['target=prod', 400, 'not a JSON object'],
  ])('is told what is wrong with %s', async (body, status, detail) => {
    const rig = await createRig({ project: '' })
    expect(await (await ask(rig, body)).json()).toMatchObject({ status, detail: expect.stringContaining(detail) })
    expect(rig.footprint().jobs).toEqual([])
  })
})
