import { describe, expect, it } from 'vitest'
import { AGENT, agent, appliedProject, RANDOM } from './project.ts'

const AUTO = { policy: { mode: 'auto' } }

describe('scan', () => {
  it('shows, records and alerts on drift that it may not heal', async () => {
    const project = await appliedProject([agent()])
    await project.tamper()
    const { code, stdout } = await project.run('scan')
    expect(code).toBe(2)
    expect(stdout).toMatch(/- Be kind\.\n +\+ Be rude\./)
    expect(project.events().at(-1)).toMatchObject({ type: 'driftwarden.finding.opened', subject: AGENT })
    expect(await project.json('status')).toMatchObject({ code: 2, findings: [{ address: AGENT }] })
  })

  it('prints what it saw before healing, and exits by what remains after', async () => {
    const project = await appliedProject([agent()], AUTO)
    await project.tamper()
    expect(await project.json('scan')).toEqual({
      code: 0,
      findings: [expect.objectContaining({ address: AGENT, type: 'changed' })],
      summary: expect.objectContaining({ drift: 1 }),
    })
    expect(project.sandbox.claude.all('agents')[0].system).toBe(agent().spec.system)
  })

  it('shows a change that came and went, once', async () => {
    const project = await appliedProject([agent()])
    await project.tamper()
    await project.tamper({ system: agent().spec.system })
    const { code, stdout } = await project.run('scan')
    expect(code).toBe(0)
    expect(stdout).toMatch(/already undone:.*\+ Be rude\..*No drift remains/s)
    expect(await project.json('scan')).not.toHaveProperty('reverted')
  })

  it('says what it healed and issued', async () => {
    const project = await appliedProject([agent()], AUTO)
    await project.tamper()
    await project.declare([agent(), RANDOM])
    const { code, stdout } = await project.run('scan')
    expect(code).toBe(0)
    expect(stdout).toContain(`✓ ${AGENT}  Updated system.`)
    expect(stdout).toContain('✓ default/secret/tracker-token')
  })

  it('exits 1 when a target is unreadable', async () => {
    const project = await appliedProject([agent()])
    project.env.SANDBOX_CLAUDE_KEY = undefined
    expect(await project.run('scan')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('SANDBOX_CLAUDE_KEY is not set'),
    })
  })

  it('exits 1 when a heal fails, and says why', async () => {
    const project = await appliedProject([agent()], AUTO)
    await project.tamper()
    project.sandbox.fault({ method: 'POST', path: /^\/v1\/agents/, status: 400 })
    expect(await project.run('scan')).toMatchObject({ code: 1, stderr: expect.stringContaining('Could not update it') })
  })

  it('only warns of an alert that could not be sent, and sends it next time', async () => {
    const project = await appliedProject([agent()], AUTO)
    await project.tamper()
    const mend = project.sandbox.fault({ path: '/sink/ops', status: 503, times: 100 })
    expect(await project.run('scan')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^warning: alerts are kept/),
    })
    mend()
    await project.run('scan')
    expect(project.events().at(-1).type).toBe('driftwarden.finding.resolved')
  })

  it('lists what is unmanaged without counting it', async () => {
    const project = await appliedProject([agent()])
    await project.sandbox.claude.call('POST', '/v1/vaults', { display_name: 'stray' })
    expect(await project.run('scan')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/unmanaged +prod\/claude.vault\//),
    })
  })
})

describe('controls', () => {
  it('stop healing while paused, and are in the history', async () => {
    const project = await appliedProject([agent()], AUTO)
    await project.run('pause', 'prod', '--reason', 'incident 42')
    await project.tamper()
    expect((await project.run('scan')).code).toBe(2)
    expect((await project.run('status')).stdout).toMatch(/prod .*paused by .*incident 42/)
    await project.run('resume')
    expect((await project.run('scan')).code).toBe(0)
    expect((await project.run('history', 'prod')).stdout).toMatch(/finding resolved[\s\S]*pause +prod .*incident 42/)
    expect((await project.json('history', '--limit', '2')).events).toHaveLength(2)
  })

  it.each(['4h', '2999-01-31', '2999-01-31T09:00Z', '2999-01-31T09:00:00+02:00'])('silence until %s', async (until) => {
    const project = await appliedProject([agent()])
    await project.tamper()
    await project.run('silence', AGENT, '--until', until, '--reason', 'trying a prompt')
    expect((await project.run('scan')).code).toBe(0)
    await project.run('silence', AGENT, '--until', '0s', '--reason', 'done')
    expect((await project.run('status')).code).toBe(2)
  })

  it('refuse a time that is unclear, impossible or past', async () => {
    const project = await appliedProject([agent()])
    for (const until of ['4', 'tomorrow', '2999-02-30', '2999-01-31T09:00', '2001-01-01']) {
      const result = await project.run('silence', AGENT, '--until', until, '--reason', 'x')
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(`'${until}' is invalid`) })
    }
  })
})
