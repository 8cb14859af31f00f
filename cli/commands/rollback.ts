import { rollback } from '../../shared/usecases/commands/change-secret.ts'
import type { Define, Example } from '../command.ts'
import { exitOfDelivery } from '../exit-code.ts'
import { deliveryLines, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden rollback tracker-token', 'Send the previous value again, unless it is revoked or expired'],
]

export const define: Define = (command, session) => {
  command.argument('<name>', "the secret's name or address").action(async (name: string) => {
    const workspace = await session.open('write')
    await session.warnIfBroken(workspace)
    const change = await rollback(workspace.engine, { name, bundle: session.flags.bundle })
    await session.settle(workspace)
    const { address, generation, delivery } = change
    session.report({
      data: change,
      lines: [
        ok(`rolled ${address} back to its previous value`, `generation ${generation}`),
        ...deliveryLines(delivery),
      ],
      exit: exitOfDelivery(delivery),
    })
  })
}
