import { type DriftEvent, endingOf, isFindingEvent } from '../../shared/core/event.ts'
import { someOf } from '../../shared/core/text.ts'
import { assertBundleExists } from '../../shared/engine/engine.ts'
import { history } from '../../shared/usecases/queries/history.ts'
import type { Define, Example } from '../command.ts'
import { address, pastTime, wholeNumber } from '../options.ts'
import { dim, green, indent, type Line, red, type Span, table, yellow } from '../terminal/line.ts'
import { changesLines } from '../views/difference.ts'

type Options = { limit?: number; since?: Date; full?: boolean }

const DEFAULT_LIMIT = 50
const MAX_LIMIT = 100_000

export const examples: Example[] = [
  ['driftwarden history prod/claude.agent/support', 'What happened to one agent'],
  ['driftwarden history --since 7d', 'Everything in the last week'],
  ['driftwarden history --limit 1000 --json', 'The latest thousand, as CloudEvents'],
]

export const define: Define = (command, session) => {
  command
    .argument('[address]', 'an address, or its start: a target, or a target and kind', address)
    .option(
      '-n, --limit <number>',
      `how many events, newest first (default: ${DEFAULT_LIMIT}, or all with --since)`,
      wholeNumber(1, MAX_LIMIT),
    )
    .option(
      '--since <time>',
      'a duration ago, a date (midnight UTC), or a timestamp with its zone',
      pastTime(session.host.startedAt),
    )
    .option('--full', 'show the whole diff of each finding')
    .action(async (address: string | undefined, options: Options) => {
      const { since, full, limit = since ? Number.POSITIVE_INFINITY : DEFAULT_LIMIT } = options
      const { bundle } = session.flags
      const { engine } = await session.open('read')
      assertBundleExists(await engine.declared.config(), bundle)
      let events: DriftEvent[] = []
      let cursor: string | undefined
      do {
        const page = await history(engine, { address, since, limit, cursor })
        events = events.concat(page.events.filter(({ data }) => data.bundle === (bundle ?? data.bundle)))
        cursor = page.cursor
      } while (cursor !== undefined && events.length < limit && !engine.shouldStop())

      const shown = events.slice(0, limit)
      const lines = table(shown.map(row)).flatMap((line, index) => [line, ...(full ? diffOf(shown[index]) : [])])
      const nothing = `Nothing has been recorded${since ? ` since ${since.toISOString()}` : ''}.`
      session.report({ data: { events: shown }, lines: lines.length > 0 ? lines : [nothing] })
    })
}

function row(event: DriftEvent): Span[] {
  const time = dim(event.time.replace(/\.\d+Z$/, 'Z'))
  const outcome = event.type.slice(event.type.lastIndexOf('.') + 1)
  if (isFindingEvent(event)) {
    const { severity, type, changes } = event.data
    const paths = someOf(
      changes.map(({ path }) => path),
      10,
    )
    const paint = outcome === 'resolved' ? green : yellow
    return [
      time,
      paint(`finding ${outcome === 'resolved' ? endingOf(event) : outcome}`),
      event.subject,
      `${severity} ${type}${paths && `: ${paths}`}`,
    ]
  }
  const { action, actor, message } = event.data
  return [time, outcome === 'failed' ? red(`${action} failed`) : action, event.subject, `${actor}: ${message}`]
}

/** A resolved finding would only repeat the diff of the event before it. */
function diffOf(event: DriftEvent | undefined): Line[] {
  const hasDiff = event && isFindingEvent(event) && event.type !== 'driftwarden.finding.resolved'
  return hasDiff ? indent(changesLines(event.data.changes, true)) : []
}
