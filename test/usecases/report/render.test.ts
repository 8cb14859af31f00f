import { expect, it } from 'vitest'
import { reportFile, reportLines } from '../../../shared/usecases/queries/report/render.ts'
import { lengthOf } from '../../../shared/usecases/queries/report/wording.ts'

const [since, until] = ['2027-01-01T00:00:00.000Z', '2027-01-31T00:00:00.000Z']
const saying = (message: string) =>
  ({
    ...{ since, until, bundle: null, warnings: [], secrets: [], drift: [], scan_gaps: [] },
    actions: [{ at: since, actor: 'ana', action: 'pause', address: 'prod', failed: false, message }],
  }) as never

it.each([
  ['=SUM(A1)', "'=SUM(A1)"],
  ['+1', "'+1"],
  ['-1+2', "'-1+2"],
  ['@SUM(A1)', "'@SUM(A1)"],
  ['  =1', "'  =1"],
  ['＝1', "'＝1"],
  ['\t=1', '\\u0009=1'],
  ['a\r\n=1', 'a\\u000d\\n=1'],
  ['a;=1', `"a;'=1"`],
  ['a;"=1', `"a;'""=1"`],
  ['a",=1', '"a"",=1"'],
  ['007', "'007"],
  ['1e5', "'1e5"],
  ['a-b = c', 'a-b = c'],
])('%j stays text in one CSV cell', (message, cell) => {
  expect(reportLines(saying(message), 'csv').slice(2)).toEqual([`action,prod,pause,,${since},,,ana,${cell}`])
})

it.each([
  ['[a](https://example.com) @team <b>', '`[a](https://example.com) @team <b>`'],
  ['a | b', '`a \\| b`'],
  ['a \\| b', '`a \\u005c\\| b`'],
  ['`a`` <b>', '``` `a`` <b> ```'],
  ['a\n# b\u200b', '`a\\n# b\\u200b`'],
])('%j stays text in one Markdown cell', (message, cell) => {
  expect(reportLines(saying(message), 'markdown').at(-1)).toBe(
    `| 2027-01-01 00:00:00 | \`ana\` | \`pause\` | \`prod\` | ${cell} |`,
  )
})

it('gives a file that a spreadsheet reads as UTF-8, and JSON that parses to the report', () => {
  const report = saying('Zoë\u200b')
  expect(reportFile(report, 'csv')).toEqual({
    name: 'driftwarden-audit-2027-01-01-to-2027-01-31.csv',
    contentType: 'text/csv; charset=utf-8',
    body: expect.stringMatching(/^\ufeffsection,.*Zoë\\u200b\r\n$/s),
  })
  expect(JSON.parse(reportFile(report, 'json').body)).toEqual(report)
})

it.each([
  [0, '0s'],
  [90, '1m 30s'],
  [30 * 86_400 + 59, '30d'],
  [30 * 86_400 + 7200, '30d 2h'],
])('%i seconds are %s', (seconds, text) => {
  expect(lengthOf(seconds)).toBe(text)
})
