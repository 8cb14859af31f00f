import { structuredPatch } from 'diff'
import { clip, plural } from '../../shared/core/text.ts'
import { dim, green, type Line, red } from '../terminal/line.ts'

const MAX_LINES = 40
const MAX_WIDTH = 300
/** How much of a long line is kept ahead of the place where it differs. */
const LEAD = 60
const INLINE_JSON = 100

/** `- before` and `+ after`; a text or structure of several lines is compared line by line. */
export function differenceLines(before: unknown, after: unknown, full = false): Line[] {
  const isText = [before, after].some((value) => typeof value === 'string' && value.includes('\n'))
  const [old, next] = [textOf(before, isText), textOf(after, isText)]
  const { hunks } = structuredPatch('', '', old, next, '', '', { context: 2 })
  // Masking can make two different values look the same.
  if (hunks.length === 0) return [dim('  (differs in a part that is masked)')]
  const marked = hunks.flatMap(({ lines }, index) => (index > 0 ? [' …', ...lines] : lines))
  if (marked.at(-1) === ' ') marked.pop()
  const shown = full ? marked : focused(marked.slice(0, MAX_LINES))
  const rest = marked.length - shown.length
  return [...shown.map(painted), ...(rest > 0 ? [dim(`  … and ${plural(rest, 'more line')} (see --full)`)] : [])]
}

function textOf(value: unknown, isText: boolean): string {
  if (value === null || value === undefined) return ''
  if (isText && typeof value === 'string') return `${value}\n`
  const inline = JSON.stringify(value)
  return `${inline.length > INLINE_JSON ? JSON.stringify(value, null, 2) : inline}\n`
}

/** Long lines, cut so that the place where a pair of them parts stays in view. */
function focused(lines: readonly string[]): string[] {
  return lines.map((line, index) => {
    if (line.length <= MAX_WIDTH) return line
    const other = (line.startsWith('-') ? lines[index + 1] : lines[index - 1]) ?? ''
    let shared = 1
    while (!line.startsWith(' ') && shared < line.length && line[shared] === other[shared]) shared++
    const skip = shared - LEAD
    return clip(skip > 1 ? `${line[0]}…${line.slice(skip).replace(/^[\udc00-\udfff]/, '')}` : line, MAX_WIDTH)
  })
}

function painted(line: string): Line {
  const paint = line.startsWith('-') ? red : line.startsWith('+') ? green : dim
  return paint(line.length > 1 ? `${line[0]} ${line.slice(1).replaceAll('\t', '    ')}` : line)
}
