import { diffArrays, diffWordsWithSpace } from 'diff'

/** Past this many edits, two texts are shown as wholly different: comparing costs their square. */
const MAX_EDITS = 200
const MAX_LINES = 200
const CONTEXT = 3

export interface Span {
  text: string
  /** The part of a line that the other side does not have. */
  differs?: boolean
}

export interface DiffLine {
  side: 'declared' | 'live' | 'both' | 'skipped'
  spans: Span[]
}

/** A change as lines to show. Text is compared as it is, anything else as indented JSON, and null is no value. */
export function diffLines(declared: unknown, live: unknown): DiffLine[] {
  // Against a value of another type, text keeps its quotes: "1" is not 1.
  const asText = [declared, live].every((value) => value === null || (typeof value === 'string' && value !== ''))
  const linesOf = (value: unknown): string[] =>
    value === null ? [] : (asText ? String(value) : JSON.stringify(value, null, 2)).split('\n')
  const [before, after] = [linesOf(declared), linesOf(live)]
  const blocks = diffArrays(before, after, { maxEditLength: MAX_EDITS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ]

  const lines = blocks.flatMap(({ value, added, removed }, index): DiffLine[] => {
    if (!added && !removed) return inContext(value, index > 0, index < blocks.length - 1)
    const side = added ? 'live' : 'declared'
    const facing = blocks[index + (added ? -1 : 1)]
    const edited = (added ? facing?.removed : facing?.added) && facing?.value.length === value.length
    const shown = value
      .slice(0, MAX_LINES / 2)
      .map((text, at): DiffLine => ({ side, spans: spansOf(text, edited ? facing.value[at] : undefined) }))
    return [...shown, ...skipped(value.length - shown.length, 'more')]
  })
  const hasRoom = lines.length <= MAX_LINES + 2
  return hasRoom
    ? lines
    : [...lines.slice(0, MAX_LINES), { side: 'skipped', spans: [{ text: 'the rest is left out' }] }]
}

function inContext(same: readonly string[], followsChange: boolean, leadsToChange: boolean): DiffLine[] {
  const lines = same.map((text): DiffLine => ({ side: 'both', spans: [{ text }] }))
  const [head, tail] = [followsChange ? CONTEXT : 0, leadsToChange ? CONTEXT : 0]
  const hidden = lines.length - head - tail
  return hidden > 1 ? [...lines.slice(0, head), ...skipped(hidden, 'unchanged'), ...lines.slice(head + hidden)] : lines
}

function skipped(lines: number, which: string): DiffLine[] {
  return lines > 0 ? [{ side: 'skipped', spans: [{ text: `${lines} ${which} line${lines === 1 ? '' : 's'}` }] }] : []
}

function spansOf(text: string, other: string | undefined): Span[] {
  const words = other === undefined ? undefined : diffWordsWithSpace(other, text, { maxEditLength: MAX_EDITS / 10 })
  const isEdit = words?.some(({ added, removed, value }) => !added && !removed && value.trim())
  if (!words || !isEdit) return [{ text }]
  return words.filter(({ removed }) => !removed).map(({ value, added }) => ({ text: value, differs: added }))
}
