import { rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { agent, appliedProject, RANDOM, VAULT } from './project.ts'

const CREDENTIAL = 'prod/claude.credential/tracker'
const pathOf = (page: string) => `.driftwarden/bucket/ledger/${page}.json`

async function damagedProject(page: string, { spare = true } = {}) {
  const project = await appliedProject([agent({}, { policy: { mode: 'auto' } }), ...VAULT, RANDOM])
  await project.write(pathOf(page), '{"format":1,"wri')
  if (!spare) await rm(join(project.dir, '.driftwarden/bucket/.spare'), { recursive: true })
  return project
}

it.each(['service', 'targets/prod', 'targets/fleet', 'bundles/default'])(
  'pauses with %s damaged, and only `recover` and `resume` bring healing back',
  async (page) => {
    const project = await damagedProject(page)
    const prompt = () => project.sandbox.claude.all('agents')[0].system
    expect(await project.run('pause')).toMatchObject({ code: 0, stderr: '' })
    await project.tamper()
    for (const command of ['status', 'scan']) {
      const { code, stdout, stderr } = await project.run(command)
      expect([code, stdout, stderr]).toEqual([1, expect.stringContaining('Run `driftwarden recover`'), ''])
    }
    expect(await project.run('recover', '--yes')).toMatchObject({ code: 0, stdout: expect.stringContaining('paused') })
    expect([(await project.run('scan')).code, prompt()]).toEqual([2, expect.stringContaining('rude')])
    await project.run('resume')
    expect([(await project.run('scan')).code, prompt()]).toEqual([0, expect.stringContaining('kind')])
  },
)

describe('recover', () => {
  it('says that there is nothing to recover', async () => {
    const project = await appliedProject([agent()])
    expect(await project.run('recover')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Nothing to recover'),
    })
    expect(await project.json('recover', '--yes')).toMatchObject({ code: 0, recovered: false, plan: { pages: [] } })
  })

  it('shows the evidence and changes nothing, with no terminal and no --yes', async () => {
    const project = await damagedProject('targets/prod')
    const before = await project.files()
    const { code, stdout, stderr } = await project.run('recover')
    expect([code, stdout, stderr]).toEqual([
      1,
      expect.stringContaining(CREDENTIAL),
      expect.stringContaining('add --yes'),
    ])
    expect(await project.files()).toEqual(before)
  })

  it('with --yes leaves out a name match that gets a secret, until its whole address is given', async () => {
    const project = await damagedProject('targets/prod', { spare: false })
    const command = `\`driftwarden recover ${CREDENTIAL} --yes\``
    expect(await project.run('recover', '--yes')).toMatchObject({ code: 2, stdout: expect.stringContaining(command) })
    expect(await project.json('recover', 'prod/claude.credential', '--yes')).toMatchObject({ code: 2, bound: [] })
    expect(await project.json('recover', CREDENTIAL, '--yes')).toMatchObject({
      code: 0,
      bound: [{ address: CREDENTIAL, evidence: 'name', secrets: ['default/secret/tracker-token'] }],
    })
    expect((await project.run('rotate', 'tracker-token')).code).toBe(0)
    expect(project.delivered()).toBe(await project.secret('tracker-token'))
  })

  it.each([
    ['y', 0],
    ['n', 2],
  ])('at a terminal asks about such a match by itself, and on %s exits %i', async (answer, code) => {
    const project = await damagedProject('targets/prod', { spare: false })
    const cli = project.start(['recover'], { terminal: true })
    await cli.shows(/Rebuild the ledger/)
    cli.type('y')
    await cli.shows(/really/)
    cli.type(answer)
    expect((await cli.ended).code).toBe(code)
  })
})
