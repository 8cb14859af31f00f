import { groupBy } from '../../shared/core/data.ts'
import { plural } from '../../shared/core/text.ts'
import type { importTarget } from '../../shared/usecases/commands/import.ts'
import { indent, type Line, paragraphs, table } from '../terminal/line.ts'
import { attention, ok } from './outcomes.ts'

export type Imported = Awaited<ReturnType<typeof importTarget>>

export function importedLines({ files, resources, secrets, notes, skipped }: Imported, source: string): Line[] {
  const inFile = groupBy(resources, ({ file }) => file)
  const written = files.map((file) => {
    const count = inFile.get(file)?.length
    return ok(`wrote ${file}`, count ? plural(count, 'declaration') : 'a prompt')
  })
  return paragraphs(
    [
      ...(written.length > 0 ? written : [`There is nothing new to import from ${source}.`]),
      ...notes.map(({ address, message }) => attention(`${address}: ${message}`)),
      ...skipped.map(({ what, reason }) => attention(`skipped ${what}: ${reason}`)),
    ],
    secrets.length > 0
      ? [
          'These fields cannot be read. Nothing is sent to one until you run `driftwarden secret set NAME`:',
          ...indent(table(secrets.map(({ name, address, path }) => [name, address, path]))),
        ]
      : [],
  )
}
