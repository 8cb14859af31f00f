import { millisecondsSince } from '../../../core/clock.ts'
import type { Target } from '../../../core/desired-state.ts'
import { inParallel } from '../../../core/parallel.ts'
import type { Engine } from '../../../engine/engine.ts'
import { type ScanSpan, SHORTEST_GAP } from '../../../ledger/scan-log.ts'
import { readScanLog } from '../../../ledger/scan-status.ts'
import { type Period, secondsBetween } from './period.ts'

/** A time in which nothing read a target in full, cut to the report's period. */
export interface ScanGap {
  target: string
  from: string
  to: string
  seconds: number
  /** `unreadable`: scans ran, and could not read it. `no_record`: it is before the first scan on record. */
  cause: 'no_scan' | 'unreadable' | 'no_record'
}

export async function scanGaps({ bucket }: Engine, targets: readonly Target[], period: Period): Promise<ScanGap[]> {
  const gaps = await inParallel(targets, async (target) =>
    gapsIn(await readScanLog(bucket, target.name, period.since), target, period),
  )
  return gaps.flat()
}

/** A gap is longer than what was read is called in sync for. `log` is oldest first. */
export function gapsIn(
  log: readonly ScanSpan[],
  { name, staleAfterMs }: Pick<Target, 'name' | 'staleAfterMs'>,
  { since, until }: Period,
): ScanGap[] {
  const limit = Math.max(staleAfterMs, SHORTEST_GAP)
  const spans = log.filter(({ from }) => from <= until)
  const onRecord = { from: spans[0]?.from ?? until, to: until }
  const isLong = ({ from, to }: Stretch): boolean => millisecondsSince(from, new Date(to)) > limit
  const unscanned = uncovered(onRecord, spans).filter(isLong)
  const reads = spans.filter(({ readable }) => readable)
  const unread = uncovered(onRecord, reads).filter(isLong)

  const gapsOf = (cause: ScanGap['cause'], stretches: readonly Stretch[]): ScanGap[] =>
    stretches
      .map(({ from, to }) => ({ from: from < since ? since : from, to }))
      .filter(({ from, to }) => from < to)
      .map(({ from, to }) => ({ target: name, from, to, seconds: secondsBetween(from, to), cause }))
  return [
    ...gapsOf('no_record', [{ from: since, to: onRecord.from }]),
    ...gapsOf('no_scan', unscanned),
    ...gapsOf(
      'unreadable',
      unread.flatMap((stretch) => uncovered(stretch, unscanned)),
    ),
  ].sort((a, b) => a.from.localeCompare(b.from))
}

type Stretch = Pick<ScanSpan, 'from' | 'to'>

/** What is left of a stretch of time once others, which are in order, are taken out of it. */
function uncovered(whole: Stretch, covers: readonly Stretch[]): Stretch[] {
  const left: Stretch[] = []
  let { from } = whole
  for (const cover of covers) {
    if (cover.from > whole.to) break
    if (cover.from > from) left.push({ from, to: cover.from })
    if (cover.to > from) from = cover.to
  }
  return from < whole.to ? [...left, { from, to: whole.to }] : left
}
