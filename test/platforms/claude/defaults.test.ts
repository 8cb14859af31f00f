import { describe, expect, it } from 'vitest'
import { Secret } from '../../../shared/core/secret.ts'
import { direct, kindOf, model } from './direct.ts'

const toolset = 'agent_toolset_20260401'
const ask = { type: 'always_ask' }
const teams = (fields = {}) => ({ type: 'multiagent_20261001', ...fields })
const limited = (fields = {}) => ({ config: { type: 'cloud', networking: { type: 'limited', ...fields } } })

/** Each is written as the API's own reference would have it, and declares no default. */
const DECLARED = [
  ['agent', { model: { id: model } }],
  ['agent', { model: { id: model, speed: 'fast', effort: 'low' }, tools: [{ type: toolset }] }],
  [
    'agent',
    {
      model: { id: model },
      mcp_servers: [{ type: 'url', name: 'docs', url: 'https://mcp.example.com' }],
      tools: [
        {
          type: toolset,
          default_config: { enabled: false },
          configs: [
            { name: 'bash', enabled: true, permission_policy: ask },
            { name: 'web_fetch', url_sources: { user_input: 'none' } },
          ],
        },
        { type: 'custom', name: 'page', description: 'Pages', input_schema: { type: 'object', required: [] } },
        { type: 'mcp_toolset', mcp_server_name: 'docs', configs: [{ name: 'drop', enabled: false }] },
      ],
      skills: [{ type: 'anthropic', skill_id: 'xlsx' }],
    },
  ],
  ['agent', { model: { id: model }, tools: [{ type: toolset, configs: [{ name: 'web_fetch', enabled: false }] }] }],
  ['agent', { model: { id: model }, multiagent: teams() }],
  [
    'agent',
    {
      model: { id: model },
      multiagent: teams({ subagents: { type: 'enabled', predefined_agents: [{ type: 'self' }] } }),
    },
  ],
  ['environment', {}],
  ['environment', limited({ allowed_hosts: ['example.com'] })],
  ['environment', { config: { type: 'cloud', packages: { pip: ['pandas'] } } }],
  ['environment', { config: { type: 'self_hosted' } }],
  ['memory_store', {}],
]

const metadata = { driftwarden: 'first' }

describe('a create', () => {
  it.each(DECLARED)(
    'of the %s %j sends that, its name and the marker, and reads back as declared',
    async (kind, spec) => {
      const { create, sent } = await direct()
      const live = await create(kind, spec)
      expect(sent()[0].body).toEqual({ ...spec, name: 'subject', metadata })
      expect(live.spec).toMatchObject(kindOf(kind).normalise(spec, 'subject'))
    },
  )

  it('of a deployment sends no tools mode, mount path, access or limit of iterations', async () => {
    const { create, sent, deployable, sandbox } = await direct()
    const { agent, ...least } = await deployable()
    const outcome = { type: 'user.define_outcome', description: 'Done', rubric: { type: 'text', content: 'All' } }
    const resources = [
      { type: 'github_repository', url: 'https://github.com/acme/app' },
      { type: 'file', file_id: sandbox.claude.addFile('notes').id },
      { type: 'memory_store', memory_store_id: (await create('memory_store', {})).id },
    ]
    for (const more of [{}, { resources, initial_events: [outcome] }]) {
      const spec = { ...least, agent: { type: 'agent', id: agent }, ...more }
      await create('deployment', spec)
      expect(sent().at(-1).body).toEqual({ ...spec, name: 'subject', metadata })
    }
  })

  it.each([undefined, { header: true }])(
    'of a credential sends its place of injection, %j, as declared',
    async (place) => {
      const { create, sent } = await direct()
      const { id: vault_id } = await create('vault', {})
      const auth = {
        type: 'environment_variable',
        secret_name: 'KEY',
        networking: { type: 'unrestricted' },
        injection_location: place,
      }
      await create('credential', { vault_id, auth: { ...auth, secret_value: new Secret('value') } })
      expect(sent().at(-1).body.auth).toEqual({ ...auth, secret_value: 'value' })
    },
  )
})

describe('an update', () => {
  const role = { type: 'aws_role', role_arn: 'arn:aws:iam::123456789012:role/agent' }
  const advisor = { type: 'enabled', model }
  const onlySelf = { type: 'enabled', inline_agents: { type: 'disabled' }, predefined_agents: [{ type: 'self' }] }
  const high = { id: model, effort: 'high' }

  it.each([
    ['agent', { model: { id: model, effort: 'low' } }, { model: high }, 'model', high],
    ['agent', { model: { ...high, speed: 'fast' } }, { model: high }, 'model', { ...high, speed: 'standard' }],
    ['agent', { model, execution_identity: role }, { model }, 'execution_identity', { type: 'service_account' }],
    ['agent', { model }, { model, tools: [{ type: toolset }] }, 'tools', [{ type: toolset }]],
    [
      'agent',
      { model, multiagent: teams() },
      { model, multiagent: teams({ advisor }) },
      'multiagent',
      teams({ advisor }),
    ],
    [
      'agent',
      { model, multiagent: teams({ advisor, subagents: onlySelf, workflows: { type: 'disabled' } }) },
      { model, multiagent: teams() },
      'multiagent',
      teams({
        advisor: { type: 'disabled' },
        subagents: { type: 'enabled', inline_agents: { type: 'enabled' }, predefined_agents: [] },
        workflows: { type: 'enabled' },
      }),
    ],
    ['environment', {}, limited(), 'config', limited().config],
    [
      'environment',
      limited({ allow_mcp_servers: true }),
      limited(),
      'config',
      limited({ allow_mcp_servers: false }).config,
    ],
    ['environment', limited(), {}, 'config', { type: 'cloud', networking: { type: 'unrestricted' } }],
    [
      'environment',
      { config: { type: 'cloud', packages: { pip: ['x'] } } },
      {},
      'config',
      { type: 'cloud', packages: { pip: [] } },
    ],
  ])('of an %s from %j to %j sends a default only to reset it', async (kind, before, after, field, expected) => {
    const { create, update, sent } = await direct()
    const live = await update(kind, await create(kind, before), after, [field])
    expect(sent().at(-1).body[field]).toEqual(expected)
    expect(live.spec[field]).toMatchObject(kindOf(kind).normalise(after, 'subject')[field])
  })
})
