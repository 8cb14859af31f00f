import { parseAddress } from '../../shared/core/address.ts'
import { millisecondsSince } from '../../shared/core/clock.ts'
import { roughly } from '../../shared/core/duration.ts'
import { plural } from '../../shared/core/text.ts'
import type { OpenRequest } from '../../shared/usecases/queries/service-status.ts'
import type { Reason } from '../../shared/usecases/queries/standing/standing.ts'
import { type Standings, type StandingTarget, standings } from '../../shared/usecases/queries/standings.ts'
import type { Define, Example } from '../command.ts'
import { exitOfStandings } from '../exit-code.ts'
import { fullOption } from '../options.ts'
import { bold, dim, type Line, paragraphs, red, type Span, table, yellow } from '../terminal/line.ts'
import { findingsLines } from '../views/findings.ts'
import { attention } from '../views/outcomes.ts'
import { quarantineLines } from '../views/quarantine.ts'
import { ago, reasonLines, standingWord, verdictLines } from '../views/standing.ts'

export const examples: Example[] = [
  ['driftwarden status', 'Read the ledger; no platform is asked'],
  ['driftwarden status --stack driftwarden-prod --json', 'What a deployed stack last found'],
]

export const define: Define = (command, session) => {
  command.addOption(fullOption()).action(async ({ full }: { full?: boolean }) => {
    const { engine } = await session.open('read')
    const found = await standings(engine, { bundle: session.flags.bundle })
    const brief = (things: Standings['resources' | 'secrets']): object[] =>
      things.map(({ address, standing }) => ({ address, standing }))
    const data = { ...found, resources: brief(found.resources), secrets: brief(found.secrets) }
    session.report({ data, lines: statusLines(found, engine.clock.now(), full), exit: exitOfStandings(found) })
  })
}

function statusLines(found: Standings, now: Date, full = false): Line[] {
  const { targets, resources, findings, pause, pauses, requests, undelivered } = found
  // What holds for a whole target is said once, below. Before a first read, that is all there is to say.
  const read = new Set(targets.flatMap(({ name, standing }) => (standing.checked_at ? name : [])))
  const compared = resources.filter(({ address }) => read.has(parseAddress(address).scope))
  const isItsOwn = ({ cause }: Reason): boolean => ['not_compared', 'behind', 'leaked'].includes(cause)
  // A target's own pause says more than the service's, which has a line below.
  const rows = targets.map((target) =>
    targetRow({ ...target, pause: pauses.find((one) => one.target === target.name) ?? target.pause }, now),
  )
  const resume = `driftwarden resume${pauses.some(({ target }) => target) ? ' --keep-targets' : ''}`
  return paragraphs(
    table(rows),
    findingsLines(findings, full),
    reasonLines(compared, isItsOwn, now, full),
    found.quarantines.flatMap(quarantineLines),
    requests.flatMap((request) => requestLines(request, now)),
    [
      ...(pause ? [attention(`${pause.actor} paused all unattended writes: run \`${resume}\`.`)] : []),
      ...(undelivered > 0
        ? [attention(`${plural(undelivered, 'event')} yet to be delivered: to see why, run \`driftwarden doctor\`.`)]
        : []),
      ...verdictLines(found, 'No drift.', now),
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

function targetRow({ name, platform, lastScan, pause, standing }: StandingTarget, now: Date): Span[] {
  const [first] = standing.reasons
  const isDown = first?.cause === 'unreadable' && first.since !== undefined
  return [
    bold(name),
    platform,
    standingWord(standing),
    standing.checked_at ? `compared ${ago(standing.checked_at, now)}` : dim('not compared yet'),
    isDown ? red(`unreadable since ${first.since}`) : lastScan?.readable ? plural(lastScan.resources, 'resource') : '',
    pause ? yellow(`paused by ${pause.actor}${pause.reason ? `: ${pause.reason}` : ''}`) : '',
  ]
}
