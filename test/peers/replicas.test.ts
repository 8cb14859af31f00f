import { afterAll, beforeAll, expect, it, vi } from 'vitest'
import { sharedStateOf } from '../../shared/core/shared-state.ts'
import { sharedRuntime } from '../../shared/wiring/local/shared-runtime.ts'
import { emptyProject } from '../cli/project.ts'
import { useCliProcess } from '../support/cli.ts'
import { bearer, secret, vault } from '../support/declarations.ts'
import { startRelay } from '../support/relay.ts'
import { BOT, type Gitea, startGitea } from './servers/gitea.ts'
import { promtool } from './servers/promtool.ts'
import { useSharedServers } from './shared-project.ts'

const TOKEN = 'write-token-of-this-test'
const SECRET_LEASE = 'secrets/default/secret/key'
const ISSUE = /^POST .*\/tokens/
const eventually = (check: () => unknown, timeout = 90_000) => vi.waitFor(check, { timeout, interval: 250 })

const cli = useCliProcess()
const { newPlace } = useSharedServers()
let gitea: Gitea
beforeAll(async () => {
  gitea = await startGitea()
})
afterAll(() => gitea?.stop())

/** Under a host name of its own, a process cannot tell that another has ended, and must wait for its lease to run out. */
const onHost = (name: string) =>
  `--import=data:text/javascript,${encodeURIComponent(
    `import os from 'node:os'; import m from 'node:module'; os.hostname = () => '${name}'; m.syncBuiltinESMExports()`,
  )}`

/** Two processes of `serve` on one bucket, which keep a Gitea token in a Claude credential. */
async function twoReplicas({ apart = false } = {}) {
  const [project, place, before] = [await emptyProject(), await newPlace(), await gitea.tokens()]
  const [platform, issuer] = [await startRelay(project.url), await startRelay(gitea.url)]
  Object.assign(project.env, place.env, { TOKEN })
  await project.configure({
    ...place.config,
    targets: { prod: { platform: 'claude', endpoint: platform.url, token: { env: 'SANDBOX_CLAUDE_KEY' } } },
    alerts: { ops: { type: 'webhook', url: `${platform.url}/sink/ops`, key: { env: 'SANDBOX_WEBHOOK_KEY' } } },
    http: { write_token: { env: 'TOKEN' } },
  })
  const login = { user: BOT.user, password: { secret: 'bot' }, scopes: ['read:user'] }
  const spec = { issuer: { type: 'gitea', endpoint: issuer.url, ...login }, every: '30d', overlap: '2s' }
  await project.declare([vault(), bearer('tool', 'key'), secret('key', spec)])
  await project.setSecret('bot', BOT.password)
  expect(await project.run('apply', '--yes')).toMatchObject({ code: 0 })

  async function start(host: string) {
    const env = { ...project.env, ...(apart && { NODE_OPTIONS: onHost(host) }) }
    const replica = cli.start(['serve', '--host', host, '--port', '0', '--interval', '2s'], { cwd: project.dir, env })
    const [url] = await replica.shows(/http:\/\/[\d.]+:\d+/)
    await eventually(async () => expect((await fetch(`${url}/readyz`)).status).toBe(200))
    const call = (path: string, init = {}) =>
      fetch(url + path, { ...init, headers: { authorization: `Bearer ${TOKEN}` } })
    return { ...replica, host, call }
  }
  let replicas = await Promise.all(['127.0.0.2', '127.0.0.3'].map(start))

  const { bucket } = sharedRuntime(sharedStateOf(place.config), place)
  const leaseOf = async (name: string) => JSON.parse(Buffer.from((await bucket.get(`leases/${name}.json`)).body))
  const metrics = async () => (await replicas[0].call('/metrics')).text()
  const rotated = () =>
    project.events().filter(({ type, data }) => type.endsWith('rotation.completed') && data.action === 'rotate')
  const distinct = (events) => new Set(events.map(({ id }) => id))

  /** Has the secret rotated, and kills whichever replica holds `lease` when `request` comes to `relay`. */
  async function rotateKilledAt(relay, request: RegExp, arrives: boolean, lease: string) {
    const [old, alerted] = [project.delivered(), distinct(rotated()).size]
    const killed = new Promise((resolve) =>
      relay.once(request, async (forward) => {
        if (arrives) await forward()
        // That lease is the longest by far, and the test would only wait it out.
        if (apart)
          await eventually(async () => expect(new Date((await leaseOf('notify')).until) < new Date()).toBe(true))
        const pid = Number((await leaseOf(lease)).process.split(':')[1])
        const victim = replicas.find(({ child }) => child.pid === pid)
        victim.child.kill('SIGKILL')
        await victim.ended
        resolve(victim)
      }),
    )
    expect((await replicas[0].call('/api/v1/rotate', { method: 'POST', body: '{"name":"key"}' })).status).toBe(202)
    const victim = await killed
    replicas = replicas.filter((replica) => replica !== victim)

    await eventually(async () => {
      await gitea.use(project.delivered())
      expect(project.delivered()).not.toBe(old)
      expect(await gitea.tokens()).toHaveLength(before.length + 1)
      expect(distinct(rotated()).size).toBe(alerted + 1)
      expect(await metrics()).toContain('driftwarden_undelivered_alerts{destination="ops"} 0')
    }, 360_000)
    expect(await place.stored('key')).toBe(project.delivered())
    await expect(gitea.use(old)).rejects.toThrow('401')
    replicas.push(await start(victim.host))
  }

  /** Stops both. Nothing was made twice, and the receiver has had each event that the history says happened. */
  async function expectSettled(generation: number) {
    expect(await metrics()).toContain(`driftwarden_rotations_total{bundle="default",secret="key"} ${generation}\n`)
    for (const { child } of replicas) child.kill('SIGTERM')
    for (const { ended } of replicas) {
      expect(await ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining('sign-in') })
    }
    expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
    expect(project.sandbox.claude.all('credentials')).toHaveLength(1)
    const { events } = await project.json('history', '--limit', '500')
    const alerts = events.filter(({ type }) => /\.(finding|rotation)\./.test(type))
    expect(alerts.length).toBeGreaterThanOrEqual(generation)
    expect([...distinct(project.events())]).toEqual(expect.arrayContaining([...distinct(alerts)]))
  }

  return { platform, issuer, metrics, rotateKilledAt, expectSettled }
}

it('one replica finishes each rotation in which the other is killed, with no duplicate and no lost alert', async () => {
  const { platform, issuer, metrics, rotateKilledAt, expectSettled } = await twoReplicas()
  await rotateKilledAt(issuer, ISSUE, true, SECRET_LEASE)
  await rotateKilledAt(platform, /^POST \/v1\/vaults\/\w+\/credentials\/\w+/, true, 'targets/prod')
  await rotateKilledAt(platform, /^POST \/sink\/ops .*rotation\.completed/, false, 'notify')
  await rotateKilledAt(issuer, /^DELETE /, false, SECRET_LEASE)

  expect(promtool(['check', 'metrics'], { input: await metrics() })).toEqual({ status: 0, output: '' })
  await expectSettled(5)
}, 600_000)

it("a replica on another host does so once the dead one's lease has run out", async () => {
  const { issuer, rotateKilledAt, expectSettled } = await twoReplicas({ apart: true })
  await rotateKilledAt(issuer, ISSUE, true, SECRET_LEASE)
  await expectSettled(2)
}, 600_000)
