import { expect, test } from 'vitest'
import { changeLines } from '../../shared/alerts/change-lines.ts'
import { advice, headline } from '../../shared/alerts/wording.ts'
import { finding, outcome } from './rig.ts'

const linesOf = (...changes) => changeLines(finding('opened', 'support', { changes }))

test('a headline says how bad, what and where', () => {
  expect(
    [finding('opened'), finding('changed'), finding('resolved'), outcome('rotation.failed')].map((event) =>
      headline(event),
    ),
  ).toEqual([
    '[high] changed: prod/claude.agent/support',
    '[high] changed (updated): prod/claude.agent/support',
    '[resolved] changed: prod/claude.agent/support',
    '[high] rotation failed: default/secret/token',
  ])
})

test('a change shows both sides, and a side that has no value', () => {
  expect(linesOf({ path: 'mcp_servers[x]', declared: null, live: { url: 'https://x.example' } })).toEqual([
    'mcp_servers[x]: (none) → {"url":"https[:]//x.example"}',
  ])
})

test('an edit deep in a long prompt is in view', () => {
  const [start, end] = ['Be kind. '.repeat(500), ' Be brief.'.repeat(500)]
  const lines = linesOf({
    path: 'system',
    declared: `${start}Never refund.${end}`,
    live: `${start}Always refund.${end}`,
  })
  expect(lines).toEqual([
    'system:',
    expect.stringMatching(/^- ….*Never refund.*…$/),
    expect.stringMatching(/^\+ ….*Always refund.*…$/),
  ])
})

test('a long diff shows what is live first, leaves room for other fields, and says where the rest is', () => {
  const prompt = (word) => Array.from({ length: 300 }, (_, at) => `${word} rule number ${at}`).join('\n')
  const lines = linesOf(
    { path: 'system', declared: prompt('old'), live: prompt('new') },
    { path: 'a', declared: 1, live: 2 },
  )
  const shown = lines.filter((line) => line.startsWith('+ new')).length
  expect(shown).toBeGreaterThan(20)
  expect(lines.slice(shown + 1)).toEqual([
    'a: 1 → 2',
    `For ${600 - shown} changed lines with no room here, run \`driftwarden history prod/claude.agent/support --full\`.`,
  ])
})

test('hidden text is spelt out', () => {
  expect(linesOf({ path: 'system', declared: 'Hi', live: 'H\u200bi\u{e0047}\u{e006f}' })).toEqual([
    'system: "Hi" → "H\\u200bi[hidden text: Go]"',
  ])
})

test('changes that are left out are counted', () => {
  expect(linesOf(...Array(8).fill({ path: 'a', declared: 1, live: 2 })).slice(4)).toEqual([
    'a: 1 → 2',
    'For 3 more fields with no room here, run `driftwarden history prod/claude.agent/support --full`.',
  ])
})

test('a long message keeps its command, and whole characters', () => {
  const text = advice(
    finding('opened', 'support', { message: `It failed: ${'😀'.repeat(5000)} Run \`driftwarden apply\`.` }),
  )
  expect(text).toMatch(/^It failed: .*….* Run `driftwarden apply`\.$/)
  expect(text.isWellFormed()).toBe(true)
})
