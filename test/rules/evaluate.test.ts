import { describe, expect, it } from 'vitest'
import { describeBreaches, findBreaches, withParts } from '../../shared/rules/evaluate.ts'
import { catalog } from '../../shared/wiring/catalog.ts'

const rule = (require: string, rest = {}) => ({ name: 'r', require, severity: 'high' as const, except: [], ...rest })

function subject(kindName: string, written: object, name = 'one') {
  const kind = catalog.kinds.get(kindName)
  const spec = kind.normalise(written, name)
  return { address: `prod/${kindName}/${name}`, kind, name, bundle: 'team', declared: true, spec }
}
const agent = (spec = {}, name?: string) => subject('claude.agent', { model: 'm', ...spec }, name)
const server = (url: string) => agent({ mcp_servers: [{ type: 'url', name: 's', url }] })
const object = (body: object) => subject('pistra.object', { source: 's', collection: 'budgets', body })

/** True, false, or the reason that it could not be evaluated. */
function answer(require: string, about, rest = {}) {
  const [breach] = findBreaches([rule(require, rest)], withParts(about)).get(about.address) ?? []
  return breach ? (breach.error ?? false) : true
}

describe('a rule sees', () => {
  it.each([
    ['who it is about', "[kind, name, target, bundle] == ['claude.agent', 'one', 'prod', 'team'] && declared", agent()],
    ['shorthand expanded, and defaults', "spec.model.id == 'm' && spec.model.speed == 'standard'", agent()],
    [
      'an absent list as empty',
      'spec.scope.units == []',
      subject('halos.token', { role: 'admin', scope: { rings: ['a'] } }),
    ],
    ['an absent map as empty', "!('owner' in spec.metadata)", { ...agent(), spec: {} }],
    ['null as absent', '!has(spec.system) && !has(spec.multiagent)', agent({ system: null, multiagent: null })],
    ['an optional field', "spec.?system.orValue('') == ''", agent()],
    ['a key named constructor', "spec.metadata.constructor == 'x'", agent({ metadata: { constructor: 'x' } })],
    ['whole numbers as such', 'spec.body.limit % 2 == 1 && spec.body.limit + 1 == 6', object({ limit: 5 })],
    ['fractions', 'spec.body.limit < 3 && spec.body.limit > 2.4', object({ limit: 2.5 })],
    [
      'a ref as its address',
      "spec.vault_id == 'prod/claude.vault/v'",
      subject('claude.credential', { vault_id: { ref: 'prod/claude.vault/v' }, auth: { type: 'static_bearer' } }),
    ],
    ['no write-only field', '!has(spec.value)', subject('pistra.secret', { value: { secret: 'key' } })],
    ['no credential in free-form data', "!spec.body.api_key.contains('hunter')", object({ api_key: 'hunter2' })],
  ])('%s', (_what, require, about) => {
    expect(answer(require, about)).toBe(true)
    expect(answer(`!(${require})`, about)).toBe(false)
  })
})

it.each([
  ['https://mcp.example.com/mcp', true],
  ['https://MCP.Example.COM.:8443/', true],
  ['https://mcp.example.com.evil.test/', false],
  ['https://mcp.example.com@evil.test/', false],
  ['https://evil.test/.example.com', false],
  ['https://evil.test#.example.com', false],
  ['https://notexample.com', false],
  ['mcp.example.com', 'not a URL at `host(s.url)`'],
])('host() of %s ends with .example.com: %s', (url, expected) => {
  expect(answer("spec.mcp_servers.all(s, host(s.url).endsWith('.example.com'))", server(url))).toBe(expected)
})

it.each([
  ["spec.sytem != ''", 'no such key at `sytem`'],
  ['spec.system', 'it gives neither true nor false'],
  ['spec.system > 1', 'wrong type at `spec.system > 1`'],
  ["spec.metadata[spec.system] == ''", 'no such key at `spec.metadata[spec.system]`'],
  ['name.matches(spec.system)', 'a function refused its argument'],
])('%s cannot be evaluated, does not pass, and quotes no value', (require, reason) => {
  expect(answer(require, agent({ system: 'private (' }))).toBe(reason)
})

it.each([
  [{ kinds: ['claude.vault'] }, true],
  [{ kinds: ['claude.vault', 'claude.agent'] }, false],
  [{ except: ['prod'] }, true],
  [{ except: ['prod/claude.agent'] }, true],
  [{ except: ['prod/claude.agent/one'] }, true],
  [{ except: ['prod/claude.agent/on', 'staging'] }, false],
])('with %j, an agent is let off: %s', (keys, expected) => {
  expect(answer('false', agent(), keys)).toBe(expected)
})

it('holds the objects and fields of a whole Pistra source to the rules of their kinds', () => {
  const document = {
    budgets: [
      { name: 'small', limit: 1 },
      { name: 'big', limit: 9 },
    ],
    max_body_bytes: 9,
  }
  const source = subject('pistra.source', { document })
  const rules = [
    rule('spec.body.limit < 5', { name: 'cheap', kinds: ['pistra.object'] }),
    rule('spec.value < 5', { name: 'short', kinds: ['pistra.field'], message: 'Lower it' }),
  ]
  expect(describeBreaches('It', findBreaches(rules, withParts(source)).get(source.address))).toBe(
    'It breaks the rule cheap, in its pistra.object big. It breaks the rule short, in its pistra.field max_body_bytes: Lower it.',
  )
})

describe('what would run away', () => {
  it.each([
    "spec.system.matches('^(a+)+$')",
    "[spec.system].exists(s, s.matches('^(a+)+$'))",
    "cel.bind(s, spec.system, s.matches('^(a+)+' + '$'))",
    "[1].map(n, spec.system.matches('^(a+)+$'))[0]",
  ])('%s is answered, since it does not backtrack', (require) => {
    expect(answer(require, agent({ system: `${'a'.repeat(60)}!` }))).toBe(false)
    expect(answer(require, agent({ system: 'aaa' }))).toBe(true)
  })

  it('a loop is stopped, is soon given up, and leaves other checks their answers', () => {
    const loop = rule('spec.body.n.all(a, spec.body.n.all(b, spec.body.n.all(c, a + b + c > 0)))', { name: 'loop' })
    const sized = (length: number, index: number) => ({ ...object({ n: Array(length).fill(1) }), address: `${index}` })
    const breaches = findBreaches([loop, rule('size(spec.body.n) > 1')], [2, 3000, 1, 3000, 3000, 2].map(sized))
    const [slow, short] = ['loop: it takes too long', 'r: undefined']
    expect(
      [...breaches].map(([address, found]) => [address, ...found.map((one) => `${one.rule.name}: ${one.error}`)]),
    ).toEqual([
      ['1', slow],
      ['2', short],
      ['3', slow],
      ['4', slow],
      ['5', slow],
    ])
  })
})
