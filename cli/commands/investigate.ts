import { investigateNow } from '../../shared/usecases/queries/investigate.ts'
import type { Define, Example } from '../command.ts'
import { exitFor } from '../exit-code.ts'
import { address, fullOption, pastTime } from '../options.ts'
import { investigationLines } from '../views/investigation.ts'

export const examples: Example[] = [
  ['driftwarden investigate prod/claude.agent/support', 'Who changed it, what ran, and which secrets that could reach'],
  ['driftwarden investigate prod/claude.agent/support --since 7d --json', 'The same for the last week, as JSON'],
]

export const define: Define = (command, session) => {
  command
    .argument('<address>', "an agent's address, with its name or its id", address)
    .option(
      '--since <time>',
      'a duration ago, a date (midnight UTC), or a timestamp with its zone',
      pastTime(session.host.startedAt),
    )
    .addOption(fullOption())
    .action(async (address: string, { since, full }: { since?: Date; full?: boolean }) => {
      session.refuseBundle('an investigation is of an agent, whoever runs it')
      const { engine } = await session.open('read')
      session.out.progress('Investigating')
      const data = await investigateNow(engine, address, since)
      const failed = data.versions.some(({ sessions }) => sessions === null)
      session.report({ data, lines: investigationLines(data, full), exit: exitFor({ failed, drift: false }) })
    })
}
