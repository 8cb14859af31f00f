import fc from 'fast-check'
import { expect, it } from 'vitest'
import { Secret } from '../../shared/core/secret.ts'
import { digestOf, ValueFinder } from '../../shared/core/value-digest.ts'

const KEY = new Secret('a key')
const finderOf = (values: string[], key = KEY) =>
  new ValueFinder(
    key,
    values.map((value) => ({ ...digestOf(KEY, value), secret: 's', version: value })),
  )

it('finds a value wherever it stands in any text', () => {
  const text = (minLength = 0) => fc.string({ minLength, maxLength: 60, unit: 'grapheme' })
  fc.assert(
    fc.property(text(), text(20), text(), (before, value, after) => {
      const finder = finderOf([value, 'another value that is nowhere'])
      expect(finder.find(before + value + after).map(({ version }) => version)).toContain(value)
      expect(finder.hide(before + value + after)).not.toContain(value)
    }),
  )
})

it('hides two values that overlap as one', () => {
  const finder = finderOf(['abcdefghijklmnopqrstu', 'klmnopqrstuvwxyz012345'])
  expect(finder.hide({ list: ['<abcdefghijklmnopqrstuvwxyz012345>', 7] })).toEqual({ list: ['<[redacted]>', 7] })
})

it('leaves text that only starts like a value, and finds nothing under another key', () => {
  const value = 'abcdefghijklmnopqrstuvwxyz'
  expect(finderOf([value]).find(`${value.slice(0, -1)}!`)).toEqual([])
  expect(finderOf([value], new Secret('another')).find(value)).toEqual([])
})
