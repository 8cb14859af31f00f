import { readFileSync } from 'node:fs'
import { cp, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { agent, appliedProject, RANDOM, VAULT } from './project.ts'

// These follow the Backup and Restore sections of the manual, and take their folders and commands from its text.

const SECRET = 'default/secret/tracker-token'
const section = (title: string) =>
  readFileSync('docs/recovery.md', 'utf8').split(`\n## ${title}\n`)[1].split('\n## ')[0]
const [BUCKET, STORE] = [...section('Backup').matchAll(/`(\.driftwarden\/\w+)\/`/g)].map(([, folder]) => folder)
const COMMANDS = [...section('Restore').matchAll(/^\d\. Run `driftwarden (\w+)`/gm)].map(([, command]) => command)

/** A project whose secret has had three new values since its backup. */
async function backedUp(secret: object = RANDOM) {
  const project = await appliedProject([agent(), ...VAULT, RANDOM])
  await project.declare([agent(), ...VAULT, secret])
  const copy = (from: string, to: string) => cp(join(project.dir, from), join(project.dir, to), { recursive: true })
  if (secret !== RANDOM) await project.setSecret('tracker-token', 'supplied-0')
  for (const folder of [BUCKET, STORE]) await copy(folder, `.backup/${folder}`)
  for (const round of [1, 2, 3])
    await (secret === RANDOM
      ? project.run('rotate', 'tracker-token')
      : project.setSecret('tracker-token', `supplied-${round}`))

  async function restore(...folders: string[]) {
    for (const folder of folders) {
      await rm(join(project.dir, folder), { recursive: true })
      await copy(`.backup/${folder}`, folder)
    }
  }
  async function followSteps() {
    const results = {}
    for (const command of COMMANDS)
      results[command] = await project.run(command, ...(command === 'recover' ? ['--yes'] : []))
    return results
  }
  return { project, restore, followSteps, working: project.delivered() }
}

describe('the runbook', () => {
  it('has its steps in the order that is tested', () => {
    expect(COMMANDS).toEqual(['pause', 'recover', 'plan', 'resume'])
  })

  it('brings back a restored ledger, and the consumer keeps the newest value', async () => {
    const { project, restore, followSteps, working } = await backedUp()
    await restore(BUCKET)
    expect(await project.run('scan')).toMatchObject({ code: 2, stdout: expect.stringContaining(`recover ${SECRET}`) })

    const results = await followSteps()
    expect(Object.values(results).map(({ code }) => code)).toEqual([0, 0, 0, 0])
    const shown = section('A secret whose record is behind').match(/--yes\n(.*?)```/s)[1]
    expect(results.recover.stdout).toContain(shown)
    expect([project.delivered(), await project.secret('tracker-token')]).toEqual([working, working])
    expect((await project.run('scan')).code).toBe(0)
  })

  it('issues a new value where the store was restored too, and never sends the old one', async () => {
    const { project, restore, followSteps, working } = await backedUp()
    await restore(BUCKET, STORE)
    const old = await project.secret('tracker-token')
    expect([(await project.run('scan')).code, project.delivered()]).toEqual([2, working])

    expect((await followSteps()).recover).toMatchObject({ code: 0, stdout: expect.stringContaining('a new value') })
    expect(project.delivered()).toBe(await project.secret('tracker-token'))
    expect([old, working]).not.toContain(project.delivered())
    expect((await project.run('scan')).code).toBe(0)
  })

  it('leaves a supplied secret blocked until someone stores its value', async () => {
    const { project, restore, working } = await backedUp({ kind: 'secret', name: 'tracker-token' })
    await restore(BUCKET, STORE)
    expect(await project.json('recover', '--yes')).toMatchObject({
      code: 2,
      recovered: false,
      plan: { secrets: [{ address: SECRET, blocked: expect.stringContaining('secret set') }] },
    })
    expect(project.delivered()).toBe(working)
    await project.setSecret('tracker-token', 'supplied-4')
    expect([project.delivered(), (await project.run('scan')).code]).toEqual(['supplied-4', 0])
  })
})

describe('recover, of a secret', () => {
  it('changes nothing until it is confirmed', async () => {
    const { project, restore } = await backedUp()
    await restore(BUCKET)
    const before = await project.files()
    expect(await project.run('recover')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('The ledger is behind'),
      stderr: expect.stringContaining('add --yes'),
    })
    expect(await project.files()).toEqual(before)

    const cli = project.start(['recover', SECRET], { terminal: true })
    await cli.shows(/Recover these secrets/)
    cli.type('y')
    expect((await cli.ended).code).toBe(0)
  })

  it("stays blocked while its consumer's page is damaged", async () => {
    const { project, restore } = await backedUp()
    await restore(BUCKET)
    await project.write(`${BUCKET}/ledger/targets/prod.json`, '{')
    expect(await project.json('recover', SECRET, '--yes')).toMatchObject({
      code: 2,
      plan: { secrets: [{ blocked: expect.stringContaining('is damaged') }] },
    })
    expect(await project.json('recover', '--yes')).toMatchObject({ code: 0, secrets: [{ outcome: 'kept' }] })
  })
})
