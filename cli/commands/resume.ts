import { resume } from '../../shared/usecases/commands/controls.ts'
import type { Define } from '../commands.ts'
import { examples } from '../examples.ts'
import { ok } from '../views/outcomes.ts'

export const define: Define = (command, session) => {
  command
    .argument('[target]', 'one target; without it, every pause is lifted')
    .addHelpText(
      'after',
      examples(['driftwarden resume', 'Lift every pause'], ['driftwarden resume prod', 'Lift the pause on one target']),
    )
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
