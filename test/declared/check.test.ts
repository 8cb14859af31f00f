import { describe, expect, it } from 'vitest'
import { readStackName } from '../../shared/declared/working-tree.ts'
import { agent, desiredOf, doc, namesIn, peerOf, problemsOf, project, TARGETS, twoBundles } from './rig.ts'

const configWith = (text) => ({ 'driftwarden.yaml': text })
const oneBundle = (keys, top = '') =>
  configWith(`${TARGETS}${top}\nbundles:\n  team: { path: declared, targets: [prod, fleet], ${keys} }`)

describe('driftwarden.yaml', () => {
  it('has its defaults filled, and each secret placed', async () => {
    const pem = '-----BEGIN CERTIFICATE-----\n'
    const { config } = await project({
      'ca.pem': pem,
      'driftwarden.yaml': `
        stack: live
        policy: { mode: auto, ignore: [a] }
        targets:
          prod: { platform: toy, token: { secret: key }, webhook_key: { secret: hook }, policy: { ignore: [b] } }
          slow: { platform: toy, token: { env: KEY }, timeout: 2m, concurrency: 2, ca: { file: ca.pem } }
        alerts: { ops: { type: webhook, url: u, key: { secret: key }, types: [rotation] } }
        http: { read_token: { secret: reader } }`,
    }).read()
    expect(config.targets.get('prod')).toMatchObject({
      concurrency: 10,
      timeoutMs: 30_000,
      policy: { mode: 'auto', ignore: ['a', 'b'] },
    })
    expect(config.targets.get('prod').settings).toEqual({ token: { secret: 'key' } })
    expect(config.targets.get('slow')).toMatchObject({ concurrency: 2, timeoutMs: 120_000, ca: pem })
    expect(config.alerts.get('ops')).toEqual({
      name: 'ops',
      type: 'webhook',
      settings: { url: 'u', key: { secret: 'key' } },
      minSeverity: 'low',
      types: ['rotation'],
    })
    expect(config.bundles.get('default')).toMatchObject({ path: 'declared', targets: ['prod', 'slow'] })
    expect(config.secrets.map(({ location }) => location)).toEqual([
      'config/targets/key',
      'config/alerts/key',
      'config/http/reader',
      'config/http/hook',
    ])
  })

  it('has its problems told together with those of the declarations', async () => {
    const config = `targets:
  prod: { platform: toi }
  slow: { platform: toy, timeout: 11m, concurency: 2 }
bundles:
  team: { path: declared, targets: [prd], uses: [nobody] }`
    expect(await problemsOf(agent('a', '{ modle: x }'), configWith(config))).toEqual([
      'driftwarden.yaml:2: targets.prod.platform: unknown value: did you mean toy?',
      'driftwarden.yaml:3: targets.slow.timeout: use between 1s and 10m',
      'driftwarden.yaml:3: targets.slow.concurency: unknown key: did you mean concurrency?',
      'driftwarden.yaml:5: bundles.team.targets[0]: there is no target prd: did you mean prod?',
      'driftwarden.yaml:5: bundles.team.uses[0]: there is no bundle nobody: use one of team',
      'declared/x.yaml:4: spec.modle: unknown key: did you mean model?',
    ])
  })

  it.each([
    [null, 'run `driftwarden init`'],
    ['# nothing\n', 'this is empty'],
    [`${TARGETS}---\n${TARGETS}`, ':5: a second document'],
  ])('is refused when it is %j', async (text, message) => {
    const tree = project()
    tree.write(configWith(text))
    expect(await tree.problems()).toEqual([expect.stringContaining(message)])
  })

  it('gives its stack name whatever else is wrong, but never a guess', async () => {
    const tree = project(configWith('stack: live\ntargets: 3'))
    expect(await readStackName(tree.dir)).toBe('live')
    tree.write(configWith('stack: "live'))
    await expect(readStackName(tree.dir)).rejects.toThrow('driftwarden.yaml:1')
    tree.write(configWith('# stack: live\ntargets: ['))
    expect(await readStackName(tree.dir)).toBeUndefined()
    tree.write(configWith(null))
    expect(await readStackName(tree.dir)).toBeUndefined()
  })
})

describe('validation', () => {
  it('tells every problem at once, at its line, with the nearest name', async () => {
    const yaml = `kind: toy.agnet
name: a
---
kind: toy.agent
name: b
model: x
spec:
  auth:
    type: bearer
    tokn: { secret: s }
  effort: { type: hihg }
  system: { var: promt }
---
kind: toy.agent
name: c
target: prd
---
kind: toy.agent
name: writer
policy:
  ignore:
    - metadata.x
    - metdata.y
spec:
  peers: [{ id: { ref: writr } }, { id: { ref: b } }]
`
    expect(await problemsOf(yaml, oneBundle('vars: { prompt: p }'))).toEqual([
      'declared/x.yaml:1: kind: there is no kind toy.agnet: did you mean toy.agent?',
      'declared/x.yaml:6: model: unknown key: put it under spec',
      'declared/x.yaml:10: spec.auth.tokn: unknown key: did you mean token?',
      'declared/x.yaml:11: spec.effort.type: unknown value: did you mean high?',
      'declared/x.yaml:12: spec.system: there is no var promt: did you mean prompt?',
      'declared/x.yaml:16: target: there is no target prd: did you mean prod?',
      'declared/x.yaml:23: policy.ignore[1]: a toy.agent compares no field metdata: did you mean metadata?',
      'declared/x.yaml:25: spec.peers: no toy.agent named writr is declared on prod: did you mean writer?',
    ])
  })

  it('names every branch of a union when none is near', async () => {
    expect(await problemsOf(agent('a', '{ effort: [3] }'))).toEqual([
      'declared/x.yaml:4: spec.effort: expected low, high or keys and values, but found a list',
    ])
  })

  it('needs a target of the right platform that the bundle may use', async () => {
    const config = `${TARGETS}  dev: { platform: toy }\n  other: { platform: toy }\nbundles: { t: { path: declared, targets: [prod, dev] } }`
    const yaml =
      agent('a') + agent('b', '{}', 'target: other') + agent('c', '{}', 'target: fleet') + doc('halos.token', 'd')
    expect(await problemsOf(yaml, configWith(config))).toEqual([
      expect.stringContaining('say which one: prod or dev'),
      expect.stringContaining('bundle t may not use other'),
      expect.stringContaining('fleet is a halos target'),
      expect.stringContaining('needs a halos target'),
    ])
  })
})

describe('policy', () => {
  it('is layered, with ignore lists added up', async () => {
    const config = `policy: { mode: observe, prune: true, ignore: [a] }
targets: { prod: { platform: toy, policy: { mode: manual, recreate: true, ignore: [b] } } }
bundles: { t: { path: declared, targets: [prod], policy: { mode: auto, ignore: [c] } } }`
    const { resources, secrets } = await desiredOf(
      agent('a', '{}', 'policy: { prune: false, ignore: [model] }') + doc('secret', 's'),
      configWith(config),
    )
    expect(resources.get('prod/toy.agent/a').policy).toEqual({
      mode: 'auto',
      prune: false,
      recreate: true,
      unmanaged: 'report',
      ignore: ['a', 'b', 'c', 'model'],
    })
    expect(secrets.get('t/secret/s').policy).toMatchObject({ mode: 'auto', prune: true, recreate: false })
  })

  const limited = oneBundle(
    'limits: { mode: manual, prune: true, recreate: false, halos_roles: [viewer] }',
    'policy: { mode: auto, prune: delete, recreate: true }',
  )

  it('is held to the limits where it is inherited', async () => {
    const { resources } = await desiredOf(
      agent('a') + doc('halos.token', 't', '{ role: viewer }', 'policy: { mode: observe }'),
      limited,
    )
    expect([...resources.values()].map(({ policy }) => policy)).toMatchObject([
      { mode: 'manual', prune: true, recreate: false },
      { mode: 'observe' },
    ])
  })

  it('is refused above the limits where it is written', async () => {
    const yaml =
      agent('a', '{}', 'policy: { mode: auto, prune: delete, recreate: true }') +
      doc('halos.token', 't', '{ role: admin }')
    expect((await problemsOf(yaml, limited)).map((problem) => problem.match(/limited to (.*);/)[1])).toEqual([
      'mode: manual',
      'prune: true',
      'recreate: false',
      'halos_roles: [viewer]',
    ])
  })
})

describe('secrets', () => {
  it('are declared, owned by a resource, or only named', async () => {
    const { secrets, resources } = await desiredOf(
      agent('a', '{ auth: { type: bearer, token: { secret: given, key: k } } }') +
        doc('secret', 'made', '{ every: 30d, issuer: { type: signed, key: { secret: signer } } }') +
        doc('halos.token', 'own', '{ role: viewer, version: 2, store: config/targets/halos }', 'moved_from: old'),
    )
    expect(Object.fromEntries(secrets)).toMatchObject({
      'default/secret/given': { implicit: true, location: 'bundles/default/given' },
      'default/secret/signer': { implicit: true },
      'default/secret/made': { every: '30d', origin: { issuer: 'signed', settings: { key: { secret: 'signer' } } } },
      'default/secret/own': {
        version: 2,
        location: 'config/targets/halos',
        owner: 'fleet/halos.token/own',
        movedFrom: 'default/secret/old',
      },
    })
    expect(secrets.get('default/secret/own').origin).toEqual({
      kind: 'halos.token',
      target: 'fleet',
      settings: { role: 'viewer' },
    })
    expect(resources.get('fleet/halos.token/own').spec).toEqual({ role: 'viewer' })
    expect(resources.get('prod/toy.agent/a').secrets).toMatchObject([
      { path: 'auth.token', address: 'default/secret/given', key: 'k' },
    ])
  })

  it('never cross bundles', async () => {
    const files = {
      'a/x.yaml': doc('secret', 's'),
      'b/x.yaml': agent('b', '{ auth: { type: bearer, token: { secret: s } } }'),
    }
    const { resources } = await desiredOf('', { ...files, ...configWith(twoBundles('', 'uses: [a]')) })
    expect(resources.get('prod/toy.agent/b').secrets[0].address).toBe('b/secret/s')
  })

  it.each([
    ['prod/team/key', '"prod/team/*"', undefined],
    ['prod/teamXkey', 'prod/team.key', 'is not granted'],
    ['x/prod/team/key', '"prod/team/*"', 'is not granted'],
    ['prod/team/../../internal/key', '"prod/team/*"', 'no empty, "." or ".." part'],
    ['internal/key', '"*"', "for Driftwarden's own keys"],
  ])('at %s, given the grant %s', async (store, glob, message) => {
    const problems = await problemsOf(doc('secret', 's', `{ store: ${store} }`), oneBundle(`secrets: [${glob}]`))
    expect(problems).toEqual(message ? [expect.stringContaining(message)] : [])
  })
})

describe('links', () => {
  const object = (name, spec) => doc('toy.object', name, spec)

  it('rewrite each ref to an address, and keep ids', async () => {
    const { resources } = await desiredOf(agent('a') + agent('b', '{ peers: [{ id: { ref: a } }, { id: raw }] }'))
    expect(resources.get('prod/toy.agent/b')).toMatchObject({
      spec: { peers: [{ id: { ref: 'prod/toy.agent/a' } }, { id: 'raw' }] },
      refs: [{ path: 'peers[prod/toy.agent/a].id', address: 'prod/toy.agent/a' }, { id: 'raw' }],
      dependsOn: ['prod/toy.agent/a'],
    })
  })

  it('make a mention depend on its claimant, even in a cycle', async () => {
    const { resources } = await desiredOf(
      object('a', '{ takes: x, shares: s, names: [y, nobody] }') +
        object('b', '{ takes: y, shares: s, names: [x, y] }'),
    )
    expect([...resources.values()].map(({ dependsOn }) => dependsOn)).toEqual([
      ['prod/toy.object/b'],
      ['prod/toy.object/a'],
    ])
  })

  it.each([
    ['an address', agent('a'), agent('a')],
    ['an id', agent('a', '{}', 'id: i'), agent('b', '{}', 'id: i')],
    ['a claim', object('a', '{ takes: x }'), object('b', '{ takes: x }')],
    ['a name that one shares', object('a', '{ shares: x }'), object('b', '{ takes: x }')],
    ['a former name', agent('a'), agent('b', '{}', 'moved_from: a')],
    ['one former name', agent('a', '{}', 'moved_from: c'), agent('b', '{}', 'moved_from: c')],
    ["a token's secret", doc('halos.token', 'a'), doc('secret', 'a')],
    [
      'a location to issue into',
      doc('secret', 'a', '{ issuer: { type: random } }'),
      doc('halos.token', 'b', '{ store: bundles/default/a }'),
    ],
  ])('refuse two claims to %s, naming both files', async (_, first, second) => {
    const [problem, ...others] = await problemsOf(first, { 'declared/y.yaml': second })
    expect(others).toEqual([])
    expect(
      problem
        .match(/declared\/\w.yaml:\d/g)
        .map((place) => place[9])
        .sort(),
    ).toEqual(['x', 'y'])
  })

  it.each([
    ['refs', agent('a', peerOf('b')) + agent('b', peerOf('a')), 'need each other in a cycle'],
    ['one ref', agent('a', peerOf('a')), 'needs itself'],
    ['issuers', doc('secret', 'a', '{ issuer: { type: signed, key: { secret: a } } }'), 'needs itself'],
  ])('refuse a cycle of %s', async (_, yaml, message) => {
    expect(await problemsOf(yaml)).toEqual([expect.stringContaining(message)])
  })

  it.each([
    ['a ref', agent('b', peerOf('a/shared'))],
    ['a bare ref', agent('b', peerOf('shared'))],
    ['a raw id', agent('b', '{ peers: [{ id: live-1 }] }')],
    ['a name', object('b', '{ names: [x] }')],
  ])('need `uses` for %s in another bundle', async (_, yaml) => {
    const files = { 'a/x.yaml': agent('shared', '{}', 'id: live-1') + object('o', '{ takes: x }'), 'b/x.yaml': yaml }
    expect(await problemsOf('', { ...files, ...configWith(twoBundles()) })).toEqual([
      expect.stringContaining('have a added to bundles.b.uses'),
    ])
    expect(await problemsOf('', { ...files, ...configWith(twoBundles('', 'uses: [a]')) })).toEqual([])
  })

  it('let two bundles share a folder, and leave a nested bundle its own', async () => {
    const config = `${TARGETS}  dev: { platform: toy }
bundles:
  dev: { path: declared, targets: [dev], vars: { m: small } }
  prod: { path: declared, targets: [prod], vars: { m: large } }
  inner: { path: declared/inner, targets: [prod] }`
    const desired = await desiredOf(agent('a', '{ model: { var: m } }'), {
      ...configWith(config),
      'declared/inner/x.yaml': agent('i'),
    })
    expect(namesIn(desired)).toEqual(['dev:a', 'inner:i', 'prod:a'])
    expect(['dev', 'prod'].map((target) => desired.resources.get(`${target}/toy.agent/a`).spec.model)).toEqual([
      'small',
      'large',
    ])
  })
})
