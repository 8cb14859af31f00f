import { plural } from '../../shared/core/text.ts'
import { type Check, doctor } from '../../shared/usecases/queries/doctor.ts'
import { checkSharedState } from '../../shared/wiring/local/check-state.ts'
import type { Define, Example } from '../command.ts'
import { EXIT } from '../exit-code.ts'
import { dim, green, paragraphs, red, table } from '../terminal/line.ts'

export const examples: Example[] = [
  ['driftwarden doctor', 'Try every credential; nothing is changed or sent'],
  ['driftwarden doctor --test-alert ops', 'See that an alert arrives'],
  ['driftwarden doctor --stack driftwarden-prod', "Also check the stack's bucket, queues and alarms"],
]

export const define: Define = (command, session) => {
  command
    .option('--test-alert [name]', 'send a test finding, and its resolution, to one alert or to all')
    .action(async ({ testAlert }: { testAlert?: string | true }) => {
      const { engine, stack, state } = await session.open('read')
      session.out.progress('Checking')
      const checks = [
        ...(await doctor(engine, { bundle: session.flags.bundle, testAlert })),
        ...(stack === undefined ? [] : await stackChecks(stack)),
        ...(state ? await checkSharedState(engine, state) : []),
      ]
      const failed = checks.filter(({ ok }) => !ok).length
      session.report({
        data: { ok: failed === 0, checks },
        lines: paragraphs(
          table(
            checks.map(({ name, ok, detail }) => (ok ? [green('✓'), name, dim(detail)] : [red('✗'), name, detail])),
          ),
          [failed > 0 ? red(`${failed} of ${plural(checks.length, 'check')} failed.`) : green('All is well.')],
        ),
        exit: failed > 0 ? EXIT.error : EXIT.ok,
      })
    })
}

async function stackChecks(stack: string): Promise<Check[]> {
  const { checkStack } = await import('../../shared/wiring/stack/check.ts')
  return checkStack(stack)
}
