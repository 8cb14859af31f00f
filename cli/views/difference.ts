import type { Change } from '../../shared/core/finding.ts'
import { hunksOf } from '../../shared/core/hunks.ts'
import { excerptOf, type MarkedLine, markedLines, textOf } from '../../shared/core/marked-lines.ts'
import { clip, plural } from '../../shared/core/text.ts'
import { cyan, dim, green, indent, type Line, red, type Span } from '../terminal/line.ts'

const MAX_FIELDS = 50
const MAX_LINES = 40
const MAX_WIDTH = 300
/** How much of a long line is kept on each side of a place where it differs. */
const LEAD = 60
const INLINE_JSON = 100

/** Each field's path, with its difference beneath it. */
export function changesLines(changes: readonly Change[], full = false): Line[] {
  const shown = full ? changes : changes.slice(0, MAX_FIELDS)
  return [
    ...shown.flatMap((change): Line[] => [
      [cyan(change.path), dim('  (- declared, + live)')],
      ...indent(differenceLines(change, full)),
    ]),
    ...andMore(changes.length - shown.length, 'field'),
  ]
}

/** `- declared` and `+ live`. Unless it is `full`, unchanged lines give way first, and each cut says what it left out. */
export function differenceLines(change: Change, full = false): Line[] {
  const hunks = hunksOf(change)
  // Masking can make two different values look the same.
  if (hunks.length === 0) return [dim('  (differs in a part that is masked)')]
  const inline = inlineLines(change)
  const lines = (inline ? [{ declared_line: 1, live_line: 1, lines: inline }] : hunks).flatMap((hunk) => [
    ...(hunk.declared_line > 1 ? [heading(`… line ${hunk.declared_line}`)] : []),
    ...markedLines(hunk),
  ])
  // Most texts end in a line break, and the empty line behind it says nothing.
  if (hunks.at(-1)?.lines.at(-1) === ' ') lines.pop()
  if (full) return lines.map(({ sign, spans }) => painted(sign, textOf(spans)))
  const wanted = lines.length > MAX_LINES ? lines.filter(({ sign }) => sign !== ' ') : lines
  return [...wanted.slice(0, MAX_LINES).map(fitted), ...andMore(wanted.length - MAX_LINES, 'changed line')]
}

/** Short values read best as JSON, one line each. */
function inlineLines({ declared = null, live = null }: Change): string[] | undefined {
  const isShort = (value: unknown): boolean =>
    !(typeof value === 'string' && value.includes('\n')) && JSON.stringify(value).length <= INLINE_JSON
  if (!isShort(declared) || !isShort(live)) return undefined
  const lineOf = (sign: string, value: unknown): string[] => (value === null ? [] : [sign + JSON.stringify(value)])
  return [...lineOf('-', declared), ...lineOf('+', live)]
}

function heading(text: string): MarkedLine {
  return { sign: ' ', spans: [{ text, differs: false }] }
}

function fitted({ sign, spans }: MarkedLine): Line {
  const whole = textOf(spans)
  const text = whole.length > MAX_WIDTH ? excerptOf(spans, LEAD) : whole
  const line = painted(sign, clip(text, MAX_WIDTH))
  return text.length > MAX_WIDTH
    ? [line, dim(` ${plural(text.length - MAX_WIDTH, 'more character')} (see --full)`)]
    : line
}

function painted(sign: MarkedLine['sign'], text: string): Span {
  const paint = sign === '-' ? red : sign === '+' ? green : dim
  return paint(text ? `${sign} ${text.replaceAll('\t', '    ')}` : sign)
}

function andMore(count: number, noun: string): Line[] {
  return count > 0 ? [dim(`  … and ${plural(count, `more ${noun}`)} (see --full)`)] : []
}
