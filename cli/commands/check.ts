import { checkCredential } from '../../shared/usecases/commands/check.ts'
import type { Define, Example } from '../command.ts'
import { EXIT } from '../exit-code.ts'
import { address } from '../options.ts'
import { attention, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden check prod/claude.credential/tracker', 'Learn whether to authorise again; exits 2 if it does not work'],
]

export const define: Define = (command, session) => {
  command.argument('<address>', "an OAuth credential's address", address).action(async (address: string) => {
    const workspace = await session.open('write')
    const checked = await checkCredential(workspace.engine, address)
    await session.settle(workspace)
    session.report({
      data: checked,
      lines: [checked.works ? ok(`${address} works`) : attention(`${address}: ${checked.trouble}`)],
      exit: checked.works ? EXIT.ok : EXIT.drift,
    })
  })
}
