import { expect, it } from 'vitest'
import { terraformApply } from '../support/terraform.ts'
import { AGENT, agent, appliedProject, createProject } from './project.ts'

it('imports a piped state, even as UTF-16', async () => {
  const project = await createProject([])
  const { state } = await terraformApply(project.sandbox, 'anthropics/anthropic')
  const piped = (input) => project.start(['import', '--terraform', '-', '--kind', 'agent'], { input }).ended
  expect(await piped(Buffer.from(`\ufeff${state}`, 'utf16le'))).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/wrote declared\/terraform-state.yaml.*3 declarations/),
  })
  expect(await piped('')).toMatchObject({ code: 1, stderr: expect.stringContaining('standard input is empty') })
})

it('does not wait at a terminal for a state', async () => {
  const project = await createProject([])
  const { code, stderr } = await project.start(['import', '--terraform', '-'], { terminal: true }).ended
  expect([code, stderr]).toEqual([1, expect.stringContaining('nothing is piped in')])
})

it('imports a part, into files of its own', async () => {
  const project = await createProject([])
  for (const name of ['support', 'sales']) {
    await project.sandbox.claude.call('POST', '/v1/agents', { name, ...agent({ system: 'Be kind.\n'.repeat(9) }).spec })
  }
  const part = ['import', '--target', 'prod', '--kind', 'agent', '--kind', 'vault', '--match', 'sup*', '--split']
  expect((await project.run(...part)).stdout).toMatch(/support.yaml.*1 declaration\n.*support.system.md.*a prompt\n\n/)
  expect((await project.run(...part)).stdout).toContain('nothing new to import from prod that fits --kind and --match')
})

it.each([
  [['--terraform', 'x', '--split'], 'leave out --split'],
  [['--target', 'prod', '--match', ''], 'It cannot be empty'],
])('refuses import %j', async (flags, message) => {
  const { code, stderr } = await (await createProject([])).run('import', ...flags)
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)])
})

it('prints one id for a forgotten address, and a list for its start', async () => {
  const named = (name) => agent({}, { name })
  const project = await appliedProject(['support', 'sales', 'kept'].map(named))
  await project.declare([named('kept')])
  const id = expect.stringMatching(/^agent_/)
  expect(await project.json('forget', AGENT)).toEqual({ code: 0, address: AGENT, id })
  expect(await project.json('forget', 'prod/')).toEqual({
    ...{ code: 0, address: 'prod' },
    forgotten: [{ address: 'prod/claude.agent/sales', id }],
    declared: ['prod/claude.agent/kept'],
  })
})
