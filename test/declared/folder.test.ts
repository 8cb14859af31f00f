import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { formatProblem } from '../../shared/core/errors.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { catalog, doc, project, TARGETS } from './rig.ts'

const skill = (more = '') => doc('toy.skill', 's', `{ content: { dir: s, ${more} } }`)
const inSkill = (...paths: string[]) => Object.fromEntries(paths.map((path) => [`declared/s/${path}`, 'x']))
const skillProject = (files = {}, more = '') =>
  project({ 'declared/x.yaml': skill(more), 'declared/s/SKILL.md': 'name: s\n', ...files })

async function uploadOf({ dir }: { dir: string }) {
  const { desired, bundles, problems } = await readProject(dir, catalog)
  expect(problems).toEqual([])
  const [files] = bundles.get('default').folders.values()
  return {
    paths: files.map(({ path }) => path).filter((path) => !/(^SKILL\.md|\.gitignore)$/.test(path)),
    warnings: desired.warnings.map(formatProblem),
  }
}

describe("a skill's folder", () => {
  it('is uploaded without what git ignores, and one warning lists that', async () => {
    const tree = skillProject({
      '.gitignore': '.env.local\nnode_modules/\n*.log\n',
      ...inSkill('.env.local', 'node_modules/a/cli.js', 'run.js', 'logs/a.log', '.DS_Store'),
    })
    mkdirSync(join(tree.dir, 'declared/s/node_modules/.bin'))
    symlinkSync('../a/cli.js', join(tree.dir, 'declared/s/node_modules/.bin/a'))
    expect(await uploadOf(tree)).toEqual({
      paths: ['run.js'],
      warnings: [
        expect.stringMatching(
          /^declared\/x.yaml:4: spec.content: s is uploaded without .env.local, logs\/a.log, node_modules\/: .*`include:`/,
        ),
      ],
    })
  })

  it('loses node_modules and .env files with no .gitignore too, and keeps their templates', async () => {
    const kept = ['.env.example', '.env.local.sample', '.environment', 'env.js']
    const tree = skillProject(inSkill(...kept, '.env', '.env.production', '.envrc', 'a/.env', 'a/node_modules/b.js'))
    symlinkSync('a/node_modules', join(tree.dir, 'declared/s/node_modules'))
    expect((await uploadOf(tree)).paths).toEqual(kept)
  })

  it.each([
    ['rules at each level', { '.gitignore': 'a.txt', 'declared/.gitignore': '/s/out' }, ['b.txt']],
    ['a rule for one subfolder', { 'declared/s/out/.gitignore': '*.txt' }, ['a.txt', 'b.txt']],
    ['a rule that is anchored elsewhere', { '.gitignore': '/a.txt\n/out' }, ['a.txt', 'b.txt', 'out/a.txt']],
    ['a deeper exception', { '.gitignore': '*.txt', 'declared/s/.gitignore': '!b.txt' }, ['b.txt']],
    ['an exception for a folder', { '.gitignore': 'out/\nb.*', 'declared/.gitignore': '!out' }, ['a.txt', 'out/a.txt']],
    ['a list of what is wanted', { '.gitignore': '*\n!*/\n!*.md\n!b.txt' }, ['b.txt']],
    ['a generated manifest', { 'declared/s/.gitignore': 'SKILL.md\na.txt' }, ['b.txt']],
    ['CRLF, a BOM and case', { '.gitignore': '\ufeffa.txt\r\nB.txt\r\n' }, ['b.txt']],
  ])('follows %s', async (_what, rules, paths) => {
    expect((await uploadOf(skillProject({ ...inSkill('a.txt', 'b.txt', 'out/a.txt'), ...rules }))).paths).toEqual(paths)
  })

  it('follows rules above the project only within its git repository', async () => {
    const tree = project({
      '.gitignore': 'a.txt',
      'app/driftwarden.yaml': TARGETS,
      'app/declared/x.yaml': skill(),
      'app/declared/s/SKILL.md': 'name: s',
      'app/declared/s/a.txt': 'x',
    })
    const paths = async () => (await uploadOf({ dir: join(tree.dir, 'app') })).paths
    expect(await paths()).toEqual(['a.txt'])
    tree.write({ '.git/HEAD': '' })
    expect(await paths()).toEqual([])
    tree.write({ 'app/.git': 'gitdir: elsewhere' })
    expect(await paths()).toEqual(['a.txt'])
  })

  it.each([
    { '.gitignore': 'declared/s/\n*.js' },
    { '.gitignore': 'declared\n*.js' },
    { '.gitignore': 'declared/s/*\n*.js' },
    { 'declared/s/.gitignore': '*' },
  ])('is taken as generated, and uploaded, under %j', async (rules) => {
    const tree = skillProject({ ...inSkill('run.js', 'lib/a.js', '.env'), ...rules })
    expect((await uploadOf(tree)).paths).toEqual(['lib/a.js', 'run.js'])
  })

  it('keeps to its own rules when it is generated', async () => {
    const tree = skillProject({ ...inSkill('a.js', 'b.pem'), '.gitignore': 's/', 'declared/s/.gitignore': '*.pem' })
    expect((await uploadOf(tree)).paths).toEqual(['a.js'])
  })

  it.each([
    ['dist', ['dist/a.js', 'dist/a.map']],
    ['./dist/', ['dist/a.js', 'dist/a.map']],
    ['dist/**', ['dist/a.js', 'dist/a.map']],
    ['dist/*.js', ['dist/a.js']],
    ['**/*.js', ['dist/a.js']],
    ['dist/.env', ['dist/.env']],
    ['node_modules/a', ['node_modules/a/dist/a.js']],
  ])('gets ignored files back by include: %s', async (pattern, paths) => {
    const files = inSkill('dist/a.js', 'dist/a.map', 'dist/.env', 'node_modules/a/dist/a.js', 'node_modules/b/b.js')
    const tree = skillProject({ ...files, '.gitignore': 'dist\n*.map' }, `include: ["${pattern}"]`)
    expect((await uploadOf(tree)).paths).toEqual(paths)
  })

  it('warns of an include that finds nothing, and refuses one that is no list', async () => {
    expect((await uploadOf(skillProject({}, 'include: [dist]'))).warnings).toEqual([
      expect.stringContaining('s has no file for `include: dist`: build it first'),
    ])
    expect(await skillProject({}, 'include: dist').problems()).toEqual([
      expect.stringContaining('spec.content.include: expected a list'),
    ])
  })

  it('warns of a file that git has not finished with', async () => {
    const pointer = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n'
    const tree = skillProject({ 'declared/s/model.bin': pointer, 'declared/s/__init__.py': '' })
    expect((await uploadOf(tree)).warnings).toEqual([
      expect.stringContaining('s holds model.bin, which is a Git LFS pointer'),
    ])
  })

  it('is read again by a long-lived reader when a .gitignore appears or changes', async () => {
    const tree = skillProject(inSkill('a.txt', 'b.txt'))
    // Files that were written just now are read again in any case.
    const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000)
    onTestFinished(() => later.mockRestore())
    const state = tree.open()
    const count = async () =>
      (await state.folder('default', (await state.load()).resources.get('prod/toy.skill/s').folder.hash)).length
    expect([await count(), await count()]).toEqual([3, 3])
    tree.write({ '.gitignore': 'a.txt' })
    expect(await count()).toBe(2)
    tree.write({ '.gitignore': 'a.txt\nb.txt' })
    expect(await count()).toBe(1)
  })
})
