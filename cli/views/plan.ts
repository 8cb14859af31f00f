import { groupBy } from '../../shared/core/data.ts'
import { reversed } from '../../shared/core/hunks.ts'
import { plural } from '../../shared/core/text.ts'
import type { Cause, PlannedRotation, PlannedStep, Widening } from '../../shared/usecases/queries/describe-plan.ts'
import type { Hold } from '../../shared/usecases/queries/plan.ts'
import { countsAsDrift } from '../../shared/usecases/queries/status.ts'
import type { Proposal } from '../proposal.ts'
import { alarm, bold, cyan, dim, green, indent, type Line, paragraphs, red, yellow } from '../terminal/line.ts'
import { differenceLines } from './difference.ts'
import { findingsLines } from './findings.ts'

export interface Section {
  title: string
  lines: Line[]
}

const MAX_STEPS = 100

export function planLines(proposal: Proposal, full = false): Line[] {
  const sections = planSections(proposal, full).map(({ title, lines }) => [bold(title), ...indent(lines)])
  return paragraphs(...sections, planSummary(proposal))
}

export function planSections({ widening, steps, rotations, held, findings }: Proposal, full: boolean): Section[] {
  const workOf = (cause: Cause): Line[] => {
    const chosen = steps.filter((step) => step.cause === cause)
    // However long the plan, nobody confirms an irreversible step unseen, nor a change that widens access.
    const shown = chosen.filter(
      ({ irreversible, widens, changes }, index) =>
        full || irreversible || (widens.length > 0 && changes.length > 0) || index < MAX_STEPS,
    )
    return [
      ...rotations.filter((rotation) => rotation.cause === cause).flatMap(rotationLines),
      ...shown.flatMap((step) => stepLines(step, full)),
      ...andMore(chosen.length - shown.length),
    ]
  }
  const holds = full ? held : held.slice(0, MAX_STEPS)
  return [
    { title: 'Widens access', lines: wideningLines(widening, full) },
    { title: 'This change', lines: workOf('change') },
    { title: 'Drift that was there before', lines: workOf('drift') },
    { title: 'Held back', lines: [...holds.flatMap(holdLines), ...andMore(held.length - holds.length)] },
    { title: 'Not mended by apply', lines: findingsLines(findings, full) },
  ].filter(({ lines }) => lines.length > 0)
}

export function planSummary({ widening, steps, rotations, held, findings, unpushed }: Proposal): Line[] {
  const work = [...rotations.filter(({ blocked }) => !blocked), ...steps]
  const counts = [...groupBy(work, ({ action }) => action)].map(([action, { length }]) => `${length} to ${action}`)
  const irreversible = steps.filter((step) => step.irreversible).length
  const blocked = [...held, ...rotations].filter((one) => one.blocked).length
  const unmended = findings.filter(countsAsDrift).length
  const troubles = [blocked > 0 && `${blocked} blocked`, unmended > 0 && `${plural(unmended, 'finding')} left open`]
  const parts = [...counts, ...troubles.flatMap((trouble) => trouble || [])]
  return [
    ...(unpushed.length > 0 ? [`To push to the stack: ${unpushed.join(', ')}.`] : []),
    parts.length > 0
      ? bold(`Plan: ${parts.join(', ')}.`)
      : green(unpushed.length > 0 ? 'Nothing live changes.' : 'Nothing to do: all is as declared.'),
    ...(widening.length > 0 ? [red(`${plural(widening.length, 'step')} may widen access.`)] : []),
    ...(irreversible > 0 ? [alarm(`${plural(irreversible, 'step')} cannot be undone.`)] : []),
  ]
}

/** Only creations are ever left out, since a first apply may have thousands. */
function wideningLines(widening: readonly Widening[], full: boolean): Line[] {
  const shown = widening.filter(({ action }, index) => full || action !== 'create' || index < MAX_STEPS)
  return [
    ...shown.map(
      ({ address, action, paths }): Line => [red(`! ${action} `), bold(address), '  ', cyan(paths.join(', '))],
    ),
    ...andMore(widening.length - shown.length),
  ]
}

export function rotationLines({ address, owner, action, because, settings, blocked }: PlannedRotation): Line[] {
  const details = Object.entries(settings ?? {}).flatMap(([key, value]): Line[] =>
    value === undefined ? [] : [[cyan(key), `: ${typeof value === 'string' ? value : JSON.stringify(value)}`]],
  )
  return [
    [(blocked ? red : yellow)(`* ${action} `), bold(owner ?? address), dim(`  ${because}`)],
    ...indent(
      [
        ...details,
        ...(action === 'resend' ? ['It has no issuer: the current value is sent again.'] : []),
        ...(blocked ? [[red('blocked: '), blocked]] : []),
      ],
      4,
    ),
  ]
}

function stepLines(step: PlannedStep, full: boolean): Line[] {
  const { address, action, id, irreversible, adopts, cause, changes, secrets, widens } = step
  const heading: Line = irreversible
    ? [alarm(`- ${action} ${address}`), dim(id ? `  ${id}` : ''), alarm('  CANNOT BE UNDONE')]
    : [action === 'create' ? green('+ create ') : yellow(`~ ${action} `), bold(address)]
  const details = [
    ...(adopts ? [`Takes over ${id}, which has the same name.`] : []),
    ...changes.flatMap((change): Line[] => [
      [
        cyan(change.path),
        red(widens.includes(change.path) ? '  widens access' : ''),
        dim(change.cause === cause ? '' : '  (drift that was there before)'),
      ],
      ...indent(differenceLines(reversed(change), full)),
    ]),
    ...secrets.map((path): Line => [cyan(path), dim("  gets the secret's value")]),
  ]
  return [heading, ...indent(details, 4)]
}

export function holdLines({ address, blocked, reason }: Hold): Line[] {
  return [[blocked ? red('! blocked ') : dim('· waits '), bold(address)], ...indent([reason], 4)]
}

function andMore(count: number): Line[] {
  return count > 0 ? [dim(`… and ${count.toLocaleString('en')} more (see --full)`)] : []
}
