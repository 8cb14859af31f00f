import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fieldsWith, formatPath, itemsByKey, patternOf, valueAt, withValue } from '../../shared/core/field-path.ts'

const byName = { keyedBy: (item) => item.name }
const traits = {
  tools: { ...byName, implied: (name) => ({ name, enabled: true }) },
  'tools[].token': { secret: 'repeatable' },
  'auth.refresh.token': { secret: 'once' },
}
const spec = { tools: [{ name: 'bash', token: 'a' }, { name: 'read' }], order: ['x', 'y'] }
const inTool = (name, field) => ['tools', { item: name }, field]

test('a path names its items, and its pattern does not', () => {
  expect(formatPath(inTool('bash', 'enabled'))).toBe('tools[bash].enabled')
  expect(patternOf(inTool('bash', 'enabled'))).toBe('tools[].enabled')
})

test('no item hides behind another, whatever their keys', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom('a', 'a#2', 'a#3', 'b')), (names) => {
      const list = names.map((name) => ({ name }))
      expect([...itemsByKey(list, byName).values()]).toEqual(list)
    }),
  )
  expect([...itemsByKey(Array(3).fill({ name: 'a' }), byName).keys()]).toEqual(['a', 'a#2', 'a#3'])
})

test('fields are found where their parent exists, set or not', () => {
  const fields = fieldsWith(traits, spec, (trait) => trait.secret)
  expect(fields.map(({ path, value }) => [path, value])).toEqual([
    ['tools[bash].token', 'a'],
    ['tools[read].token', undefined],
  ])
})

test('a value is read by key or by index, and never from a prototype', () => {
  expect(valueAt(traits, spec, inTool('bash', 'token'))).toBe('a')
  expect(valueAt(traits, spec, ['order', { item: '1' }])).toBe('y')
  expect(valueAt(traits, spec, inTool('edit', 'token'))).toBeUndefined()
  expect(valueAt(traits, spec, ['constructor'])).toBeUndefined()
})

test('a write changes one value of a copy', () => {
  const before = structuredClone(spec)
  expect(withValue(traits, spec, inTool('bash', 'token'), 'b')).toEqual({
    ...spec,
    tools: [{ name: 'bash', token: 'b' }, { name: 'read' }],
  })
  expect(spec).toEqual(before)
})

test('a write into an item that was left out starts from what that implies', () => {
  expect(withValue(traits, {}, inTool('edit', 'token'), 'c')).toEqual({
    tools: [{ name: 'edit', enabled: true, token: 'c' }],
  })
})

test('writing undefined removes a field or an item', () => {
  expect(withValue(traits, spec, ['tools', { item: 'bash' }], undefined).tools).toEqual([{ name: 'read' }])
  expect(withValue(traits, spec, ['order'], undefined)).toStrictEqual({ tools: spec.tools })
})

test.each([[['auth', 'refresh', 'token']], [['order', { item: '7' }, 'name']], [['servers', { item: 'a' }, 'url']]])(
  'removing what is not there changes nothing: %j',
  (segments) => expect(withValue(traits, spec, segments, undefined)).toStrictEqual(spec),
)

test('a write under __proto__ is only data', () => {
  expect(JSON.stringify(withValue({}, {}, ['__proto__', 'admin'], true))).toBe('{"__proto__":{"admin":true}}')
  expect({}.admin).toBeUndefined()
})
