import { Option } from 'commander'
import { SECOND } from '../../shared/core/duration.ts'
import { previewQuarantine, quarantineNow } from '../../shared/usecases/commands/quarantine.ts'
import type { Define, Example } from '../command.ts'
import { assertConfirmed } from '../confirm.ts'
import { EXIT } from '../exit-code.ts'
import { address, milliseconds, someText } from '../options.ts'
import { previewLines, quarantinedLines } from '../views/quarantine.ts'

type Options = { reason: string; yes?: boolean; wait: number }

export const examples: Example[] = [
  [
    'driftwarden quarantine prod/claude.agent/support --reason "unknown MCP server"',
    'Show what it would stop, ask, and stop it',
  ],
  [
    'driftwarden quarantine prod/claude.agent/agent_01ABC --reason "not ours" --yes',
    'Stop an undeclared agent by its id; exits 2 while anything is still running',
  ],
]

export const define: Define = (command, session) => {
  command
    .argument('<address>', "an agent's address, with its name or its id", address)
    .requiredOption('--reason <text>', 'why, for the history', someText)
    .option('-y, --yes', 'do not ask first')
    .addOption(
      new Option('--wait <duration>', 'how long to wait for sessions to stop')
        .argParser(milliseconds)
        .default(10 * SECOND, '10s'),
    )
    .action(async (address: string, { reason, yes, wait }: Options) => {
      session.refuseBundle('a quarantine is on an agent, whoever runs it')
      const workspace = await session.open('write')
      const preview = yes ? undefined : await previewQuarantine(workspace.engine, address)
      if (preview) {
        session.show(previewLines(preview))
        for (const warning of preview.warnings) session.out.warn(warning)
        await assertConfirmed(session, `Quarantine ${preview.address}?`, 'nothing was quarantined')
      }
      const result = await quarantineNow(workspace.engine, address, reason, wait)
      for (const warning of result.warnings) if (!preview?.warnings.includes(warning)) session.out.warn(warning)
      await session.settle(workspace)
      // What is known to be running outranks an error here, since it is what a person must act on.
      const hasFailed = result.problems.length > 0 && result.running.length === 0
      session.report({
        data: result,
        lines: quarantinedLines(result),
        exit: result.stopped ? EXIT.ok : hasFailed ? EXIT.error : EXIT.drift,
      })
    })
}
