import { InvalidArgumentError } from 'commander'
import { duration } from '../../shared/core/duration.ts'
import { silence } from '../../shared/usecases/commands/controls.ts'
import type { Define, Example } from '../command.ts'
import { address, futureTime, someText } from '../options.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden silence prod/claude.agent/support --until 4h --reason "trying a prompt"', 'Mute one agent'],
  ['driftwarden silence gateway --until 2030-01-31T09:00Z --reason upgrade', 'Mute a whole target'],
  ['driftwarden silence gateway --until 0s --reason done', 'Lift that silence'],
]

export const define: Define = (command, session) => {
  command
    .argument('<address>', 'an address, or its start: a target, or a target and kind', address)
    .requiredOption('--until <time>', 'a duration from now, a date (midnight UTC), or a timestamp with its zone', time)
    .requiredOption('--reason <text>', 'why, for the history', someText)
    .action(async (address: string, { until, reason }: { until: Date; reason: string }) => {
      const workspace = await session.open('write')
      const lifted = until <= session.host.startedAt
      await silence(workspace.engine, address, until, reason)
      await session.settle(workspace)
      session.report({
        data: { address, until, reason },
        lines: [
          ok(lifted ? `${address} has no silence of its own now` : `silenced ${address} until ${until.toISOString()}`),
        ],
      })
    })

  function time(text: string): Date {
    const now = session.host.startedAt
    const until = futureTime(now)(text)
    if (until > now || duration.safeParse(text).success) return until
    throw new InvalidArgumentError('That time has passed. To lift a silence, give 0s.')
  }
}
