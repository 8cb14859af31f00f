import { forget } from '../../shared/usecases/forget.ts'
import type { Define } from '../commands.ts'
import { examples } from '../examples.ts'
import { address } from '../options.ts'
import { ok } from '../views/outcomes.ts'

export const define: Define = (command, session) => {
  command
    .argument('<address>', 'what is no longer declared', address)
    .addHelpText(
      'after',
      examples(['driftwarden forget prod/claude.agent/old', 'Stop tracking it without archiving it']),
    )
    .action(async (address: string) => {
      const workspace = await session.open('write')
      const { id } = await forget(workspace.engine, address)
      await session.settle(workspace)
      session.report({ data: { address, id }, lines: [ok(`forgot ${address}`, `${id} is left as it is`)] })
    })
}
