import { expect, test } from 'vitest'
import { duration, roughly, toMilliseconds } from '../../shared/core/duration.ts'

test.each([
  ['45s', 45_000],
  ['1h30m', 5_400_000],
  ['720h', 2_592_000_000],
  ['30d', 2_592_000_000],
  ['1d2h3m4s', 93_784_000],
  ['0s', 0],
])('%s is %d ms', (text, milliseconds) => {
  expect(toMilliseconds(duration.parse(text))).toBe(milliseconds)
})

test.each([30, '30', '', '1.5h', '-1h', '1 h', '1M', '500ms', '2w', '1h\n', '9999999d'])(
  '%j is refused with an example',
  (input) => expect(duration.safeParse(input).error.issues[0].message).toContain('such as 30d'),
)

test.each([
  [0, '0s'],
  [59_000, '59s'],
  [3_600_000, '1h'],
  [-3 * 86_400_000, '3d'],
])('%d ms is roughly %s', (milliseconds, text) => expect(roughly(milliseconds)).toBe(text))
