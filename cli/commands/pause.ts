import { pause } from '../../shared/usecases/commands/controls.ts'
import type { Define, Example } from '../command.ts'
import { someText } from '../options.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden pause', 'Stop all healing and scheduled rotation'],
  ['driftwarden pause prod --reason "incident 42"', 'Leave one target alone'],
]

export const define: Define = (command, session) => {
  command
    .argument('[target]', 'one target; without it, every target and every secret')
    .option('--reason <text>', 'why, for the history', someText)
    .action(async (target: string | undefined, { reason }: { reason?: string }) => {
      session.refuseBundle('a pause is on a target, or on everything')
      const workspace = await session.open('write')
      await pause(workspace.engine, target, reason)
      await session.settle(workspace)
      session.report({
        data: { paused: target ?? '*' },
        lines: [ok(`paused unattended writes to ${target ?? 'everything'}`, 'scans and alerts go on')],
      })
    })
}
