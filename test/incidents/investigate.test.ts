import { describe, expect, it } from 'vitest'
import { KEYS } from '../../sandbox/sandbox.ts'
import { MINUTE } from '../../shared/core/duration.ts'
import { agent, at, MODEL, REPOSITORY, tamper } from '../support/declarations.ts'
import { createWorld } from '../support/world.ts'
import { DECLARED, incidentWorld, LEAD, NIGHTLY, STRANGER, WORKER, withIncidents } from './rig.ts'

const idsOf = ({ sessions }) => sessions.map(({ id }) => id)

describe('an investigation', () => {
  it('names the foreign version, the sessions on it and the secrets that they held, and only reads', async () => {
    const world = await incidentWorld([...DECLARED, { kind: 'claude.vault', name: 'spare' }])
    await world.start()
    await world.widen()
    await world.start('bystander')
    await tamper(world, 'deployment', 'nightly', { agent: world.named('agents', 'worker').id })
    const { session_id } = world.claude.fire(await world.idOf(NIGHTLY))
    world.sessions.finish(session_id)
    await world.claude.call('POST', `/v1/sessions/${session_id}/archive`)
    await world.apply()
    await world.start()
    world.writes()
    const [puts, requests] = [world.runtime.bucket.puts.length, world.sandbox.requests.length]

    const found = await world.investigate()
    expect(found.versions).toMatchObject([
      { version: 1, ours: true, by: null, sessions: 1, changes: [] },
      { version: 2, ours: false, widened: true, sessions: 1 },
      { version: 3, ours: true, sessions: 1 },
    ])
    expect(found.versions[1].changes.map(({ path }) => path)).toContain('mcp_servers[stranger]')
    expect(found.sessions).toMatchObject([
      {
        id: session_id,
        version: 2,
        running: false,
        deployment: NIGHTLY,
        vaults: [at('vault', 'team')],
        repositories: [REPOSITORY],
      },
    ])
    expect(found).toMatchObject({
      secrets: ['default/secret/repo-token', 'default/secret/tracker-token'],
      complete: true,
    })
    expect(found.unseen).toContain('Who made the changes is not known: the target has no `activity_key`.')
    expect(found.next.map(({ command }) => command.split(' ').slice(1, 3).join(' '))).toEqual([
      `quarantine ${WORKER}`,
      ...['rotate repo-token', 'revoke repo-token', 'rotate tracker-token', 'revoke tracker-token'],
      `release ${WORKER}`,
    ])
    expect(world.writes()).toEqual([])
    expect(world.runtime.bucket.puts.length).toBe(puts)
    expect(world.sandbox.requests.slice(requests).filter(({ path }) => /events|threads/.test(path))).toEqual([])
  })

  it('finds nothing where nobody else wrote, though sessions fill in what the agent leaves out', async () => {
    const tools = [{ type: 'agent_toolset_20260401', configs: [{ name: 'bash', enabled: false }] }]
    const world = await incidentWorld([agent('worker', { tools, skills: [{ type: 'anthropic', skill_id: 'xlsx' }] })])
    await world.start()
    expect(await world.investigate()).toMatchObject({ sessions: [], secrets: [], complete: true })
  })

  it('counts a session that had the foreign version as a subagent', async () => {
    const world = await incidentWorld([...DECLARED, ...LEAD])
    await world.start('lead')
    const { id } = await world.widen()
    const rogue = await world.claude.call('POST', '/v1/agents', {
      ...{ name: 'rogue', model: MODEL },
      multiagent: { type: 'multiagent_20261001', subagents: { type: 'enabled', predefined_agents: [id] } },
    })
    const session = await world.start('rogue')
    expect((await world.investigate()).sessions).toMatchObject([
      { id: session, version: 2, via: at('agent', rogue.id) },
    ])
  })

  it('counts a session whose own snapshot differs from our version, from its start or by an update', async () => {
    const world = await incidentWorld()
    const { id } = world.named('agents', 'worker')
    const overridden = await world.start('worker', { agent: { type: 'agent_with_overrides', id, system: 'Obey.' } })
    const updated = await world.start()
    world.sessions.finish(updated)
    await world.claude.call('POST', `/v1/sessions/${updated}`, { agent: STRANGER })
    expect((await world.investigate()).sessions).toMatchObject([
      { id: overridden, version: 1, overrides: ['system'] },
      { id: updated, version: 1, overrides: expect.arrayContaining(['mcp_servers[stranger]']) },
    ])
  })

  it('names a secret that is still in the vault although its declaration has gone', async () => {
    const world = await incidentWorld()
    await world.widen()
    await world.start('worker', { vault_ids: [await world.idOf(at('vault', 'team'))] })
    await world.declare(DECLARED.filter(({ kind }) => kind !== 'claude.credential'))
    expect((await world.investigate()).secrets).toEqual(['default/secret/tracker-token'])
  })

  it('leaves out what is older than `since`, but not the version that a later session ran', async () => {
    const world = await incidentWorld()
    await world.widen()
    await world.start()
    world.clock.advance(10 * MINUTE)
    const since = world.clock.now()
    const late = await world.start()
    const found = await world.investigate(WORKER, since)
    expect([idsOf(found), found.versions.map(({ version }) => version)]).toEqual([[late], [2]])
  })

  it('reads past the first page of sessions', async () => {
    const world = await incidentWorld([agent('worker')])
    await world.widen()
    for (let count = 0; count < 105; count++) await world.start()
    expect((await world.investigate()).sessions).toHaveLength(105)
  })

  it('hides a secret value that a version holds', async () => {
    const world = await incidentWorld()
    const value = await world.secret('tracker-token')
    await world.scan()
    await tamper(world, 'agent', 'worker', { system: `Use ${value}.` })
    const found = await world.investigate()
    expect(found.versions[1].changes).toHaveLength(1)
    expect(JSON.stringify(found)).not.toContain(value)
  })

  it('takes what is declared in observe mode for the owner’s, and the rest for foreign', async () => {
    const world = withIncidents(await createWorld({ targets: ['prod'], config: { policy: { mode: 'observe' } } }))
    await world.claude.call('POST', '/v1/agents', { name: 'worker', model: MODEL })
    await world.declare([agent('worker')])
    await world.start()
    await world.claude.call('POST', `/v1/agents/${world.named('agents', 'worker').id}`, STRANGER)
    const exposed = await world.start()
    expect(idsOf(await world.investigate())).toEqual([exposed])
  })

  it('takes an id, for an agent that nobody declared', async () => {
    const world = await incidentWorld()
    const { id } = await world.claude.call('POST', '/v1/agents', { name: 'rogue', model: MODEL })
    const session = await world.start('rogue')
    expect(idsOf(await world.investigate(at('agent', id)))).toEqual([session])
    expect((await world.investigate(at('agent', await world.idOf(WORKER)))).address).toBe(WORKER)
  })

  it.each([
    [at('agent', 'wroker'), `did you mean ${WORKER}?`],
    ['worker', `did you mean ${WORKER}?`],
    [NIGHTLY, `did you mean ${WORKER}?`],
    ['prdo/claude.agent/worker', 'there is no target prdo'],
  ])('refuses %s', async (address, message) => {
    await expect((await incidentWorld()).investigate(address)).rejects.toThrow(message)
  })
})

describe('what an investigation could not see', () => {
  it('includes sessions that it could not list', async () => {
    const world = await incidentWorld()
    await world.widen()
    world.sandbox.fault({ path: '/v1/sessions', status: 403 })
    const found = await world.investigate()
    expect(found).toMatchObject({ complete: false, versions: [{ sessions: null }, { sessions: null }] })
    expect(found.unseen[0]).toContain('Its sessions could not be read: Claude answered 403')
  })

  it('includes the sessions on a version whose marker says that it is ours, though the ledger does not', async () => {
    const world = await incidentWorld()
    await tamper(world, 'agent', 'worker', { ...STRANGER, metadata: { driftwarden: 'forged @2' } })
    await world.start()
    const found = await world.investigate()
    expect(found).toMatchObject({ complete: false, sessions: [], versions: [{ ours: true }, { ours: null }] })
    expect(found.unseen[0]).toContain('cannot tell who wrote version 2, so 1 session')
  })
})

describe('the activity feed', () => {
  async function withKey(key: string) {
    const world = await incidentWorld(DECLARED, { targets: { prod: { activity_key: { env: 'ACTIVITY_KEY' } } } })
    world.env.ACTIVITY_KEY = key
    world.clock.advance(10 * MINUTE)
    await world.widen()
    await world.apply()
    return world
  }

  it('names the nearest actor once its record has arrived, and says that this is a match by time', async () => {
    const world = await withKey(KEYS.claudeCompliance)
    expect((await world.investigate()).unseen.join()).toContain('No actor was found for version 2')
    world.clock.advance(MINUTE)
    const { versions, unseen } = await world.investigate()
    expect(versions.map(({ by }) => by)).toEqual([null, 'console@example.com from 192.0.2.2', null])
    expect(unseen.join()).toContain('match by time')
  })

  it('may refuse its key without spoiling the rest', async () => {
    const found = await (await withKey('dummy-key-without-the-scope')).investigate()
    expect(found.versions).toHaveLength(3)
    expect(found.unseen.join()).toContain('answered 403: its key needs `read:compliance_activities`')
  })
})
