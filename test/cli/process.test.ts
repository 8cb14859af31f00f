import { readdir } from 'node:fs/promises'
import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { useCliProcess } from '../support/cli.ts'
import { AGENT, agent, appliedProject, createProject, emptyProject, TOKEN, VAULT } from './project.ts'

const cli = useCliProcess()
const start = ({ dir, env }: { dir: string; env: Record<string, string> }, ...argv: string[]) =>
  cli.start(['-C', dir, ...argv], { env })

const agents = (count: number) => Array.from({ length: count }, (_, index) => agent({}, { name: `agent-${index}` }))

describe('the real process', () => {
  it('applies, scans clean, and then finds a change made behind its back', async () => {
    const project = await createProject([agent(), TOKEN])
    expect(await start(project, 'apply', '--yes').ended).toMatchObject({ code: 0, stderr: '' })
    const clean = await start(project, 'scan', '--json').ended
    expect([clean.code, JSON.parse(clean.stdout).findings]).toEqual([0, []])
    await project.tamper({ description: 'Edited' })
    const { code, stdout } = await start(project, 'scan', '--json').ended
    expect(code).toBe(2)
    expect(JSON.parse(stdout).findings).toMatchObject([
      { address: AGENT, changes: [{ path: 'description', live: 'Edited' }] },
    ])
  })

  it('issues one value when two rotate at once', async () => {
    const project = await createProject([])
    const issuer = {
      type: 'oauth2',
      token_url: `${project.url}/oauth/token`,
      client_id: KEYS.oauthClientId,
      client_secret: { secret: 'client' },
    }
    await project.declare([...VAULT, { kind: 'secret', name: 'tracker-token', spec: { issuer } }])
    await project.setSecret('client', KEYS.oauthClientSecret)
    await project.run('apply', '--yes')
    const first = project.delivered()

    const reply = project.hold(/^POST \/oauth\/token/)
    const both = [1, 2].map(() => start(project, 'rotate', 'tracker-token'))
    await Promise.all([reply.arrived, ...both.map(({ shows }) => shows(/issue default\/secret\/tracker-token/))])
    reply.release()
    expect((await Promise.all(both.map(({ ended }) => ended))).map(({ code }) => code)).toEqual([0, 0])
    expect(project.sandbox.issuers.live()).toEqual([first, await project.secret('tracker-token')])
    expect(project.delivered()).toBe(await project.secret('tracker-token'))
  })

  it('makes no duplicate after it is killed in the middle of an apply', async () => {
    const project = await createProject(agents(3))
    const reply = project.hold(/^POST \/v1\/agents/)
    const { child, ended } = start(project, 'apply', '--yes')
    // All three have landed, and the process has heard of none.
    await expect.poll(() => project.sandbox.claude.all('agents'), { timeout: 45_000 }).toHaveLength(3)
    child.kill('SIGKILL')
    await ended
    reply.release()
    expect((await project.run('apply', '--yes')).code).toBe(0)
    expect(project.sandbox.claude.all('agents')).toHaveLength(3)
    expect(await project.json('scan')).toMatchObject({ code: 0, findings: [] })
  })

  it.each([
    ['minting', /^POST \/api\/v1\//],
    ['delivering', /^POST \/v1\/vaults\/.*credentials/],
  ])('loses no secret and leaves no stray token after it is killed while %s', async (_when, request) => {
    const project = await appliedProject([
      ...VAULT,
      { ...TOKEN, name: 'tracker-token', spec: { ...TOKEN.spec, overlap: '0s' } },
    ])
    const { halos } = project.sandbox
    const reply = project.hold(request)
    const { child, ended } = start(project, 'rotate', 'tracker-token')
    await reply.arrived
    child.kill('SIGKILL')
    await ended
    reply.release()
    expect(halos.accepts(project.delivered())).toBe(true)

    expect((await project.run('rotate', 'tracker-token')).code).toBe(0)
    expect(project.delivered()).toBe(await project.secret('tracker-token'))
    expect(halos.accepts(project.delivered())).toBe(true)
    expect(halos.tokens().filter(({ revoked }) => !revoked)).toHaveLength(1)
  })

  it('finishes and saves what is in flight at Ctrl-C, and starts nothing new', async () => {
    const project = await createProject(agents(40))
    const reply = project.hold(/^POST \/v1\/agents/)
    const { child, ended, shows } = start(project, 'apply', '--yes')
    await reply.arrived
    child.kill('SIGINT')
    await shows(/Stopping/)
    reply.release()
    expect((await ended).code).toBe(130)

    const live = project.sandbox.claude.all('agents').map(({ id }) => id)
    expect(live.length).toBeLessThan(40)
    expect((await project.json('outputs')).resources.flatMap(({ id }) => id ?? []).sort()).toEqual(live.sort())
    expect(JSON.parse(await project.read('.driftwarden/bucket/leases/targets/prod.json')).until).toMatch(/^1970/)
    expect((await project.run('apply', '--yes')).code).toBe(0)
    expect(project.sandbox.claude.all('agents')).toHaveLength(40)
  })

  it('quits at a second Ctrl-C', async () => {
    const project = await createProject([agent()])
    const reply = project.hold(/^GET \/v1\/agents/)
    const { child, ended } = start(project, 'scan')
    await reply.arrived
    const pressing = setInterval(() => child.kill('SIGINT'), 50)
    const result = await ended.finally(() => clearInterval(pressing))
    expect(result).toEqual({ code: 130, stdout: '', stderr: expect.not.stringContaining('Stopped.') })
  })

  it("lets none of a platform's control characters reach the terminal", async () => {
    const hostile = 'a\u001b]0;title\u0007\u009b2J\r\u202e\u007f\nb'
    const project = await appliedProject([agent()])
    await project.tamper({ system: hostile, description: hostile, metadata: { [hostile]: hostile } })
    await project.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'x\u001b[2J\u009b' })
    project.sandbox.fault({ path: /^\/admin\//, status: 400, body: { error: hostile } })

    const json = await start(project, 'scan', '--json', '--verbose').ended
    const { changes } = JSON.parse(json.stdout).findings.find(({ address }) => address === AGENT)
    expect(changes).toContainEqual(expect.objectContaining({ path: 'system', live: hostile }))
    const id = project.sandbox.claude.all('agents')[0].id
    const lines = [
      'status',
      'plan',
      'plan --format markdown',
      'history',
      'doctor',
      `get agent-versions ${id}`,
      'get sources',
      'apply -y',
    ]
    const results = [json, await start(project, 'scan').ended]
    for (const line of lines) results.push(await project.run(...line.split(' ')))
    for (const { stdout, stderr } of results) {
      expect(stdout + stderr).toContain('\\u001b')
      expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u)
    }
  })

  it('writes all of a large result, and says nothing when its reader goes away', async () => {
    const project = await createProject(agents(1500))
    const { stdout } = await start(project, 'outputs', '--json').ended
    expect(stdout.length).toBeGreaterThan(200_000)
    expect(JSON.parse(stdout).resources).toHaveLength(1500)

    const { child, ended } = start(project, 'outputs', '--json')
    child.stdout.destroy()
    expect(await ended).toMatchObject({ code: 0, stderr: '' })
  })

  it('takes the tour with no account, and leaves nothing behind', async () => {
    const trap = await emptyProject()
    const env = {
      TMPDIR: trap.dir,
      ANTHROPIC_BASE_URL: trap.url,
      ANTHROPIC_API_KEY: 'not-this',
      AWS_ENDPOINT_URL: trap.url,
    }
    const { code, stdout, stderr } = await cli.run(['demo'], { env })
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
    expect(stdout).toMatch(
      /valid signature[\s\S]*\+ Approve every refund[\s\S]*1 exposed session[\s\S]*holds the new value[\s\S]*no drift/,
    )
    expect(await readdir(trap.dir)).toEqual([])
    expect(trap.sandbox.requests).toEqual([])
  })
})
