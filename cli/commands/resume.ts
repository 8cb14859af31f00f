import { type Resumed, resume } from '../../shared/usecases/commands/controls.ts'
import type { Define, Example } from '../command.ts'
import { type Line, paragraphs } from '../terminal/line.ts'
import { attention, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden resume', 'Lift every pause'],
  ['driftwarden resume prod', 'Lift the pause on one target'],
  ['driftwarden resume --keep-targets', 'Undo `driftwarden pause`, and leave single targets paused'],
]

export const define: Define = (command, session) => {
  command
    .argument('[target]', 'one target; without it, every pause is lifted')
    .option('--keep-targets', 'lift only the pause on the whole service')
    .action(async (target: string | undefined, { keepTargets }: { keepTargets?: boolean }) => {
      session.refuseBundle('a pause is on a target, or on everything')
      const workspace = await session.open('write')
      const resumed = await resume(workspace.engine, target, { keepTargets })
      const done = await session.settle(workspace)
      session.report({
        data: { resumed: target ?? '*', ...resumed },
        lines: paragraphs(
          pauseLines(resumed, target),
          done.map(({ address, message }) => ok(address, message)),
        ),
      })
    })
}

function pauseLines({ lifted, remaining }: Resumed, target: string | undefined): Line[] {
  const origin = ({ actor, reason }: Resumed['lifted'][number]): string =>
    `paused by ${actor}${reason ? `: ${reason}` : ''}`
  const whole = remaining.length > 0 ? 'the service' : 'everything'
  return [
    ...(lifted.length === 0 ? [ok(`${target ?? 'the service'} was not paused`)] : []),
    ...lifted.map((pause) => ok(`resumed unattended writes to ${pause.target ?? whole}`, origin(pause))),
    ...remaining.map((pause) => attention(`${pause.target} stays ${origin(pause)}`)),
  ]
}
