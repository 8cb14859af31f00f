import { resolve } from 'node:path'
import { addAbortSignal } from 'node:stream'
import { UserError } from '../../shared/core/errors.ts'
import { importTarget } from '../../shared/usecases/import.ts'
import { importTerraform } from '../../shared/usecases/import-terraform.ts'
import type { Define } from '../commands.ts'
import { examples } from '../examples.ts'
import type { Host } from '../host.ts'
import { paragraphs } from '../terminal/line.ts'
import { importedLines } from '../views/imported.ts'
import { attention, nextAfterEdit } from '../views/outcomes.ts'

export const define: Define = (command, session) => {
  command
    .option('--target <name>', 'the target to read; with --terraform, repeat it for each platform', collect)
    .option(
      '--terraform <file>',
      'observe what a state file, or the output of `terraform show -json`, lists; - is stdin',
    )
    .addHelpText(
      'after',
      examples(
        ['driftwarden import --target prod', 'Declare all that nobody has; nothing is written to the platform'],
        ['driftwarden import --terraform terraform.tfstate', 'Watch what Terraform owns; run again after each apply'],
        ['terraform state pull | driftwarden import --terraform -', 'The same, for a remote state'],
      ),
    )
    .action(async ({ target: targets = [], terraform }: { target?: string[]; terraform?: string }) => {
      const [target = ''] = targets
      if (terraform === undefined && targets.length !== 1) command.error('give one --target, or --terraform FILE')
      const workspace = await session.open('write')
      const { engine, dir, stack } = workspace
      const { bundle } = session.flags
      session.out.progress('Importing')
      const imported =
        terraform === undefined
          ? { removed: [], ...(await importTarget(engine, { dir, target, bundle, stack: stack !== undefined })) }
          : await importTerraform(engine, { dir, file: stateAt(terraform, session.host), target: targets, bundle })
      await session.settle(workspace)
      session.report({
        data: imported,
        lines: paragraphs(
          importedLines(imported, terraform === '-' ? 'standard input' : (terraform ?? target)),
          imported.removed.map((address) => attention(`${address} has left the state, and is no longer declared`)),
          imported.files.length > 0 ? [nextAfterEdit(stack)] : [],
        ),
      })
    })
}

function stateAt(file: string, { cwd, stdin, signal }: Host): string | AsyncIterable<Uint8Array> {
  if (file !== '-') return resolve(cwd, file)
  if (!stdin.isTTY) return addAbortSignal(signal, stdin)
  throw new UserError('nothing is piped in: run `terraform state pull | driftwarden import --terraform -`')
}

function collect(name: string, earlier: string[] = []): string[] {
  return [...earlier, name]
}
