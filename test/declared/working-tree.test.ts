import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest'
import { FORMAT } from '../../shared/core/format.ts'
import { agent, catalog, doc, namesIn, peerOf, project, TARGETS, twoBundles, whyBroken } from './rig.ts'

afterEach(() => vi.useRealTimers())

async function scanned(files) {
  const tree = project(files)
  expect(whyBroken(await tree.scan())).toEqual({})
  return tree
}

describe('the last good revision', () => {
  it.each([
    ['one bad file', { 'a/bad.yaml': '{', 'a/x.yaml': agent('new') }, 'a/bad.yaml:1'],
    ['an emptied file', { 'a/x.yaml': '' }, 'no longer declares anything'],
    ['a vanished folder', { a: null }, 'does not exist'],
  ])('stays in force for %s, and other bundles go on', async (_, change, message) => {
    const tree = await scanned({ 'driftwarden.yaml': twoBundles(), 'a/x.yaml': agent('one'), 'b/x.yaml': agent('two') })
    for (const files of [{ ...change, 'b/x.yaml': agent('three') }, {}]) {
      const desired = await tree.scan(files)
      expect(whyBroken(desired)).toEqual({ a: expect.stringContaining(message) })
      expect(namesIn(desired)).toEqual(['a:one', 'b:three'])
    }
  })

  it.each([
    ['a bad edit', { 'declared/x.yaml': agent('one', '{ modle: m }') }],
    ['a bad file beside the same declarations', { 'declared/bad.yaml': '{' }],
  ])('stays in force for %s in a process that runs on, which does not fetch it again', async (_, change) => {
    const tree = await scanned({ 'declared/x.yaml': agent('one', '{ model: first }') })
    const store = tree.open()
    const load = (files) => {
      tree.write(files)
      return store.load({ accept: true })
    }
    await load({})
    await load({ 'declared/x.yaml': agent('one', '{ model: second }') })
    tree.bucket.calls.length = 0
    for (const files of [change, {}]) {
      const { resources, broken } = await load(files)
      expect([[...resources.values()].map(({ spec }) => spec), broken.size]).toEqual([[{ model: 'second' }], 1])
    }
    expect(tree.bucket.calls.filter((call) => !call.startsWith('list'))).toEqual([])

    tree.bucket.plant('accepted/bundles/default.json', { format: FORMAT + 1 })
    await expect(load({})).rejects.toThrow('a newer Driftwarden wrote this')
  })

  it('gives way to an empty bundle that is meant, for good', async () => {
    const tree = await scanned({ 'declared/x.yaml': agent('one') })
    expect(namesIn(await tree.scan({ declared: null }))).toEqual(['default:one'])
    for (const desired of [await tree.scan({}, { allowEmpty: true }), await tree.scan()]) {
      expect([namesIn(desired), whyBroken(desired)]).toEqual([[], {}])
    }
  })

  it('keeps the contents of its folders', async () => {
    const tree = await scanned({
      'declared/x.yaml': doc('toy.skill', 's', '{ content: { dir: s } }'),
      'declared/s/SKILL.md': 'name: s',
    })
    const { folder } = (await tree.scan({ 'declared/s': null })).resources.get('prod/toy.skill/s')
    expect(await tree.open().folder('default', folder.hash)).toEqual([
      { path: 'SKILL.md', content: Buffer.from('name: s') },
    ])
  })

  it('of the config stays in force with its vars, while the bundles go on', async () => {
    const tree = await scanned({
      'driftwarden.yaml': twoBundles('vars: { m: 1.10 }'),
      'a/x.yaml': agent('one'),
      'b/x.yaml': '',
    })
    const desired = await tree.scan({
      'driftwarden.yaml': 'targets: [',
      'a/x.yaml': agent('two', '{ model: { var: m } }'),
    })
    expect(desired.configProblems).toMatchObject([{ file: 'driftwarden.yaml', line: 1 }])
    expect(desired.resources.get('prod/toy.agent/two').spec).toEqual({ model: '1.10' })
    expect([...(await tree.open().config()).targets.keys()]).toEqual(['prod', 'fleet'])
  })

  it('of the config is needed, if the config is broken', async () => {
    const state = project({ 'driftwarden.yaml': 'targets: [' }).open()
    await expect(state.load()).rejects.toMatchObject({ name: 'InvalidFiles' })
    await expect(state.config()).rejects.toMatchObject({ name: 'InvalidFiles' })
  })

  it('is held to a config that has since withdrawn a grant', async () => {
    const yaml =
      agent('auto', '{}', 'policy: { mode: auto }') +
      doc('secret', 's', '{ store: outside/s }') +
      agent('consumer', '{ auth: { type: bearer, token: { secret: s } } }') +
      agent('dependent', peerOf('consumer'))
    const tree = await scanned({
      'driftwarden.yaml': twoBundles('secrets: ["outside/*"]'),
      'a/x.yaml': yaml,
      'b/x.yaml': '',
    })
    const desired = await tree.scan({ 'driftwarden.yaml': twoBundles('limits: { mode: manual }') })
    expect([...desired.broken.keys()]).toEqual(['a'])
    expect([...desired.resources.values()]).toMatchObject([{ name: 'auto', policy: { mode: 'manual' } }])
    expect(desired.secrets.size).toBe(0)
  })

  it('in a newer format is refused, untouched', async () => {
    const tree = await scanned({ 'declared/x.yaml': agent('one') })
    tree.bucket.plant('accepted/bundles/default.json', { format: FORMAT + 1 })
    await expect(tree.scan()).rejects.toThrow('a newer Driftwarden wrote this')
    expect(tree.bucket.json('accepted/bundles/default.json')).toEqual({ format: FORMAT + 1 })
  })

  it('is not put back by a slow reader', async () => {
    const tree = await scanned({ 'declared/x.yaml': agent('one') })
    const put = tree.bucket.put
    tree.bucket.put = async (...write) => {
      tree.bucket.put = put
      await tree.scan({ 'declared/x.yaml': agent('three') })
      return tree.bucket.put(...write)
    }
    await tree.scan({ 'declared/x.yaml': agent('two') })
    expect(namesIn(await tree.scan({ 'declared/x.yaml': '{' }))).toEqual(['default:three'])
  })
})

it('loads at once check a large bundle once between them', async () => {
  const names = Array.from({ length: 50 }, (_, index) => `agent-${index}`)
  const declared = project({ 'declared/x.yaml': names.map((name) => agent(name)).join('') }).open()
  const normalise = vi.spyOn(catalog.kinds.get('toy.agent'), 'normalise')
  onTestFinished(() => normalise.mockRestore())
  const [first, second] = await Promise.all([declared.load(), declared.load()])
  expect(second).toBe(first)
  expect(normalise).toHaveBeenCalledTimes(names.length)
})

describe('between bundles', () => {
  const sharing = () =>
    scanned({
      'driftwarden.yaml': twoBundles('', 'uses: [a]'),
      'a/x.yaml': agent('base') + agent('other'),
      'b/x.yaml': agent('user', peerOf('a/base')),
    })

  it.each([
    ['a', 'b/x.yaml', agent('user')],
    ['b', 'a/x.yaml', agent('other')],
    ['b', 'a/x.yaml', agent('thief', '{}', 'moved_from: other')],
  ])('the earlier owner keeps what %s takes', async (taker, ownersFile, yaml) => {
    const desired = await (await sharing()).scan({ [`${taker}/y.yaml`]: yaml })
    expect(whyBroken(desired)).toEqual({ [taker]: expect.stringMatching(`^${taker}/y.yaml:.*${ownersFile}:`) })
    expect(namesIn(desired)).toEqual(['a:base', 'a:other', 'b:user'])
  })

  it('both are refused when neither had it', async () => {
    const desired = await (await sharing()).scan({ 'a/y.yaml': agent('new'), 'b/y.yaml': agent('new') })
    expect([[...desired.broken.keys()].sort(), namesIn(desired)]).toEqual([
      ['a', 'b'],
      ['a:base', 'a:other', 'b:user'],
    ])
  })

  it('a claim that is refused anyway holds nobody up', async () => {
    const desired = await (await sharing()).scan({
      'a/y.yaml': agent('new', peerOf('nobody')),
      'b/y.yaml': agent('new'),
    })
    expect([[...desired.broken.keys()], namesIn(desired)]).toEqual([['a'], ['a:base', 'a:other', 'b:new', 'b:user']])
  })

  it('a resource can be handed over in one change', async () => {
    const desired = await (await sharing()).scan({ 'a/x.yaml': agent('base'), 'b/y.yaml': agent('other') })
    expect([whyBroken(desired), namesIn(desired)]).toEqual([{}, ['a:base', 'b:other', 'b:user']])
  })

  it('a broken bundle does not break those that use it', async () => {
    const desired = await (await sharing()).scan({ 'a/x.yaml': '{', 'b/y.yaml': agent('more', peerOf('a/other')) })
    expect([[...desired.broken.keys()], namesIn(desired)]).toEqual([['a'], ['a:base', 'a:other', 'b:more', 'b:user']])
  })

  it.each([
    ['removes', agent('other')],
    ['renames', agent('renamed', '{}', 'moved_from: base')],
  ])('the one that %s what another uses is refused, until that lets go', async (_, yaml) => {
    const tree = await sharing()
    expect(whyBroken(await tree.scan({ 'a/x.yaml': yaml }))).toEqual({
      a: expect.stringContaining('is named by bundle b (b/x.yaml:'),
    })
    expect(whyBroken(await tree.scan({ 'b/x.yaml': agent('user') }))).toEqual({})
  })

  it('the one that takes a name that another has been using is refused', async () => {
    const tree = await scanned({
      'driftwarden.yaml': twoBundles(),
      'a/x.yaml': '',
      'b/x.yaml': doc('toy.object', 'b', '{ names: [x] }'),
    })
    const desired = await tree.scan({ 'a/x.yaml': doc('toy.object', 'a', '{ takes: x }') })
    expect(whyBroken(desired)).toEqual({ a: expect.stringContaining('have a added to bundles.b.uses') })
  })

  it('the one that closes a cycle is refused', async () => {
    const tree = await sharing()
    const desired = await tree.scan({
      'driftwarden.yaml': twoBundles('uses: [b]', 'uses: [a]'),
      'a/x.yaml': agent('base', peerOf('b/user')),
    })
    expect(whyBroken(desired)).toEqual({ a: expect.stringContaining('in a cycle') })
  })

  it('a bundle that leaves the config leaves the desired state, and has no claim when it returns', async () => {
    const tree = await scanned({ 'driftwarden.yaml': twoBundles(), 'a/x.yaml': agent('one'), 'b/x.yaml': '' })
    const onlyB = `${TARGETS}bundles: { b: { path: b, targets: [prod] } }`
    expect(namesIn(await tree.scan({ 'driftwarden.yaml': onlyB, 'b/x.yaml': agent('one') }))).toEqual(['b:one'])
    const desired = await tree.scan({ 'driftwarden.yaml': twoBundles() })
    expect([[...desired.broken.keys()], namesIn(desired)]).toEqual([['a'], ['b:one']])
  })
})

describe('a repeat load', () => {
  const cached = ({ dir }) => {
    const folder = join(dir, '.driftwarden/cache')
    return readdirSync(folder)
      .map((name) => readFileSync(join(folder, name), 'utf8'))
      .join()
  }

  it('gives the same object, and writes only what is new and accepted', async () => {
    const tree = project({ 'declared/x.yaml': agent('one') })
    const state = tree.open()
    const first = await state.load()
    expect(tree.bucket.writes()).toEqual([])
    expect(await state.load({ accept: true })).toBe(first)
    expect(tree.bucket.writes()).toEqual(['put accepted/config.json', 'put accepted/bundles/default.json'])
    expect(await state.load({ accept: true })).toBe(first)
    expect(await tree.scan()).toEqual(first)
    expect(tree.bucket.writes()).toEqual([])
  })

  it.each([0, 60_000])('sees every change to files that are %d ms old', async (age) => {
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + age })
    const tree = project({ 'declared/x.yaml': agent('one', '{ system: { file: p.md } }'), 'declared/p.md': 'a' })
    const state = tree.open()
    const after = async (files) => {
      // Old files differ from new ones in their times.
      if (age) await new Promise((resolve) => setTimeout(resolve, 20))
      tree.write(files)
      return state.load()
    }
    await after({})
    expect((await after({ 'declared/p.md': 'b' })).resources.get('prod/toy.agent/one').spec.system).toBe('b')
    expect(namesIn(await after({ 'declared/deep/y.yaml': agent('two') }))).toHaveLength(2)
    expect(namesIn(await after({ 'declared/deep/y.yaml': null }))).toHaveLength(1)
    expect([...(await after({ 'driftwarden.yaml': TARGETS.replace('prod', 'live') })).resources.keys()]).toEqual([
      'live/toy.agent/one',
    ])
  })

  it('takes nothing from the cache that has changed since', async () => {
    const hashOf = ({ resources }) => resources.get('prod/toy.agent/one').hash
    const tree = project({
      'driftwarden.yaml': twoBundles('vars: { n: 1 }'),
      'a/x.yaml': agent('one', '{ limit: { var: n } }'),
      'b/x.yaml': '',
    })
    const first = hashOf(await tree.scan())
    expect(hashOf(await tree.scan({ 'driftwarden.yaml': twoBundles('vars: { n: 2 }') }))).not.toBe(first)
    expect(whyBroken(await tree.scan({ 'driftwarden.yaml': twoBundles('vars: { n: many }') })).a).toContain(
      'expected a number',
    )
  })

  it('keeps no file that has a problem, or that is gone', async () => {
    const tree = project({
      'declared/x.yaml': agent('sound'),
      'declared/y.yaml': agent('b', '{ auth: { type: bearer, token: hunter2 } }'),
    })
    await tree.scan()
    await tree.scan({ 'driftwarden.yaml': TARGETS.replace('toy', 'toy, token: hunter2') })
    expect(cached(tree)).toContain('sound')
    expect(cached(tree) + [...tree.bucket.objects.values()].map(({ body }) => body).join()).not.toContain('hunter2')
    await tree.scan({ 'declared/x.yaml': null })
    expect(cached(tree)).not.toContain('sound')
  })

  it('does without a damaged cache', async () => {
    const tree = await scanned({ 'declared/x.yaml': agent('one') })
    const damage = { '.driftwarden/cache/parsed.json': '{"bui', '.driftwarden/cache/checked.json': '[]' }
    expect(namesIn(await tree.scan(damage))).toEqual(['default:one'])
  })
})
