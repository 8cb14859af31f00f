import { describe, expect, it } from 'vitest'
import { systemClock } from '../../shared/core/clock.ts'
import { Ledger } from '../../shared/ledger/ledger.ts'
import { localRuntime } from '../../shared/runtime/local/runtime.ts'
import { AGENT, agent, appliedProject } from './project.ts'

describe('resume', () => {
  async function paused() {
    const project = await appliedProject([agent()], { policy: { mode: 'auto' } })
    await project.run('pause', 'prod', '--reason', 'incident 42')
    await project.tamper()
    await project.run('scan')
    await project.run('pause')
    return project
  }

  it('lifts every pause, names each, and shows what it then healed', async () => {
    const { code, stdout } = await (await paused()).run('resume')
    expect(code).toBe(0)
    expect(stdout).toMatch(
      /writes to prod +paused by .*incident 42\n.*writes to everything[\s\S]*support +Updated system/,
    )
  })

  it('lists them in its JSON', async () => {
    expect(await (await paused()).json('resume')).toMatchObject({
      resumed: '*',
      lifted: [{ target: 'prod', reason: 'incident 42' }, {}],
      remaining: [],
    })
  })

  it('leaves single targets paused with --keep-targets, as status advises', async () => {
    const project = await paused()
    expect((await project.run('status')).stdout).toMatch(/prod .*incident 42[\s\S]*driftwarden resume --keep-targets/)
    expect((await project.run('resume', '--keep-targets')).stdout).toMatch(/prod stays paused by .*incident 42/)
    expect((await project.run('scan')).code).toBe(2)
    expect((await project.run('resume', 'fleet')).stdout).toContain('fleet was not paused')
  })
})

it('shows in status why a request waits, and when it is tried next', async () => {
  const project = await appliedProject([agent()])
  await new Ledger(localRuntime(project.dir).bucket, systemClock).update('targets/prod', (draft) => {
    draft.requests.push({
      id: '1',
      action: 'reconcile',
      address: AGENT,
      actor: 'api:write',
      at: new Date().toISOString(),
    })
  })
  expect((await project.run('status')).stdout).toMatch(/api:write asked to reconcile .*support .* and it is queued/)
  project.sandbox.fault({ path: '/v1/agents', status: 401 })
  await project.run('scan')
  expect((await project.run('status')).stdout).toMatch(
    /it waits. The next try is at the next scan. It is given up in 6h.\n.*401/,
  )
  expect((await project.json('status')).requests).toMatchObject([
    { address: AGENT, state: 'waiting', reason: expect.stringContaining('401'), nextTry: expect.any(String) },
  ])
})
