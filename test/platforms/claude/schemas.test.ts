import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import * as z from 'zod'
import { Secret } from '../../../shared/core/secret.ts'
import { claude } from '../../../shared/platforms/claude/platform.ts'
import { agentSpecs } from './agent-specs.ts'
import { direct, faultsOf, kindOf, model, say, skillFolder } from './direct.ts'

const deployment = { agent: 'agent_1', environment_id: 'env_1', initial_events: [say('Go')] }
const scheduled = (expression, timezone = 'UTC') => ({
  ...deployment,
  schedule: { type: 'cron', expression, timezone },
})
const repository = (fields) => ({ ...deployment, resources: [{ type: 'github_repository', ...fields }] })
const configured = (...configs) => ({ model, tools: [{ type: 'agent_toolset_20260401', configs }] })
const described = (manifest) => ({ content: { dir: 'x', manifest } })
const variable = (fields) => ({
  vault_id: 'vlt_1',
  auth: {
    type: 'environment_variable',
    secret_name: 'KEY',
    secret_value: { secret: 'key' },
    networking: { type: 'unrestricted' },
    ...fields,
  },
})

describe('a declaration', () => {
  it.each([
    ['vault', { metadata: { driftwarden: 'x' } }, 'metadata.driftwarden: Driftwarden keeps its marker'],
    ['vault', { metadata: Object.fromEntries([...'abcdefghijklmnop'].map((key) => [key, 'v'])) }, 'at most 15 pairs'],
    ['vault', { workspace_id: 'wrkspc_other' }, 'workspace_id'],
    ['agent', { model, skills: [{ type: 'anthropic', skill_id: 'Excel sheets' }] }, 'write the id of a skill'],
    ['memory_store', { name: 'two\nlines' }, 'one line'],
    ['agent', { model, mcp_servers: [{ type: 'url', name: 'a', url: 'https://a.example.com' }] }, 'add an mcp_toolset'],
    ['agent', { model, tools: [{ type: 'mcp_toolset', mcp_server_name: 'a' }] }, 'add a server named a'],
    ['agent', configured({ name: 'bash' }, { name: 'bash' }), 'configs.1: bash is listed twice'],
    ['agent', configured({ name: 'bash', allowed_domains: ['a.com'] }), 'allowed_domains'],
    ['agent', configured({ name: 'web_fetch', allowed_domains: [] }), 'an empty allowed_domains'],
    ['agent', configured({ name: 'web_search', allowed_domains: ['a.com'], blocked_domains: ['b.com'] }), 'not both'],
    [
      'agent',
      { model, multiagent: { type: 'coordinator', agents: [{ ref: 'a' }, { type: 'agent', id: { ref: 'a' } }] } },
      'a is listed twice',
    ],
    [
      'agent',
      {
        model,
        multiagent: {
          type: 'multiagent_20261001',
          workflows: { type: 'enabled', inline_agents: { type: 'disabled' } },
        },
      },
      'must name at least one agent',
    ],
    [
      'environment',
      { config: { type: 'cloud', networking: { type: 'limited' }, packages: { pip: ['a'] } } },
      'need allow_package_managers',
    ],
    ['credential', variable({ secret_value: 'literal' }), 'this field is write-only'],
    ['credential', variable({ injection_location: { header: false } }), 'set header or body to true'],
    ['credential', variable({ networking: { type: 'limited', allowed_hosts: ['https://a.com'] } }), 'with no scheme'],
    ['skill', described('# Title'), 'must start with a name and a description'],
    ['skill', described('Text\n---\nname: a\ndescription: b\n---\n'), 'must start with'],
    ['skill', described('---\n---\n'), 'needs a name'],
    ['skill', described('---\nname: My Skill\ndescription: b\n---\n'), 'lowercase letters'],
    ['skill', described('---\nname: claude-helper\ndescription: b\n---\n'), 'without "claude"'],
    ['skill', described('---\nname: a\n---\n'), 'needs a description'],
    ['skill', described('---\nname: a\ndescription: Use: often\n---\n'), 'not valid YAML'],
    ['deployment', repository({ url: 'https://github.com/a/b.git' }), 'leave .git off'],
    ['deployment', repository({ url: 'https://token@github.com/a/b' }), 'no credentials'],
    ['deployment', repository({ url: 'https://github.com/a/b', authorization_token: 'x' }), 'write-only'],
    [
      'deployment',
      { ...deployment, initial_events: [{ ...say('a'), type: 'system.message' }, say('b')] },
      'put the system.message last',
    ],
    ...['@daily', '0 0 0 * * *', '0 0 L * *', '0 0 * * 5#2', '0 0 ? * *', '* * * *'].map((cron) => [
      'deployment',
      scheduled(cron),
      'write five cron fields',
    ]),
    ...['60 * * * *', '0 24 * * *', '0 0 0 * *', '0 0 * * 8', '*/0 * * * *', '0 0 * mon *'].map((cron) => [
      'deployment',
      scheduled(cron),
      'minutes are 0-59',
    ]),
    ...['Mars/Olympus', '+01:00', ''].map((zone) => ['deployment', scheduled('0 0 * * *', zone), 'IANA timezone']),
  ])('of a %s, %j, is refused with "%s"', (name, spec, message) => {
    expect(faultsOf(name, spec)).toContain(message)
  })

  it.each([
    ['deployment', scheduled('0,30 9-17/2 * jan-MAR MON-FRI', 'America/Argentina/Buenos_Aires')],
    ['deployment', scheduled(' 0  0 * * 7 ')],
    ['skill', described('\ufeff---\r\nname: 007\r\ndescription: >\r\n  Two\r\n  lines\r\nlicense: MIT\r\n---')],
    ['skill', {}],
  ])('of a %s, %j, is taken', (name, spec) => {
    expect(faultsOf(name, spec)).toBe('')
  })
})

it.each(claude.kinds.map((kind) => [kind.name, kind]))('publishes %s with each field described', (_, kind) => {
  const { properties } = z.toJSONSchema(kind.schema)
  expect(Object.keys(properties).filter((field) => !properties[field].description)).toEqual([])
})

it('normalises any agent to a valid declaration that normalises to itself', () => {
  const { normalise } = kindOf('agent')
  const property = fc.property(agentSpecs, (spec) => {
    const normal = normalise(spec, 'a')
    expect(faultsOf('agent', spec) + faultsOf('agent', normal)).toBe('')
    expect(normalise(normal, 'b')).toEqual(normal)
  })
  fc.assert(property)
})

describe('what is live', () => {
  function expectDeclarable(name, live, secrets = {}) {
    const spec = { ...live.spec, ...(live.spec.auth && { auth: { ...live.spec.auth, ...secrets } }) }
    expect(faultsOf(name, spec)).toBe('')
    expect(kindOf(name).normalise(spec, 'another-name')).toEqual(spec)
  }

  it('can be declared as it is, for any agent', async () => {
    const { create } = await direct()
    const ids = {
      worker: (await create('agent', { model })).id,
      spare: (await create('agent', { model })).id,
      triage: (await create('skill', { content: { dir: 'x' } }, skillFolder())).id,
    }
    const resolved = (spec) => JSON.parse(JSON.stringify(spec), (_, value) => ids[value?.ref] ?? value)
    await fc.assert(
      fc.asyncProperty(agentSpecs, async (spec) => expectDeclarable('agent', await create('agent', resolved(spec)))),
    )
  })

  it('can be declared as it is, for the other kinds', async () => {
    const { create, deployable } = await direct()
    const resources = [
      { type: 'github_repository', url: 'https://github.com/a/b', authorization_token: new Secret('t') },
    ]
    const specs = {
      environment: {},
      vault: {},
      memory_store: {},
      skill: { content: { dir: 'x' } },
      deployment: { ...scheduled('0 0 * * *'), ...(await deployable()), resources },
    }
    for (const [name, spec] of Object.entries(specs)) expectDeclarable(name, await create(name, spec, skillFolder()))
  })

  it('can be declared as it is, for a credential with no name', async () => {
    const { call, create, look } = await direct()
    const { id } = await create('vault', {})
    await call('POST', `/v1/vaults/${id}/credentials`, { auth: variable({ secret_value: 'value' }).auth })
    const [live] = await kindOf('credential').list(look())
    expect(live.name).toBe('KEY')
    expectDeclarable('credential', live, { secret_value: { secret: 'key' } })
  })
})
