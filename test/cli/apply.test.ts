import { describe, expect, it } from 'vitest'
import { AGENT, agent, appliedProject, createProject, RANDOM, TOKEN, VAULT } from './project.ts'

const OTHER = agent({}, { name: 'other' })

describe('plan', () => {
  it('exits 2 while there is something to do, and shows what will be minted', async () => {
    const project = await createProject([agent(), TOKEN])
    const { code, stdout } = await project.run('plan')
    expect(code).toBe(2)
    expect(stdout).toMatch(/mint fleet\/halos.token\/dashboard[\s\S]*role: operator[\s\S]*scope: .*ring1-canary/)
    await project.run('apply', '--yes')
    expect(await project.run('plan')).toMatchObject({ code: 0, stdout: 'Nothing to do: all is as declared.\n' })
  })

  it('sets this change apart from older drift, and compares a prompt line by line', async () => {
    const project = await appliedProject([agent()])
    await project.tamper()
    await project.declare([agent(), OTHER])
    expect((await project.run('plan')).stdout).toBe(`This change
  + create prod/claude.agent/other

Drift that was there before
  ~ update ${AGENT}
      system
        - Be rude.
        + Be kind.
          Be brief.

Plan: 1 to update, 1 to create.
`)
  })

  it('caps a long plan, and never hides a step that cannot be undone', async () => {
    const project = await appliedProject([agent()])
    await project.declare(Array.from({ length: 130 }, (_, index) => ({ kind: 'claude.vault', name: `v${index}` })))
    const { stdout } = await project.run('plan', '--prune')
    expect(stdout.match(/\+ create/g)?.length).toBeLessThanOrEqual(100)
    expect(stdout).toMatch(new RegExp(`- archive ${AGENT} .*CANNOT BE UNDONE[\\s\\S]*more \\(see --full\\)`))
    expect(stdout).toContain('1 step cannot be undone')
    expect((await project.run('plan', '--prune', '--full')).stdout.match(/\+ create/g)).toHaveLength(130)
  })

  it("keeps a platform's text inside its code block in Markdown", async () => {
    const project = await appliedProject([agent()])
    await project.tamper({ system: '```\n@everyone [click](https://example.com)\r````\n<img src=x>' })
    const { stdout } = await project.run('plan', '--format', 'markdown')
    const outside = stdout.replace(/^(`{3,})\w+\n[\s\S]*?^\1\n/gm, '')
    expect(stdout).toMatch(/^- +@everyone/m)
    expect(outside.split('\n').filter(Boolean)).toEqual(['### Driftwarden plan', '#### Drift that was there before'])
  })

  it('exits 1 if a target cannot be read, and still plans the others', async () => {
    const project = await createProject([agent(), TOKEN])
    project.sandbox.fault({ path: /^\/api\/v1\//, status: 403 })
    const { code, stdout } = await project.run('plan')
    expect(code).toBe(1)
    expect(stdout).toMatch(new RegExp(`create ${AGENT}[\\s\\S]*unreadable +fleet`))
  })
})

describe('apply', () => {
  it('shows the plan and writes nothing with no terminal and no --yes', async () => {
    const project = await createProject([agent()])
    expect(await project.run('apply')).toEqual({
      code: 1,
      stdout: expect.stringContaining(`+ create ${AGENT}`),
      stderr: expect.stringContaining('add --yes'),
    })
    expect(project.sandbox.claude.all('agents')).toEqual([])
    await project.run('apply', '--yes')
    expect((await project.run('apply')).code).toBe(0)
  })

  it.each([
    ['y', 0, 1],
    ['n', 1, 0],
    ['\r', 1, 0],
  ])('asks at a terminal, and takes %j for an answer', async (keys, code, agents) => {
    const project = await createProject([agent()])
    const cli = project.start(['apply'], { terminal: true })
    await cli.shows(/Apply\?/)
    expect(cli.text.stdout).toContain(AGENT)
    cli.type(keys)
    expect((await cli.ended).code).toBe(code)
    expect(project.sandbox.claude.all('agents')).toHaveLength(agents)
  })

  it('judges by what remains within its selection', async () => {
    const project = await appliedProject([agent()])
    await project.tamper()
    await project.run('scan')
    await project.declare([agent(), OTHER])
    expect(await project.json('apply', 'prod/claude.agent/other', '--yes')).toMatchObject({ code: 0, remaining: [] })
    expect((await project.run('status')).code).toBe(2)
    expect((await project.run('apply', 'prod/', '--yes')).stdout).toContain(`updated ${AGENT}`)
    expect((await project.run('status')).code).toBe(0)
  })

  it('exits 2 when work is blocked, and says what it needs', async () => {
    const project = await createProject([TOKEN, ...VAULT])
    project.env.HALO_SESSION = undefined
    const { code, stdout } = await project.run('apply', '--yes')
    expect(code).toBe(2)
    expect(stdout).toContain('HALO_SESSION')
    expect(stdout).toContain('driftwarden secret set tracker-token')
  })

  it('exits 1 when a write fails, and does the rest', async () => {
    const project = await createProject([agent(), ...VAULT, RANDOM])
    project.sandbox.fault({ method: 'POST', path: '/v1/agents', status: 400 })
    const { code, stdout } = await project.run('apply', '--yes')
    expect(code).toBe(1)
    expect(stdout).toContain(`could not create ${AGENT}`)
    expect(project.delivered()).toBe(await project.secret('tracker-token'))
  })

  it('archives only with --prune, and lets an orphan be forgotten', async () => {
    const project = await appliedProject([agent(), OTHER, VAULT[0]])
    await project.declare([VAULT[0]])
    expect((await project.run('apply', '--yes')).code).toBe(2)
    expect((await project.run('forget', AGENT)).code).toBe(0)
    expect((await project.run('apply', '--yes', '--prune')).code).toBe(0)
    const archived = project.sandbox.claude.all('agents').filter(({ archived_at }) => archived_at)
    expect(archived.map(({ name }) => name)).toEqual(['other'])
  })
})
