import { expect, it } from 'vitest'
import { diffLines } from '../../../shared/http/dashboard/diff-lines.ts'

const SIGNS = { declared: '-', live: '+', both: ' ', skipped: '~' }
const shown = (declared: unknown, live: unknown) =>
  diffLines({ path: 'system', declared, live }).map(
    ({ side, spans }) => SIGNS[side] + spans.map(({ text, differs }) => (differs ? `[${text}]` : text)).join(''),
  )
const numbered = (count: number, word: string) => Array.from({ length: count }, (_, at) => `${word} ${at}`).join('\n')

it('shows an edited line among its neighbours, with the words that differ', () => {
  const prompt = numbered(20, 'rule')
  expect(shown(prompt, prompt.replace('rule 10', 'law 10'))).toEqual([
    '~8 unchanged lines',
    ...[' rule 8', ' rule 9', '-[rule] 10', '+[law] 10', ' rule 11', ' rule 12'],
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

it('keeps every line of two long texts that share nothing', () => {
  expect(shown(numbered(4000, 'old'), numbered(3000, 'new'))).toHaveLength(7000)
})

it('counts the unchanged lines between many small edits', () => {
  const prompt = numbered(900, 'rule')
  const lines = shown(prompt, prompt.replaceAll('0\n', '0!\n'))
  expect(lines.slice(-7, -2)).toEqual(['~5 unchanged lines', ' rule 888', ' rule 889', '-rule 890', '+rule 890[!]'])
})
