import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { formatProblem } from '../../shared/core/errors.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { createWorld } from '../support/world.ts'
import { agent, desiredOf, namesIn, problemsOf, project, TARGETS } from './rig.ts'

const excluding = (...patterns: string[]) => ({
  'driftwarden.yaml': `${TARGETS}bundles: { app: { path: declared, targets: [prod], exclude: ${JSON.stringify(patterns)} } }`,
})
const warningsOf = async (yaml: string, files: object) => (await desiredOf(yaml, files)).warnings.map(formatProblem)

describe("a file in a bundle's folder that is no declaration", () => {
  it.each([
    ['package.json', '{ "name": "tools" }'],
    ['tsconfig.json', '{\n  // A comment\n  "compilerOptions": { /* another */ "a": 1 }\n  "b": 2\n}'],
    ['k8s/job.yaml', 'apiVersion: v1\nkind: Secret'],
    ['catalog.yml', 'kind: Component'],
    ['data.json', Buffer.from('{}', 'utf16le')],
  ])('is refused by naming exclude:, which gets past it: %s', async (name, text) => {
    const files = { [`declared/${name}`]: text }
    expect(await problemsOf(agent('a'), files)).toEqual([expect.stringMatching(`^declared/${name}.*\`exclude:\``)])
    expect(namesIn(await desiredOf(agent('a'), { ...files, ...excluding(name) }))).toEqual(['app:a'])
  })

  it.each(['result', 'result/', './result'])('may be a link to nowhere, which %s excludes', async (pattern) => {
    const tree = project({ 'declared/x.yaml': agent('a') })
    symlinkSync('gone', join(tree.dir, 'declared/result'))
    expect(await tree.problems()).toEqual([expect.stringMatching(/^declared\/result: this is a link .*`exclude:`/)])
    tree.write(excluding(pattern))
    expect(await tree.problems()).toEqual([])
  })

  it('is not what a declaration with a slip is taken for', async () => {
    const problems = await problemsOf(`${agent('a', '{ model: [ }')}---\nkind: toy.agnet`)
    expect(problems).toEqual(Array(2).fill(expect.not.stringContaining('exclude')))
  })

  it("is excluded in .gitignore's syntax, and can still be pointed at", async () => {
    const desired = await desiredOf(agent('a', '{ system: { file: scripts/p.json } }'), {
      ...excluding('scripts/', '*.schema.json', '!kept.schema.json'),
      'declared/scripts/p.json': '{}',
      'declared/deep/scripts/b.yaml': agent('b'),
      'declared/deep/c.schema.json': '{}',
      'declared/kept.schema.json': '{ "kind": "toy.agent", "name": "kept" }',
    })
    expect(namesIn(desired)).toEqual(['app:a', 'app:kept'])
    expect(desired.resources.get('prod/toy.agent/a').spec.system).toBe('{}')
  })
})

describe("a file of ant's in a bundle of our format", () => {
  const ANT = '---\nmodel: claude-opus-4-7\n---\nBe kind.\n'

  it.each([
    ['agent.md', ANT],
    ['support/agent.md', 'Be kind.'],
    ['triage.md', `\ufeff${ANT.replaceAll('\n', '\r\n')}`],
    ['environments/box.md', '---\nname: box\n---\n'],
    ['nightly.markdown', '---\ntype: deployment\n---'],
  ])('gets a warning that names format: ant: %s', async (name, text) => {
    expect(await warningsOf(agent('a'), { [`declared/${name}`]: text })).toEqual([
      expect.stringMatching(`^declared/${name}: this is not read.*\`format: ant\``),
    ])
  })

  it('is told from a README, a prompt, and what is excluded', async () => {
    const files = {
      ...excluding('old/'),
      'declared/README.md': '# Agents\n\n---\nmodel: x\n---\n',
      'declared/AGENTS.md': 'Run the tests.',
      'declared/agents/draft.md': 'A prompt that is not in use.',
      'declared/notes.md': Buffer.from('caf\u00e9', 'latin1'),
      'declared/agent.md': ANT,
      'declared/old/agent.md': ANT,
    }
    expect(await warningsOf(agent('a', '{ system: { file: agent.md } }'), files)).toEqual([])
  })

  it('is refused by naming format: ant if it is the lock', async () => {
    expect(await problemsOf('', { 'declared/claude-lock.json': '{}' })).toEqual([
      expect.stringContaining('format: ant'),
    ])
  })
})

describe('a prompt file', () => {
  const warningsAbout = (text: string) =>
    warningsOf(agent('a', '{ system: { file: prompts/p.md } }'), { 'declared/prompts/p.md': text })

  it.each([
    ['One\r\n<<<<<<< HEAD\r\nA\r\n=======\r\nB\r\n>>>>>>> main\r\n', 'has merge conflict markers at line 2'],
    ['A\n>>>>>>> main\n', 'has merge conflict markers at line 2'],
    ['version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n', 'is a Git LFS pointer'],
    ['', 'is empty'],
    ['\ufeff \r\n', 'is empty'],
  ])('stays in force with a warning that names it, if it holds %j', async (text, cause) => {
    expect(await warningsAbout(text)).toEqual([
      expect.stringContaining(`declared/x.yaml:4: spec.system: prompts/p.md ${cause}`),
    ])
  })

  it.each(['Heading\n=======\n', '<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n', 'Look for `<<<<<<< HEAD`.'])(
    'may hold %j',
    async (text) => {
      expect(await warningsAbout(text)).toEqual([])
    },
  )
})

it.each([
  ['claude.agent', { model: 'claude-opus-4-7' }, 'name'],
  ['claude.environment', {}, 'name'],
  ['claude.vault', {}, 'display_name'],
])('points a %s named "Équipe données" to the field that takes such a name', async (kind, spec, field) => {
  const world = await createWorld()
  const problems = async () => (await readProject(world.dir, catalog)).problems.map(formatProblem)
  await world.declare([{ kind, name: 'Équipe données', spec }])
  expect(await problems()).toEqual([expect.stringMatching(`^declared/main.yaml:2: name: .* in spec.${field}$`)])
  await world.declare([{ kind, name: 'équipe-données', spec: { ...spec, [field]: 'Équipe données' } }])
  expect(await problems()).toEqual([])
})
