import { expect, test } from 'vitest'
import { advice, changeLines, headline } from '../../shared/alerts/wording.ts'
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
  const [line] = linesOf({
    path: 'system',
    declared: `${start}Never refund.${end}`,
    live: `${start}Always refund.${end}`,
  })
  expect(line).toMatch(/^system: ….*Never refund.*… → ….*Always refund.*…$/)
})

test('changes that are left out are counted', () => {
  expect(linesOf(...Array(8).fill({ path: 'a', declared: 1, live: 2 })).slice(4)).toEqual([
    'a: 1 → 2',
    'and 3 more changes',
  ])
})

test('a long message keeps its command, and whole characters', () => {
  const text = advice(
    finding('opened', 'support', { message: `It failed: ${'😀'.repeat(5000)} Run \`driftwarden apply\`.` }),
  )
  expect(text).toMatch(/^It failed: .*….* Run `driftwarden apply`\.$/)
  expect(text.isWellFormed()).toBe(true)
})
