import { readFileSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { parse } from 'yaml'
import { AGENT, agent, appliedProject, configFor, createProject, RANDOM, VAULT } from './project.ts'

const EDITED = agent({ system: 'Be new.' })
const systemOf = (project) => project.sandbox.claude.all('agents')[0].system

async function planned() {
  const project = await appliedProject([agent()])
  await project.declare([EDITED])
  expect((await project.run('plan', '--out', 'review.plan')).code).toBe(2)
  return project
}

describe('apply --plan', () => {
  it('applies what was saved without asking, whatever scans and comments came between, and only once', async () => {
    const project = await planned()
    await project.run('scan')
    await project.write('declared/main.yaml', `# Reviewed.\n${await project.read('declared/main.yaml')}`)
    await project.write('review.plan', `\ufeff${(await project.read('review.plan')).replaceAll('\n', '\r\n')}`)
    expect(await project.run('apply', '--plan', 'review.plan')).toMatchObject({ code: 0, stderr: '' })
    expect(systemOf(project)).toBe('Be new.')
    expect((await project.run('apply', '--plan', 'review.plan')).stderr).toContain('what is live has changed')
  })

  it("keeps to the plan's address and flags", async () => {
    const project = await appliedProject([agent(), VAULT[0]])
    await project.declare([{ kind: 'claude.vault', name: 'other' }])
    await project.run('plan', 'prod/claude.agent', '--prune', '--out', 'review.plan')
    const { outcomes } = await project.json('apply', '--plan', 'review.plan')
    expect(outcomes).toMatchObject([{ address: AGENT, action: 'archive' }])
  })

  it('refuses, and writes nothing, when anything has moved or the file is not the plan', async () => {
    const project = await planned()
    const files = await project.files()
    const saved = files['review.plan']
    const rules = { rules: { any: { require: 'true' } } }
    const cases: [() => unknown, string, ...string[]][] = [
      [
        () => project.declare([agent({ system: 'Be other.' })]),
        'files have changed since the plan was made: bundle default',
      ],
      [() => project.configure({ ...configFor(project.url), ...rules }), 'since the plan was made: driftwarden.yaml'],
      [() => project.write('review.plan', saved.replace('Be new.', 'Be harmless.')), AGENT],
      [() => project.write('review.plan', saved.replace(project.sandbox.claude.workspaceId, 'w')), 'another workspace'],
      [() => project.write('review.plan', saved.replace('"stack": null', '"stack": "live"')), 'for the stack live'],
      [() => project.write('review.plan', saved.replace('plan": 1', 'plan": 2')), 'newer Driftwarden'],
      [() => project.write('review.plan', saved.slice(0, 200)), 'not a whole saved plan'],
      [() => {}, 'applied whole', 'prod'],
      [() => {}, "cannot be used with option '--prune'", '--prune'],
      [() => {}, 'absent.plan does not exist', '--plan', 'absent.plan'],
      [() => project.tamper({ system: 'By hand.' }), `what is live has changed since the plan was made: ${AGENT}`],
    ]
    for (const [move, cause, ...flags] of cases) {
      await move()
      const before = systemOf(project)
      const result = await project.run('apply', '--plan', 'review.plan', ...flags)
      expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(cause) })
      expect(systemOf(project)).toBe(before)
      for (const path of ['driftwarden.yaml', 'declared/main.yaml', 'review.plan'])
        await project.write(path, files[path])
    }
  })
})

it('saves no secret, even one that has leaked into what is live', async () => {
  const project = await appliedProject([agent(), ...VAULT, RANDOM])
  const value = await project.secret('tracker-token')
  await project.tamper({ system: `Use ${value} and sk-ant-api03-abcdefghijklmnopqrstuvwx.` })
  await project.run('plan', '--out', 'review.plan')
  const saved = await project.read('review.plan')
  expect(saved).toContain('Use [')
  for (const text of [value, 'sk-ant-api03', ...Object.values(project.env)]) expect(saved).not.toContain(text)
  await project.run('apply', '--plan', 'review.plan')
  expect(systemOf(project)).toBe(agent().spec.system)
})

it('puts what widens access first, in each format', async () => {
  const project = await createProject([VAULT[0], agent({ tools: [{ type: 'agent_toolset_20260401' }] })])
  const line = `! create ${AGENT}  tools[agent_toolset_20260401]`
  expect((await project.run('plan')).stdout.split('\n', 3)).toEqual(['Widens access', `  ${line}`, ''])
  const { stdout } = await project.run('plan', '--format', 'markdown')
  expect(stdout.split('#### ')[1]).toBe(`Widens access\n\n\`\`\`diff\n${line}\n\`\`\`\n\n`)
  expect(Object.entries(JSON.parse((await project.run('plan', '--json')).stdout))[0]).toEqual([
    'widening',
    [{ address: AGENT, action: 'create', paths: ['tools[agent_toolset_20260401]'] }],
  ])
})

it('says what the manual shows', async () => {
  const page = readFileSync('docs/review.md', 'utf8')
  const [, yaml] = page.match(/^```yaml\n(.*?)^```/ms)
  const [planning, applying] = [...page.matchAll(/^\$ driftwarden (.*?)\n(.*?)^```/gms)].map(([, command, output]) => ({
    argv: command.split(' '),
    output,
  }))
  const project = await appliedProject([parse(yaml.replace(', files.example.net', ''))])
  await project.declare([parse(yaml)])
  expect((await project.run(...planning.argv)).stdout).toBe(planning.output)
  const [{ id }] = project.sandbox.claude.all('environments')
  await project.sandbox.claude.call('POST', `/v1/environments/${id}`, { description: 'By hand.' })
  expect(await project.run(...applying.argv)).toMatchObject({ code: 1, stderr: applying.output })
})
