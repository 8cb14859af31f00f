import fc from 'fast-check'
import { expect, test } from 'vitest'
import { clip, plural, printable, someOf } from '../../shared/core/text.ts'

test('control characters, line breaks and direction marks are spelt out', () => {
  expect(printable('a\nb\r\u001b[2J\u009b\u202e\u2028\u2066')).toBe(
    'a\\nb\\u000d\\u001b[2J\\u009b\\u202e\\u2028\\u2066',
  )
})

test('ordinary text in any script is kept', () => {
  expect(printable('café 東京 مرحبا 👩‍💻')).toBe('café 東京 مرحبا 👩‍💻')
})

test('clipped text fits, keeps its start and is never cut inside a character', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), fc.integer({ min: 1, max: 12 }), (text, length) => {
      const clipped = clip(text, length)
      expect(clipped.length).toBeLessThanOrEqual(length)
      expect(clipped.isWellFormed()).toBe(true)
      expect(clipped === text).toBe(text.length <= length)
      expect(text.startsWith(clipped.replace(/…$/, ''))).toBe(true)
    }),
  )
})

test('counts read as a person would write them', () => {
  expect([0, 1, 1200].map((count) => plural(count, 'agent'))).toEqual(['0 agents', '1 agent', '1,200 agents'])
  expect(someOf(['a', 'b', 'c'])).toBe('a, b, c')
  expect(someOf(['a', 'b', 'c', 'd', 'e'])).toBe('a, b, c and 2 more')
})

test('invisible characters are spelt out as JSON escapes, and those of an emoji are kept', () => {
  const hidden = 'a\u200bb\u2060\ufeff\u00ad\u3164\u200d\u{e0041}\u{e0100}🏴\u{e0068}\u{e0069}\u{e007f}'
  expect(printable(hidden)).toMatch(/^[ -~🏴]+$/u)
  expect(JSON.parse(printable(JSON.stringify(hidden)))).toBe(hidden)
  const emoji = '👨‍👩‍👧 🏳️‍🌈 ❤️ 1️⃣ 👩🏽‍🚀 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}'
  expect(printable(emoji)).toBe(emoji)
})
