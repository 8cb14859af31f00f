import { millisecondsSince } from '../../shared/core/clock.ts'
import { roughly } from '../../shared/core/duration.ts'
import { plural } from '../../shared/core/text.ts'
import { type Status, status, type TargetStatus } from '../../shared/usecases/queries/status.ts'
import type { Define, Example } from '../command.ts'
import { exitOfSummary } from '../exit-code.ts'
import { fullOption } from '../options.ts'
import { bold, dim, type Line, paragraphs, red, type Span, table, yellow } from '../terminal/line.ts'
import { findingsLines, verdictLine } from '../views/findings.ts'
import { attention } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden status', 'Read the ledger; no platform is asked'],
  ['driftwarden status --stack driftwarden-prod --json', 'What a deployed stack last found'],
]

export const define: Define = (command, session) => {
  command.addOption(fullOption()).action(async ({ full }: { full?: boolean }) => {
    const { engine } = await session.open('read')
    const data = await status(engine, { bundle: session.flags.bundle })
    session.report({ data, lines: statusLines(data, engine.clock.now(), full), exit: exitOfSummary(data.summary) })
  })
}

function statusLines({ targets, findings, pause, undelivered }: Status, now: Date, full = false): Line[] {
  const scanned = targets.every(({ lastScan }) => lastScan)
  return paragraphs(table(targets.map((target) => targetRow(target, now))), findingsLines(findings, full), [
    ...(pause ? [attention(`${pause.actor} paused all unattended writes: run \`driftwarden resume\`.`)] : []),
    ...(undelivered > 0 ? [attention(`${plural(undelivered, 'event')} yet to be delivered.`)] : []),
    verdictLine(findings, scanned ? 'No drift.' : 'No open findings. To look for drift, run `driftwarden scan`.'),
  ])
}

function targetRow({ name, platform, lastScan, pause }: TargetStatus, now: Date): Span[] {
  return [
    bold(name),
    platform,
    lastScan ? `scanned ${roughly(millisecondsSince(lastScan.finishedAt, now))} ago` : dim('not scanned yet'),
    !lastScan ? '' : lastScan.readable ? plural(lastScan.resources, 'resource') : red('unreadable'),
    pause ? yellow(`paused by ${pause.actor}${pause.reason ? `: ${pause.reason}` : ''}`) : '',
  ]
}
