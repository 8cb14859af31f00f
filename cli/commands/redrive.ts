import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { EVERY_SCOPE } from '../../shared/core/runtime.ts'
import { plural } from '../../shared/core/text.ts'
import { audit } from '../../shared/engine/audit.ts'
import { redriveAlerts } from '../../shared/usecases/commands/redrive-alerts.ts'
import { redrive } from '../../shared/wiring/stack/redrive.ts'
import type { Define, Example } from '../command.ts'
import { EXIT } from '../exit-code.ts'
import { ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden redrive --stack driftwarden-prod', 'Retry failed jobs and refused alerts, once the cause is fixed'],
  ['driftwarden redrive --discard', 'Give up the alerts that a destination will never take'],
]

export const define: Define = (command, session) => {
  command
    .option('--discard', 'give up the refused alerts, which stay in the history')
    .action(async ({ discard }: { discard?: boolean }) => {
      session.refuseBundle('queues and destinations belong to no bundle')
      const isProject = existsSync(join(session.dir, 'driftwarden.yaml'))
      const stack = isProject ? (await session.place()).stack : await session.stackName('there is no project here')
      const queues = stack === undefined ? [] : await redrive(stack)
      const workspace = await session.open('write')
      for (const { queue, moved } of queues.filter(({ moved }) => moved > 0)) {
        // The jobs are back already, and the caller may have rights to the queues alone.
        await audit(workspace.engine, 'redrive', EVERY_SCOPE, `Put ${plural(moved, 'job')} back in ${queue}.`).catch(
          (error: unknown) =>
            session.out.warn(`this is not in the history: ${workspace.engine.redactor.explain(error)}`),
        )
      }
      const alerts = await redriveAlerts(workspace.engine, { discard })
      const { undelivered } = await workspace.settle()
      for (const message of undelivered) session.out.error(message)

      const lines = [
        ...queues
          .filter(({ moved, discarded }) => moved + discarded > 0)
          .map(({ queue, moved, discarded }) =>
            ok(
              `put ${plural(moved, 'job')} back in ${queue}`,
              discarded > 0 ? `dropped ${discarded} that were not jobs` : '',
            ),
          ),
        ...alerts.map(({ alert, events }) =>
          ok(`${discard ? 'gave up' : 'retried'} ${plural(events, 'event')} for ${alert}`),
        ),
      ]
      session.report({
        data: { queues, alerts },
        lines: lines.length > 0 ? lines : ['There are no dead letters.'],
        exit: undelivered.length > 0 ? EXIT.error : EXIT.ok,
      })
    })
}
