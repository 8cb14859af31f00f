import { UserError } from '../../shared/core/errors.ts'
import { someOf } from '../../shared/core/text.ts'
import { hasWork, planRecovery, type RecoveryPlan, recover } from '../../shared/usecases/commands/recover.ts'
import { status } from '../../shared/usecases/queries/status.ts'
import type { Define, Example } from '../command.ts'
import { EXIT, exitFor } from '../exit-code.ts'
import { address, fullOption } from '../options.ts'
import type { Session } from '../session.ts'
import { paragraphs } from '../terminal/line.ts'
import { askYesNo } from '../terminal/prompts.ts'
import { ok } from '../views/outcomes.ts'
import { evidenceLines, pauseLines, recoveredLines } from '../views/recovery.ts'

export const examples: Example[] = [
  ['driftwarden recover', 'Show what the evidence says, ask, and rebuild the ledger from it'],
  ['driftwarden recover prod --yes', "Rebuild one target's page, bar the name matches that would get a secret"],
  ['driftwarden recover prod/claude.credential/tracker --yes', 'Confirm one such match'],
]

export const define: Define = (command, session) => {
  command
    .argument('[address]', 'an address or its start, a bundle, or service.json', address)
    .option('-y, --yes', 'do not ask first; confirms a name match that gets a secret only with its whole address')
    .addOption(fullOption())
    .action(async (address: string | undefined, { yes, full }: { yes?: boolean; full?: boolean }) => {
      const workspace = await session.open(yes ? 'write' : 'read')
      const { engine } = workspace
      session.out.progress('Looking at the evidence')
      await session.warnIfBroken(workspace)
      const plan = await planRecovery(engine, { address, bundle: session.flags.bundle })
      session.show(evidenceLines(plan, full))

      const untouched = { recovered: false, plan }
      if (!hasWork(plan)) {
        const failed = plan.failures.length > 0
        const lines = failed ? [] : [ok('Nothing to recover.')]
        return session.report({ data: untouched, lines, exit: exitFor({ failed, drift: false }) })
      }
      const isAgreed = yes || (session.canPrompt && (await askYesNo(session, 'Rebuild the ledger from this?')))
      if (!isAgreed || session.host.signal.aborted) {
        session.report({ data: untouched, lines: [], exit: EXIT.error })
        throw new UserError(
          yes || session.canPrompt
            ? 'nothing was recovered'
            : 'nothing was recovered, since there is no terminal to confirm at: add --yes',
        )
      }

      const confirmed = yes ? new Set(address === undefined ? [] : [address]) : await confirmEach(session, plan)
      const result = await recover(engine, plan, confirmed)
      const done = await session.settle(workspace)
      session.report({
        data: { recovered: true, plan, ...result },
        lines: [
          '',
          ...paragraphs(
            recoveredLines(result, plan),
            done.map((outcome) => ok(outcome.address, outcome.message)),
            pauseLines(await status(engine)),
          ),
        ],
        exit: exitFor({
          failed: result.failures.length > 0,
          drift: result.unconfirmed.length > 0 || plan.unbound.some(({ blocked }) => blocked),
        }),
      })
    })
}

async function confirmEach(session: Session, { bindings }: RecoveryPlan): Promise<Set<string>> {
  const confirmed = new Set<string>()
  for (const { address, id, secrets } of bindings.filter(({ needsConfirmation }) => needsConfirmation)) {
    const question = `Is ${id} really ${address}? Only its name says so, and it will get ${someOf(secrets, 10)}.`
    if (await askYesNo(session, question)) confirmed.add(address)
  }
  return confirmed
}
