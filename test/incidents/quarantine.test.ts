import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import { pause } from '../../shared/usecases/commands/controls.ts'
import { quarantineNow, releaseNow } from '../../shared/usecases/commands/quarantine.ts'
import { listQuarantines } from '../../shared/usecases/queries/quarantines.ts'
import { AUTO, agent, at, deployment, heldBy, MODEL, REPOSITORY } from '../support/declarations.ts'
import { DECLARED, incidentWorld, LEAD, NIGHTLY, WORKER } from './rig.ts'

const except = (name: string, ...instead: object[]) => [...DECLARED.filter((doc) => doc.name !== name), ...instead]

describe('a quarantine', () => {
  it('pauses what runs the agent and interrupts its sessions, as lead or subagent, and nothing else', async () => {
    const world = await incidentWorld([...DECLARED, ...LEAD])
    const [own, led, bystander, idle] = [
      await world.start(),
      await world.start('lead'),
      await world.start('bystander'),
      await world.start(),
    ]
    world.sessions.finish(idle)
    world.sessions.callTool(own, 4000)

    const result = await world.quarantine()
    expect(result).toMatchObject({
      stopped: true,
      paused: [at('deployment', 'led'), NIGHTLY],
      interrupted: [own, led],
      running: [],
    })
    expect(world.paused()).toEqual(['led', 'nightly'])
    expect(world.sessions.running()).toEqual([bystander])
    expect(
      world
        .writes()
        .map(({ path }) => path.split('/').at(-1))
        .sort(),
    ).toEqual(['events', 'events', 'pause', 'pause'])
    expect(world.alerts('quarantine')).toMatchObject([
      { actor: 'tester', message: expect.stringContaining('No session of it is running') },
    ])
  })

  it('is not taken for a write by someone else when it is released before the next scan', async () => {
    const world = await incidentWorld()
    await world.quarantine()
    await world.release()
    await world.scan()
    expect(world.events().filter(({ data }) => data.resolution === 'reverted')).toEqual([])
  })

  it('reports a session that will not stop, once, and again when it has', async () => {
    const world = await incidentWorld()
    const stuck = await world.start()
    world.sessions.callTool(stuck, 5 * MINUTE)
    const result = await world.quarantine()
    expect(result).toMatchObject({ stopped: false, running: [{ id: stuck, active: true }] })
    expect(result.strongerSteps.join()).toContain('Archive')
    await world.scan()
    expect(world.alerts('quarantine')).toMatchObject([{ severity: 'high' }])
    world.clock.advance(5 * MINUTE)
    expect(await world.withWebhooks(() => world.sessions.running())).toEqual([true])
    expect(world.alerts('quarantine')).toMatchObject([{ severity: 'high' }, { severity: 'low' }])
    expect(await listQuarantines(world.engine())).toMatchObject([{ state: 'holding', running: [] }])
  })

  it('reports the workflow runs of idle sessions until they end', async () => {
    const world = await incidentWorld([agent('worker', { multiagent: { type: 'multiagent_20261001' } })])
    const [running, idle] = [await world.start(), await world.start()]
    const ends = [running, idle].map(world.sessions.openWorkflowRun)
    world.sessions.finish(idle)
    const open = { active: false, workflow_runs: [expect.any(String)] }
    expect(await world.quarantine()).toMatchObject({ stopped: false, running: [open, open] })
    for (const end of ends) end()
    expect(await world.quarantine()).toMatchObject({ stopped: true })
  })

  it('holds: a scan stops a new or restarted session and pauses again, even while Driftwarden is paused', async () => {
    const world = await incidentWorld()
    const first = await world.start()
    await pause(world.engine())
    await world.quarantine()
    await world.sessions.message(first)
    await world.start()
    await world.byHand('unpause', 'nightly')
    await world.scan()
    expect([world.sessions.running(), world.paused()]).toEqual([[], ['nightly']])
    world.writes()
    const events = world.events().length
    await world.scan()
    expect([world.writes(), world.events().length]).toEqual([[], events])
  })

  it('holds though the target cannot be read in full, or its page is damaged', async () => {
    const world = await incidentWorld()
    await world.quarantine()
    world.sandbox.fault({ path: '/v1/vaults', status: 403 })
    await world.start()
    await world.scan()
    expect(world.sessions.running()).toEqual([])
    const { bucket } = world.runtime
    await bucket.put('ledger/targets/prod.json', Buffer.from('{'), (await bucket.get('ledger/targets/prod.json')).etag)
    await world.start()
    await world.scan()
    expect(world.sessions.running()).toEqual([])
  })

  it('acts on a session webhook with no scan, and queues nothing for one when there is no quarantine', async () => {
    const world = await incidentWorld()
    expect(await world.withWebhooks(() => world.start())).toEqual([false])
    await world.quarantine()
    const requests = world.sandbox.requests.length
    let bystander: string
    await world.withWebhooks(async () => {
      bystander = await world.start('bystander')
      await world.start()
    })
    expect(world.sessions.running()).toEqual([bystander])
    expect(world.sandbox.requests.slice(requests).filter(({ path }) => !/^\/(v1\/sessions|sink)\//.test(path))).toEqual(
      [],
    )
  })

  it('lets neither healing nor apply start a deployment, and still lets them mend and deliver', async () => {
    const asleep = deployment('asleep', { desired_status: 'paused' })
    const world = await incidentWorld([...DECLARED, asleep], AUTO)
    await world.widen()
    await world.quarantine()
    await world.declare([...DECLARED, deployment('asleep'), deployment('new')])
    await world.scan()
    const { plan, remaining } = await world.apply()
    await world.rotate('repo-token')
    expect(world.paused()).toEqual(['asleep', 'nightly'])
    expect(world.named('deployments', 'new')).toBeUndefined()
    expect(world.named('agents', 'worker').mcp_servers).toEqual([])
    expect(await heldBy(world, 'nightly', 'deployment')).toEqual({ [REPOSITORY]: await world.secret('repo-token') })
    const advice = expect.stringContaining(`driftwarden release ${WORKER}`)
    expect(plan.held).toMatchObject([{ reason: advice }, { reason: advice }, { reason: advice }])
    expect(remaining.find(({ address }) => address === NIGHTLY).message).toEqual(advice)
  })

  it('follows the agent through a rename', async () => {
    const world = await incidentWorld([agent('worker')])
    await world.quarantine()
    await world.declare([agent('helper', { name: 'worker' }, { moved_from: 'worker' })])
    await world.start()
    await world.scan()
    expect(world.sessions.running()).toEqual([])
    await world.release(at('agent', 'helper'))
    expect(await listQuarantines(world.engine())).toEqual([])
  })

  it('stops an agent that nobody declared, by its id', async () => {
    const world = await incidentWorld()
    const { id } = await world.claude.call('POST', '/v1/agents', { name: 'rogue', model: MODEL })
    await world.start('rogue')
    expect(await world.quarantine(at('agent', id))).toMatchObject({ stopped: true, interrupted: [expect.any(String)] })
    await world.release(at('agent', id))
    await expect(world.quarantine(at('agent', 'agent_01none'))).rejects.toThrow('is no agent that is known')
    expect(await listQuarantines(world.engine())).toEqual([])
  })

  it('is the one write in observe mode, and warns of the owner’s next apply', async () => {
    const world = await incidentWorld()
    await world.configure({ policy: { mode: 'observe' } })
    await world.widen()
    const { warnings } = await world.quarantine()
    expect(warnings).toEqual([expect.stringContaining("owner's next apply")])
    await world.release()
    expect(world.writes().map(({ path }) => path.split('/').at(-1))).toEqual(['pause', 'unpause'])
  })

  it('finds its deployments among many for a few requests', async () => {
    const names = Array.from({ length: 30 }, (_, index) => `a${index}`)
    const world = await incidentWorld([
      ...DECLARED,
      ...LEAD,
      ...names.flatMap((name) => [agent(name), deployment(name, { agent: { ref: name } })]),
    ])
    const before = world.sandbox.requestCount
    await world.quarantine()
    expect(world.paused()).toEqual(['led', 'nightly'])
    expect(world.sandbox.requestCount - before).toBeLessThan(20)
  })
})

describe('a quarantine that cannot be checked', () => {
  it('still interrupts when it may not pause, says so once, and pauses at a later scan', async () => {
    const world = await incidentWorld()
    await world.start()
    const mend = world.sandbox.fault({ path: /pause$/, status: 403 })
    const result = await world.quarantine()
    expect(result).toMatchObject({
      stopped: false,
      running: [],
      problems: [expect.stringContaining(`Could not pause ${NIGHTLY}`)],
    })
    await world.scan()
    expect(world.alerts('quarantine').filter(({ type }) => type.endsWith('failed'))).toHaveLength(1)
    mend()
    await world.scan()
    expect(world.paused()).toEqual(['nightly'])
  })

  it('does not take a key to another workspace for quiet', async () => {
    const world = await incidentWorld()
    world.env.CLAUDE_KEY = KEYS.claudeOtherWorkspace
    expect(await world.quarantine()).toMatchObject({
      stopped: false,
      problems: [expect.stringContaining('check its token')],
    })
  })

  it('says that it paused nothing where deployments are not read', async () => {
    const world = await incidentWorld([agent('worker')], { targets: { prod: { kinds: ['claude.agent'] } } })
    expect(await world.quarantine()).toMatchObject({
      stopped: false,
      warnings: [expect.stringContaining('Pause them by hand')],
    })
  })
})

describe('a release', () => {
  it('resumes only what the quarantine paused, and lets sessions run', async () => {
    const world = await incidentWorld([...DECLARED, deployment('by-hand'), deployment('failed'), deployment('wanted')])
    await world.byHand('pause', 'by-hand')
    await world.quarantine()
    await world.quarantine()
    world.claude.pauseWithError(world.named('deployments', 'failed').id, 'vault_archived_error')
    await world.declare([
      ...DECLARED,
      deployment('by-hand'),
      deployment('failed'),
      deployment('wanted', { desired_status: 'paused' }),
    ])
    const { resumed, left } = await world.release()
    expect([resumed, left.length]).toEqual([[NIGHTLY], 2])
    const session = await world.start()
    await world.scan()
    expect([world.paused(), world.sessions.running()]).toEqual([['by-hand', 'failed', 'wanted'], [session]])
    await expect(world.release()).rejects.toThrow('is not quarantined')
  })

  it('does not lift a pause that a person made after ours was refused', async () => {
    const world = await incidentWorld()
    world.sandbox.fault({ path: /pause$/, status: 403, times: 1 })
    await world.quarantine()
    await world.byHand('pause', 'nightly')
    await world.release()
    expect(world.paused()).toEqual(['nightly'])
  })

  it('leaves a deployment to the other quarantine that it is under', async () => {
    const world = await incidentWorld([...except('nightly'), ...LEAD])
    await world.quarantine()
    await world.quarantine(at('agent', 'lead'))
    expect((await world.release()).left).toMatchObject([{ reason: expect.stringContaining('also runs') }])
    expect(world.paused()).toEqual(['led'])
    await world.release(at('agent', 'lead'))
    expect(world.paused()).toEqual([])
  })

  it('that fails is finished by a later scan, unless the quarantine is renewed', async () => {
    const world = await incidentWorld()
    const failingRelease = async () => {
      await world.quarantine()
      world.sandbox.fault({ path: /unpause$/, status: 403, times: 1 })
      expect((await world.release()).problems).toHaveLength(1)
    }
    await failingRelease()
    await world.scan()
    expect([world.paused(), await listQuarantines(world.engine())]).toEqual([[], []])
    await failingRelease()
    await world.quarantine()
    await world.scan()
    expect(world.paused()).toEqual(['nightly'])
  })

  it('ends a quarantine whose target has gone, and says what stays paused', async () => {
    const world = await incidentWorld()
    await world.quarantine()
    await world.configure({
      targets: {
        prod: null,
        other: { platform: 'claude', endpoint: 'http://127.0.0.1:9', token: { env: 'CLAUDE_KEY' } },
      },
    })
    expect((await world.release()).left).toMatchObject([{ address: NIGHTLY }])
    expect(await listQuarantines(world.engine())).toEqual([])
  })
})

describe('a crash at any write', () => {
  /** Runs `work` in a process that dies just after its nth write, to the bucket or the platform. False if it got through. */
  async function crashes(world, nth: number, work) {
    let writes = 0
    const guarded = async (isWrite: boolean, call) => {
      if (writes >= nth) throw new Error('the process has ended')
      const result = await call()
      if (isWrite && ++writes === nth) throw new Error('the process has ended')
      return result
    }
    const { bucket } = world.runtime
    const dying = {
      get: (...args) => bucket.get(...args),
      list: (prefix) => bucket.list(prefix),
      put: (...args) => guarded(true, () => bucket.put(...args)),
    }
    const fetch = (url, init) => guarded(init.method !== 'GET', () => world.sandbox.fetch(url, init))
    await work(world.engine({ runtime: { ...world.runtime, bucket: dying }, fetch })).catch(() => undefined)
    world.clock.advance(5 * MINUTE)
    return writes >= nth
  }

  it('of a quarantine or a release is made good by the next scan', async () => {
    const world = await incidentWorld([...DECLARED, deployment('by-hand')])
    await world.byHand('pause', 'by-hand')
    let nth = 0
    for (let crashed = true; crashed; ) {
      await world.start()
      crashed = await crashes(world, ++nth, (engine) => quarantineNow(engine, WORKER, 'a test', 0))
      await world.scan()
      expect([world.paused(), world.sessions.running()], `write ${nth}`).toEqual([['by-hand', 'nightly'], []])
      await crashes(world, nth, (engine) => releaseNow(engine, WORKER))
      await world.scan()
      expect([world.paused(), await listQuarantines(world.engine())], `write ${nth}`).toEqual([['by-hand'], []])
    }
    expect(nth).toBeGreaterThan(6)
  })
})
