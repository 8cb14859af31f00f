import fc from 'fast-check'
import { describe, expect, it } from 'vitest'
import { parseDocument, stringify } from 'yaml'
import { splice } from '../../shared/adoption/accept/splice.ts'
import { awkwardText, dataOf } from './arbitraries.ts'

function edited(text, after, json = false) {
  const document = parseDocument(text, { keepSourceTokens: true })
  return splice({ text, root: document.contents, json }, document.contents, document.toJS(), after)
}

const keys = fc.constantFrom('a', 'b', 'c', 'name')
const plain = dataOf(fc.constantFrom('x', 'y', 'one\ntwo\n', 'three\n\n', ''), keys)
const STYLES = {
  block: (data) => stringify(data),
  'block with CRLF': (data) => stringify(data).replaceAll('\n', '\r\n'),
  'unindented lists': (data) => stringify(data, { indentSeq: false, indent: 4 }),
  commented: (data) =>
    stringify(data, { blockQuote: false, doubleQuotedAsJSON: true }).replaceAll('\n', ' # beside\n      # beneath\n'),
  flow: (data) => stringify(data, { collectionStyle: 'flow', lineWidth: 30, doubleQuotedAsJSON: true }),
  JSON: (data) => JSON.stringify(data, null, 2),
  'JSON on one line': (data) => JSON.stringify(data),
}

describe('splicing', () => {
  it.each(Object.keys(STYLES))('makes any %s text mean any other data', (style) => {
    const json = style.startsWith('JSON')
    const property = fc.property(plain, fc.oneof(plain, dataOf(awkwardText, keys)), (before, after) => {
      const text = edited(STYLES[style]({ data: before, last: 1 }), { data: after, last: 1 }, json)
      const document = parseDocument(text)
      expect(document.errors, text).toEqual([])
      expect(json ? JSON.parse(text) : document.toJS(), text).toEqual({ data: after, last: 1 })
    })
    fc.assert(property, { seed: 2, numRuns: 250 })
  })

  it.each([
    ['a:   1   # why\nb: "x"\n', { a: 2, b: 'y' }, 'a:   2   # why\nb: "y"\n'],
    ['a: x # why\nb: 1\n', { a: 'one\ntwo\n', b: 1 }, 'a: | # why\n  one\n  two\nb: 1\n'],
    ['a: | # why\n  one\n\nb: 1\n', { a: 'x', b: 1 }, 'a: x # why\n\nb: 1\n'],
    ['a: 1\n# about b\nb: 2\nc: 3', { a: 1, c: 3, d: 4 }, 'a: 1\n# about b\nc: 3\nd: 4'],
    ['a: [x, y] # why\n', { a: ['y', 'z'] }, 'a: [y, z] # why\n'],
    ['a:\n- x # one\n- y # two\n', { a: ['y', 'z'] }, 'a:\n- y # two\n- z\n'],
    [
      'a:\n  - name: x\n    on: 1 # why\n',
      { a: [{ name: 'w' }, { name: 'x', on: 2 }] },
      'a:\n  - { name: w }\n  - name: x\n    on: 2 # why\n',
    ],
    ['a: { b: x }\n', { a: { b: 'y, z]' } }, 'a: { b: "y, z]" }\n'],
    ['a: [0]\n', { a: [{}, true] }, 'a: [ {}, true ]\n'],
    ['a:\nb: 1\n', { a: { c: 1, d: 2 }, b: 1 }, 'a:\n  c: 1\n  d: 2\nb: 1\n'],
  ])('changes only what differs in %j', (text, after, expected) => {
    expect(edited(text, after)).toBe(expected)
  })
})
