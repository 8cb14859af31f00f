import fc from 'fast-check'
import { expect, test } from 'vitest'
import { align } from '../../shared/core/align.ts'
import { hunksBetween, reversed } from '../../shared/core/hunks.ts'

const lines = fc.array(fc.constantFrom('a', 'b', 'c', '-d', '+e', ' ', 'f', 'g'), {
  minLength: 1,
  maxLength: 40,
  size: 'max',
})
const SEEDED = { seed: 16, numRuns: 200 }

function patched(before: string[], hunks) {
  const after = [...before]
  for (const { live_line, lines } of hunks) {
    const side = (other: string) => lines.filter((line) => line[0] !== other).map((line) => line.slice(1))
    expect(after.splice(live_line - 1, side('+').length, ...side('-'))).toEqual(side('+'))
  }
  return after
}

test('hunks turn the declared text into the live one, and reversed they turn it back', () => {
  fc.assert(
    fc.property(lines, lines, (before, after) => {
      const change = { path: 'system', declared: before.join('\n'), live: after.join('\n') }
      expect(patched(before, hunksBetween(change.declared, change.live))).toEqual(after)
      expect(patched(after, reversed(change).hunks)).toEqual(before)
    }),
    SEEDED,
  )
})

test('an alignment that gives up loses nothing', () => {
  fc.assert(
    fc.property(lines, lines, (before, after) => {
      const stretches = align(before, after, 2)
      expect(stretches.flatMap((stretch) => stretch.before)).toEqual(before)
      expect(stretches.flatMap((stretch) => stretch.after)).toEqual(after)
    }),
    SEEDED,
  )
})

test('no untouched line shows as changed among thousands of edits', () => {
  const text = Array.from({ length: 10_000 }, (_, at) => `rule ${at}`).join('\n')
  const added = hunksBetween(text, text.replace(/[05]$/gm, '$&!')).flatMap(({ lines }) =>
    lines.filter((line) => line[0] === '+'),
  )
  expect(added).toHaveLength(2000)
})
