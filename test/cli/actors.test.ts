import { userInfo } from 'node:os'
import { expect, it, onTestFinished, vi } from 'vitest'
import { accountName } from '../../cli/session.ts'
import * as connecting from '../../shared/wiring/stack/connect.ts'
import * as redriving from '../../shared/wiring/stack/redrive.ts'
import { memoryRuntime } from '../support/memory-runtime.ts'
import { AGENT, agent, configFor, emptyProject, RANDOM, VAULT } from './project.ts'

it('names the user in the history for each command that changes something', async () => {
  const project = await emptyProject()
  await project.configure(configFor(project.url))
  await project.declare([agent(), ...VAULT, RANDOM])
  const seen = new Set<string>()
  async function actorsOf(command: string) {
    await project.start(command.split(' '), { input: 'dummy-supplied-value-0001' }).ended
    const fresh = (await project.json('history', '--limit', '500')).events.filter(({ id }) => !seen.has(id))
    for (const { id } of fresh) seen.add(id)
    return [command, ...new Set(fresh.flatMap(({ data }) => data.actor ?? []))]
  }
  const { username } = userInfo()
  for (const command of [
    'apply --yes',
    'rotate tracker-token',
    'rollback tracker-token',
    'secret set tracker-token',
    'revoke tracker-token --reason pasted --yes',
    `silence ${AGENT} --until 1h --reason known`,
    `quarantine ${AGENT} --reason odd --yes`,
    `release ${AGENT} --yes`,
    'pause',
    'resume',
  ])
    expect(await actorsOf(command)).toEqual([command, username])
})

it('names whoever puts failed jobs back', async () => {
  const stack = { ...memoryRuntime(), actor: 'arn:aws:iam::1:user/ci', assertWritable() {} }
  const spies = [
    vi.spyOn(connecting, 'connectStack').mockResolvedValue(stack),
    vi.spyOn(redriving, 'redrive').mockResolvedValue([{ queue: 'scans', moved: 2, discarded: 0 }]),
  ]
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore()
  })
  const project = await emptyProject()
  await project.configure({ stack: 'driftwarden-test' })
  await project.run('push', '--config')
  await project.run('redrive')
  expect((await project.run('history')).stdout).toMatch(/redrive .*user\/ci: Put 2 jobs back in scans/)
})

it('never lets an account pass for the service', () => {
  expect(['driftwarden', 'runner'].map(accountName)).toEqual(['local:driftwarden', 'runner'])
})
