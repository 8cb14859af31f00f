import { describe, expect, it } from 'vitest'
import { scanTarget } from '../../shared/engine/scan-target.ts'
import { accept } from '../../shared/usecases/commands/accept.ts'
import { brokenRules } from '../../shared/usecases/queries/broken-rules.ts'
import { doctor } from '../../shared/usecases/queries/doctor.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import { antWorld } from '../support/ant.ts'
import {
  AUTO,
  active,
  agent,
  archive,
  at,
  bearer,
  brief,
  deployment,
  environment,
  eventsOf,
  heldBy,
  MODEL,
  read,
  secret,
  tamper,
  token,
  vault,
} from '../support/declarations.ts'
import { appliedWorld, createWorld, type World } from '../support/world.ts'

const OTHER = 'claude-sonnet-4-6'
const onlyModel = (model: string, rest = {}) => ({
  rules: {
    models: { kinds: ['claude.agent'], require: `spec.model.id == '${model}'`, message: 'Ask first.', ...rest },
  },
})
const PROD = { targets: ['prod'] }

const stranger = (world: World, spec = {}) =>
  world.sandbox.claude.call('POST', '/v1/agents', { name: 'stranger', model: OTHER, ...spec })
const problemsIn = async (world: World) => brokenRules(await world.engine().declared.load(), undefined)

async function scanOne(world: World, kind: string, id: string) {
  const engine = world.engine()
  await scanTarget(engine, (await engine.declared.config()).targets.get('prod'), { only: { kind, id } })
  return (await status(engine)).findings
}

describe('what is live and breaks a rule', () => {
  it('is a violation even where it is unmanaged and ignored, with one event at each end and no more requests', async () => {
    const ignoring = { policy: { unmanaged: 'ignore' } }
    const world = await appliedWorld([agent('worker')], { ...PROD, config: ignoring })
    const { id } = await stranger(world)
    const readsOfScan = async () => {
      const before = world.sandbox.requests.length
      await world.scan()
      return world.sandbox.requests.slice(before).filter(({ path }) => !path.startsWith('/sink')).length
    }
    const without = await readsOfScan()
    await world.configure({ ...ignoring, ...onlyModel(MODEL) })
    // The scan that raises the alert also counts the agent's sessions.
    await world.scan()
    expect(await readsOfScan()).toBe(without)
    expect(await world.drift()).toMatchObject([
      {
        address: at('agent', id),
        type: 'violation',
        severity: 'high',
        bundle: null,
        message: expect.stringMatching(/^It breaks the rule models: Ask first\. .*"stranger"/),
      },
    ])
    expect((await status(world.engine(), { bundle: 'default' })).findings).toEqual([])

    await world.configure({ ...ignoring, ...onlyModel(MODEL, { except: [`${at('agent', id)}/`] }) })
    expect(await world.drift()).toEqual([])
    expect(eventsOf(world)).toEqual(['finding.opened', 'finding.resolved'])
  })

  it('is found, and resolved, by the read that a webhook starts', async () => {
    const world = await appliedWorld([agent('worker')], { ...PROD, config: onlyModel(MODEL) })
    const { id } = await stranger(world)
    expect((await scanOne(world, 'claude.agent', id)).map(({ type }) => type)).toEqual(['violation', 'unmanaged'])
    expect(await scanOne(world, 'claude.agent', await world.idOf(at('agent', 'worker')))).toHaveLength(2)
    await world.sandbox.claude.call('POST', `/v1/agents/${id}/archive`)
    expect(await scanOne(world, 'claude.agent', id)).toEqual([])
  })

  it('is a violation in an ignored field, and as an orphan', async () => {
    const kept = agent('worker', {}, { policy: { ignore: ['model'] } })
    const world = await appliedWorld([kept, agent('old')], { ...PROD, config: onlyModel(MODEL) })
    for (const name of ['worker', 'old']) await tamper(world, 'agent', name, { model: OTHER })
    await world.declare([kept])
    expect(brief(await world.drift())).toEqual(['orphaned old', 'violation old', 'violation worker'])
  })

  it('has one finding, with the highest severity of the rules that it fails, on each platform', async () => {
    const budget = {
      kind: 'pistra.object',
      name: 'cap',
      spec: { source: 'ours', collection: 'budgets', body: { limit_usd: 5, window: '24h' } },
    }
    const world = await appliedWorld([agent('worker'), token('ci'), budget])
    const rules = {
      a: { require: '!declared', severity: 'low' },
      b: { require: '!declared || spec.nothing', severity: 'critical' },
    }
    await world.configure({ rules })
    const findings = await world.drift()
    expect(brief(findings)).toEqual(['violation cap', 'violation ci', 'violation worker'])
    for (const { severity, message } of findings) {
      expect(severity).toBe('critical')
      expect(message).toContain('rule a. It does not pass the rule b, which could not be evaluated (no such key')
    }
  })

  it('is not accepted, and is left out of a plan that mends it', async () => {
    const world = await appliedWorld([agent('worker')], { ...PROD, config: onlyModel(MODEL) })
    await tamper(world, 'agent', 'worker', { model: OTHER })
    const accepting = accept(world.engine(), { dir: world.dir, address: at('agent', 'worker') })
    await expect(accepting).rejects.toThrow('What is live breaks the rule models')
    expect(brief(await world.drift())).toEqual(['changed worker', 'violation worker'])
    expect(await world.apply()).toMatchObject({ plan: { findings: [] }, remaining: [] })
  })
})

describe('a declaration that breaks a rule', () => {
  it('is neither made nor updated, by a person or the service, and holds up only what needs it', async () => {
    const world = await appliedWorld([agent('edited')], { ...PROD, config: { ...AUTO, ...onlyModel(MODEL) } })
    const broken = ['edited', 'worker'].map((name) => agent(name, { model: OTHER }))
    await world.declare([...broken, environment('box'), deployment('job')])
    expect(await problemsIn(world)).toEqual([
      { file: 'declared/main.yaml', line: 1, message: `${at('agent', 'edited')} breaks the rule models: Ask first.` },
      { file: 'declared/main.yaml', line: 6, message: `${at('agent', 'worker')} breaks the rule models: Ask first.` },
    ])
    const { held } = await world.apply()
    expect(held.map(({ blocked }) => blocked)).toEqual([true, true, false])
    const blocked = (await world.drift()).filter(({ type }) => type === 'blocked')
    expect(blocked.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining('the rule models')))
    expect(world.writes().map(({ path }) => path)).toEqual(['/v1/environments'])
  })

  it('is not minted, however that is asked for', async () => {
    const config = { rules: { roles: { require: "!declared || spec.role != 'admin'" } } }
    const world = await appliedWorld([token('raised')], { targets: ['fleet'], config })
    await world.declare(['raised', 'new'].map((name) => token(name, { role: 'admin' })))
    await world.apply({ recreate: true })
    await world.rotate()
    for (const name of ['raised', 'new']) {
      expect((await world.rotate(name)).rotations).toMatchObject([
        { outcome: 'blocked', message: expect.stringContaining('the rule roles') },
      ])
    }
    expect(world.writes()).toEqual([])
  })

  it('is told in an ant file that was edited and not yet applied', async () => {
    const world = await antWorld(onlyModel(MODEL))
    await world.antApply('./agents/support.yaml', 'agent', `model: ${MODEL}\n`, { model: MODEL, name: 'support' })
    expect([await world.drift(), await problemsIn(world)]).toEqual([[], []])
    await world.write('agents/support.yaml', `model: ${OTHER}\n`)
    expect(await problemsIn(world)).toMatchObject([{ file: 'agents/support.yaml', line: 1 }])
    expect(await world.drift()).toEqual([])
    await world.antApply('./agents/support.yaml', 'agent', `model: ${OTHER}\n`, { model: OTHER, name: 'support' })
    expect(brief(await world.drift())).toEqual(['violation support'])
  })
})

describe('a new rule freezes nothing', () => {
  it('secrets still rotate and are delivered, even beside an edit that is held back', async () => {
    const rest = [vault(), secret('key', { issuer: { type: 'random' } }), token('ci')]
    const world = await appliedWorld([...rest, bearer('tracker', 'key')])
    await world.configure({ rules: { none: { require: '!declared' } } })
    const renamed = bearer('tracker', 'key')
    await world.declare([...rest, { ...renamed, spec: { ...renamed.spec, display_name: 'Renamed' } }])
    for (const name of ['key', 'ci']) {
      const before = await world.secret(name)
      await world.rotate(name)
      expect(await world.secret(name)).not.toBe(before)
    }
    expect((await heldBy(world, 'tracker')).token).toBe(await world.secret('key'))
    expect((await read(world, 'credential', 'tracker')).display_name).toBe('tracker')

    world.clock.advance(31 * 24 * 3_600_000)
    expect((await world.rotate()).rotations).toMatchObject([{ address: 'default/secret/ci', outcome: 'rotated' }])
  })

  it('other drift is still healed, but a hand-made fix is not undone, and nothing is made anew', async () => {
    const policy = { mode: 'auto', recreate: true }
    const world = await appliedWorld([agent('worker')], { ...PROD, config: { policy } })
    await world.configure({ policy, ...onlyModel(OTHER) })
    await tamper(world, 'agent', 'worker', { system: 'Be rude.' })
    expect(brief((await world.plan()).findings)).toEqual(['violation worker'])
    expect(brief((await world.scan()).remaining)).toEqual(['violation worker'])
    expect((await read(world, 'agent', 'worker')).system).toBeNull()

    await tamper(world, 'agent', 'worker', { model: OTHER })
    expect(brief((await world.scan()).remaining)).toEqual(['blocked worker', 'changed worker'])
    await archive(world, 'agent', 'worker')
    await world.apply()
    expect(active(world, 'agents')).toEqual([])
  })
})

it('doctor names each rule that an unread kind limits', async () => {
  const world = await createWorld({
    ...PROD,
    config: {
      targets: { prod: { kinds: ['claude.vault', 'claude.credential'] } },
      policy: { unmanaged: { 'claude.vault': 'ignore' } },
      rules: {
        ...onlyModel(MODEL).rules,
        keys: { kinds: ['claude.credential'], require: 'declared' },
        vaults: { kinds: ['claude.vault'], require: 'declared' },
      },
    },
  })
  const { detail } = (await doctor(world.engine())).find(({ name }) => name === 'target prod')
  expect(detail.match(/the rule [^;]+/g)).toEqual([
    'the rule models does not see any claude.agent',
    'the rule keys does not see a claude.credential in an undeclared claude.vault',
  ])
})

it('with no rule, an undeclared deployment is high if it uses a declared vault', async () => {
  const world = await appliedWorld([agent('worker'), environment('box'), vault()], PROD)
  const { claude } = world.sandbox
  const ids = {
    agent: await world.idOf(at('agent', 'worker')),
    environment_id: await world.idOf(at('environment', 'box')),
  }
  const using = (vault: string) =>
    claude.call('POST', '/v1/deployments', deployment('x', { ...ids, name: 'x', vault_ids: [vault] }).spec)
  await using((await claude.call('POST', '/v1/vaults', { display_name: 'theirs' })).id)
  const { id } = await using(await world.idOf(at('vault', 'team')))
  const expected = [
    {
      address: at('deployment', id),
      type: 'unmanaged',
      severity: 'high',
      message: expect.stringContaining(at('vault', 'team')),
    },
  ]
  expect(await scanOne(world, 'claude.deployment', id)).toMatchObject(expected)
  expect(await world.drift()).toMatchObject(expected)
})

describe('policy.severity', () => {
  const server = {
    mcp_servers: [{ type: 'url', name: 'a', url: 'https://a.example.com' }],
    tools: [{ type: 'mcp_toolset', mcp_server_name: 'a' }],
  }

  it.each([
    ['raises a change to its path', { system: 'high' }, {}, { system: 'x' }, 'high'],
    ['leaves other paths alone', { system: 'high' }, {}, { description: 'x' }, 'low'],
    ['covers what is beneath', { metadata: 'critical' }, {}, { metadata: { a: 'x' } }, 'critical'],
    ['covers an item that comes with the field', { 'mcp_servers[*].url': 'critical' }, {}, server, 'critical'],
    ['never lowers', { mcp_servers: 'info', tools: 'info' }, {}, server, 'high'],
    ['cannot be lowered by a declaration', { system: 'high' }, { system: 'low' }, { system: 'x' }, 'high'],
    ['adds up over levels', { system: 'high' }, { description: 'low' }, { system: 'x' }, 'high'],
  ])('%s', async (_what, severity, own, change, expected) => {
    const world = await appliedWorld([agent('worker', {}, { policy: { severity: own } })], {
      ...PROD,
      config: { policy: { severity } },
    })
    await tamper(world, 'agent', 'worker', change)
    expect(await world.drift()).toMatchObject([{ type: 'changed', severity: expected }])
  })

  it('warns of a path that matches no field', async () => {
    const world = await createWorld({ ...PROD, config: { policy: { severity: { sytem: 'high' } } } })
    const { warnings } = await world.engine().declared.load()
    expect(warnings).toMatchObject([
      { message: expect.stringMatching(/^policy.severity.sytem: .*did you mean system/) },
    ])
  })
})
