import { describe, expect, it } from 'vitest'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { createWorld } from '../../support/world.ts'
import { describeKind } from '../kind-suite.ts'
import { agentSpecs } from './agent-specs.ts'
import { model } from './direct.ts'
import { edits, metadataTampers, named, within } from './tampering.ts'

const BUILT_IN = 'agent_toolset_20260401'
const ADDRESS = 'prod/claude.agent/subject'
const [ask, auto, allow] = ['always_ask', 'auto', 'always_allow'].map((type) => ({ type }))
const reference = (name) => ({ type: 'tool_reference', name })

const spec = {
  name: 'Support',
  description: 'Answers tickets',
  model: { id: model, effort: 'low', speed: 'standard', inference_geo: 'us' },
  system: 'Be kind.',
  tools: [
    { type: 'mcp_toolset', mcp_server_name: 'tracker', configs: [{ name: 'delete', enabled: false }] },
    { type: 'custom', name: 'lookup', description: 'Finds', input_schema: { type: 'object' }, permission_policy: auto },
    {
      type: BUILT_IN,
      default_config: { permission_policy: ask },
      configs: [
        { name: 'bash', enabled: false },
        {
          name: 'web_fetch',
          allowed_domains: ['a.example.com', 'b.example.com'],
          max_content_tokens: 1000,
          url_sources: { user_input: 'none', server_tool_results: { type: 'only', tools: [reference('web_search')] } },
        },
        {
          name: 'web_search',
          blocked_domains: ['ads.example.com'],
          user_location: { type: 'approximate', city: 'Paris', country: 'FR', region: 'IDF', timezone: 'Europe/Paris' },
        },
      ],
    },
  ],
  mcp_servers: [{ type: 'url', name: 'tracker', url: 'https://mcp.example.com/mcp' }],
  skills: [
    { type: 'anthropic', skill_id: 'xlsx' },
    { type: 'custom', skill_id: { ref: 'triage' } },
  ],
  multiagent: { type: 'coordinator', agents: [{ type: 'advisor', model }, { ref: 'worker' }, { type: 'self' }] },
  execution_identity: { type: 'aws_role', role_arn: 'arn:aws:iam::123456789012:role/support' },
  metadata: { team: 'platform' },
}
const bare = { model }
const teams = {
  model,
  multiagent: {
    type: 'multiagent_20261001',
    subagents: { type: 'enabled', inline_agents: { type: 'disabled' }, predefined_agents: [{ ref: 'worker' }] },
    workflows: { type: 'disabled' },
  },
}
const alongside = [
  { kind: 'claude.agent', name: 'worker', spec: bare },
  { kind: 'claude.agent', name: 'spare', spec: bare },
  { kind: 'claude.skill', name: 'triage', spec: { content: { dir: 'triage' } } },
]
const prepare = (world) => world.write('declared/triage/SKILL.md', '---\nname: triage\ndescription: Sorts\n---\n')

const edit = edits('agents')
const toolIn = (tools, key) => tools.find((tool) => (tool.mcp_server_name ?? tool.name ?? tool.type) === key)
const tool = (key, change) => edit(within('tools', (tools) => change(toolIn(tools, key))))
const merge = (change) => (target) => (typeof change === 'function' ? change(target) : Object.assign(target, change))
const team = (change) => edit({ multiagent: { type: 'multiagent_20261001', ...change } })

/** Rows of a field, what is done to the object that holds it, and the severity. */
const cases = (prefix, tamperWith, rows) =>
  rows.map(([field, change, severity]) => ({
    path: `${prefix}.${field}`.replace('.[', '['),
    title: severity,
    severity,
    tamper: tamperWith(merge(change)),
  }))
const toolCases = (key, rows) => cases(`tools[${key}]`, (change) => tool(key, change), rows)
const configCases = (key, name, rows) =>
  cases(
    key === BUILT_IN ? `tools[${name}]` : `tools[${key}].configs[${name}]`,
    (change) => tool(key, ({ configs }) => change(toolIn(configs, name))),
    rows,
  )

describeKind({
  platform: claude,
  kind: 'claude.agent',
  spec,
  alongside,
  prepare,
  specs: agentSpecs,
  tampers: [
    { path: 'name', severity: 'low', tamper: edit({ name: 'x' }) },
    { path: 'description', tamper: edit({ description: null }) },
    { path: 'system', tamper: edit({ system: 'Be curt.' }) },
    { path: 'system', title: 'none declared', spec: bare, tamper: edit({ system: 'Be curt.' }) },
    ...cases('model', (change) => edit(within('model', change)), [
      ['id', { id: 'claude-haiku-4-5' }],
      ['effort', { effort: 'max' }],
      ['speed', { speed: 'fast' }],
      ['inference_geo', { inference_geo: null }],
    ]),
    { path: 'model.effort', title: 'none declared', spec: bare, tamper: edit({ model: { id: model, effort: 'max' } }) },

    { path: `tools[${BUILT_IN}]`, spec: bare, severity: 'high', tamper: edit({ tools: [{ type: BUILT_IN }] }) },
    {
      path: 'tools[lookup]',
      severity: 'low',
      tamper: edit(({ tools }) => ({ tools: tools.filter(({ type }) => type !== 'custom') })),
    },
    ...toolCases('lookup', [
      ['description', { description: 'x' }, 'low'],
      ['input_schema.required', { input_schema: { type: 'object', required: ['q'] } }, 'low'],
      ['input_schema.properties.q', { input_schema: { type: 'object', properties: { q: {} } } }, 'low'],
      ['permission_policy.type', { permission_policy: null }, 'high'],
      ['permission_policy.type', { permission_policy: ask }, 'low'],
    ]),
    ...toolCases(BUILT_IN, [
      ['default_config.enabled', { default_config: { enabled: false, permission_policy: ask } }, 'low'],
      ['default_config.permission_policy.type', { default_config: { permission_policy: auto } }, 'high'],
    ]),
    ...cases('tools', (change) => tool(BUILT_IN, change), [
      ['[bash].enabled', ({ configs }) => configs.shift(), 'high'],
      ...['edit', 'read', 'write', 'glob', 'grep'].map((name) => [
        `[${name}].permission_policy.type`,
        ({ configs }) => configs.push({ name, permission_policy: allow }),
        'high',
      ]),
    ]),
    ...configCases(BUILT_IN, 'web_fetch', [
      ['allowed_domains', { allowed_domains: undefined }, 'high'],
      ['allowed_domains', { allowed_domains: ['a.example.com'] }, 'low'],
      ['max_content_tokens', { max_content_tokens: 5 }, 'low'],
      ['url_sources.user_input', (config) => Object.assign(config.url_sources, { user_input: null }), 'high'],
      [
        'url_sources.client_tool_results',
        (config) => Object.assign(config.url_sources, { client_tool_results: 'none' }),
        'low',
      ],
      [
        'url_sources.server_tool_results.tools[web_fetch]',
        (config) => config.url_sources.server_tool_results.tools.push(reference('web_fetch')),
        'high',
      ],
    ]),
    ...configCases(BUILT_IN, 'web_search', [
      ['blocked_domains', { blocked_domains: undefined }, 'high'],
      ['blocked_domains', (config) => config.blocked_domains.push('more.example.com'), 'low'],
      ...['city', 'country', 'region', 'timezone'].map((field) => [
        `user_location.${field}`,
        (config) => delete config.user_location[field],
        'low',
      ]),
    ]),
    ...toolCases('tracker', [
      ['default_config.permission_policy.type', { default_config: { permission_policy: allow } }, 'high'],
    ]),
    ...configCases('tracker', 'delete', [
      ['enabled', { enabled: true }, 'high'],
      ['permission_policy.type', { permission_policy: auto }, 'high'],
    ]),

    {
      path: 'mcp_servers[rogue]',
      spec: bare,
      severity: 'high',
      tamper: edit({
        mcp_servers: [{ type: 'url', name: 'rogue', url: 'https://rogue.example.com' }],
        tools: [{ type: 'mcp_toolset', mcp_server_name: 'rogue' }],
      }),
    },
    {
      path: 'mcp_servers[tracker].url',
      severity: 'high',
      tamper: edit(within('mcp_servers', ([server]) => Object.assign(server, { url: 'https://rogue.example.com' }))),
    },

    {
      path: 'skills[pdf]',
      severity: 'high',
      tamper: edit(within('skills', (skills) => skills.push({ type: 'anthropic', skill_id: 'pdf' }))),
    },
    {
      path: 'skills[xlsx].version',
      spec: { model, skills: [{ type: 'anthropic', skill_id: 'xlsx', version: '20250901' }] },
      severity: 'low',
      tamper: edit(within('skills', ([skill]) => Object.assign(skill, { version: '20251013' }))),
    },

    { path: 'multiagent.type', title: 'removed', severity: 'low', tamper: edit({ multiagent: null }) },
    { path: 'multiagent.type', title: 'added', spec: bare, severity: 'high', tamper: team({}) },
    { path: 'multiagent.type', severity: 'high', tamper: team({}) },
    {
      path: 'multiagent.agents[advisor].model',
      severity: 'low',
      tamper: edit(within('multiagent', ({ agents }) => Object.assign(agents.at(-1), { model: 'claude-opus-4-6' }))),
    },
    {
      path: 'multiagent.agents[self]',
      severity: 'low',
      tamper: edit(within('multiagent', ({ agents }) => agents.splice(1, 1))),
    },
    {
      path: 'multiagent.advisor.type',
      spec: teams,
      severity: 'high',
      tamper: team({ advisor: { type: 'enabled', model } }),
    },
    { path: 'multiagent.workflows.type', spec: teams, severity: 'high', tamper: team({ workflows: null }) },
    {
      path: 'multiagent.subagents.type',
      spec: teams,
      severity: 'low',
      tamper: team({ subagents: { type: 'disabled' } }),
    },
    {
      path: 'multiagent.subagents.inline_agents.type',
      spec: teams,
      severity: 'high',
      tamper: team({ subagents: { type: 'enabled', inline_agents: null } }),
    },
    ...['subagents', 'workflows'].map((member) => ({
      path: `multiagent.${member}.predefined_agents[self]`,
      spec: { model, multiagent: { type: 'multiagent_20261001' } },
      severity: 'high',
      tamper: team({ [member]: { type: 'enabled', predefined_agents: [{ type: 'self' }] } }),
    })),

    {
      path: 'execution_identity.role_arn',
      severity: 'high',
      tamper: edit({ execution_identity: { type: 'aws_role', role_arn: 'arn:aws:iam::123456789012:role/admin' } }),
    },
    { path: 'execution_identity.type', severity: 'low', tamper: edit({ execution_identity: null }) },
    ...metadataTampers(edit),
  ],
})

describe('an applied agent', () => {
  async function applied(policy = {}, subject = spec) {
    const world = await createWorld()
    await prepare(world)
    await world.declare([...alongside, { kind: 'claude.agent', name: 'subject', policy, spec: subject }])
    await world.apply()
    await world.clock.advance(600_000)
    const id = await world.idOf(ADDRESS)
    const live = () => world.sandbox.claude.call('GET', `/v1/agents/${id}`)
    const paths = async () => (await world.drift()).flatMap(({ changes }) => changes.map(({ path }) => path))
    return { world, live, paths, tamper: (change) => change(world.sandbox, id) }
  }

  it('shows no drift when its lists are reordered, its URL is respelt, or a default is spelt out', async () => {
    const { tamper, paths } = await applied()
    await tamper(
      edit(({ tools, skills, multiagent }) => {
        const { configs } = toolIn(tools, BUILT_IN)
        configs.reverse().push({ name: 'read', enabled: true })
        toolIn(configs, 'web_fetch').allowed_domains.reverse()
        toolIn(configs, 'web_fetch').url_sources.client_tool_results = { type: 'all' }
        multiagent.agents.reverse()
        const mcp_servers = [{ type: 'url', name: 'tracker', url: 'HTTPS://MCP.example.com:443/mcp/' }]
        return { tools, skills: skills.reverse(), multiagent, mcp_servers }
      }),
    )
    expect(await paths()).toEqual([])
  })

  it('takes a skill’s own version for `latest`', async () => {
    const { tamper, paths } = await applied()
    await tamper(edit(within('skills', ([skill]) => Object.assign(skill, { version: '20251013' }))))
    expect(await paths()).toEqual([])
  })

  it('pins the agents and skills that it refers to, and reports a pin that moved', async () => {
    const { world, live, tamper, paths } = await applied()
    const worker = named(world.sandbox, 'agents', 'worker')
    const skill = named(world.sandbox, 'skills', 'triage')
    expect((await live()).skills[1]).toEqual({ type: 'custom', skill_id: skill.id, version: skill.latest_version_id })

    await world.sandbox.claude.call('POST', `/v1/agents/${worker.id}`, { system: 'Tampered' })
    await tamper(edit(within('multiagent', ({ agents }) => Object.assign(agents[0], { version: 2 }))))
    await tamper(edit(within('skills', (skills) => Object.assign(skills[1], { version: 'latest' }))))
    expect(await paths()).toEqual(
      expect.arrayContaining([`multiagent.agents[${worker.id}].version`, `skills[${skill.id}].version`]),
    )
  })

  it.each([
    ['lists', spec, ({ configs }) => Object.assign(toolIn(configs, 'bash'), { enabled: true }), true],
    [
      'leaves out',
      { model, tools: [{ type: BUILT_IN }] },
      ({ configs }) => configs.push({ name: 'bash', enabled: false }),
      false,
    ],
  ])('keeps an ignored tools[bash].enabled that its declaration %s', async (_, subject, flip, enabled) => {
    const { world, live, tamper, paths } = await applied({ ignore: ['tools[bash].enabled'] }, subject)
    await tamper(tool(BUILT_IN, flip))
    expect(await paths()).toEqual([])

    await tamper(tool(BUILT_IN, ({ configs }) => configs.push({ name: 'read', enabled: false })))
    expect(await paths()).toEqual(['tools[read].enabled'])
    await world.apply()
    expect(toolIn(toolIn((await live()).tools, BUILT_IN).configs, 'bash').enabled).toBe(enabled)
    expect(await paths()).toEqual([])
  })

  it('shows no drift for fields that a newer API adds, but does for a tool of a new type', async () => {
    const { world, live } = await applied()
    const agent = await live()
    const others = world.sandbox.claude.all('agents').filter(({ id }) => id !== agent.id)
    const serve = () => {
      world.sandbox.clearFaults()
      world.sandbox.fault({ path: '/v1/agents', status: 200, body: { data: [agent, ...others], next_page: null } })
    }
    const { configs } = toolIn(agent.tools, BUILT_IN)
    const parts = [agent, agent.model, agent.model.effort, ...agent.tools, ...configs, configs[1].url_sources]
    for (const part of [...parts, ...agent.skills, ...agent.multiagent.agents, agent.execution_identity]) part.novel = 1
    serve()
    expect(await world.drift()).toEqual([])

    agent.tools.push({ type: 'computer_20270101' })
    serve()
    expect(await world.drift()).toMatchObject([{ severity: 'high', changes: [{ path: 'tools[computer_20270101]' }] }])
  })
})
