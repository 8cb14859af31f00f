import { readFile, realpath } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import { isSeq, LineCounter, parseAllDocuments } from 'yaml'
import { type Fields, isFields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { plainText } from '../../core/line-endings.ts'
import { parseFile } from '../../declared/tree/parse.ts'
import type { Project } from '../../declared/working-tree.ts'
import { projectPath } from '../new-files.ts'
import { toYaml } from '../yaml-text.ts'
import { splice, Unsafe } from './splice.ts'

export interface Edit {
  /** Relative to the project. */
  file: string
  before: string
  after: string
}

const BOM = /^\ufeff?/

/** The edits that turn a declaration, with its files and vars filled in, from `before` into `after`. Nothing is written. */
export async function editsFor(
  dir: string,
  project: Project,
  { file, line }: Resource,
  before: Fields,
  after: Fields,
): Promise<Edit[]> {
  const source = await readFile(resolve(dir, file), 'utf8')
  const text = source.replace(BOM, '')
  const lineCounter = new LineCounter()
  const [found, ...onSameLine] = parseAllDocuments(text, {
    keepSourceTokens: true,
    stringKeys: true,
    uniqueKeys: false,
    lineCounter,
  })
    .flatMap(({ contents: root }) =>
      (isSeq(root) ? root.items : [root]).filter((node) => node !== null).map((node) => ({ root, node })),
    )
    .filter(({ node }) => lineCounter.linePos(node.range?.[0] ?? 0).line === line)
    .filter(({ node }, _index, all) => all.length === 1 || isDeclarationOf(node.toJSON(), before))
  if (!found || onSameLine.length > 0) throw new Unsafe(`it could not be picked out in ${file}: edit it by hand`)

  const rewritten = new Map<string, unknown>()
  const rewrite = (path: string, contents: unknown): void => void rewritten.set(pointedAt(dir, file, path), contents)
  const spliced = splice({ text, root: found.root, json: /\.json$/i.test(file), rewrite }, found.node, before, after)
  const edits = [{ file, before: source, after: (BOM.exec(source)?.[0] ?? '') + spliced }]
  for (const [path, contents] of rewritten) edits.push(await rewriteOf(dir, project, path, contents))
  return edits.filter((edit) => edit.before !== edit.after)
}

function isDeclarationOf(data: unknown, { kind, name, target }: Fields): boolean {
  return isFields(data) && data.kind === kind && String(data.name) === name && data.target === target
}

function pointedAt(dir: string, from: string, path: string): string {
  return resolve(dir, dirname(from), path.replaceAll('\\', '/'))
}

async function rewriteOf(dir: string, project: Project, path: string, contents: unknown): Promise<Edit> {
  const file = projectPath(dir, path)
  const text = typeof contents === 'string' ? plainText(contents) : toYaml(contents)
  if (/[\0\p{Cs}]|^\ufeff/u.test(text)) {
    throw new Unsafe(
      `${file} cannot hold the live text exactly, which has a NUL or the like: write the text in place of { file }, and try again`,
    )
  }
  if ((await usesOf(dir, project, path)) > 1) {
    throw new Unsafe(`${file} is used in other places too: give this declaration a copy of its own, or edit it by hand`)
  }
  const before = await readFile(path, 'utf8')
  const newline = /\r?\n/.exec(before)?.[0] ?? '\n'
  return { file, before, after: (BOM.exec(before)?.[0] ?? '') + text.replaceAll('\n', newline) }
}

async function usesOf(dir: string, { bundles }: Project, path: string): Promise<number> {
  const real = await realpath(path)
  let uses = 0
  for (const file of new Set([...bundles.values()].flatMap(({ files }) => [...files.keys()]))) {
    const text = await readFile(resolve(dir, file), 'utf8')
    if (!text.includes(basename(path))) continue
    for (const named of parseFile(text.replace(BOM, '')).documents.flatMap(({ value }) => filesNamedIn(value))) {
      if ((await realpath(pointedAt(dir, file, named)).catch(() => '')) === real) uses++
    }
  }
  return uses
}

function filesNamedIn(value: unknown): string[] {
  if (isFields(value) && typeof value.file === 'string' && Object.keys(value).length === 1) return [value.file]
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(filesNamedIn) : []
}
