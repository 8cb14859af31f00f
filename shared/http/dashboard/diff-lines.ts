import type { Change } from '../../core/finding.ts'
import { hunksOf } from '../../core/hunks.ts'
import { type MarkedLine, markedLines, type Span, textOf } from '../../core/marked-lines.ts'
import { plural } from '../../core/text.ts'

const SIDES = { '-': 'declared', '+': 'live', ' ': 'both' } as const

export interface DiffLine {
  side: 'declared' | 'live' | 'both' | 'skipped'
  spans: Span[]
}

/** Every changed line of a change among its neighbours, with a count of the unchanged lines before each hunk. */
export function diffLines(change: Change): DiffLine[] {
  const hunks = hunksOf(change)
  if (hunks.length === 0) return [note('differs in a part that is masked')]
  let next = 1
  return hunks.flatMap((hunk) => {
    const skipped = hunk.declared_line - next
    next = hunk.declared_line + hunk.lines.filter((line) => !line.startsWith('+')).length
    return [...(skipped > 0 ? [note(plural(skipped, 'unchanged line'))] : []), ...markedLines(hunk).map(shown)]
  })
}

/** Marks on a line that is new but for its spaces would only be noise. */
function shown({ sign, spans }: MarkedLine): DiffLine {
  const isEdit = spans.some(({ text, differs }) => !differs && text.trim())
  return { side: SIDES[sign], spans: isEdit ? spans : [{ text: textOf(spans), differs: false }] }
}

function note(text: string): DiffLine {
  return { side: 'skipped', spans: [{ text, differs: false }] }
}
