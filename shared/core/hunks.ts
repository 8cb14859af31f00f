import { align } from './align.ts'
import type { Change, Hunk } from './finding.ts'
import { clip } from './text.ts'

const CONTEXT = 2
const MAX_CONTEXT_WIDTH = 300
const MAX_EDITS = 1000

/** Every changed line of a change. Show a change from these alone, since its `declared` and `live` may be cut. */
export function hunksOf({ hunks, declared, live }: Change): Hunk[] {
  return hunks ?? hunksBetween(declared, live)
}

/** Text is compared as it is, anything else as indented JSON, and null is no value. Only unchanged lines are cut. */
export function hunksBetween(declared: unknown = null, live: unknown = null): Hunk[] {
  // Against a value of another type, text keeps its quotes: "1" is not 1.
  const asText = [declared, live].every((value) => value === null || (typeof value === 'string' && value !== ''))
  const linesOf = (value: unknown): string[] =>
    value === null ? [] : (asText ? String(value) : JSON.stringify(value, null, 2)).split('\n')
  const stretches = align(linesOf(declared), linesOf(live), MAX_EDITS)

  const hunks: Hunk[] = []
  let open: Hunk | undefined
  let [declared_line, live_line] = [1, 1]
  for (const [index, { same, before, after }] of stretches.entries()) {
    if (same) {
      const joinsNext = before.length <= 2 * CONTEXT + 1 && index < stretches.length - 1
      open?.lines.push(...asContext(joinsNext ? before : before.slice(0, CONTEXT)))
      if (!joinsNext) open = undefined
    } else {
      if (!open) {
        const lines = asContext(stretches[index - 1]?.before.slice(-CONTEXT) ?? [])
        open = { declared_line: declared_line - lines.length, live_line: live_line - lines.length, lines }
        hunks.push(open)
      }
      for (const line of before) open.lines.push(`-${line}`)
      for (const line of after) open.lines.push(`+${line}`)
    }
    declared_line += before.length
    live_line += after.length
  }
  return hunks
}

export function isChanged(line: string): boolean {
  return !line.startsWith(' ')
}

/** The same change seen from what is live, as a plan shows it. */
export function reversed(change: Change): Change {
  const hunks = hunksOf(change).map(({ declared_line, live_line, lines }) => ({
    declared_line: live_line,
    live_line: declared_line,
    lines: blocksOf(lines).flatMap(({ context, removed, added }) => [
      ...context.map((line) => ` ${line}`),
      ...added.map((line) => `-${line}`),
      ...removed.map((line) => `+${line}`),
    ]),
  }))
  return { path: change.path, declared: change.live, live: change.declared, hunks }
}

/** Unchanged lines, then the lines that were removed after them, then those that were added in their place. */
export type Block = Record<'context' | 'removed' | 'added', string[]>

export function blocksOf(lines: readonly string[]): Block[] {
  const blocks: Block[] = []
  for (const line of lines) {
    let block = blocks.at(-1)
    if (!block || (!isChanged(line) && block.removed.length + block.added.length > 0)) {
      block = { context: [], removed: [], added: [] }
      blocks.push(block)
    }
    block[line.startsWith('-') ? 'removed' : line.startsWith('+') ? 'added' : 'context'].push(line.slice(1))
  }
  return blocks
}

function asContext(lines: readonly string[]): string[] {
  return lines.map((line) => ` ${clip(line, MAX_CONTEXT_WIDTH)}`)
}
