import { describe, expect, it } from 'vitest'
import { formatProblem } from '../../shared/core/errors.ts'
import { readProject } from '../../shared/declared/working-tree.ts'
import { isIgnored } from '../../shared/drift/ignore.ts'
import { catalog } from '../../shared/wiring/catalog.ts'
import { agent, read, tamper } from '../support/declarations.ts'
import { appliedWorld, createWorld } from '../support/world.ts'

const { traits } = catalog.kinds.get('claude.agent')

const OWNER = ['metadata', 'acme.io/owner']
const BASH = ['tools', { item: 'agent_toolset_20260401' }, 'configs', { item: 'bash' }, 'enabled']
const URL_OF_DOCS = ['mcp_servers', { item: 'docs' }, 'url']

const SPELLINGS = [
  ...[
    'metadata.acme.io/owner',
    'metadata["acme.io/owner"]',
    "metadata['acme.io/owner']",
    'metadata[ "acme.io/owner" ]',
    'metadata[acme.io/owner]',
    'metadata."acme.io/owner"',
    "metadata.'acme.io/owner'",
    'metadata.acme\\.io/owner',
    'metadata["acme.io/*"]',
    'metadata[*]',
    '.metadata.["acme.io/owner"]',
    '$.metadata.acme.io/owner',
    "$['metadata']['acme.io/owner']",
    'spec.metadata["acme.io/owner"]',
    '.spec.metadata',
    '/metadata/acme.io~1owner',
    '/spec/metadata/acme.io/owner',
  ].map((path) => [path, OWNER]),
  ...[
    'tools[bash].enabled',
    'tools.bash',
    'tools.bash.enabled',
    'tools["bash"].enabled',
    'tools[*]["enabled"]',
    'tools[].enabled',
    'tools.*.enabled',
    '/tools/bash/enabled',
    'tools.agent_toolset_20260401.configs.bash',
  ].map((path) => [path, BASH]),
  ['mcp_servers.*.url', URL_OF_DOCS],
]

async function warningsOf(docs: object[], config = {}) {
  const world = await createWorld({ config })
  await world.declare(docs)
  const { desired, problems } = await readProject(world.dir, catalog)
  expect(problems).toEqual([])
  return desired.warnings.map(formatProblem)
}

describe('an ignore path', () => {
  it.each(SPELLINGS)('may be spelt %s', (path, segments) => {
    expect(isIgnored([path], traits, segments)).toBe(true)
  })

  it.each([
    ['metadata["acme.io"]', OWNER, 'a quoted key is a whole key'],
    ['metadata["acme.io/own"]', OWNER, 'a key is not matched by its start'],
    ['tools.bash', ['tools', { item: 'bash.x' }], 'nor is an item'],
    ['tools.bash.enabled', ['tools', { item: 'bash' }], 'a path covers nothing above it'],
    ['mcp_servers.*.url', ['mcp_servers', { item: 'x.url' }], 'a new item cannot hide behind its name'],
    ['*.url', URL_OF_DOCS, 'a wildcard stays out of lists'],
    ['*.name', ['tools', { item: 'name' }], 'a dot after a wildcard means a key'],
    ['*[bash]', ['metadata', 'bash'], 'brackets after a wildcard mean an item'],
  ])('%s does not cover %j: %s', (path, segments) => {
    expect(isIgnored([path], traits, segments)).toBe(false)
  })

  it('keeps its key through a heal of another field', async () => {
    const policy = { mode: 'auto', ignore: ['metadata["acme.io/owner"]'] }
    const world = await appliedWorld([agent('a', { metadata: { team: 'ours' } }, { policy })])
    await tamper(world, 'agent', 'a', { version: 1, metadata: { team: 'theirs', 'acme.io/owner': 'ann' } })
    expect((await world.scan()).remaining).toEqual([])
    expect((await read(world, 'agent', 'a')).metadata).toMatchObject({ team: 'ours', 'acme.io/owner': 'ann' })
  })
})

describe('a warning about an ignore path', () => {
  it('is not given where a field can match', async () => {
    const ignore = [...SPELLINGS.map(([path]) => path), 'model.eff*', 'tools[mine].input_schema.properties.a[0]']
    const shared = ['*.type', 'config.networking', 'body.limits[0].max', 'initial_events[0].content', 'version']
    expect(await warningsOf([agent('a', {}, { policy: { ignore } })], { policy: { ignore: shared } })).toEqual([])
  })

  it.each([
    ['model.efort', 'did you mean effort?'],
    ['tools[bash].enabeld', 'did you mean enabled?'],
    ['system.text', 'system is compared as a whole'],
    ['metadata["a"].b', 'is compared as a whole'],
    ['tools[web_fetch].allowed_domains[0]', 'is compared as a whole'],
    ['tools[0].enabled', "put an item's name or id in the brackets"],
    ['tools[name=bash]', "put an item's name or id in the brackets"],
    ['mcp_servers.url', 'write mcp_servers[*].url'],
    ['metadata["a', 'write a path such as'],
  ])('says what is wrong with %s', async (path, advice) => {
    const warnings = await warningsOf([agent('a', {}, { policy: { ignore: ['system', path] } })])
    expect(warnings).toEqual([
      expect.stringMatching(/^declared\/main.yaml:\d+: policy.ignore\[1\]: this matches no field/),
    ])
    expect(warnings[0]).toContain(advice)
  })

  it('is given in driftwarden.yaml where no kind that the level reaches can match', async () => {
    const warnings = await warningsOf([agent('a')], {
      targets: { prod: { policy: { ignore: ['system', 'body'] } } },
      policy: { ignore: ['body', 'metdata.owner'] },
      bundles: { app: { path: 'declared', targets: ['prod'], policy: { ignore: ['schedule', 'initial_events[a]'] } } },
    })
    expect(warnings).toEqual([
      expect.stringMatching(
        /^driftwarden.yaml:\d+: targets.prod.policy.ignore\[1\]: this matches no field of any kind/,
      ),
      expect.stringMatching(/: policy.ignore\[1\]: .* did you mean metadata\?/),
      expect.stringMatching(/: bundles.app.policy.ignore\[1\]: .* position/),
    ])
  })
})
