import { findQuarantine, releaseNow } from '../../shared/usecases/commands/quarantine.ts'
import { describeQuarantine } from '../../shared/usecases/queries/quarantines.ts'
import type { Define, Example } from '../command.ts'
import { assertConfirmed } from '../confirm.ts'
import { exitFor } from '../exit-code.ts'
import { address } from '../options.ts'
import { releasedLines, releasePreviewLines } from '../views/quarantine.ts'

export const examples: Example[] = [
  ['driftwarden release prod/claude.agent/support', 'Show what the quarantine paused, ask, and resume that'],
]

export const define: Define = (command, session) => {
  command
    .argument('<address>', 'a quarantined agent', address)
    .option('-y, --yes', 'do not ask first')
    .action(async (address: string, { yes }: { yes?: boolean }) => {
      session.refuseBundle('a quarantine is on an agent, whoever runs it')
      const workspace = await session.open('write')
      if (!yes) {
        session.show(releasePreviewLines(describeQuarantine(await findQuarantine(workspace.engine, address))))
        await assertConfirmed(session, `Release ${address}?`, 'nothing was released')
      }
      const result = await releaseNow(workspace.engine, address)
      await session.settle(workspace)
      const exit = exitFor({ failed: result.problems.length > 0, drift: false })
      session.report({ data: result, lines: releasedLines(result), exit })
    })
}
