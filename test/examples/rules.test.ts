import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { brokenRules } from '../../shared/usecases/queries/broken-rules.ts'
import { configFor, emptyProject } from '../cli/project.ts'
import { agent, credential, deployment, environment, token, vault } from '../support/declarations.ts'
import { createWorld } from '../support/world.ts'

const PAGE = readFileSync('docs/rules.md', 'utf8')

describe('the example set', () => {
  const { rules } = parse(readFileSync('examples/rules/driftwarden.yaml', 'utf8'))
  const shell = (keys: object) => ({ tools: [{ type: 'agent_toolset_20260401', ...keys }] })
  const ask = { permission_policy: { type: 'always_ask' } }
  const server = (url: string) => ({
    mcp_servers: [{ type: 'url', name: 's', url }],
    tools: [{ type: 'mcp_toolset', mcp_server_name: 's' }],
  })
  const variable = (name: string, networking: object) =>
    credential(name, {
      type: 'environment_variable',
      secret_name: name.toUpperCase(),
      secret_value: { secret: 'key' },
      networking,
    })
  const limited = { type: 'limited', allowed_hosts: ['api.example.com'] }

  const CASES: [{ name: string }, string?][] = [
    [agent('worker', server('https://mcp.example.com/mcp'))],
    [agent('foreign', server('https://example.com.example.net/mcp')), 'our-servers'],
    [agent('by-default', shell({})), 'ask-before-shell'],
    [
      agent(
        'allowed',
        shell({ default_config: ask, configs: [{ name: 'bash', permission_policy: { type: 'auto' } }] }),
      ),
      'ask-before-shell',
    ],
    [agent('all-ask', shell({ default_config: ask, configs: [{ name: 'read' }] }))],
    [agent('bash-off', shell({ configs: [{ name: 'bash', enabled: false }] }))],
    [agent('old', { model: 'claude-haiku-4-5' }), 'approved-models'],
    [environment('box', { config: { type: 'cloud', networking: limited } })],
    [environment('ours', { config: { type: 'self_hosted' } })],
    [environment('open'), 'limited-network'],
    [vault()],
    [variable('narrow', limited)],
    [variable('wide', { type: 'unrestricted' }), 'limited-credentials'],
    [deployment('capped', { budget: { type: 'limit', max_list_cost: { amount: '100', currency: 'USD' } } })],
    [deployment('uncapped'), 'has-budget'],
    [token('viewer')],
    [token('scoped', { role: 'admin', scope: { rings: ['ring1-canary'] } })],
    [token('global', { role: 'admin' }), 'no-global-admin'],
  ]

  it('finds the same faults in declarations as in what is live', async () => {
    const world = await createWorld()
    await world.declare(CASES.map(([document]) => document))
    await world.setSecret('key', 'a-supplied-value')
    await world.apply()
    await world.configure({ rules })

    const expected = CASES.flatMap(([{ name }, rule]) => (rule ? `${name} ${rule}` : [])).sort()
    const told = (texts: string[]) =>
      texts.map((text) => text.replace(/^\S+\/(\S+) (?:It )?breaks the rule (\S+):.*/, '$1 $2')).sort()
    expect(told(brokenRules(await world.engine().declared.load(), undefined).map(({ message }) => message))).toEqual(
      expected,
    )
    expect(told((await world.drift()).map(({ address, message }) => `${address} ${message}`))).toEqual(expected)
  })
})

describe('the page', () => {
  /** Its files, on this test's sandbox. */
  async function projectOfPage() {
    const project = await emptyProject()
    for (const [, text, file] of PAGE.matchAll(/^```yaml\n(# (\S+)\n.*?)^```/gms)) await project.write(file, text)
    await project.configure({
      ...parse(await project.read('driftwarden.yaml')),
      targets: { prod: configFor(project.url).targets.prod },
    })
    return project
  }
  const outputOf = (command: string) => PAGE.split(`$ driftwarden ${command}\n`)[1].split(/^(?:```|\$ )/m)[0]

  it('shows what validate says', async () => {
    const project = await projectOfPage()
    expect(await project.run('validate')).toMatchObject({ code: 1, stderr: outputOf('validate') })
  })

  it('has expressions that pass a tidy agent, and fail an untidy one', async () => {
    const expressions = [
      ...PAGE.split('| to require |')[1]
        .split('\n\n')[0]
        .matchAll(/\| `(.+)` \|$/gm),
    ]
    const rules = Object.fromEntries(
      expressions.map(([, text], index) => [`r${index}`, { require: text.replaceAll('\\|', '|') }]),
    )
    const world = await createWorld({ targets: ['prod'], config: { rules } })
    await world.declare([agent('tidy', { description: 'Helps.', metadata: { owner: 'us' } })])
    await world.sandbox.claude.call('POST', '/v1/agents', {
      name: 'Untidy',
      model: { id: 'claude-opus-4-7', effort: 'max' },
    })
    await world.apply()
    expect(await world.idOf('prod/claude.agent/tidy')).toBeDefined()
    const drift = await world.drift()
    expect(drift.map(({ message }) => message.match(/(?<=breaks the rule )\w+/g))).toEqual([
      ['r0', 'r1', 'r2', 'r3', 'r4'],
    ])
  })
})
