import { millisecondsSince } from '../../shared/core/clock.ts'
import { roughly } from '../../shared/core/duration.ts'
import { plural } from '../../shared/core/text.ts'
import { type OpenRequest, type ServiceStatus, serviceStatus } from '../../shared/usecases/queries/service-status.ts'
import type { TargetStatus } from '../../shared/usecases/queries/status.ts'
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
    const data = await serviceStatus(engine, { bundle: session.flags.bundle })
    session.report({ data, lines: statusLines(data, engine.clock.now(), full), exit: exitOfSummary(data.summary) })
  })
}

function statusLines(
  { targets, findings, pause, pauses, requests, undelivered }: ServiceStatus,
  now: Date,
  full = false,
): Line[] {
  const scanned = targets.every(({ lastScan }) => lastScan)
  // A target's own pause says more than the service's, which has a line below.
  const rows = targets.map((target) =>
    targetRow({ ...target, pause: pauses.find((one) => one.target === target.name) ?? target.pause }, now),
  )
  const resume = `driftwarden resume${pauses.some(({ target }) => target) ? ' --keep-targets' : ''}`
  return paragraphs(
    table(rows),
    findingsLines(findings, full),
    requests.flatMap((request) => requestLines(request, now)),
    [
      ...(pause ? [attention(`${pause.actor} paused all unattended writes: run \`${resume}\`.`)] : []),
      ...(undelivered > 0
        ? [attention(`${plural(undelivered, 'event')} yet to be delivered: to see why, run \`driftwarden doctor\`.`)]
        : []),
      verdictLine(findings, scanned ? 'No drift.' : 'No open findings. To look for drift, run `driftwarden scan`.'),
    ],
  )
}

function requestLines({ action, address, actor, at, reason, nextTry, givesUpAt }: OpenRequest, now: Date): Line[] {
  const away = (time: string): string => roughly(millisecondsSince(time, now))
  const asked = `${actor} asked to ${action} ${address} ${away(at)} ago`
  if (!reason) return [attention(`${asked}, and it is queued.`)]
  const when = new Date(nextTry) > now ? `in ${away(nextTry)}` : 'at the next scan'
  const end = givesUpAt && new Date(givesUpAt) > now ? ` It is given up in ${away(givesUpAt)}.` : ''
  return [attention(`${asked}, and it waits. The next try is ${when}.${end}`), dim(`  ${reason}`)]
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
