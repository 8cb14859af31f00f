import { millisecondsSince } from '../../shared/core/clock.ts'
import { roughly } from '../../shared/core/duration.ts'
import { type Reason, type Standing, type State, wordFor } from '../../shared/usecases/queries/standing/standing.ts'
import type { Standings } from '../../shared/usecases/queries/standings.ts'
import { bold, dim, green, indent, type Line, type Paint, red, type Span, yellow } from '../terminal/line.ts'
import { verdictLine } from './findings.ts'
import { attention } from './outcomes.ts'

const PAINT: Record<State, Paint> = { in_sync: green, needs_attention: red, unknown: yellow, noted: dim }
const MAX_LISTED = 20

export function standingWord(standing: Standing, inSync?: string): Span {
  return PAINT[standing.state](wordFor(standing, inSync))
}

export function ago(time: string, now: Date): string {
  return `${roughly(millisecondsSince(time, now))} ago`
}

export function reasonText({ message, since, next_try, silenced_until }: Reason, now: Date): string {
  const wait = next_try === undefined ? 0 : millisecondsSince(next_try, now)
  const notes = [
    since && `since ${ago(since, now)}`,
    next_try && `next try ${wait < 0 ? `in ${roughly(wait)}` : 'at the next scan'}`,
    silenced_until && `silenced until ${silenced_until}`,
  ].filter(Boolean)
  return notes.length > 0 ? `${message} (${notes.join('; ')})` : message
}

/** Each thing that has a reason which is `wanted`, with those reasons beneath it. */
export function reasonLines(
  things: readonly { address: string; standing: Standing }[],
  wanted: (reason: Reason) => boolean,
  now: Date,
  full = true,
): Line[] {
  const blocks = things.flatMap(({ address, standing }): Line[][] => {
    const reasons = standing.reasons.filter(wanted).map((reason) => reasonText(reason, now))
    return reasons.length > 0 ? [[bold(address), ...indent(reasons)]] : []
  })
  const hidden = full ? 0 : blocks.length - MAX_LISTED
  return hidden > 0 ? [...blocks.slice(0, MAX_LISTED).flat(), dim(`… and ${hidden} more (see --full)`)] : blocks.flat()
}

/** What the findings do not say, and then the verdict. `clean` is said only if everything was checked. */
export function verdictLines({ standing, findings, summary, targets }: Standings, clean: string, now: Date): Line[] {
  const reasons = standing.reasons.map((reason) => attention(reasonText(reason, now)))
  if (summary.drift > 0) return [...reasons, verdictLine(findings)]
  if (standing.state === 'needs_attention') return [...reasons, red('No finding is open yet, but not all is in sync.')]
  if (standing.state === 'unknown' || targets.some((target) => target.standing.state === 'unknown'))
    return [...reasons, yellow('No finding counts, but not everything has been checked.')]
  return [standing.state === 'noted' ? dim('No drift, bar what is silenced.') : green(clean)]
}
