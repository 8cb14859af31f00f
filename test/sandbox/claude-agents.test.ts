import { expect, test } from 'vitest'
import { model, refusal, setup, skillFiles } from './setup.ts'

const server = { type: 'url', name: 'docs', url: 'https://mcp.example.com' }
const mcp = { type: 'mcp_toolset', mcp_server_name: 'docs' }
const toolset = 'agent_toolset_20260401'

test('an agent comes back with defaults filled, shorthand expanded and tools reordered', async () => {
  const agent = await setup().beta.agents.create({
    name: 'a',
    model,
    system: '',
    mcp_servers: [server],
    skills: [{ type: 'anthropic', skill_id: 'xlsx' }],
    tools: [mcp, { type: toolset, configs: [{ name: 'web_fetch', url_sources: { user_input: 'none' } }] }],
  })
  const allowed = { enabled: true, permission_policy: { type: 'always_allow' } }
  const url_sources = { user_input: { type: 'none' }, client_tool_results: null, server_tool_results: null }
  expect(agent).toMatchObject({
    model: { id: model, speed: 'standard', effort: { type: 'high' } },
    system: null,
    multiagent: null,
    execution_identity: { type: 'service_account' },
    skills: [{ version: 'latest' }],
    tools: [
      { default_config: allowed, configs: [{ type: 'web_fetch', ...allowed, url_sources }] },
      { default_config: { permission_policy: { type: 'always_ask' } }, configs: [] },
    ],
  })
})

test.each([
  [{ colour: 'red' }, 'colour'],
  [{ mcp_servers: [server] }, 'no mcp_toolset'],
  [{ tools: [mcp] }, 'not in mcp_servers'],
  [{ tools: [{ type: toolset, configs: [{ name: 'web_search', allowed_domains: [] }] }] }, 'allowed_domains'],
  [{ skills: [{ type: 'custom', skill_id: 'skill_x' }] }, 'no custom skill'],
  [{ multiagent: { type: 'coordinator', agents: ['agent_x'] } }, 'not found'],
  [{ metadata: { ['k'.repeat(65)]: 'v' } }, '64'],
])('an agent with %j is refused', async (params, why) => {
  await expect(setup().beta.agents.create({ name: 'a', model, ...params })).rejects.toMatchObject(refusal(400, why))
})

test('an update keeps what it omits, merges metadata, and adds a version only for a change', async () => {
  const { agents } = setup().beta
  const metadata = JSON.parse('{"__proto__":"1","old":"2"}')
  const { id } = await agents.create({ name: 'a', model: { id: model, effort: 'low' }, system: 's', metadata })
  expect((await agents.update(id, { model, name: 'a' })).version).toBe(1)

  const updated = await agents.update(id, { version: 1, system: null, metadata: { old: null, new: '3' } })
  expect(updated).toMatchObject({ version: 2, system: null, model: { effort: { type: 'low' } } })
  expect(Object.keys(updated.metadata)).toEqual(['__proto__', 'new'])
  expect((await agents.retrieve(id, { version: 1 })).system).toBe('s')
  expect((await agents.versions.list(id)).data.map(({ version }) => version)).toEqual([2, 1])
  await expect(agents.update(id, { version: 1, name: 'b' })).rejects.toMatchObject(refusal(409))
  expect((await agents.update(id, { model: 'claude-opus-4-8' })).model.effort).toEqual({ type: 'high' })

  await agents.archive(id)
  await expect(agents.update(id, { name: 'b' })).rejects.toMatchObject(refusal(400, 'archived'))
})

test('a roster is pinned when written, with self resolved and the advisor last', async () => {
  const { agents } = setup().beta
  const member = await agents.create({ name: 'member', model })
  const advisor = { type: 'advisor', model }
  const multiagent = { type: 'coordinator', agents: [advisor, member.id, { type: 'self' }] }
  const { id } = await agents.create({ name: 'lead', model, multiagent })
  expect((await agents.update(id, { multiagent })).version).toBe(1)
  await agents.update(member.id, { system: 'new' })
  expect((await agents.update(id, { system: 'new' })).multiagent.agents).toEqual([
    { type: 'agent', id: member.id, version: 1 },
    { type: 'agent', id, version: 2 },
    advisor,
  ])
})

test('multiagent_20261001 merges level by level, and null restores a default', async () => {
  const { agents } = setup().beta
  const type = 'multiagent_20261001'
  const multiagent = { type, advisor: { type: 'enabled', model }, workflows: { type: 'disabled' } }
  const { id } = await agents.create({ name: 'a', model, multiagent })
  const open = { type: 'enabled', inline_agents: { type: 'enabled' }, predefined_agents: [] }
  const updated = await agents.update(id, { multiagent: { type, workflows: null } })
  expect(updated.multiagent).toEqual({ ...multiagent, subagents: open, workflows: open })
})

test('a skill gains versions under one name, and deleting it leaves agents dangling', async () => {
  const { beta, sandbox } = setup()
  const { id } = await beta.skills.create({ files: skillFiles('triage') })
  const version = await beta.skills.versions.create(id, {
    files: [...skillFiles('triage'), new File(['x'], 'triage/a/b')],
  })
  expect((await beta.skills.list({ source: 'custom' })).data).toMatchObject([
    { display_name: 'triage', latest_version_id: version.id },
  ])
  expect(sandbox.claude.filesOf(id)['triage/a/b']).toBe('x')
  await expect(beta.skills.versions.create(id, { files: skillFiles('b') })).rejects.toMatchObject(
    refusal(400, 'change'),
  )
  await expect(beta.skills.create({ files: skillFiles('a', 'b') })).rejects.toMatchObject(refusal(400, 'directory'))
  await expect(beta.skills.delete('pdf')).rejects.toMatchObject(refusal(403))

  const skills = [{ type: 'custom', skill_id: id, version: version.id }]
  const agent = await beta.agents.create({ name: 'a', model, skills })
  await beta.skills.delete(id)
  expect(sandbox.claude.all('skills')).toEqual([])
  expect((await beta.agents.update(agent.id, { name: 'b' })).skills).toEqual(skills)
})
