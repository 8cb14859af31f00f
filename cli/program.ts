import { Command, CommanderError } from 'commander'
import manifest from '../package.json' with { type: 'json' }
import { UserError } from '../shared/core/errors.ts'
import { examplesText } from './command.ts'
import { COMMANDS } from './commands.ts'
import type { ExitCode } from './exit-code.ts'
import type { Host } from './host.ts'
import { type Flags, Session } from './session.ts'

const EPILOGUE = `
Exit codes: 0 clean or done, 2 drift or blocked work remains, 1 error or something unreadable.
For a command's options and examples, run \`driftwarden COMMAND --help\`.`

/** Runs one command line. Every failure is reported on the host's streams, and none is thrown. */
export async function run(argv: readonly string[], host: Host): Promise<ExitCode> {
  const program = new Command('driftwarden')
  const session = new Session(host, () => program.opts<Flags>(), run)
  describe(program, host)
  try {
    await addCommands(program, session).parseAsync(asOptions(argv), { from: 'user' })
  } catch (error) {
    if (!(error instanceof CommanderError)) session.fail(error)
    else if (error.exitCode !== 0) session.fail(usageError(error, program))
  }
  return session.end()
}

/** `help scan` is `scan --help`, which has the command loaded first. */
function asOptions(argv: readonly string[]): readonly string[] {
  return argv.length === 0 || argv[0] === 'help' ? [...argv.slice(1), '--help'] : argv
}

function describe(program: Command, { stdout }: Host): void {
  program
    .description(manifest.description)
    .option('-C, --dir <dir>', "the project's folder (default: this one)")
    .option('--json', 'print the result as one JSON document')
    .option('--bundle <name>', 'work on one bundle alone')
    .option('--stack <name>', "use a deployed stack's bucket, queues and secrets")
    .option('--verbose', 'write JSON logs to stderr')
    .version(manifest.version, '--version', 'print the version')
    .helpOption('-h, --help', 'print this help')
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      // Usage errors quote what was typed, so they are shown like every other error.
      writeErr: () => undefined,
    })
    .addHelpText('after', EPILOGUE)
    .exitOverride()
}

function addCommands(program: Command, session: Session): Command {
  for (const [heading, entries] of Object.entries(COMMANDS)) {
    for (const [name, [summary, load]] of Object.entries(entries)) {
      const command = program.command(name).description(summary).helpGroup(heading)
      program.hook('preSubcommand', async (_program, chosen) => {
        if (chosen !== command) return
        const { define, examples } = await load()
        define(command, session)
        command.addHelpText('after', examplesText(examples))
      })
    }
  }
  return program
}

function usageError({ code, message }: CommanderError, { args: [name], commands }: Command): UserError {
  const said = code === 'commander.help' ? 'name a command' : message
  const cause = said.replace(/^error: /, '').replace(/\n\(Did you mean (.*)\?\)$/, ' (did you mean $1?)')
  const command = commands.some((known) => known.name() === name) ? `${name} ` : ''
  return new UserError(`${cause.replace(/\.$/, '')}. See \`driftwarden ${command}--help\``)
}
