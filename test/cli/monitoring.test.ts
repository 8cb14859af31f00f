import { request } from 'node:http'
import { describe, expect, it, vi } from 'vitest'
import { AGENT, agent, appliedProject, createProject, RANDOM, VAULT } from './project.ts'

const TOKENS = { READ: 'read-token-of-this-test', WRITE: 'write-token-of-this-test' }
const http = { read_token: { env: 'READ' }, write_token: { env: 'WRITE' } }
const CHANGED = 'driftwarden_findings{target="prod",type="changed",severity="low"}'
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 50 })

async function serve(project) {
  Object.assign(project.env, TOKENS)
  const cli = project.start(['serve', '--port', '0'])
  const [url] = await cli.shows(/http:\/\/127\.0\.0\.1:\d+/)
  const get = (token: string) => fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${token}` } })
  /** Each value, by its series. */
  async function scrape() {
    const lines = (await (await get(TOKENS.READ)).text()).matchAll(/^(\w.*) (\S+)$/gm)
    return Object.fromEntries([...lines].map(([, series, value]) => [series, Number(value.replace('Inf', 'Infinity'))]))
  }
  const shows = (series: object) => eventually(async () => expect(await scrape()).toMatchObject(series))
  return { cli, url, get, scrape, shows }
}

describe('/metrics', () => {
  it('answers a token of either role, and nobody else', async () => {
    const { url, get } = await serve(await createProject([agent()], { http }))
    expect((await fetch(`${url}/metrics`)).status).toBe(401)
    expect((await get('wrong')).status).toBe(401)
    for (const token of Object.values(TOKENS)) {
      expect((await get(token)).headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/)
    }
  })

  it('counts findings, apart from those that are silenced, and the requests that found them', async () => {
    const project = await appliedProject([agent()], { http })
    await project.tamper()
    const { scrape, shows } = await serve(project)
    await shows({ [CHANGED]: 1, [CHANGED.replace('prod', 'fleet')]: 0 })
    await shows({ 'driftwarden_target_readable{target="prod"}': 1 })
    // A scan saves its findings first, and its status after.
    await eventually(async () => {
      const series = await scrape()
      expect(series['driftwarden_scan_age_seconds{target="prod"}']).toBeLessThan(60)
      expect(series['driftwarden_platform_requests_total{target="prod",method="GET",status="200"}']).toBeGreaterThan(0)
    })

    expect((await project.run('silence', AGENT, '--until', '1h', '--reason', 'known')).code).toBe(0)
    await shows({ [CHANGED]: 0, [CHANGED.replace('findings', 'silenced_findings')]: 1 })
  })

  it('gives a target that was never read an endless age, however often it is tried', async () => {
    const project = await createProject([agent()], { http })
    project.env.SANDBOX_CLAUDE_KEY = 'a-key-that-is-refused'
    const { scrape, shows } = await serve(project)
    await shows({
      'driftwarden_target_readable{target="prod"}': 0,
      'driftwarden_target_readable{target="fleet"}': 1,
      'driftwarden_scan_age_seconds{target="prod"}': Number.POSITIVE_INFINITY,
      'driftwarden_scan_duration_seconds{target="fleet"}': expect.any(Number),
    })
    expect(Object.keys(await scrape())).toContainEqual(expect.stringContaining('"prod",method="GET",status="401"'))
  })

  it("follows a secret's rotations, whichever process made them, and never shows its value", async () => {
    const project = await appliedProject([...VAULT, { ...RANDOM, spec: { ...RANDOM.spec, every: '30d' } }], { http })
    const { get, scrape, shows } = await serve(project)
    const of = (name: string) => `driftwarden_${name}{bundle="default",secret="tracker-token"}`
    await shows({ [of('rotations_total')]: 1 })
    await project.run('rotate', 'tracker-token', '--yes')
    await shows({ [of('rotations_total')]: 2, [of('rotation_failures')]: 0, [of('secret_consumers_behind')]: 0 })
    const series = await scrape()
    expect(series[of('secret_age_seconds')]).toBeLessThan(60)
    expect((series[of('rotation_due_timestamp_seconds')] - Date.now() / 1000) / 86_400).toBeCloseTo(30)
    expect(await (await get(TOKENS.READ)).text()).not.toContain(project.delivered())
  })

  it('counts an alert until its destination has taken it', async () => {
    const project = await appliedProject([agent()], { http })
    await project.tamper()
    const sink = project.hold(/\/sink\//)
    const { shows } = await serve(project)
    await shows({ 'driftwarden_undelivered_alerts{destination="ops"}': 1 })
    sink.release()
    await shows({ 'driftwarden_undelivered_alerts{destination="ops"}': 0 })
  })
})

describe('a stop', () => {
  it('turns new work away, and finishes the scan and the request that have begun', async () => {
    const project = await appliedProject([agent()], { http })
    const scan = project.hold(/GET \/v1\/agents/)
    const { cli, url } = await serve(project)
    await scan.arrived
    const headers = { authorization: `Bearer ${TOKENS.WRITE}`, expect: '100-continue' }
    const pause = request(`${url}/api/v1/pause`, { method: 'POST', headers })
    const answer = new Promise((resolve) => pause.on('response', resolve))
    await new Promise((begun) => pause.on('continue', begun))
    expect(await (await fetch(`${url}/readyz`)).json()).toEqual({ status: 'ready' })

    cli.interrupt()
    await eventually(async () => expect((await fetch(`${url}/readyz`)).status).toBe(503))
    expect((await fetch(`${url}/webhooks/scan`, { method: 'POST' })).status).toBe(503)
    expect((await fetch(`${url}/healthz`)).status).toBe(200)
    scan.release()
    await eventually(() => expect(fetch(`${url}/healthz`)).rejects.toThrow())
    pause.end('{"reason":"begun before the stop"}')
    expect((await answer).resume().statusCode).toBeLessThan(300)
    expect((await cli.ended).code).toBe(0)
    expect((await project.json('status')).pause.reason).toBe('begun before the stop')
  })
})

describe('serve --host', () => {
  it.each([
    ['no token or sign-in', {}, /needs tokens or sign-in/],
    ['tokens that have no value', { http }, /WRITE is not set/],
  ])('refuses another address with %s', async (_, config, message) => {
    const project = await createProject([], config)
    const ended = await project.run('serve', '--host', '127.0.0.2', '--port', '0')
    expect(ended).toMatchObject({ code: 1, stderr: expect.stringMatching(message) })
  })

  it('refuses an address with a port', async () => {
    const project = await createProject([])
    expect((await project.run('serve', '--host', '127.0.0.1:8787')).stderr).toMatch(/IP address with no port/)
  })
})
