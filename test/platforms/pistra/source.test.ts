import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import type { Sandbox } from '../../../sandbox/sandbox.ts'
import { pistra } from '../../../shared/platforms/pistra/platform.ts'
import { createWorld } from '../../support/world.ts'
import { faultsOf } from '../direct.ts'
import { describeKind } from '../kind-suite.ts'
import { deleteSource, documentOf, editSource, putSource, source } from './connect.ts'
import { blocks, names, spelt } from './specs.ts'

const DOCUMENT = `
credentials: [{ name: key, api_key: "\${secret:KEY}" }]
providers: [{ name: openai, credential: key, base_url: "https://api.example.com", timeout: 30s }]
budgets: [{ name: a, limit: 10 }, { name: b, limit: 20 }]
profiles: [{ name: team, models: [large, small] }]
access_rules: [{ name: staff, allow: staff }]
guardrails: { pii: { action: block }, injection: {} }
`
const editing = (edit: Parameters<typeof editSource>[2]) => (sandbox: Sandbox, id: string) =>
  editSource(sandbox, id, edit)
const objects = fc.uniqueArray(
  fc.tuple(names, blocks).map(([name, body]) => ({ name, ...body })),
  { selector: ({ name }) => name, maxLength: 3 },
)

describeKind({
  platform: pistra,
  kind: 'pistra.source',
  spec: { name: 'ours', document: DOCUMENT },
  tampers: [
    { path: 'name', title: 'deleted', type: 'missing', tamper: deleteSource },
    { path: 'document.budgets[b].limit', severity: 'low', tamper: editing(({ budgets }) => budgets[1].limit++) },
    { path: 'document.budgets[a]', severity: 'low', tamper: editing(({ budgets }) => budgets.shift()) },
    { path: 'document.profiles[team].models[0]', tamper: editing(({ profiles }) => profiles[0].models.reverse()) },
    {
      path: 'document.max_body_bytes',
      severity: 'low',
      tamper: editing((all) => Object.assign(all, { max_body_bytes: 1 })),
    },
    {
      path: 'document.providers[new]',
      severity: 'high',
      tamper: editing(({ providers }) => providers.push({ name: 'new' })),
    },
    {
      path: 'document.mcp[new]',
      severity: 'high',
      tamper: editing((all) => Object.assign(all, { mcp: [{ name: 'new' }] })),
    },
    {
      path: 'document.providers[openai].base_url',
      severity: 'high',
      tamper: editing(({ providers }) => Object.assign(providers[0], { base_url: 'https://other.example.com' })),
    },
    {
      path: 'document.providers[openai].timeout',
      severity: 'low',
      tamper: editing(({ providers }) => delete providers[0].timeout),
    },
    { path: 'document.access_rules[staff]', severity: 'high', tamper: editing((all) => delete all.access_rules) },
    { path: 'document.guardrails.pii.action', severity: 'high', tamper: editing((all) => delete all.guardrails) },
    {
      path: 'document.guardrails.injection',
      severity: 'high',
      tamper: editing(({ guardrails }) => delete guardrails.injection),
    },
  ],
  specs: fc.record({
    name: names,
    document: spelt(
      fc.record({ budgets: objects, mcp: objects, auth: blocks }, { requiredKeys: [], noNullPrototype: true }),
    ),
  }),
  varied: ['name', 'document'],
})

describe('a declared Pistra source', () => {
  const declaration = { kind: 'pistra.source', name: 'ours' }

  async function applied(policy = {}) {
    const world = await createWorld()
    await world.write('declared/ours.yaml', DOCUMENT)
    await world.declare([{ ...declaration, policy, spec: { document: { file: 'ours.yaml' } } }])
    await world.apply()
    return world
  }

  it('shows no finding for respelling, reordered objects or empty values, nor for what it holds', async () => {
    const world = await applied()
    await editSource(world.sandbox, 'ours', (all) => {
      all.budgets.reverse()
      Object.assign(all, { mcp: [], a2a: null })
      Object.assign(all.budgets[0], { tags: [] })
      all.guardrails.injection = null
    })
    expect((await world.scan()).findings).toEqual([])
  })

  it('keeps ignored fields and comments when it heals', async () => {
    const world = await applied({ ignore: ['document.budgets[a].limit'] })
    await putSource(world.sandbox, 'ours', `# Ask first\n${DOCUMENT.replace('10', '11').replace('20', '21')}`)
    await world.apply()
    expect(documentOf(world.sandbox, 'ours').budgets).toMatchObject([{ limit: 11 }, { limit: 20 }])
    expect(world.sandbox.pistra.document('ours')).toContain('# Ask first')
  })

  it('is blocked by another source that holds part of it', async () => {
    const world = await createWorld()
    await putSource(world.sandbox, 'theirs', { budgets: [{ name: 'b' }] })
    await world.declare([{ ...declaration, spec: { document: DOCUMENT } }])
    const { remaining } = await world.apply()
    const message = expect.stringContaining('budgets/b is in source theirs')
    expect(remaining).toContainEqual(expect.objectContaining({ type: 'blocked', message }))
    expect(world.writes()).toEqual([])
  })

  it('depends on the secrets and outside objects that it uses', () => {
    const spec = source.normalise({ document: `${DOCUMENT}default_provider: elsewhere` }, 'ours')
    expect(source.mentions?.(spec)).toEqual(['secret KEY', 'providers/elsewhere'])
  })

  it.each([
    ['', 'write a mapping'],
    ['budgets: [a', 'at line 1'],
    ['budgets: { a: 1 }', 'a list of objects, each with a name'],
    ['budgets: [{ name: a }, { name: a }]', 'budgets/a is defined twice'],
    ['guardrails: {}', 'empty or zero guardrails'],
    ['listeners: [a]', "node's own file"],
    ['auth:\n  tenant: 012345', 'number at line 2'],
    ['auth:\n  version: 1.10', 'number at line 2'],
  ])('is refused offline as %j', (document, advice) => {
    expect(faultsOf(source, { document })).toContain(advice)
  })

  it('reads the same with a byte-order mark and Windows line ends', () => {
    const saved = `\ufeff${DOCUMENT.trimStart().replaceAll('\n', '\r\n')}`
    expect(source.normalise({ document: saved }, 'a')).toEqual(source.normalise({ document: DOCUMENT }, 'a'))
  })

  it("is refused when the declaration's name cannot go in a route", () => {
    expect(faultsOf(source, { document: {} }, 'équipe')).toContain('set name in its spec')
  })
})
