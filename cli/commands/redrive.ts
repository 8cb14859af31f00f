import { plural } from '../../shared/core/text.ts'
import { redrive } from '../../shared/wiring/stack/redrive.ts'
import type { Define, Example } from '../command.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden redrive --stack driftwarden-prod', 'Empty the dead-letter queues, once the cause is fixed'],
]

export const define: Define = (command, session) => {
  command.action(async () => {
    const queues = await redrive(await session.stackName('only a stack has dead-letter queues'))
    const lines = queues
      .filter(({ moved, discarded }) => moved + discarded > 0)
      .map(({ queue, moved, discarded }) =>
        ok(
          `put ${plural(moved, 'job')} back in ${queue}`,
          discarded > 0 ? `dropped ${discarded} that were not jobs` : '',
        ),
      )
    session.report({ data: { queues }, lines: lines.length > 0 ? lines : ['There are no dead letters.'] })
  })
}
