import { build } from 'esbuild'
import { describe, expect, it } from 'vitest'
import { FORMAT } from '../../shared/core/format.ts'
import { previewPublish, publishBundles, publishConfig } from '../../shared/declared/publish.ts'
import { published } from '../../shared/declared/published.ts'
import { agent, catalog, doc, namesIn, project, TARGETS, twoBundles, whyBroken } from './rig.ts'

const SKILL = { 'a/s.yaml': doc('toy.skill', 's', '{ content: { dir: s } }'), 'a/s/SKILL.md': 'name: s' }

async function stack(files = {}) {
  const tree = project({
    'driftwarden.yaml': twoBundles('limits: { mode: manual }'),
    'a/x.yaml': agent('one'),
    'b/x.yaml': agent('two'),
    ...files,
  })
  const { bucket } = tree
  const push = async (more = {}, ...rest) => {
    tree.write(more)
    return publishBundles(bucket, catalog, await tree.read(), ...rest)
  }
  await publishConfig(bucket, catalog, await tree.read())
  await push()
  const state = published({ bucket, catalog })
  return { ...tree, push, state, scan: () => state.load({ accept: true }) }
}

const body = (...documents) => ({
  format: 1,
  declarations: documents.map((document) => ({ file: 'a/x.yaml', document })),
})

describe('push', () => {
  it('gives the stack the desired state of the working tree, folders first', async () => {
    const { bucket, state, read } = await stack({
      ...SKILL,
      'a/x.yaml': agent('one', '{ system: { file: p.md } }'),
      'a/p.md': 'hi',
    })
    const { desired } = await read()
    const { hash } = desired.resources.get('prod/toy.skill/s').folder
    expect(bucket.writes()).toEqual([
      'put config.json',
      `put folders/a/${hash}.json`,
      'put declared/a.json',
      'put declared/b.json',
    ])
    expect(await state.load()).toEqual(desired)
    expect(await state.folder('a', hash)).toEqual([{ path: 'SKILL.md', content: Buffer.from('name: s') }])
  })

  it('skips what is unchanged, or not named', async () => {
    const { bucket, push, read } = await stack(SKILL)
    bucket.writes()
    expect(await publishConfig(bucket, catalog, await read())).toBe(false)
    expect(await push()).toEqual([])
    expect(await push({ 'a/x.yaml': '{', 'b/x.yaml': agent('three') }, ['b'])).toEqual(['b'])
    expect(bucket.writes()).toEqual(['put declared/b.json'])
    await expect(push({}, ['bb'])).rejects.toThrow('there is no bundle bb')
  })

  it.each([
    [
      'the published limits, not its own copy',
      { 'driftwarden.yaml': twoBundles(), 'a/x.yaml': agent('one', '{}', 'policy: { mode: auto }') },
      'a/x.yaml:5: policy.mode: bundle a is limited',
    ],
    ['what another bundle has published', { 'a/x.yaml': agent('two'), 'b/x.yaml': '' }, 'bundle b (b/x.yaml:2)'],
    ['a literal secret', { 'a/x.yaml': agent('one', '{ auth: { type: bearer, token: hunter2 } }') }, 'write-only'],
    ['becoming empty', { 'a/x.yaml': '' }, 'no longer declares anything'],
  ])('is checked for %s, and then writes nothing', async (_, files, message) => {
    const { bucket, push } = await stack()
    bucket.writes()
    await expect(push(files, ['a'])).rejects.toMatchObject({
      name: 'InvalidFiles',
      message: expect.stringContaining(message),
    })
    expect(bucket.writes()).toEqual([])
  })

  it('can empty a bundle on purpose, which the service then accepts', async () => {
    const { push, scan } = await stack()
    await scan()
    expect(await push({ 'a/x.yaml': '' }, ['a'], { allowEmpty: true })).toEqual(['a'])
    const desired = await scan()
    expect([whyBroken(desired), namesIn(desired)]).toEqual([{}, ['b:two']])
    expect(await push()).toEqual([])
  })

  it('needs a published config, which may not name the environment', async () => {
    const tree = project({ 'driftwarden.yaml': TARGETS.replace('toy', 'toy, token: { env: KEY }') })
    await expect(publishBundles(tree.bucket, catalog, await tree.read())).rejects.toThrow(
      'run `driftwarden push --config`',
    )
    await expect(publishConfig(tree.bucket, catalog, await tree.read())).rejects.toThrow(
      'driftwarden.yaml:2: targets.prod.token: { env } is for local runs',
    )
  })

  it('leaves a newer format untouched', async () => {
    const { bucket, push, read } = await stack()
    for (const key of ['declared/a.json', 'config.json']) {
      bucket.plant(key, { format: FORMAT + 1 })
      await expect(key === 'config.json' ? publishConfig(bucket, catalog, await read()) : push()).rejects.toThrow(
        'a newer Driftwarden',
      )
      expect(bucket.json(key)).toEqual({ format: FORMAT + 1 })
    }
  })

  it('does not overwrite a push that came in between', async () => {
    const { bucket, push } = await stack()
    const { put } = bucket
    bucket.put = (...write) => {
      bucket.plant('declared/a.json', body())
      return put.apply(bucket, write)
    }
    await expect(push({ 'a/x.yaml': agent('mine') })).rejects.toThrow('someone else has just pushed')
  })

  it('can be previewed, with nothing written', async () => {
    const { bucket, write, read } = await stack()
    write({ ...SKILL, 'b/x.yaml': agent('unpushed') })
    bucket.writes()
    const preview = await previewPublish(bucket, catalog, await read(), ['a'])
    const desired = await preview.load({ accept: true })
    expect(namesIn(desired)).toEqual(['a:one', 'a:s', 'b:two'])
    expect(await preview.folder('a', desired.resources.get('prod/toy.skill/s').folder.hash)).toHaveLength(1)
    expect(bucket.writes()).toEqual([])
  })
})

describe('what is published', () => {
  const one = (more) => body({ kind: 'toy.agent', name: 'one', spec: {}, ...more })

  it('costs two lists and one check when nothing has changed', async () => {
    const { bucket, scan } = await stack()
    const first = await scan()
    bucket.calls.length = 0
    expect(await scan()).toBe(first)
    expect(bucket.calls).toEqual(['list accepted/', 'check config.json', 'list declared/'])
  })

  it.each([
    ['not JSON', '<html>hunter2', 'not as `driftwarden push` writes it'],
    ['in a newer format', { format: FORMAT + 1 }, 'a newer Driftwarden'],
    ['empty', body(), 'no longer declares anything'],
    ['above its limits', one({ policy: { mode: 'auto' } }), 'is limited to mode: manual'],
    ['a literal secret', one({ spec: { auth: { type: 'bearer', token: 'hunter2' } } }), 'write-only'],
    ['a placeholder that was never filled', one({ spec: { system: { file: '/etc/hostname' } } }), 'expected text'],
    ['an ungranted store', body({ kind: 'secret', name: 's', spec: { store: 'bundles/b/s' } }), 'is not granted'],
    [
      'a path for a hash',
      body({ kind: 'toy.skill', name: 's', spec: { content: { dir: 's', hash: '../b/x', manifest: 'name:' } } }),
      'no valid hash',
    ],
    ['nested without end', `{"format":1,"declarations":${'['.repeat(50_000)}${']'.repeat(50_000)}}`, 'nested over'],
    [
      "in another bundle's name",
      { ...body({ kind: 'toy.agent', name: 'two', spec: {} }), bundle: 'b' },
      'bundle a claims',
    ],
    ['gone', undefined, 'was pushed before, and is gone'],
  ])('keeps the last good revision when it is %s', async (_, planted, message) => {
    const { bucket, scan } = await stack()
    await scan()
    if (planted) bucket.plant('declared/a.json', planted)
    else bucket.objects.delete('declared/a.json')
    bucket.writes()
    const desired = await scan()
    expect(whyBroken(desired)).toEqual({ a: expect.stringContaining(message) })
    expect(whyBroken(desired).a).not.toContain('hunter2')
    expect(namesIn(desired)).toEqual(['a:one', 'b:two'])
    expect(bucket.writes()).toEqual([])
  })

  it('is empty for a bundle that was never pushed, and ignored for one that the config lacks', async () => {
    const { bucket, scan } = await stack({ 'a/x.yaml': '' })
    bucket.plant('declared/stranger.json', one())
    const desired = await scan()
    expect([whyBroken(desired), namesIn(desired)]).toEqual([{}, ['b:two']])
  })

  it('keeps the last good config when the new one names the environment', async () => {
    const { bucket, scan, state } = await stack()
    await scan()
    bucket.plant('config.json', { format: 1, config: { targets: { x: { platform: 'toy', token: { env: 'KEY' } } } } })
    expect((await scan()).configProblems).toMatchObject([{ file: 'config.json' }])
    expect([...(await state.config()).targets.keys()]).toEqual(['prod', 'fleet'])
  })

  it('refuses a folder that does not match its hash, until a push mends it', async () => {
    const { bucket, scan, state, push } = await stack(SKILL)
    const { hash } = (await scan()).resources.get('prod/toy.skill/s').folder
    bucket.plant(`folders/a/${hash}.json`, { format: 1, files: [{ path: 'SKILL.md', content: 'b3RoZXI=' }] })
    await expect(state.folder('a', hash)).rejects.toThrow('does not match its hash')
    expect(await push()).toEqual(['a'])
    expect(await state.folder('a', hash)).toHaveLength(1)
  })

  it('is read with neither the YAML parser nor the file reader', async () => {
    const options = { bundle: true, write: false, metafile: true, platform: 'node', format: 'esm' }
    const { metafile } = await build({ entryPoints: ['shared/declared/published.ts'], ...options })
    const inputs = Object.keys(metafile.inputs)
    expect(inputs).toContain('shared/declared/declared-store.ts')
    expect(inputs.filter((path) => /node_modules\/yaml|declared\/tree/.test(path))).toEqual([])
  })
})
