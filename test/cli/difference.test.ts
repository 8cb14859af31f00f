import { describe, expect, it } from 'vitest'
import { render } from '../../cli/terminal/line.ts'
import { changesLines, differenceLines } from '../../cli/views/difference.ts'

const shown = (declared: unknown, live: unknown, full = false) =>
  differenceLines({ path: 'system', declared, live }, full).map((line) => render(line))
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
      '  … line 49',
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

  it('keeps in view every place where two long lines part, or says how much is left', () => {
    const line = numbered(900, 'word').replaceAll('\n', ' ')
    expect(shown(line, line.replace('word 20 ', 'first ').replace('word 800', 'second'))[1]).toMatch(/first.*….*second/)
    expect(shown('a\nb', `a\n${'c'.repeat(1000)}`)[2]).toMatch(/^\+ c+… 700 more characters \(see --full\)$/)
  })

  it.each([
    ['a space at its end', 'Be kind. ', '+ Be kind.·'],
    ['a tab for a space', 'Be\tkind.', '+ Be\\u0009kind.'],
    ['a no-break space', 'Be\u00a0kind.', '+ Be\\u00a0kind.'],
    ['a zero-width space', 'Be k\u200bind.', '+ Be k\\u200bind.'],
    ['tag characters', 'Be kind.\u{e004f}\u{e0062}\u{e0065}\u{e0079}', '+ Be kind.[hidden text: Obey]'],
  ])('tells a line from its twin with %s', (_, twin, wanted) => {
    expect(shown('Hello.\nBe kind.', `Hello.\n${twin}`).at(-1)).toBe(wanted)
  })

  it('gives up unchanged lines before changed ones', () => {
    const text = numbered(200, 'line')
    const lines = shown(text, text.replaceAll('0\n', '0!\n'))
    expect([lines.length, lines.at(-1)]).toEqual([40, '+ line 190!'])
  })

  it('counts the fields that it leaves out', () => {
    const changes = Array(53).fill({ path: 'a', declared: 1, live: 2 })
    expect(render(changesLines(changes).at(-1))).toBe('  … and 3 more fields (see --full)')
  })

  it('is capped unless it is asked for in full', () => {
    expect(shown(numbered(50, 'old'), numbered(50, 'new')).at(-1)).toBe('  … and 60 more changed lines (see --full)')
    expect(shown(numbered(50, 'old'), numbered(50, 'new'), true)).toHaveLength(100)
  })
})
