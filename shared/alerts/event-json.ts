import { type DriftEvent, type FindingEvent, isFindingEvent } from '../core/event.ts'
import type { Change, Hunk } from '../core/finding.ts'
import { hunksOf, isChanged } from '../core/hunks.ts'
import { excerptOf, markedLines } from '../core/marked-lines.ts'
import { clip, printable } from '../core/text.ts'
import { wholeDiffCommand } from './change-lines.ts'

/** CloudEvents promises delivery only up to this size. */
const MAX_EVENT_BYTES = 64 * 1024
const MAX_TEXT = 2000
const LEAD = 100
/** Lines give way before fields do, down to this many for each field. */
const FEWEST_LINES = 8

/** An event as programs get it. One that is too large keeps its changed lines longest, and says what it left out. */
export function eventJson(event: DriftEvent): string {
  let json = ''
  for (const version of shorterVersions(event)) {
    json = serialise(version)
    if (Buffer.byteLength(json) <= MAX_EVENT_BYTES) break
  }
  return json
}

function* shorterVersions(event: DriftEvent): Iterable<unknown> {
  yield event
  const abridged = (data: object): unknown => ({
    ...event,
    truncated: true,
    data: { ...event.data, message: shorten(event.data.message), ...data },
  })
  if (!isFindingEvent(event)) return yield abridged({})
  const changes = event.data.changes.map(withShortValues)
  yield abridged({ changes })

  const focused = changes.map((change) => ({ ...change, hunks: change.hunks?.map(withShortLines) }))
  let lines = focused.reduce((most, change) => Math.max(most, linesOf(change).length), 0)
  for (; lines > FEWEST_LINES; lines = Math.floor(lines / 2))
    yield abridged(firstOf(event, focused, focused.length, lines))
  for (let fields = focused.length; fields > 0; fields = Math.floor(fields / 2))
    yield abridged(firstOf(event, focused, fields, FEWEST_LINES))
  yield abridged(firstOf(event, focused, 0, 0))
}

function withShortValues(change: Change): Change {
  const [declared, live] = [shorten(change.declared), shorten(change.live)]
  const isWhole = declared === change.declared && live === change.live
  return { path: clip(change.path, MAX_TEXT), declared, live, hunks: isWhole ? change.hunks : hunksOf(change) }
}

/** A long line keeps the places where it differs. */
function withShortLines(hunk: Hunk): Hunk {
  if (hunk.lines.every(({ length }) => length <= MAX_TEXT)) return hunk
  const lines = markedLines(hunk).map(({ sign, spans }, index) => {
    const line = hunk.lines[index] ?? ''
    return line.length > MAX_TEXT ? sign + excerptOf(spans, LEAD) : line
  })
  return { ...hunk, lines }
}

/** The first lines of the first fields, and a count of what that leaves out. */
function firstOf(event: FindingEvent, all: readonly Change[], fields: number, lines: number): object {
  const wanted = all.slice(0, fields)
  const changes = wanted.map((change) => ({ ...change, hunks: change.hunks && firstLines(change.hunks, lines) }))
  const whole = changes.flatMap(linesOf).filter((line) => isChanged(line) && line.length < MAX_TEXT)
  const omitted = {
    fields: all.length - fields,
    lines: wanted.flatMap(linesOf).filter(isChanged).length - whole.length,
    command: clip(wholeDiffCommand(event), MAX_TEXT),
  }
  return { changes, omitted }
}

function firstLines(hunks: readonly Hunk[], count: number): Hunk[] {
  let left = count
  return hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, left).map((line) => clip(line, MAX_TEXT))
    left -= lines.length
    return lines.length > 0 ? { ...hunk, lines } : []
  })
}

function linesOf({ hunks = [] }: Change): string[] {
  return hunks.flatMap(({ lines }) => lines)
}

function shorten(value: unknown): unknown {
  const text = typeof value === 'string' ? value : JSON.stringify(value ?? null)
  return text.length > MAX_TEXT ? clip(text, MAX_TEXT) : value
}

/** `printable` writes JSON's own escapes, so the data is the same, and safe in an email or a log. */
function serialise(value: unknown): string {
  return printable(JSON.stringify(value))
}
