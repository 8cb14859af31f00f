import { expect, it } from 'vitest'
import { AGENT, agent, appliedProject, createProject, RANDOM, VAULT } from './project.ts'

it('status exits 0 only for what was compared with the files as they are', async () => {
  const project = await createProject([agent()])
  expect(await project.run('status')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('No scan has read prod'),
  })
  await project.run('apply', '--yes')
  expect(await project.run('status')).toMatchObject({ code: 0, stdout: expect.stringMatching(/prod +claude +in sync/) })

  await project.declare([agent({ system: 'Be new.' })])
  const { code, stdout } = await project.run('status')
  expect([code, stdout]).toEqual([1, expect.stringContaining(`${AGENT}\n  Its declaration, or the config`)])
  expect(stdout).not.toContain('No drift')
  expect(await project.json('status')).toMatchObject({
    standing: { state: 'unknown' },
    resources: [{ address: AGENT, standing: { reasons: [{ cause: 'not_compared' }] } }],
  })
})

it('secret list says why a consumer is behind, and when it is tried next', async () => {
  const project = await appliedProject([...VAULT, RANDOM])
  project.sandbox.fault({ method: 'POST', path: /\/credentials\//, status: 400 })
  await project.run('rotate', 'tracker-token')
  const { stdout } = await project.run('secret', 'list')
  expect(stdout).toMatch(/tracker-token +random +behind/)
  expect(stdout).toMatch(/credential\/tracker .* behind .*Sending it failed.*next try/)
})
