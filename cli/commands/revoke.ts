import type { Withdrawal } from '../../shared/engine/withdraw.ts'
import { planWithdrawal, revoke } from '../../shared/usecases/commands/change-secret.ts'
import type { Define, Example } from '../command.ts'
import { assertConfirmed } from '../confirm.ts'
import { exitOfDelivery } from '../exit-code.ts'
import { someText } from '../options.ts'
import { bold, dim, type Line, paragraphs } from '../terminal/line.ts'
import { attention, deliveryLines, ok, rotationLine } from '../views/outcomes.ts'

export const examples: Example[] = [
  [
    'driftwarden revoke tracker-token --reason "pasted into a ticket"',
    'Revoke at once, with no overlap; exits 2 if something is left for you to do',
  ],
  [
    'driftwarden revoke chat --reason "in a public repository" --withdraw',
    'Also take it away from the agents, where no issuer can revoke it',
  ],
]

type Options = { reason: string; withdraw?: boolean; yes?: boolean }

export const define: Define = (command, session) => {
  command
    .argument('<name>', "the secret's name or address")
    .requiredOption('--reason <text>', 'why, for the history and the alert', someText)
    .option('--withdraw', 'if nothing replaces the value, take it out of every consumer')
    .option('-y, --yes', 'with --withdraw: do not ask')
    .action(async (name: string, { reason, withdraw, yes }: Options) => {
      const workspace = await session.open('write')
      await session.warnIfBroken(workspace)
      const choice = { name, bundle: session.flags.bundle }
      const withdrawal = withdraw ? await planWithdrawal(workspace.engine, choice) : undefined
      if (withdrawal) session.show(withdrawalLines(withdrawal))
      if (withdrawal && !yes) await assertConfirmed(session, 'Revoke and withdraw it?', 'nothing was revoked')
      const result = await revoke(workspace.engine, choice, reason, { withdraw })
      await session.settle(workspace)
      const { address, revoked, replacement, delivery, todo } = result
      const replacements = replacement ? [replacement] : []
      const done = [
        ok(`${revoked ? 'revoked and barred' : 'barred'} the value of ${address}`, 'it is never sent again'),
        ...replacements.filter(({ message }) => !message).map(rotationLine),
        ...(result.withdrawn ? [ok('withdrew it', 'consumers are sent a stand-in that opens nothing')] : []),
        ...deliveryLines(delivery),
      ]
      session.report({
        data: { ...result, withdrawal },
        lines: paragraphs(done, todo.length > 0 ? [bold('Left for you to do'), ...todo.map(attention)] : []),
        exit: exitOfDelivery(delivery, replacements, todo.length > 0),
      })
    })
}

function withdrawalLines({ address, consumers, dependents }: Withdrawal): Line[] {
  if (consumers.length === 0) return [`Nothing that Driftwarden writes holds ${address}.`, '']
  return [
    bold(`Until ${address} has a new value, these stop working`),
    ...consumers.map((consumer): Line => [`  ${consumer.address}  `, dim(consumer.path)]),
    ...dependents.map((dependent): Line => [`  ${dependent}  `, dim('relies on one of them')]),
    '',
  ]
}
