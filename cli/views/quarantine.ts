import { plural, someOf } from '../../shared/core/text.ts'
import type { Quarantined, QuarantinePreview, releaseNow } from '../../shared/usecases/commands/quarantine.ts'
import { describeRunning, type OpenQuarantine } from '../../shared/usecases/queries/quarantines.ts'
import { bold, green, indent, type Line, paragraphs, red } from '../terminal/line.ts'
import { attention, failed, ok } from './outcomes.ts'

const IDS_SHOWN = 10

export function previewLines({ address, launchers, sessions }: QuarantinePreview): Line[] {
  return [
    bold(`A quarantine of ${address} would:`),
    ...indent([
      ...launchers.map((launcher) => `pause ${launcher}`),
      ...(sessions.length > 0
        ? [`interrupt ${plural(sessions.length, 'running session')}: ${someOf(sessions, IDS_SHOWN)}`]
        : []),
      'interrupt every session that starts on it, until it is released',
    ]),
    '',
  ]
}

export function quarantinedLines(result: Quarantined): Line[] {
  const { address, paused, interrupted, running, problems, stopped, strongerSteps } = result
  const verdict =
    running.length > 0
      ? `${plural(running.length, 'session')} still running. Run this command again to check.`
      : 'Not everything could be checked, so something may still run.'
  return paragraphs(
    [
      ok(`quarantined ${address}`, `until \`driftwarden release ${address}\``),
      ...paused.map((launcher) => ok(`paused ${launcher}`)),
      ...(interrupted.length > 0
        ? [ok(`interrupted ${plural(interrupted.length, 'session')}`, someOf(interrupted, IDS_SHOWN))]
        : []),
      ...running.map((session) => attention(describeRunning(session))),
      ...problems.map(failed),
    ],
    stopped
      ? []
      : [bold('Stronger steps, which only a person can take'), ...indent(strongerSteps.map((step) => `- ${step}`))],
    [
      stopped
        ? green('Nothing of it is running. A new message can start a session again, until a scan interrupts it.')
        : red(verdict),
    ],
  )
}

export function releasePreviewLines({ address, actor, at, reason, paused }: OpenQuarantine): Line[] {
  return [
    `${actor} quarantined it at ${at}: ${reason}`,
    bold(`A release of ${address} would:`),
    ...indent([...paused.map((launcher) => `resume ${launcher}`), 'let its sessions run, old ones included']),
    '',
  ]
}

export function releasedLines({ address, resumed, left, problems }: Awaited<ReturnType<typeof releaseNow>>): Line[] {
  return [
    ...resumed.map((launcher) => ok(`resumed ${launcher}`)),
    ...left.map(({ address, reason }) => attention(`${address} was not resumed. ${reason}`)),
    ...problems.map(failed),
    problems.length > 0
      ? red('The release is not over. Each scan tries again, or run this again.')
      : ok(`released ${address}`),
  ]
}

/** For `status`. */
export function quarantineLines({ address, actor, reason, state, running, problems }: OpenQuarantine): Line[] {
  const next =
    state === 'releasing' ? 'Its release is under way.' : `To end that, run \`driftwarden release ${address}\`.`
  return [
    attention(`${actor} quarantined ${address} (${reason}). ${next}`),
    ...indent([...running.map(describeRunning), ...problems].map(red)),
  ]
}
