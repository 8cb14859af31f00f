import { join } from 'node:path'
import type { Problem } from '../../core/errors.ts'
import type { Site } from '../check/site.ts'
import { CONFIG_FILE, type Entry, problemAt } from '../entry.ts'
import type { Tree } from './bundle-reader.ts'
import { fill } from './fill.ts'
import { Inclusions } from './inclusions.ts'

export type ConfigFile =
  { entry: Entry; hash: string; problems?: undefined } | { entry?: undefined; hash?: undefined; problems: Problem[] }

export async function readConfigFile({ dir, disk, cache }: Omit<Tree, 'catalog'>, site: Site): Promise<ConfigFile> {
  const refusal = (message: string, line?: number): ConfigFile => ({
    problems: [problemAt(CONFIG_FILE, line, message)],
  })
  if (!disk.stat(join(dir, CONFIG_FILE))) {
    if (disk.stat(join(dir, 'driftwarden.yml'))) return refusal('not found: rename driftwarden.yml to it')
    return refusal("not found: run `driftwarden init`, or give the project's folder with -C")
  }
  const root = disk.real(dir)
  const path = join(root, CONFIG_FILE)
  const { documents, errors, hash } = await cache.read(disk, path)
  if (errors.length > 0) return { problems: errors.map(({ line, message }) => problemAt(CONFIG_FILE, line, message)) }
  const [first, second] = documents
  // A file that was cut to nothing must not pass for one that declares no targets.
  if (!first) return refusal('this is empty: add a target under `targets:`')
  if (second) return refusal('a second document starts here: keep the whole config in one', second.line)

  const inclusions = new Inclusions(disk, root, 'the project')
  const filled = fill(first.value, site, { file: (written) => inclusions.text(path, written) })
  return { entry: { file: CONFIG_FILE, line: first.line, outline: first.outline, ...filled }, hash }
}
