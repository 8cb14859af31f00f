import { expect, it } from 'vitest'
import { STRANGER } from '../incidents/rig.ts'
import { deployment, environment } from '../support/declarations.ts'
import { AGENT, agent, appliedProject, RANDOM, VAULT } from './project.ts'

async function incident() {
  const nightly = deployment('nightly', { agent: { ref: 'support' } })
  const project = await appliedProject([agent(), environment('box'), nightly, ...VAULT, RANDOM])
  const { claude } = project.sandbox
  await project.tamper(STRANGER)
  const { id } = await claude.sessions.start({
    agent: claude.all('agents')[0].id,
    vault_ids: [claude.all('vaults')[0].id],
  })
  return { ...project, claude, id }
}

it('investigates as JSON, and as text that ends with the commands to run', async () => {
  const { run, json, id } = await incident()
  expect(await json('investigate', AGENT, '--since', '1h')).toMatchObject({
    code: 0,
    versions: [
      { ours: true },
      { version: 2, at: expect.any(String), ours: false, by: null, changes: expect.any(Array) },
    ],
    sessions: [{ id }],
    secrets: ['default/secret/tracker-token'],
  })
  const { stdout } = await run('investigate', AGENT)
  expect(stdout).toContain('written by someone else, widened access')
  expect(stdout).toContain('held prod/claude.vault/team')
  expect(stdout.trimEnd().split('\n').at(-1)).toBe(`  driftwarden release ${AGENT}`)
  expect(await run('investigate', AGENT, '--since', 'yesterday')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('7d'),
  })
})

it('asks before a quarantine or a release, and exits 2 while a session runs', async () => {
  const { run, claude, id } = await incident()
  const quarantine = ['quarantine', AGENT, '--reason', 'a stranger']
  expect(await run(...quarantine)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('pause prod/claude.deployment/nightly'),
    stderr: expect.stringContaining('add --yes'),
  })
  expect(claude.sessions.interrupted()).toEqual([])

  claude.sessions.callTool(id, 60_000)
  const stuck = await run(...quarantine, '--yes', '--wait', '0s')
  expect(stuck.code).toBe(2)
  expect(stuck.stdout).toMatch(new RegExp(`${id} is still running.*Stronger steps`, 's'))
  expect((await run('status')).stdout).toMatch(
    new RegExp(`quarantined ${AGENT} \\(a stranger\\).*${id} is still running`, 's'),
  )
  claude.sessions.finish(id)
  expect((await run(...quarantine, '--yes')).code).toBe(0)

  expect(await run('release', AGENT)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('resume prod/claude.deployment/nightly'),
  })
  expect(claude.all('deployments')[0].status).toBe('paused')
  expect((await run('release', AGENT, '--yes')).code).toBe(0)
  expect(claude.all('deployments')[0].status).toBe('active')
})
