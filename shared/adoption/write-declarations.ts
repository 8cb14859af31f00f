import { join } from 'node:path'
import type { Catalog } from '../core/catalog.ts'
import { groupBy, isFields } from '../core/data.ts'
import { formatProblem, UserError } from '../core/errors.ts'
import { nodeOf } from '../core/schema-node.ts'
import { slugOf } from '../declared/slug.ts'
import { readProject } from '../declared/working-tree.ts'
import type { Declared } from './declare.ts'
import { nounOf } from './names.ts'
import type { NewFiles } from './new-files.ts'
import { withPromptFiles } from './prompt-files.ts'
import { toYaml } from './yaml-text.ts'

/** The declarations in each file that was written, by its path in the project. A prompt's file has none. */
export type Written = Map<string, Declared[]>

/** Such as `prod-agents.yaml`. */
export async function writeByKind(files: NewFiles, folder: string, declared: readonly Declared[]): Promise<Written> {
  const written: Written = new Map()
  for (const [stem, group] of groupBy(declared, groupOf)) {
    written.set(await files.add(folder, stem, group.map(({ text }) => text).join('---\n')), group)
  }
  return written
}

/** Such as `prod-agents/support.yaml`, with `support.system.md` beside it. */
export async function writeApart(files: NewFiles, root: string, declared: readonly Declared[]): Promise<Written> {
  const written: Written = new Map()
  for (const one of declared) {
    const { kind, name } = one.resource
    const folder = join(root, groupOf(one))
    const stem = await files.reserve(folder, slugOf(name, nounOf(kind.name)))
    const given = isFields(one.document.spec) ? one.document.spec : {}
    const { spec, prompts } = withPromptFiles(given, nodeOf(kind.schema), stem)
    const text = prompts.size > 0 ? toYaml({ ...one.document, spec }) : one.text
    written.set(await files.write(folder, `${stem}.yaml`, text), [one])
    for (const [file, prompt] of prompts) written.set(await files.write(folder, file, prompt), [])
  }
  return written
}

/** The dry run had no files, so it cannot tell that a prompt's reads back, or that its folder is the bundle's own. */
export async function assertReadBack(dir: string, catalog: Catalog, written: Written): Promise<void> {
  const { desired, problems } = await readProject(dir, catalog)
  for (const [file, declared] of written) {
    for (const { address, resource } of declared) {
      const read = desired.resources.get(address)
      if (read?.bundle === resource.bundle && read.hash === resource.hash) continue
      const cause = problems[0] ? ` (${formatProblem(problems[0])})` : ''
      throw new UserError(
        `nothing was imported, since bundle ${resource.bundle} would not read ${file} as it was written${cause}: import without --split`,
      )
    }
  }
}

function groupOf({ candidate: { target, kind } }: Declared): string {
  return `${target}-${nounOf(kind.name)}s`
}
