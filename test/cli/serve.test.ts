import { describe, expect, it, vi } from 'vitest'
import { runCli } from '../support/cli.ts'
import { agent, appliedProject, emptyProject } from './project.ts'

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 30_000, interval: 20 })

async function served(...flags: string[]) {
  const project = await appliedProject([agent()], { policy: { mode: 'auto' } })
  const cli = project.start(['serve', '--port', '0', ...flags])
  const [link, url] = await cli.shows(/(http:\/\/127\.0\.0\.1:\d+)\/sign-in\S+/)
  await eventually(async () => expect((await project.json('status')).targets[0].lastScan).toBeDefined())
  const healed = () =>
    eventually(() => expect(project.sandbox.claude.all('agents')[0].system).toBe(agent().spec.system))
  return { project, cli, link, url, healed }
}

describe('serve', () => {
  it('heals on a webhook while an alert destination hangs', async () => {
    const { project, url, healed } = await served()
    const stop = project.sandbox.claude.onWebhook((delivery) => {
      fetch(`${url}/webhooks/claude/prod`, { method: 'POST', ...delivery }).catch(() => {})
    })
    const sink = project.hold(/\/sink\//)
    await project.tamper()
    await sink.arrived
    await healed()
    await project.tamper()
    await healed()
    stop()
    const opened = () => project.events().filter(({ type, data }) => type.endsWith('opened') && data.type === 'changed')
    expect(opened()).toHaveLength(1)
    sink.release()
    await eventually(() => expect(opened()).toHaveLength(2))
  })

  it('scans on its schedule, and stops cleanly', async () => {
    const { project, cli, url, healed } = await served('--interval', '1s')
    await project.tamper()
    await healed()
    cli.interrupt()
    expect((await cli.ended).code).toBe(0)
    await expect(fetch(`${url}/healthz`)).rejects.toThrow()
  })

  it('prints a link that signs in, and says when its port is taken', async () => {
    const { project, link, url } = await served()
    expect((await fetch(`${url}/api/v1/findings`)).status).toBe(401)
    const cookie = (await fetch(link, { redirect: 'manual' })).headers.getSetCookie()[0].split(';')[0]
    expect(await (await fetch(url, { headers: { cookie } })).text()).toContain('gateway')
    expect((await project.run('serve', '--port', new URL(url).port)).stderr).toMatch(/is in use: choose another/)
  })
})

describe('sandbox', () => {
  it('prints keys and a config that work as they are', async () => {
    const project = await emptyProject()
    const cli = project.start(['sandbox', '--port', '0'])
    const [config] = await cli.shows(/# driftwarden.yaml[\s\S]+/)
    const env = Object.fromEntries([...cli.text.stdout.matchAll(/export (\w+)=(\S+)/g)].map(([, ...pair]) => pair))
    await project.write('driftwarden.yaml', config)
    await project.declare([agent()])
    expect((await runCli(['doctor', '--test-alert'], { cwd: project.dir, env })).code).toBe(0)
  })
})
