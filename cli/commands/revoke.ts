import { revoke } from '../../shared/usecases/commands/change-secret.ts'
import type { Define, Example } from '../command.ts'
import { exitOfDelivery } from '../exit-code.ts'
import { someText } from '../options.ts'
import { bold, paragraphs } from '../terminal/line.ts'
import { attention, deliveryLines, ok, rotationLine } from '../views/outcomes.ts'

export const examples: Example[] = [
  [
    'driftwarden revoke tracker-token --reason "pasted into a ticket"',
    'Revoke at once, with no overlap; exits 2 if something is left for you to do',
  ],
]

export const define: Define = (command, session) => {
  command
    .argument('<name>', "the secret's name or address")
    .requiredOption('--reason <text>', 'why, for the history and the alert', someText)
    .action(async (name: string, { reason }: { reason: string }) => {
      const workspace = await session.open('write')
      await session.warnIfBroken(workspace)
      const result = await revoke(workspace.engine, { name, bundle: session.flags.bundle }, reason)
      await session.settle(workspace)
      const { address, revoked, replacement, delivery, todo } = result
      const replacements = replacement ? [replacement] : []
      const done = [
        ok(`${revoked ? 'revoked and barred' : 'barred'} the value of ${address}`, 'it is never sent again'),
        ...replacements.filter(({ message }) => !message).map(rotationLine),
        ...deliveryLines(delivery),
      ]
      session.report({
        data: result,
        lines: paragraphs(done, todo.length > 0 ? [bold('Left for you to do'), ...todo.map(attention)] : []),
        exit: exitOfDelivery(delivery, replacements, todo.length > 0),
      })
    })
}
