import { Option } from 'commander'
import { covers } from '../../shared/core/address.ts'
import { UserError } from '../../shared/core/errors.ts'
import { plural } from '../../shared/core/text.ts'
import type { Engine } from '../../shared/engine/engine.ts'
import type { Selection } from '../../shared/engine/selection.ts'
import { type Applied, apply } from '../../shared/usecases/commands/apply.ts'
import { countsAsDrift, type OpenFinding, status } from '../../shared/usecases/queries/status.ts'
import type { Define, Example } from '../command.ts'
import { EXIT, exitFor, isUnreadable } from '../exit-code.ts'
import { addPlanOptions, address, type PlanOptions, someText } from '../options.ts'
import { assertMadeFor, assertNothingMoved, type PlanFile, readPlanFile } from '../plan-file.ts'
import { exitOfPlan, hasWork, type Proposal, propose } from '../proposal.ts'
import type { Result, Session } from '../session.ts'
import { paragraphs } from '../terminal/line.ts'
import { askYesNo } from '../terminal/prompts.ts'
import { findingsLines, verdictLine } from '../views/findings.ts'
import { ok, outcomeLines, rotationLine } from '../views/outcomes.ts'
import { holdLines, planLines } from '../views/plan.ts'

type Options = PlanOptions & { yes?: boolean; plan?: string }

export const examples: Example[] = [
  ['driftwarden apply', 'Show the plan, ask, and carry it out'],
  ['driftwarden apply prod/claude.agent/support --yes', 'Put one agent right'],
  ['driftwarden apply --prune', 'Also archive what is no longer declared'],
  ['driftwarden apply --plan review.plan', 'Apply what `plan --out` saved, or refuse if anything has moved'],
]

export const define: Define = (command, session) => {
  command
    .argument('[address]', 'an address, or its start: a target, or a target and kind', address)
    .option('-y, --yes', 'do not ask first')
    .addOption(
      new Option('--plan <file>', 'apply only what `plan --out` saved, without asking')
        .argParser(someText)
        .conflicts(['prune', 'recreate']),
    )
  addPlanOptions(command).action(async (address: string | undefined, options: Options) => {
    const { prune, recreate, full } = options
    const saved = options.plan === undefined ? undefined : await readPlanFile(session.host, options.plan)
    const given = { address, bundle: session.flags.bundle, prune, recreate }
    const selection = saved ? selectionOf(saved, given) : given
    const yes = options.yes || saved !== undefined
    const workspace = await session.open(yes ? 'write' : 'read')
    if (saved) assertMadeFor(saved, workspace.stack)
    const { proposal, push } = await propose(session, workspace, selection)
    if (saved) assertNothingMoved(saved, proposal)
    session.show(planLines(proposal, full))

    const unapplied = { applied: false, plan: proposal }
    // `--recreate` also moves a target to another workspace, which takes no step where all is only observed.
    if (!yes && !recreate && !hasWork(proposal))
      return session.report({ data: unapplied, lines: [], exit: exitOfPlan(proposal) })
    if (!(yes || (await isConfirmed(session, proposal))) || session.host.signal.aborted) {
      session.report({ data: unapplied, lines: [], exit: EXIT.error })
      throw new UserError(
        yes || session.canPrompt
          ? 'nothing was applied'
          : 'nothing was applied, since there is no terminal to confirm at: add --yes',
      )
    }

    const pushed = await push()
    const applied = await apply(workspace.engine, proposal, { exactly: saved !== undefined })
    await session.settle(workspace)
    const remaining = await remainingIn(workspace.engine, selection)
    session.report(resultOf(proposal, pushed, applied, remaining, full))
  })
}

function selectionOf({ selection }: PlanFile, given: Selection): Selection {
  if ((['address', 'bundle'] as const).every((key) => given[key] === undefined || given[key] === selection[key]))
    return selection
  throw new UserError('a saved plan is applied whole: give the address and --bundle to `driftwarden plan` instead')
}

async function isConfirmed(session: Session, { steps }: Proposal): Promise<boolean> {
  if (!session.canPrompt) return false
  const { length } = steps.filter(({ irreversible }) => irreversible)
  return askYesNo(session, length > 0 ? `Apply, with ${plural(length, 'step')} that cannot be undone?` : 'Apply?')
}

async function remainingIn(engine: Engine, { address, bundle }: Selection): Promise<OpenFinding[]> {
  const { findings } = await status(engine, { bundle })
  return findings.filter((finding) => !address || covers(address, finding.address) || covers(finding.address, address))
}

function resultOf(plan: Proposal, pushed: string[], applied: Applied, remaining: OpenFinding[], full = false): Result {
  const { rotations, outcomes, held, failures } = applied
  const open = remaining.filter(countsAsDrift)
  const explained = new Set(remaining.map((finding) => finding.address))
  const unexplained = held.filter((hold) => !explained.has(hold.address))
  const errors = [...outcomes.filter(({ error }) => error), ...rotations.filter(({ outcome }) => outcome === 'failed')]
  const blocked = unexplained.some((hold) => hold.blocked) || rotations.some(({ outcome }) => outcome === 'blocked')
  const exit = exitFor({
    failed:
      errors.length > 0 || failures.length > 0 || [...open, ...plan.findings.filter(countsAsDrift)].some(isUnreadable),
    drift: open.length > 0 || blocked,
  })
  const done = [
    ...pushed.map((bundle) => ok(`pushed ${bundle}`)),
    ...rotations.map(rotationLine),
    ...outcomeLines(outcomes, full),
  ]
  const verdict = open.length > 0 || exit === EXIT.ok ? [verdictLine(open, 'Applied: all is as declared.')] : []
  const lines = paragraphs(done, unexplained.flatMap(holdLines), findingsLines(open, full), verdict)
  return {
    data: { applied: true, plan, pushed, ...applied, remaining },
    // With nothing done, the plan has said it all.
    lines: done.length > 0 || exit !== exitOfPlan(plan) || hasWork(plan) ? ['', ...lines] : [],
    exit,
  }
}
