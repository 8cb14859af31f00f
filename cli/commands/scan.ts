import type { Outcome } from '../../shared/core/event.ts'
import { plural } from '../../shared/core/text.ts'
import { type Scanned, scanNow } from '../../shared/usecases/commands/scan-now.ts'
import { type Standings, standings } from '../../shared/usecases/queries/standings.ts'
import type { Define, Example } from '../command.ts'
import { exitOfStandings } from '../exit-code.ts'
import { fullOption } from '../options.ts'
import { dim, type Line, paragraphs } from '../terminal/line.ts'
import { findingsLines } from '../views/findings.ts'
import { ok } from '../views/outcomes.ts'
import { verdictLines } from '../views/standing.ts'

export const examples: Example[] = [
  ['driftwarden scan', 'Do what the schedule does; exits 2 if drift remains'],
  ["driftwarden scan --json | jq '.findings[].address'", 'List what was found, as it was before healing'],
]

export const define: Define = (command, session) => {
  command.addOption(fullOption()).action(async ({ full }: { full?: boolean }) => {
    const { bundle } = session.flags
    const workspace = await session.open('write')
    session.out.progress('Scanning')
    const seen = await scanNow(workspace.engine, { bundle })
    session.warnAbout(await workspace.engine.declared.load())
    const done = await session.settle(workspace)
    const remaining = await standings(workspace.engine, { bundle })
    const queued = workspace.stack && remaining.summary.drift > 0
    session.report({
      data: {
        findings: seen.findings,
        summary: seen.summary,
        ...(seen.reverted.length > 0 && { reverted: seen.reverted }),
      },
      lines: [
        ...scanLines(seen, done, remaining, workspace.engine.clock.now(), full),
        ...(queued ? [dim("What is auto is left to the stack's functions: see `driftwarden status` shortly.")] : []),
      ],
      exit: exitOfStandings(remaining),
    })
  })
}

function scanLines(seen: Scanned, done: readonly Outcome[], remaining: Standings, now: Date, full = false): Line[] {
  const before = new Set(seen.findings.map(({ id }) => id))
  const fresh = remaining.findings.filter(({ id }) => !before.has(id))
  const resources = remaining.targets.reduce((sum, { lastScan }) => sum + (lastScan?.resources ?? 0), 0)
  const extent = `${plural(resources, 'resource')} on ${plural(remaining.targets.length, 'target')}`
  return paragraphs(
    seen.reverted.length > 0
      ? [dim('Changed since the last scan, and already undone:'), ...findingsLines(seen.reverted, full)]
      : [],
    findingsLines([...seen.findings, ...fresh], full),
    done.map(({ address, message }) => ok(address, message)),
    verdictLines(
      remaining,
      `No drift${seen.summary.drift + seen.reverted.length > 0 ? ' remains' : ''} in ${extent}.`,
      now,
    ),
  )
}
