import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import * as z from 'zod'
import { jsonFields } from '../../core/redactor.ts'
import { printable } from '../../core/text.ts'
import type { Project } from '../../declared/working-tree.ts'
import type { Declared } from '../declare.ts'

const BANNER = '# Made by `driftwarden import --terraform`, and replaced each time that it runs.'
const HEADER = /^\ufeff?# Made by `driftwarden import --terraform`.*\r?\n# state: (.*)/

/** The path of a state that came on standard input. */
export const PIPED = '-'

const originSchema = z.object({ path: z.string(), lineage: z.string().optional() })
/** Which state a file was made from. */
export type Origin = z.infer<typeof originSchema>

export function generatedText(origin: Origin, declared: readonly Declared[]): string {
  const documents = declared.map(({ candidate, text }) => `---\n# ${printable(candidate.label)}\n${text}`)
  return `${BANNER}\n# state: ${printable(JSON.stringify(origin))}\n${documents.join('')}`
}

export function originOf(text: string): Origin | undefined {
  return originSchema.safeParse(jsonFields(HEADER.exec(text)?.[1] ?? '')).data
}

/**
 * The file of the bundle that was made from this state before. Lineages settle that where both are known. Otherwise it
 * is the file most of whose resources are in the state, or else the one that was made from the same path. Any
 * state may be piped, so that path proves nothing, and one resource in common stands in for it.
 */
export async function earlierFile(
  dir: string,
  { bundles, desired }: Project,
  bundle: string,
  state: Origin & { ids: ReadonlySet<string> },
): Promise<string | undefined> {
  const made: (Origin & { file: string })[] = []
  for (const file of bundles.get(bundle)?.files.keys() ?? []) {
    const origin = originOf(await readFile(resolve(dir, file), 'utf8'))
    if (origin) made.push({ ...origin, file })
  }
  const shareHere = ({ file }: { file: string }): number => {
    const resources = [...desired.resources.values()].filter((resource) => resource.file === file)
    return resources.filter(({ target, id }) => state.ids.has(`${target} ${id}`)).length / (resources.length || 1)
  }
  const undecided = made.filter(({ lineage }) => !lineage || !state.lineage)
  const found =
    made.find(({ lineage }) => lineage && lineage === state.lineage) ??
    undecided.find((one) => shareHere(one) > 0.5) ??
    undecided.find((one) => (state.path === PIPED ? shareHere(one) > 0 : one.path === state.path))
  return found?.file
}
