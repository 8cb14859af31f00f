import { resume } from '../../shared/usecases/commands/controls.ts'
import type { Define, Example } from '../command.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden resume', 'Lift every pause'],
  ['driftwarden resume prod', 'Lift the pause on one target'],
]

export const define: Define = (command, session) => {
  command
    .argument('[target]', 'one target; without it, every pause is lifted')
    .action(async (target: string | undefined) => {
      session.refuseBundle('a pause is on a target, or on everything')
      const workspace = await session.open('write')
      await resume(workspace.engine, target)
      await session.settle(workspace)
      session.report({
        data: { resumed: target ?? '*' },
        lines: [ok(`resumed unattended writes to ${target ?? 'everything'}`, 'from the next scan on')],
      })
    })
}
