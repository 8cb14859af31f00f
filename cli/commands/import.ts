import { resolve } from 'node:path'
import { addAbortSignal } from 'node:stream'
import { UserError } from '../../shared/core/errors.ts'
import { importTarget } from '../../shared/usecases/commands/import.ts'
import { importTerraform } from '../../shared/usecases/commands/import-terraform.ts'
import type { Define, Example } from '../command.ts'
import type { Host } from '../host.ts'
import { someText } from '../options.ts'
import { paragraphs } from '../terminal/line.ts'
import { importedLines } from '../views/imported.ts'
import { attention, nextAfterEdit } from '../views/outcomes.ts'

interface Options {
  target?: string[]
  terraform?: string
  kind?: string[]
  match?: string[]
  split?: boolean
}

export const examples: Example[] = [
  ['driftwarden import --target prod', 'Declare all that nobody has; nothing is written to the platform'],
  ['driftwarden import --target prod --kind agent --match "support*" --split', 'Only those, each in its own file'],
  ['driftwarden import --terraform terraform.tfstate', 'Watch what Terraform owns; run again after each apply'],
  ['terraform state pull | driftwarden import --terraform -', 'The same, for a remote state'],
]

export const define: Define = (command, session) => {
  command
    .option('--target <name>', 'the target to read; with --terraform, repeat it for each platform', collect)
    .option(
      '--terraform <file>',
      'observe what a state file, or the output of `terraform show -json`, lists; - is stdin',
    )
    .option('--kind <kind>', 'only this kind, such as agent or claude.agent; may be repeated', collect)
    .option('--match <pattern>', 'only where the name or id has this text, or fits this glob; may be repeated', collect)
    .option('--split', 'write a file for each resource, with long prompts as Markdown files beside it')
    .action(async ({ target: targets = [], terraform, kind: kinds, match, split }: Options) => {
      const [target = ''] = targets
      if (terraform === undefined && targets.length !== 1) command.error('give one --target, or --terraform FILE')
      if (terraform !== undefined && split) {
        command.error('--terraform keeps one file for each state, and replaces it on each run: leave out --split')
      }
      const workspace = await session.open('write')
      const { engine, dir, stack } = workspace
      const request = { dir, bundle: session.flags.bundle, kinds, match }
      session.out.progress('Importing')
      const imported =
        terraform === undefined
          ? { removed: [], ...(await importTarget(engine, { ...request, target, split, stack: stack !== undefined })) }
          : await importTerraform(engine, { ...request, file: stateAt(terraform, session.host), target: targets })
      await session.settle(workspace)
      const source = terraform === '-' ? 'standard input' : (terraform ?? target)
      session.report({
        data: imported,
        lines: paragraphs(
          importedLines(imported, kinds || match ? `${source} that fits --kind and --match` : source),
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
  return [...earlier, someText(name)]
}
