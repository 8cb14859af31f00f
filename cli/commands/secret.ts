import { UserError } from '../../shared/core/errors.ts'
import { Secret } from '../../shared/core/secret.ts'
import { setSecret } from '../../shared/usecases/commands/change-secret.ts'
import { standings } from '../../shared/usecases/queries/standings.ts'
import { type Define, type Example, examplesText } from '../command.ts'
import { exitOfDelivery } from '../exit-code.ts'
import { futureTime } from '../options.ts'
import type { Session } from '../session.ts'
import { readSecret } from '../terminal/secret-input.ts'
import { attention, deliveryLines, ok } from '../views/outcomes.ts'
import { secretsLines } from '../views/secrets.ts'

const SET_EXAMPLES: Example[] = [
  ['driftwarden secret set tracker-token', 'Type the value at a hidden prompt'],
  ['printenv OPENAI_API_KEY | driftwarden secret set openai-key', 'Pipe it in; one trailing newline is dropped'],
  ['driftwarden secret set github-token --expires 90d', 'Be reminded before it stops working'],
]
const LIST_EXAMPLE: Example = ['driftwarden secret list', 'See which consumers are behind, and why']

export const examples = [...SET_EXAMPLES, LIST_EXAMPLE]

export const define: Define = (command, session) => {
  const set = command
    .command('set')
    .description('Store a new value from stdin, and deliver it')
    .argument('<name>', "the secret's name or address")
    .option(
      '--expires <time>',
      'when it stops working: a duration from now, a date, or a timestamp',
      futureTime(session.host.startedAt),
    )
    // Refused below, without repeating what may be the value.
    .allowExcessArguments()
    .allowUnknownOption()
    .addHelpText('after', examplesText(SET_EXAMPLES))
    .action((name: string, { expires }: { expires?: Date }) => {
      if (set.args.length === 1 && !name.includes('=')) return store(session, name, expires)
      throw new UserError(
        'a value is never taken as an argument, where other processes and the shell history can read it: pipe it in, as in `driftwarden secret set NAME < FILE`',
      )
    })
  command
    .command('list')
    .description('Show generations, ages and consumers, and never values')
    .addHelpText('after', examplesText([LIST_EXAMPLE]))
    .action(async () => {
      const { engine } = await session.open('read')
      const { secrets } = await standings(engine, { bundle: session.flags.bundle })
      session.report({ data: { secrets }, lines: secretsLines(secrets, engine.clock.now()) })
    })
}

async function store(session: Session, name: string, expires: Date | undefined): Promise<void> {
  const workspace = await session.open('write')
  await session.warnIfBroken(workspace)
  const value = new Secret((await readSecret(session, name)).reveal(), expires)
  const stored = await setSecret(workspace.engine, { name, bundle: session.flags.bundle }, value)
  await session.settle(workspace)
  const { change, unused, unchanged, warnings = [] } = stored
  for (const warning of warnings) session.out.warn(`${name}: ${warning}`)
  session.report({
    data: stored,
    lines: [
      change ? ok(`stored ${change.address}`, `generation ${change.generation}`) : ok(`stored ${name}`),
      ...(unchanged
        ? [attention('That is the value that it had, so nothing was replaced, and it keeps its age.')]
        : []),
      ...(change ? deliveryLines(change.delivery) : []),
      ...(unused ? [attention(`Nothing names it yet. A declaration can, as { secret: ${name} }.`)] : []),
    ],
    exit: change && exitOfDelivery(change.delivery),
  })
}
