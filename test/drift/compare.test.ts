import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { withValue } from '../../shared/core/field-path.ts'
import { NO_VALUES } from '../../shared/core/value-digest.ts'
import { toChange } from '../../shared/drift/changes.ts'
import { compare } from '../../shared/drift/compare.ts'
import { isIgnored } from '../../shared/drift/ignore.ts'

const TRAITS = { servers: { keyedBy: ({ name }) => name }, hosts: { unordered: true }, seen_at: { volatile: true } }
const paths = (declared, live) => compare(TRAITS, declared, live).map(({ path }) => path)

describe('is no difference', () => {
  it.each([null, '', [], {}, { inner: null }])('%j against nothing', (empty) => {
    expect([paths({ field: empty }, {}), paths({}, { field: empty })]).toEqual([[], []])
  })

  it.each(['a\r\nb\r\n', 'a\rb\r', 'a\r\nb\n', '\ufeffa\r\nb\r\n'])('the line endings of %j', (live) => {
    const spec = (text) => ({ system: text, events: [{ text }], hosts: [text] })
    expect([paths(spec('a\nb\n'), spec(live)), paths(spec(live), spec('a\nb\n'))]).toEqual([[], []])
  })

  it('order in a keyed list or a set, and a volatile field', () => {
    const declared = { servers: [{ name: 'a' }, { name: 'b' }], hosts: ['x', 'y'], seen_at: 1 }
    expect(paths(declared, { servers: [{ name: 'b' }, { name: 'a' }], hosts: ['y', 'x'], seen_at: 2 })).toEqual([])
  })
})

describe('is a difference', () => {
  it.each([
    ['false against nothing', {}, { field: false }, ['field']],
    ['one more line ending', { field: 'a\n' }, { field: 'a\r\n\r\n' }, ['field']],
    ['a byte order mark in a name', { field: 'a' }, { field: '\ufeffa' }, ['field']],
    ['zero against nothing', {}, { field: 0 }, ['field']],
    ['a number against its text', { field: 1 }, { field: '1' }, ['field']],
    ['order in any other list', { ids: ['a', 'b'] }, { ids: ['b', 'a'] }, ['ids[0]', 'ids[1]']],
    ['an item where none was declared', {}, { servers: [{ name: 'a' }] }, ['servers[a]']],
    [
      'a second item with the same key',
      { servers: [{ name: 'a' }] },
      { servers: [{ name: 'a' }, { name: 'a' }] },
      ['servers[a#2]'],
    ],
    ['a key named __proto__', {}, JSON.parse('{"map":{"__proto__":"x"}}'), ['map.__proto__']],
    ['a key named constructor', { map: { constructor: 'x' } }, { map: {} }, ['map.constructor']],
  ])('%s', (_name, declared, live, expected) => {
    expect(paths(declared, live)).toEqual(expected)
  })
})

it('finds differences that, once put right, leave none', () => {
  const object = fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), fc.jsonValue({ maxDepth: 3 }))
  fc.assert(
    fc.property(object, object, (declared, live) => {
      const healed = compare({}, declared, live).reduce(
        (spec, { segments, declared }) => withValue({}, spec, segments, declared),
        live,
      )
      expect(compare({}, declared, healed)).toEqual([])
    }),
  )
})

it.each([
  ['metadata.team', ['metadata', 'team'], true],
  ['metadata', ['metadata', 'team'], true],
  ['metadata.team', ['metadata', 'teams'], false],
  ['metadata.cost_*', ['metadata', 'cost_center'], true],
  ['servers[*].url', ['servers', { item: 'a.b' }, 'url'], true],
  ['servers[a].url', ['servers', { item: 'a' }], false],
  ['servers[(a|b)]', ['servers', { item: 'a' }], false],
])('ignore %s covers %j: %s', (path, segments, expected) => {
  expect(isIgnored([path], {}, segments)).toBe(expected)
})

it('shows only the changed line of a live text with CRLF', () => {
  const [difference] = compare({}, { system: 'a\nb\n' }, { system: 'a\r\nc\r\n' })
  expect(toChange(difference, NO_VALUES)).toMatchObject({ declared: 'a\nb\n', live: 'a\nc\n' })
})

it('masks a credential field on both sides of a change', () => {
  const [difference] = compare({}, { body: { api_key: '${secret:KEY}' } }, { body: { api_key: 'pasted-by-hand' } })
  expect(toChange(difference, NO_VALUES)).toEqual({
    path: 'body.api_key',
    declared: '${secret:KEY}',
    live: '[redacted]',
  })
})
