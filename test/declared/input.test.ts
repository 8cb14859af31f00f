import { symlinkSync, truncateSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { agent, desiredOf, doc, namesIn, problemsOf, project, specOf, TARGETS, twoBundles } from './rig.ts'

const CLEAN = 'kind: toy.agent\nname: one\nspec:\n  system: |\n    héllo\n    世界\n  metadata:\n    a: b\n'
const SPEC = { system: 'héllo\n世界\n', metadata: { a: 'b' } }
const withVars = (vars) => ({
  'driftwarden.yaml': `${TARGETS}bundles:\n  default: { path: declared, targets: [prod], vars: ${vars} }`,
})

describe('a file as people save it', () => {
  it.each(
    Object.entries({
      'a BOM': `\ufeff${CLEAN}`,
      CRLF: CLEAN.replaceAll('\n', '\r\n'),
      'lone CRs': CLEAN.replaceAll('\n', '\r'),
      'comments and empty documents': `# top\n---\n---\n# only this\n---\n${CLEAN}...\n---\n`,
      'anchors and merge keys': CLEAN.replace('    a: b', '    <<: [&m { a: b }, *m, { a: c }]'),
      'a key that overrides a merge': CLEAN.replace('    a: b', '    a: b\n    <<: { a: c }'),
      'a commented-out section': `${CLEAN}policy:\n  # mode: auto\n`,
      'JSON indented with tabs': JSON.stringify({ kind: 'toy.agent', name: 'one', spec: SPEC }, null, '\t'),
      'a JSON list': JSON.stringify([{ $schema: 'x', kind: 'toy.agent', name: 'one', spec: SPEC }]),
    }),
  )('gives the same with %s', async (_, text) => {
    expect(await specOf(text)).toEqual(SPEC)
  })

  it('is found under any folder name and extension, and not when hidden', async () => {
    const files = { 'declared/équipe 一/b.YML': agent('b'), 'declared/.#x.yaml': '{', 'declared/notes.md': '{' }
    expect(namesIn(await desiredOf(agent('a'), files))).toEqual(['default:a', 'default:b'])
  })

  it.each([
    ['a duplicate key', `${CLEAN}name: two\n`, /^declared\/x.yaml:9: duplicate key name/],
    ['a tab', 'kind: toy.agent\nspec:\n\tmodel: x\n', /^declared\/x.yaml:3: a tab/],
    ['Latin-1', Buffer.from('kind: toy.agent\nname: café\n', 'latin1'), /^declared\/x.yaml:2: this is not UTF-8/],
    ['UTF-16', Buffer.from(CLEAN, 'utf16le'), /^declared\/x.yaml:1: this is not UTF-8/],
    ['an alias with no anchor', agent('a', '{ model: *m }'), /:4: "\*" starts an alias/],
    ['an alias inside its own anchor', agent('a', '&m { body: *m }'), /:4: "\*" starts an alias/],
    ['a tag', agent('a', '{ model: !!binary aGk= }'), /:4: "!" starts a tag/],
    ['a no-break space after a key', CLEAN.replace('kind: ', 'kind:\u00a0'), /:1: a no-break space/],
    ['a no-break space as indentation', 'kind: toy.agent\nspec:\n\u00a0 model: x\n', /:3: a no-break space/],
    ['a Markdown fence', `\`\`\`yaml\n${CLEAN}\`\`\`\n`, /:1: this is a Markdown code fence/],
    ['text alone', 'just words', /:1: this is not a declaration/],
  ])('is refused with file and line for %s', async (_, text, message) => {
    expect(await problemsOf(text)).toEqual([expect.stringMatching(message)])
  })

  it('keeps __proto__ as data', async () => {
    const spec = await specOf(agent('a', '{ metadata: { __proto__: x }, body: { __proto__: { polluted: 1 } } }'))
    expect(JSON.stringify(spec)).toBe('{"metadata":{"__proto__":"x"},"body":{"__proto__":{"polluted":1}}}')
    expect({}.polluted).toBeUndefined()
    expect(await specOf(agent('a', '{ model: { var: __proto__ } }'), withVars('{ __proto__: m }'))).toEqual({
      model: 'm',
    })
  })

  it('checks what stands under __proto__ like anything else', async () => {
    expect(await problemsOf(agent('a', '{ metadata: { __proto__: [x] } }'))).toEqual([
      expect.stringContaining('expected text'),
    ])
    expect(await problemsOf('', { 'driftwarden.yaml': 'targets:\n  __proto__: { platform: toy }' })).toEqual([
      expect.stringContaining('targets.__proto__: use letters'),
    ])
  })

  it('spells out control characters in a message', async () => {
    expect(await problemsOf('kind: "a\\e[2J"\nname: x')).toEqual([expect.stringContaining('a\\u001b[2J')])
  })
})

describe('an unquoted value', () => {
  const TYPED = [
    '012345',
    '1.10',
    'no',
    '1e3',
    '0x1F',
    '0o17',
    'True',
    'false',
    '.inf',
    '+1',
    '12345678901234567890',
    '7',
    '2026-01-01',
  ]

  it.each(TYPED)('stays %s where text is meant', async (text) => {
    const yaml = `%YAML 1.1\n${agent('a', `{ model: ${text}, system: { var: v }, metadata: { ${text}: ${text} } }`)}`
    expect(await specOf(yaml, withVars(`{ v: ${text} }`))).toEqual({
      model: text,
      system: text,
      metadata: { [text]: text },
    })
  })

  it('stays as typed in a name, a ref and a version', async () => {
    const yaml = agent('010') + agent('b', '{ peers: [{ id: { ref: 010 } }] }')
    const versions = ['1.10', '1.1', '2', '02'].map((version, index) =>
      doc('secret', `s${index}`, `{ version: ${version} }`),
    )
    const { resources, secrets } = await desiredOf(yaml + versions.join(''))
    expect(resources.get('prod/toy.agent/b').dependsOn).toEqual(['prod/toy.agent/010'])
    expect([...secrets.values()].map(({ version }) => version)).toEqual(['1.10', '1.1', 2, '02'])
  })

  it('is never changed, whatever number it looks like', async () => {
    const texts = fc.sample(fc.stringMatching(/^[-+]?[0-9.][0-9._exo]{0,22}$/), { seed: 1, numRuns: 300 })
    const { metadata } = await specOf(
      agent('a', `{ metadata: { ${texts.map((text, index) => `k${index}: ${text}`).join(', ')} } }`),
    )
    expect(Object.values(metadata)).toEqual(texts)
  })

  it('is a number where only a number will do', async () => {
    expect(
      await specOf(agent('a', '{ limit: 1.50, enabled: True, body: { a: 1.0, b: 2.5, c: TRUE, d: no } }')),
    ).toEqual({
      limit: 1.5,
      enabled: true,
      body: { a: 1, b: 2.5, c: true, d: 'no' },
    })
  })

  it.each([
    'body: { a: 1.10 }',
    'body: { a: [012345] }',
    'json: 12345678901234567890',
    'json: { a: .nan }',
    'limit: 010',
  ])('is refused where it is ambiguous: %s', async (field) => {
    expect(await problemsOf(agent('a', `{ ${field} }`))).toEqual([
      expect.stringMatching(/:4: .*YAML would change this number/),
    ])
  })

  it('is refused when it is no and a boolean is meant, or blank inside a spec', async () => {
    expect(await problemsOf(agent('a', '{ enabled: no, metadata: }'))).toEqual([
      expect.stringContaining('spec.enabled: expected true or false'),
      expect.stringContaining('spec.metadata: expected keys and values, but found nothing'),
    ])
  })
})

describe('limits', () => {
  it('refuses an alias bomb', async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${Array(9).fill(`*l${n}`)}]`)
    expect(await problemsOf(`l0: &l0 x\n${levels.join('\n')}`)).toEqual([
      expect.stringContaining('aliases of this file expand'),
    ])
  })

  it.each([70, 20_000])('refuses %d levels of nesting', async (depth) => {
    const yaml = agent('a', `{ json: ${'['.repeat(depth)}${']'.repeat(depth)} }`)
    expect(await problemsOf(yaml)).toEqual([expect.stringContaining('nested over 64 levels')])
  })

  it('refuses a file, a text and a folder that are too large, unread', async () => {
    const yaml = agent('a', '{ system: { file: p.md } }') + doc('toy.skill', 's', '{ content: { dir: s } }')
    const tree = project({
      'declared/x.yaml': yaml,
      'declared/big.yaml': '',
      'declared/p.md': '',
      'declared/s/SKILL.md': '',
    })
    for (const file of ['big.yaml', 'p.md', 's/SKILL.md']) truncateSync(join(tree.dir, 'declared', file), 2 ** 28)
    expect((await tree.problems()).map((problem) => problem.match(/limit of (\d+) MB/)[1])).toEqual(['128', '4', '30'])
  })
})

describe('placeholders', () => {
  it('fills files and vars where the schema has a definite type', async () => {
    const spec =
      '{ system: { file: p/a.md }, limit: { var: n }, effort: { var: e }, metadata: { k: { var: n } }, model: { file: { var: f } } }'
    const files = { ...withVars('{ n: 3, e: { type: low }, f: p/a.md }'), 'declared/p/a.md': '\ufeffone\r\n${two}\r\n' }
    const text = 'one\n${two}\n'
    expect(await specOf(agent('a', spec), files)).toEqual({
      system: text,
      model: text,
      limit: 3,
      effort: { type: 'low' },
      metadata: { k: '3' },
    })
  })

  it('leaves them as data in free-form fields', async () => {
    const spec = { body: { file: 'x' }, json: { a: { var: 'x' }, b: { secret: 'x' } }, metadata: { var: 'x' } }
    const desired = await desiredOf(agent('a', JSON.stringify(spec)))
    expect(desired.resources.get('prod/toy.agent/a').spec).toEqual(spec)
    expect(desired.secrets.size).toBe(0)
  })

  it('goes by the branch of a union that is written', async () => {
    const spec = await specOf(agent('a', '{ auth: { type: public, token: { file: t } } }'), { 'declared/t': 'open' })
    expect(spec.auth.token).toBe('open')
  })

  it('does not read what is pointed at as a declaration', async () => {
    const yaml = agent('a', '{ system: { file: a.json } }') + doc('toy.skill', 's', '{ content: { dir: s } }')
    const files = {
      'declared/a.json': '{ broken',
      'declared/s/SKILL.md': 'name: s',
      'declared/s/in.yaml': agent('hidden'),
    }
    expect(namesIn(await desiredOf(yaml, files))).toEqual(['default:a', 'default:s'])
  })

  it('keeps paths inside the bundle, links included', async () => {
    const yaml = ['../b/p.md', 'link.md', '/etc/hostname', 'none.md', 'x.yaml'].map((path, n) =>
      agent(`a${n}`, `{ system: { file: ${path} } }`),
    )
    const tree = project({
      'driftwarden.yaml': twoBundles(),
      'a/x.yaml': yaml.join(''),
      'b/p.md': 'theirs',
      'b/y.yaml': '',
    })
    symlinkSync('../b/p.md', join(tree.dir, 'a/link.md'))
    symlinkSync('../b/y.yaml', join(tree.dir, 'a/y.yaml'))
    expect(
      (await tree.problems()).map((problem) => problem.match(/outside bundle a|does not exist|this very|leads out/)[0]),
    ).toEqual([...Array(3).fill('outside bundle a'), 'does not exist', 'this very', 'leads out'])
  })

  it('never reads the local secret store, even for a bundle at the root', async () => {
    const tree = project({
      'driftwarden.yaml': `${TARGETS}bundles: { all: { path: ., targets: [prod] } }`,
      '.driftwarden/secrets/s.json': 'hunter2',
      'x.yaml': agent('a', '{ system: { file: .driftwarden/secrets/s.json } }'),
    })
    expect(await tree.problems()).toEqual([expect.stringContaining('which holds secrets')])
  })
})

describe('a folder', () => {
  const SKILL = {
    'declared/x.yaml': doc('toy.skill', 's', '{ content: { dir: s } }'),
    'declared/s/SKILL.md': 'name: s\r\n',
  }
  const skillOf = async (tree) => (await tree.read()).desired.resources.get('prod/toy.skill/s')

  it('is hashed by its names and contents, without litter', async () => {
    const tree = project(SKILL)
    const { folder, spec } = await skillOf(tree)
    expect(spec.content).toEqual({ dir: 's', hash: folder.hash, manifest: 'name: s\n' })
    tree.write({ 'declared/s/.DS_Store': 'x', 'declared/s/__pycache__/a.pyc': 'x' })
    expect((await skillOf(tree)).folder.hash).toBe(folder.hash)
    tree.write({ 'declared/s/bin/run': 'x' })
    const { hash } = (await skillOf(tree)).folder
    expect(hash).not.toBe(folder.hash)
    expect(
      (await tree.read()).bundles
        .get('default')
        .folders.get(hash)
        .map(({ path }) => path),
    ).toEqual(['SKILL.md', 'bin/run'])
  })

  it('needs a sound manifest, and no links', async () => {
    const tree = project({ ...SKILL, 'declared/s/SKILL.md': 'other' })
    expect(await tree.problems()).toEqual([expect.stringContaining('the manifest needs a name')])
    tree.write({ 'declared/s/SKILL.md': null })
    expect(await tree.problems()).toEqual([expect.stringContaining('s has no SKILL.md')])
    symlinkSync('../x.yaml', join(tree.dir, 'declared/s/link'))
    expect(await tree.problems()).toEqual([expect.stringContaining('holds a symbolic link, link')])
  })
})

describe('a literal in a write-only or credential field', () => {
  const LITERALS = [
    'hunter2',
    '"hunter2',
    '*hunter2',
    '!hunter2 x',
    '@hunter2',
    '|hunter2',
    '"\\hunter2"',
    '{ hunter2 }',
    '{ hunter2: a }',
    '[hunter2]',
    'a,hunter2',
    '{ secret: "hunter2 x" }',
    '{ file: hunter2 }',
    '{ var: hunter2 }',
    'a,hunter2,hunter2',
  ]

  it.each(LITERALS)('is refused and not echoed: %s', async (literal) => {
    const files = { ...withVars('{ hunter2: { secret: s } }'), 'declared/hunter2': 'x' }
    const inDeclaration = await problemsOf(agent('a', `{ auth: { type: bearer, token: ${literal} } }`), files)
    const inConfig = await problemsOf('', {
      'driftwarden.yaml': `targets:\n  prod: { platform: toy, token: ${literal} }`,
    })
    for (const problems of [inDeclaration, inConfig]) {
      expect(problems).not.toEqual([])
      expect(problems.join()).not.toContain('unter2')
    }
  })

  it('is not echoed when a missing space makes it a key', async () => {
    const problems = await problemsOf(agent('a', '{ auth: { type: bearer, token:hunter2 } }'))
    expect(problems.join()).toContain('put a space after each colon')
    expect(problems.join()).not.toContain('hunter2')
  })
})
