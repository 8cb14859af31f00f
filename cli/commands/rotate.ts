import { UserError } from '../../shared/core/errors.ts'
import { plural } from '../../shared/core/text.ts'
import { planRotations, type RotationPlan, rotateNow } from '../../shared/usecases/commands/rotate-now.ts'
import type { Define, Example } from '../command.ts'
import { EXIT, exitOfDelivery } from '../exit-code.ts'
import type { Session } from '../session.ts'
import { askYesNo } from '../terminal/prompts.ts'
import { deliveryLines, failed, rotationLine } from '../views/outcomes.ts'
import { rotationLines } from '../views/plan.ts'

export const examples: Example[] = [
  ['driftwarden rotate tracker-token', 'Issue a new value, and send it to every consumer'],
  ['HALO_SESSION=… driftwarden rotate --due', 'Rotate all that is due, Halos tokens included'],
]

export const define: Define = (command, session) => {
  command
    .argument('[name]', "the secret's name or address")
    .option('--due', 'only what is due, whatever its window')
    .option('-y, --yes', 'do not ask before minting a token')
    .action(async (name: string | undefined, { due, yes }: { due?: boolean; yes?: boolean }) => {
      if (name === undefined && !due) command.error('say which secret to rotate, or add --due for all that are due')
      const workspace = await session.open('write')
      await session.warnIfBroken(workspace)
      const planned = await planRotations(workspace.engine, { name, bundle: session.flags.bundle, onlyIfDue: due })
      const unread = planned.failures.map(({ address, message }) => failed(`${address}: ${message}`))
      const exit = unread.length > 0 ? EXIT.error : undefined
      if (planned.rotations.length === 0) {
        const data = { planned, rotations: [], delivery: { outcomes: [], failures: [], behind: [] } }
        return session.report({ data, lines: exit ? unread : [name ? `${name} is not due.` : 'Nothing is due.'], exit })
      }

      session.show([...planned.rotations.flatMap(rotationLines), ''])
      if (!yes) await confirmMints(session, planned)
      const { rotations, delivery } = await rotateNow(workspace.engine, planned, session.host.startedAt)
      await session.settle(workspace)
      session.report({
        data: { planned, rotations, delivery },
        lines: [...rotations.map(rotationLine), ...deliveryLines(delivery), ...unread],
        exit: exit ?? exitOfDelivery(delivery, rotations),
      })
    })
}

/** A token is minted in the person's own name, with a role that someone else may have declared. */
async function confirmMints(session: Session, { rotations }: RotationPlan): Promise<void> {
  const { length } = rotations.filter(({ action, blocked }) => action === 'mint' && !blocked)
  if (length === 0 || !session.canPrompt) return
  if (!(await askYesNo(session, `Mint ${plural(length, 'token')} with your session?`))) {
    throw new UserError('nothing was rotated')
  }
}
