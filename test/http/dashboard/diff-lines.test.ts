import { expect, it } from 'vitest'
import { diffLines } from '../../../shared/http/dashboard/diff-lines.ts'

const SIGNS = { declared: '-', live: '+', both: ' ', skipped: '~' }
const shown = (declared: unknown, live: unknown) =>
  diffLines(declared, live).map(
    ({ side, spans }) => SIGNS[side] + spans.map(({ text, differs }) => (differs ? `[${text}]` : text)).join(''),
  )
const numbered = (count: number, word: string) => Array.from({ length: count }, (_, at) => `${word} ${at}`).join('\n')

it('shows an edited line among its neighbours, with the words that differ', () => {
  const prompt = numbered(20, 'rule')
  expect(shown(prompt, prompt.replace('rule 10', 'law 10'))).toEqual([
    '~7 unchanged lines',
    ...[' rule 7', ' rule 8', ' rule 9', '-[rule] 10', '+[law] 10', ' rule 11', ' rule 12', ' rule 13'],
    '~6 unchanged lines',
  ])
})

it('tells apart values that would print alike', () => {
  expect(shown('1', 1)).toEqual(['-["]1["]', '+1'])
  expect(shown(null, '')).toEqual(['+""'])
  expect(shown('a', 'a\n')).toEqual([' a', '+'])
  expect(shown(false, null)).toEqual(['-false'])
})

it('compares structures as indented JSON', () => {
  expect(shown(['a'], ['b', 'a'])).toEqual([' [', '+  "b",', '   "a"', ' ]'])
})

it('shows the start of both sides of two long texts that share nothing, and says what it left out', () => {
  const lines = shown(numbered(4000, 'old'), numbered(3000, 'new'))
  expect(lines).toHaveLength(202)
  expect(lines).toEqual(expect.arrayContaining(['-old 0', '~3900 more lines', '+new 0', '~2900 more lines']))
})

it('stops after 200 lines of many small edits', () => {
  const prompt = numbered(900, 'rule')
  const lines = shown(prompt, prompt.replaceAll('0\n', '0!\n'))
  expect([lines.length, lines.at(-1)]).toEqual([201, '~the rest is left out'])
})
