import type { Address } from '../core/address.ts'
import type { Catalog } from '../core/catalog.ts'
import { canonicalJson, type Fields, isFields } from '../core/data.ts'
import type { Resource } from '../core/desired-state.ts'
import { InvalidFiles } from '../core/errors.ts'
import { type CheckedBundle, checkBundle, schemaFor } from '../declared/check/bundle.ts'
import type { Declaration } from '../declared/check/declaration.ts'
import { type Conflict, link, overlapProblem } from '../declared/compose/link.ts'
import type { Entry } from '../declared/entry.ts'
import { fill } from '../declared/tree/fill.ts'
import { parseFile } from '../declared/tree/parse.ts'
import type { Project } from '../declared/working-tree.ts'
import { toYaml } from './yaml-text.ts'

/** Stands for the file of what is not yet written. No real one has this name. */
const NEW = '(imported)'

export interface Verdict {
  /** Each of these is by the index of a document. */
  refused: Map<number, string>
  inCycles: Set<number>
  texts: string[]
  resources: Map<Address, Resource>
}

/** Checks new declarations just as reading the project would, before any file is touched. */
export class DryRun {
  readonly #catalog: Catalog
  readonly #bundle: string
  readonly #others = new Map<string, CheckedBundle>()
  readonly #read = new Map<string, { text: string; document: unknown }>()

  /** The declarations in the file `replaced` do not count. */
  constructor(project: Project, catalog: Catalog, bundle: string, replaced?: string) {
    this.#catalog = catalog
    this.#bundle = bundle
    const { projectConfig } = project
    for (const [name, grant] of projectConfig.grants) {
      const { entries = [] } = project.bundles.get(name)?.revision.contents() ?? {}
      const kept = entries.filter(({ file }) => file !== replaced)
      this.#others.set(name, checkBundle({ entries: kept, problems: [] }, grant, projectConfig, catalog))
    }
  }

  /** Throws `InvalidFiles` if it is a declaration already in the project that could not stand. */
  check(documents: readonly Fields[]): Verdict {
    const verdict: Verdict = { refused: new Map(), inCycles: new Set(), texts: [], resources: new Map() }
    const existing = this.#others.get(this.#bundle)
    if (!existing) return verdict
    const entries = documents.map((written, line): Entry => {
      const { text, document } = this.#readBack(written)
      verdict.texts.push(text)
      const faults = document ? [] : [{ path: [], message: 'it holds a value that a declaration cannot spell exactly' }]
      return { file: NEW, line, document: document ?? written, faults }
    })
    const added = checkBundle(
      { entries, problems: [] },
      existing.scope.grant,
      existing.scope.projectConfig,
      this.#catalog,
    )
    for (const { line = 0, message } of added.problems.toReversed()) verdict.refused.set(line, message)
    if (verdict.refused.size > 0) return verdict

    const declarations = [...existing.declarations, ...added.declarations]
    const { conflicts } = link(new Map(this.#others).set(this.#bundle, { ...existing, declarations }))
    const stranded = conflicts.flatMap((conflict) => (blame(conflict, verdict) ? [] : [conflict]))
    const problems = stranded.flatMap((conflict) => (conflict.type === 'unmet' ? [conflict.problem] : []))
    if (problems.length > 0 && stranded.length === conflicts.length) throw new InvalidFiles(problems)
    for (const { address, resource } of added.declarations) if (resource) verdict.resources.set(address, resource)
    return verdict
  }

  /** With no `document` if the text does not read back as it was meant. */
  #readBack(written: Fields): { text: string; document: unknown } {
    const meant = canonicalJson({ spec: {}, ...written })
    const known = this.#read.get(meant)
    if (known) return known
    const text = toYaml(written)
    const value = parseFile(text).documents[0]?.value
    const schema = schemaFor(value, this.#catalog)
    const filled = schema && isFields(value) ? fill({ spec: {}, ...value }, schema, { file: () => '' }) : undefined
    const exact = filled?.faults.length === 0 && canonicalJson(filled.document) === meant
    const read = { text, document: exact ? filled.document : undefined }
    this.#read.set(meant, read)
    return read
  }
}

/** Blames a conflict on a new declaration, and returns false if it involves none. */
function blame(conflict: Conflict, { refused, inCycles }: Verdict): boolean {
  const isNew = ({ entry }: Declaration): boolean => entry.file === NEW
  if (conflict.type === 'cycle') {
    for (const { entry } of conflict.declarations.filter(isNew)) inCycles.add(entry.line ?? 0)
    return conflict.declarations.some(isNew)
  }
  if (conflict.type === 'overlap') {
    const [first, second] = conflict.sides
    const [ours, rival] = isNew(second.declaration) ? [second, first] : [first, second]
    if (!isNew(ours.declaration)) return false
    const message = isNew(rival.declaration)
      ? `${ours.claim.key} is also claimed by ${rival.declaration.address}`
      : overlapProblem(ours, rival).message
    refused.set(ours.declaration.entry.line ?? 0, message)
    return true
  }
  const { declaration, owner, problem } = conflict
  if (isNew(declaration)) refused.set(declaration.entry.line ?? 0, problem.message.replace(/ \(\(imported\):\d+\)/, ''))
  else if (owner && isNew(owner.declaration)) {
    const advice = `import it into that bundle, or add ${owner.declaration.bundle} to bundles.${declaration.bundle}.uses`
    refused.set(
      owner.declaration.entry.line ?? 0,
      `${declaration.address} of bundle ${declaration.bundle} names it: ${advice}`,
    )
  } else return false
  return true
}
