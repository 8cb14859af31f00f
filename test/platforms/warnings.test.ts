import { describe, expect, it } from 'vitest'
import { createProject } from '../cli/project.ts'
import { agent, deployment, environment, token } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const web = (name: string, lists: object) => [
  agent('worker', { tools: [{ type: 'agent_toolset_20260401', configs: [{ name, ...lists }] }] }),
]
const deployed = (spec: object, box = {}, worker = {}) => [
  agent('worker', worker),
  environment('box', box),
  deployment('nightly', spec),
]
const cloning = (url: string) => deployed({ resources: [{ type: 'github_repository', url }] })
const cron = (expression: string) => deployed({ schedule: { type: 'cron', expression, timezone: 'UTC' } })
const limited = (networking: object) => ({ config: { type: 'cloud', networking: { type: 'limited', ...networking } } })
const leading = (...agents: unknown[]) => ({ multiagent: { type: 'coordinator', agents } })
const MCP = {
  mcp_servers: [{ type: 'url', name: 'docs', url: 'https://MCP.example.com:8443/mcp' }],
  tools: [{ type: 'mcp_toolset', mcp_server_name: 'docs' }],
}

/** What `validate` says, with the text of the line that each message points at. */
async function validate(docs: object[]) {
  const project = await createProject(docs)
  const { code, stderr } = await project.run('validate')
  const lines = (await project.read('declared/main.yaml')).split('\n')
  const said = [...stderr.matchAll(/declared\/main\.yaml:(\d+): (.*)/g)]
  return { code, said: said.map(([, line, message]) => [lines[Number(line) - 1].trim(), message]) }
}

describe.each([
  ['a scheme', '- https://example.com', web('web_fetch', { allowed_domains: ['ok.example', 'https://example.com'] })],
  ['a port', '- example.com:8080', web('web_search', { blocked_domains: ['example.com:8080'] })],
  ['a wildcard', '- "*.example.com"', web('web_search', { allowed_domains: ['*.example.com'] })],
  ['a path', '- example.com/docs', web('web_fetch', { blocked_domains: ['example.com/docs'] })],
  ['listed twice', '- example.com', web('web_fetch', { allowed_domains: ['example.com', 'example.com'] })],
  [
    'a multiagent of its own',
    '- ref: middle',
    [
      agent('leaf'),
      agent('middle', leading({ ref: 'leaf' })),
      agent('top', leading({ type: 'self' }, { ref: 'middle' })),
    ],
  ],
  ['start with a letter or a digit', 'name: _ci', [token('ci', { name: '_ci' })]],
])('what a platform refuses: %s', (message, line, docs) => {
  it(`fails validate at "${line}"`, async () => {
    expect(await validate(docs)).toEqual({ code: 1, said: [[line, expect.stringContaining(message)]] })
  })

  it('leaves the rest of the bundle in force, and is refused by the sandbox too', async () => {
    const world = await createWorld()
    await world.declare([...docs, agent('bystander')])
    await world.apply()
    expect(world.sandbox.claude.all('agents').map(({ name }) => name)).toContain('bystander')
    expect(world.sandbox.requests.filter(({ status }) => status === 400)).not.toEqual([])
  })
})

describe('validate', () => {
  it.each([
    ['not on GitHub', 'url: https://gitlab.com/acme/app', cloning('https://gitlab.com/acme/app')],
    ['not on GitHub', 'url: https://github.com.example.com/a/b', cloning('https://github.com.example.com/a/b')],
    ['a scheme', '- https://example.com', [environment('box', limited({ allowed_hosts: ['https://example.com'] }))]],
    ['a port', '- example.com:443', [environment('box', limited({ allowed_hosts: ['a.example', 'example.com:443'] }))]],
    ['deletes a key', 'team: ""', [environment('box', { metadata: { owner: 'ops', team: '' } })]],
    ['never fires', 'expression: 0 9 30 2 *', cron('0 9 30 2 *')],
    ['never fires', 'expression: 0 9 31 apr,JUN *', cron('0 9 31 apr,JUN *')],
    [
      'MCP server at mcp.example.com',
      'environment_id:',
      deployed({}, limited({ allowed_hosts: ['example.com'] }), MCP),
    ],
    [
      'MCP server at mcp.example.com',
      'environment_id:',
      [agent('helper', MCP), ...deployed({}, limited({}), leading({ ref: 'helper' }))],
    ],
  ])('warns of what cannot work, and passes: %s, at "%s"', async (message, line, docs) => {
    expect(await validate(docs)).toEqual({ code: 0, said: [[line, expect.stringContaining(message)]] })
  })

  it.each([
    ['a path to search in', web('web_search', { allowed_domains: ['example.com/docs', 'example.com'] })],
    ['a repository on GitHub', cloning('https://github.com/acme/app')],
    ['a leap day', cron('0 9 29 2 *')],
    ['a day that one of its months has', cron('0 9 31 2,3 *')],
    ['a weekday beside a day that never comes', cron('0 9 30 2 mon')],
    ['an MCP server whose host is allowed', deployed({}, limited({ allowed_hosts: ['mcp.example.com'] }), MCP)],
    ['an MCP server under a wildcard', deployed({}, limited({ allowed_hosts: ['*.Example.com'] }), MCP)],
    ['MCP servers that are all allowed', deployed({}, limited({ allow_mcp_servers: true }), MCP)],
    ['an agent that names itself by its id', [agent('lead', leading('agent_01A'), { id: 'agent_01A' })]],
    ['an environment with no spec', [{ kind: 'claude.environment', name: 'box' }]],
    ["an empty value in an agent's metadata", [agent('worker', { metadata: { team: '' } })]],
  ])('says nothing of %s', async (_, docs) => {
    expect(await validate(docs)).toEqual({ code: 0, said: [] })
  })
})

it.each([
  [['example.com'], 'mcp_egress_blocked_error'],
  [['*.example.com'], undefined],
])("the sandbox runs an MCP server's agent under the hosts %j with the error %s", async (allowed_hosts, error) => {
  const { sandbox } = await appliedWorld(deployed({}, limited({ allowed_hosts }), MCP))
  expect(sandbox.claude.fire(sandbox.claude.all('deployments')[0].id).error?.type).toBe(error)
})
