import { Option } from 'commander'
import type { Define, Example } from '../command.ts'
import { addPlanOptions, address, type PlanOptions, someText } from '../options.ts'
import { writePlanFile } from '../plan-file.ts'
import { exitOfPlan, propose } from '../proposal.ts'
import { planLines } from '../views/plan.ts'
import { planMarkdown } from '../views/plan-markdown.ts'

type Options = PlanOptions & { format: 'text' | 'markdown'; out?: string }

export const examples: Example[] = [
  ['driftwarden plan', 'Compare the files with what is live; exits 2 if there is something to do'],
  ['driftwarden plan prod/claude.agent --prune', 'Only the agents of prod, with what pruning would archive'],
  ['driftwarden plan --format markdown > comment.md', 'Write a comment for a pull request'],
  ['driftwarden plan --out review.plan', 'Save it, for `apply --plan` once it has been reviewed'],
]

export const define: Define = (command, session) => {
  command
    .argument('[address]', 'an address, or its start: a target, or a target and kind', address)
    .addOption(new Option('--format <format>', 'how to write it').choices(['text', 'markdown']).default('text'))
    .option('--out <file>', 'also save the plan, for `apply --plan`', someText)
  addPlanOptions(command).action(async (address: string | undefined, options: Options) => {
    const { format, out, prune, recreate, full = false } = options
    const selection = { address, bundle: session.flags.bundle, prune, recreate }
    const workspace = await session.open('read')
    const { proposal } = await propose(session, workspace, selection)
    if (out) await writePlanFile(session.host, out, proposal, workspace.stack)
    const view = format === 'markdown' ? planMarkdown : planLines
    session.report({ data: proposal, lines: view(proposal, full), exit: exitOfPlan(proposal) })
  })
}
