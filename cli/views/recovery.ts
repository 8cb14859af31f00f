import { plural, someOf } from '../../shared/core/text.ts'
import type { Recovered, RecoveryPlan } from '../../shared/usecases/commands/recover.ts'
import type { Status } from '../../shared/usecases/queries/status.ts'
import { bold, dim, indent, type Line, paragraphs, type Span, table, yellow } from '../terminal/line.ts'
import { attention, failed, ok } from './outcomes.ts'

type Proposal = RecoveryPlan['bindings'][number]

const MAX_ROWS = 100
const EVIDENCE: Record<Proposal['evidence'], string> = {
  id: 'by its id:',
  ledger: 'by what the ledger had',
  name: 'by name only',
}

/** However long it is, it shows every match that needs a confirmation of its own. */
export function evidenceLines({ pages, bindings, unbound, failures }: RecoveryPlan, full = false): Line[] {
  const section = (title: string, lines: Line[], limit = MAX_ROWS): Line[] => {
    const shown = full ? lines : lines.slice(0, limit)
    const rest = lines.length > shown.length ? [dim(`… and ${lines.length - shown.length} more (see --full)`)] : []
    return lines.length > 0 ? [bold(title), ...indent([...shown, ...rest])] : []
  }
  const doubtful = bindings.filter(({ needsConfirmation }) => needsConfirmation)
  return paragraphs(
    ...pages.map(pageLines),
    section('To bind:', table(bindings.filter(({ needsConfirmation }) => !needsConfirmation).map(bindingRow))),
    section('To bind only if you confirm each:', table(doubtful.map(bindingRow)), doubtful.length),
    section(
      'Not bound:',
      unbound.map(({ address, reason }) => `${address}: ${reason}`),
    ),
    failures.map(failureLine),
  )
}

export function recoveredLines({ pages, bound, unconfirmed, failures }: Recovered, plan: RecoveryPlan): Line[] {
  return [
    ...pages.map(({ name, copy }) => ok(`rebuilt ${keyOf(name)}`, copy && `the damaged page is kept as ${copy}`)),
    ...(bound.length > 0 ? [ok(`bound ${plural(bound.length, 'resource')}`)] : []),
    ...unconfirmed.map(({ address, id }) =>
      attention(
        `${address} is only matched by name, and is sent nothing. If ${id} is yours, run \`driftwarden recover ${address} --yes\`.`,
      ),
    ),
    ...failures.filter((failure) => !plan.failures.includes(failure)).map(failureLine),
  ]
}

export function pauseLines({ pause, targets }: Status): Line[] {
  const paused = pause ? ['everything'] : targets.flatMap((target) => (target.pause ? target.name : []))
  if (paused.length === 0) return []
  const advice = 'Look at `driftwarden status`, and then run `driftwarden resume`.'
  return [attention(`Unattended writes to ${someOf(paused)} stay paused. ${advice}`)]
}

function pageLines({ name, state, earlier, refusal, salvaged }: RecoveryPlan['pages'][number]): Line[] {
  const none = refusal ? `No earlier version is used. ${refusal}` : 'The bucket has no earlier version that parses.'
  return [
    [bold(keyOf(name)), ' ', yellow(name === 'service' && state === 'damaged' ? 'was damaged' : `is ${state}`)],
    ...indent([
      earlier ? `Its version of ${earlier} parses, and is the starting point.` : none,
      ...(salvaged > 0 ? [`${plural(salvaged, 'record')} in it can still be read.`] : []),
    ]),
  ]
}

function bindingRow({ address, id, evidence, secrets }: Proposal): Span[] {
  return [address, id, dim(EVIDENCE[evidence]), secrets.length > 0 ? yellow(`gets ${someOf(secrets)}`) : '']
}

function failureLine({ address, message }: RecoveryPlan['failures'][number]): Line {
  return failed(`${address} is left as it is. ${message}`)
}

function keyOf(page: string): string {
  return `ledger/${page}.json`
}
