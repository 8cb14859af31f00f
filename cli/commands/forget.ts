import { someOf } from '../../shared/core/text.ts'
import { forget } from '../../shared/usecases/commands/forget.ts'
import type { Define, Example } from '../command.ts'
import { address } from '../options.ts'
import { attention, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden forget prod/claude.agent/old', 'Stop tracking it without archiving it'],
  ['driftwarden forget prod', 'The same for everything on prod that is no longer declared'],
]

export const define: Define = (command, session) => {
  command
    .argument('<address>', 'what is no longer declared, or the start of its address', address)
    .action(async (address: string) => {
      const workspace = await session.open('write')
      const { id, forgotten, declared } = await forget(workspace.engine, address, { bundle: session.flags.bundle })
      await session.settle(workspace)
      session.report({
        data: id === undefined ? { address, forgotten, declared } : { address, id },
        lines: [
          ...forgotten.map((one) => ok(`forgot ${one.address}`, `${one.id} is left as it is`)),
          ...(declared.length > 0 ? [attention(`still declared, and so still tracked: ${someOf(declared, 20)}`)] : []),
        ],
      })
    })
}
