import { type DriftEvent, isFindingEvent } from '../core/event.ts'
import type { Change } from '../core/finding.ts'
import { decodeTags } from '../core/hidden-text.ts'
import { hunksOf, isChanged } from '../core/hunks.ts'
import { excerptOf, markedLines, textOf } from '../core/marked-lines.ts'
import { clip, plural } from '../core/text.ts'
import { type Escape, inert } from './wording.ts'

/** With a headline, its advice and the last line here, this stays under the 3,000 characters of a Slack section. */
const ROOM = 1200
const MAX_FIELDS = 5
const MAX_PATH = 100
const MAX_INLINE = 90
const MAX_WIDTH = 180
const LEAD = 30

interface Field {
  lines: string[]
  /** Changed lines that are left out, or are shown only in part. */
  left: number
}

/** What changed, with no unchanged line. Where that does not fit, the last line says how much is left, and where. */
export function changeLines(event: DriftEvent, harmless: Escape = inert): string[] {
  const changes = isFindingEvent(event) ? event.data.changes : []
  const shown = changes.slice(0, MAX_FIELDS)
  let room = ROOM
  const fields = shown.map((change, index) => {
    // Each later field keeps its share, so that a long prompt cannot crowd it out.
    const field = fieldOf(change, room / (shown.length - index), harmless)
    room -= field.lines.join('\n').length + 1
    return field
  })
  const linesLeft = fields.reduce((sum, { left }) => sum + left, 0)
  const rest = [
    ...(linesLeft > 0 ? [plural(linesLeft, 'changed line')] : []),
    ...(changes.length > shown.length ? [plural(changes.length - shown.length, 'more field')] : []),
  ]
  const where = `run \`${clip(harmless(wholeDiffCommand(event)), 250)}\``
  return [
    ...fields.flatMap(({ lines }) => lines),
    ...(rest.length > 0 ? [`For ${rest.join(' and ')} with no room here, ${where}.`] : []),
  ]
}

/** The history has the diff even after a heal. */
export function wholeDiffCommand({ subject }: DriftEvent): string {
  return `driftwarden history ${subject} --full`
}

function fieldOf(change: Change, room: number, harmless: Escape): Field {
  const path = clip(harmless(change.path), MAX_PATH)
  const hunks = hunksOf(change)
  if (hunks.length === 0) return { lines: [`${path}: differs in a part that is masked`], left: 0 }
  const values = [change.declared, change.live].map((value) => harmless(asText(value)))
  if (!change.hunks && values.every(({ length }) => length <= MAX_INLINE))
    return { lines: [`${path}: ${values.join(' → ')}`], left: 0 }

  const changed = hunks.flatMap(markedLines).filter(({ sign }) => isChanged(sign))
  const kept = new Map<number, string>()
  let [free, whole] = [room - path.length - 2, 0]
  // What is live now can do harm, so it gets room before what it replaced.
  for (const [index, { sign, spans }] of [...changed.entries()].sort(
    ([, a], [, b]) => Number(b.sign === '+') - Number(a.sign === '+'),
  )) {
    const plain = harmless(`${sign} ${textOf(spans)}`)
    const text = plain.length > MAX_WIDTH ? harmless(`${sign} ${excerptOf(spans, LEAD)}`) : plain
    const line = clip(text, MAX_WIDTH)
    free -= line.length + 1
    if (free < 0) break
    kept.set(index, line)
    if (line === text) whole++
  }
  const lines = [...kept].sort(([a], [b]) => a - b).map(([, line]) => line)
  return { lines: [`${path}:`, ...lines], left: changed.length - whole }
}

function asText(value: unknown): string {
  return value === null || value === undefined ? '(none)' : decodeTags(JSON.stringify(value))
}
