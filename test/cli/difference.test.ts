import { describe, expect, it } from 'vitest'
import { render } from '../../cli/terminal/line.ts'
import { differenceLines } from '../../cli/views/difference.ts'

const shown = (before: unknown, after: unknown, full = false) =>
  differenceLines(before, after, full).map((line) => render(line))
const numbered = (count: number, word: string) =>
  Array.from({ length: count }, (_, index) => `${word} ${index}`).join('\n')

describe('a difference', () => {
  it('tells text from other values, and shows one side alone where the other has none', () => {
    expect(shown('1', 1)).toEqual(['- "1"', '+ 1'])
    expect(shown(null, { name: 'tracker' })).toEqual(['+ {"name":"tracker"}'])
  })

  it('shows only the neighbourhood of a changed line', () => {
    const text = numbered(100, 'line')
    expect(shown(text, text.replace('line 50', 'other'))).toEqual([
      '  line 48',
      '  line 49',
      '- line 50',
      '+ other',
      '  line 51',
      '  line 52',
    ])
  })

  it('makes a change of line endings visible', () => {
    expect(shown('a\nb', 'a\r\nb')).toEqual(['- a', '+ a\\u000d', '  b'])
    expect(shown('a\nb', 'a\nb\n')).toEqual(['  a', '  b', '+'])
  })

  it('keeps in view the place where two long lines part', () => {
    const [before, after] = shown(
      `${'x'.repeat(2000)}kind${'y'.repeat(2000)}`,
      `${'x'.repeat(2000)}rude${'y'.repeat(2000)}`,
    )
    expect([before, after]).toEqual([expect.stringMatching(/^- …x+kindy+…$/), expect.stringMatching(/^\+ …x+rudey+…$/)])
  })

  it('is capped unless it is asked for in full', () => {
    expect(shown(numbered(50, 'old'), numbered(50, 'new')).at(-1)).toBe('  … and 60 more lines (see --full)')
    expect(shown(numbered(50, 'old'), numbered(50, 'new'), true)).toHaveLength(100)
  })
})
