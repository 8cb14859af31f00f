import { join } from 'node:path'
import type { ZodType } from 'zod'
import type { Problem } from '../../core/errors.ts'
import { CONFIG_FILE, type Entry, problemAt } from '../entry.ts'
import { LIMITS } from '../limits.ts'
import { type Disk, textIn, Unreadable } from './disk.ts'
import { fill } from './fill.ts'
import { Inclusions } from './inclusions.ts'
import { parseFile } from './parse.ts'
import { positionIn } from './position.ts'

type ConfigFile = { entry: Entry; problems?: undefined } | { entry?: undefined; problems: Problem[] }

/** `driftwarden.yaml` with its `{ file }`s filled in where `schema` allows them. It is not yet checked against that. */
export function readConfigFile(dir: string, disk: Disk, schema: ZodType): ConfigFile {
  const refusal = (message: string, line?: number): ConfigFile => ({
    problems: [problemAt(CONFIG_FILE, message, line)],
  })
  if (!disk.stat(join(dir, CONFIG_FILE))) {
    if (disk.stat(join(dir, 'driftwarden.yml'))) return refusal('not found: rename driftwarden.yml to it')
    return refusal("not found: run `driftwarden init`, or give the project's folder with -C")
  }
  const root = disk.real(dir)
  const path = join(root, CONFIG_FILE)
  let source: string
  try {
    source = textIn(disk.read(path, LIMITS.fileBytes))
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error
    return refusal(`this ${error.message}`, error.line)
  }
  const { documents, errors } = parseFile(source)
  if (errors.length > 0) return { problems: errors.map(({ line, message }) => problemAt(CONFIG_FILE, message, line)) }
  const [first, second] = documents
  // A file that was cut to nothing must not pass for one that declares no targets.
  if (!first) return refusal('this is empty: add a target under `targets:`')
  if (second) return refusal('a second document starts here: keep the whole config in one', second.line)

  const inclusions = new Inclusions(disk, root, 'the project')
  const filled = fill(first.value, schema, { file: (written) => inclusions.text(path, written) })
  const locate: Entry['locate'] = (at, offset) => positionIn(source, at, offset)
  return { entry: { file: CONFIG_FILE, line: first.line, outline: first.outline, locate, ...filled } }
}
