import { accept } from '../../shared/usecases/commands/accept.ts'
import type { Define, Example } from '../command.ts'
import { EXIT } from '../exit-code.ts'
import { address } from '../options.ts'
import { cyan, indent, paragraphs } from '../terminal/line.ts'
import { differenceLines } from '../views/difference.ts'
import { attention, nextAfterEdit, ok } from '../views/outcomes.ts'

export const examples: Example[] = [
  ['driftwarden accept prod/claude.agent/support', 'Keep an edit made in the Console; comments stay'],
]

export const define: Define = (command, session) => {
  command.argument('<address>', 'what was changed on the platform', address).action(async (address: string) => {
    const workspace = await session.open('write')
    const { engine, dir, stack } = workspace
    const accepted = await accept(engine, { dir, address })
    await session.settle(workspace)
    const { changes, files, remaining, notes } = accepted
    const edited = files.length > 0
    session.report({
      data: accepted,
      lines: paragraphs(
        changes.flatMap((change) => [cyan(change.path), ...indent(differenceLines(change, true))]),
        [
          ...files.map((file) => ok(`edited ${file}`)),
          ...(changes.length === 0 ? [`${address} is as declared already.`] : []),
          ...[...notes, ...remaining].map(attention),
        ],
        edited ? [nextAfterEdit(stack)] : [],
      ),
      exit: remaining.length > 0 ? EXIT.drift : EXIT.ok,
    })
  })
}
