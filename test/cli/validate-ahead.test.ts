import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { configFor, emptyProject } from './project.ts'

const { rules } = parse(readFileSync('examples/rules/driftwarden.yaml', 'utf8'))
const [APPROVED, OLD] = ['claude-opus-4-7', 'claude-haiku-4-5']

async function watching(bundle: object, files: Record<string, string>) {
  const project = await emptyProject()
  await project.configure({ ...configFor(project.url), bundles: { theirs: { targets: ['prod'], ...bundle } }, rules })
  for (const [path, text] of Object.entries(files)) await project.write(path, text)
  const faults = async (...flags: string[]) => {
    const { error } = await project.json('validate', ...flags)
    return (error?.problems ?? []).map(
      ({ file, message }) => `${file} ${message.replace(/ breaks the rule (\S+):.*/, ' $1')}`,
    )
  }
  return { ...project, faults }
}

it("checks ant's new files, and no other tool's", async () => {
  const resources = { './agents/known.yaml': { kind: 'agent', id: 'agent_1' } }
  const project = await watching(
    { format: 'ant', path: '.' },
    {
      'claude-lock.json': JSON.stringify({ version: 1, resources }),
      'agents/known.yaml': `model: ${APPROVED}`,
      'agents/fine.md': `---\nmodel: ${APPROVED}\n---\nBe kind.`,
      'agents/new.md': `---\nmodel: ${OLD}\nnewer_field: 1\n---\nBe kind.`,
      'agents/README.md': 'Our agents.',
      'jobs/nightly.json': JSON.stringify({
        type: 'deployment',
        agent: '../agents/fine.md',
        environment_id: '../box/environment.yaml',
        initial_events: [{ type: 'user.message', content: [{ type: 'text', text: 'Go.' }] }],
      }),
      'box/environment.yaml': 'description: Open.',
      'helm/environments/prod.yaml': 'replicas: 3',
      'helm/environments/README.md': 'One file for each cluster.',
      'helm/deployment.yaml': '{{ template',
      '.claude/agents/reviewer.md': `---\nmodel: ${OLD}\n---\n`,
      'other/claude-lock.json': '',
      'other/agents/theirs.yaml': `model: ${OLD}`,
    },
  )
  expect(await project.faults()).toEqual([
    'agents/new.md prod/claude.agent/new approved-models',
    'box/environment.yaml prod/claude.environment/box limited-network',
    'jobs/nightly.json prod/claude.deployment/nightly has-budget',
  ])
})

describe('a Terraform plan', () => {
  const provider = 'registry.terraform.io/ippontech/anthropic'
  const state = {
    format_version: '1.0',
    values: {
      root_module: {
        resources: [
          {
            address: 'anthropic_agent.a',
            mode: 'managed',
            type: 'anthropic_agent',
            provider_name: provider,
            values: { id: 'agent_1', name: 'a', model: OLD },
          },
        ],
      },
    },
  }
  const change = (address: string, action: string, after: object | null, after_unknown = {}) => ({
    address,
    mode: 'managed',
    type: address.split('.')[0],
    provider_name: provider,
    change: { actions: [action], after, after_unknown },
  })
  const mended = change('anthropic_agent.a', 'update', { id: 'agent_1', name: 'a', model: APPROVED })
  const planOf = (...resource_changes: object[]) =>
    JSON.stringify({ format_version: '1.2', planned_values: {}, resource_changes })
  const withPlan = (plan: string) =>
    watching({ format: 'terraform', path: 'state.json' }, { 'state.json': JSON.stringify(state), 'plan.json': plan })

  it.each([
    ['mends what the state breaks', [mended], []],
    ['destroys it', [change('anthropic_agent.a', 'delete', null)], []],
    [
      'makes an agent that has no id yet',
      [mended, change('anthropic_agent.b', 'create', { name: 'b', model: OLD }, { id: true })],
      ['plan.json prod/claude.agent/b approved-models'],
    ],
    [
      'makes a credential in a new vault',
      [
        change(
          'anthropic_vault_credential.c',
          'create',
          { type: 'environment_variable', secret_name: 'KEY', networking: { mode: 'unrestricted' } },
          { id: true, vault_id: true },
        ),
      ],
      ['plan.json prod/claude.credential/c limited-credentials'],
    ],
    [
      'does not know a model yet',
      [change('anthropic_agent.b', 'create', { name: 'b' }, { id: true, model: true })],
      [expect.stringContaining('anthropic_agent.b cannot be checked')],
    ],
  ])('is checked in place of the state when it %s', async (_what, changes, expected) => {
    const project = await withPlan(`\ufeff${planOf(...changes)}`)
    expect(await project.faults()).toEqual(['state.json prod/claude.agent/a approved-models'])
    expect(await project.faults('--terraform-plan', 'plan.json')).toEqual(expected)
  })

  it('that failed part way is refused', async () => {
    const project = await withPlan(planOf(mended).replace('{', '{"errored":true,'))
    expect((await project.run('validate', '--terraform-plan', 'plan.json')).stderr).toContain('a plan that failed')
  })

  it.each([JSON.stringify(state), 'PK', planOf(mended).slice(0, -2)])('that is none is refused', async (text) => {
    const project = await withPlan(text)
    expect(await project.run('validate', '--terraform-plan', 'plan.json')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('plan.json is not a Terraform plan in JSON'),
    })
  })
})
