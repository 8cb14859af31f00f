import { basename, relative, resolve, sep } from 'node:path'
import type { Catalog } from '../../core/catalog.ts'
import { type Fields, isFields, own } from '../../core/data.ts'
import type { Problem } from '../../core/errors.ts'
import type { Tool } from '../../core/external.ts'
import { patternOf } from '../../core/field-path.ts'
import type { FolderFile } from '../../core/placeholder.ts'
import { LOCK_FILE } from '../ant/lock.ts'
import { OR_EXCLUDE, WATCH_ANT } from '../check/advice.ts'
import { schemaFor } from '../check/bundle.ts'
import type { ProjectConfig } from '../check/config.ts'
import { DEFAULT_BUNDLE } from '../check/config.ts'
import { type Entry, type Path, problemAt } from '../entry.ts'
import { readExternal } from '../external/readers.ts'
import { LIMITS, TOO_BIG, TOO_MANY } from '../limits.ts'
import type { Folders } from '../stored/folder.ts'
import { NO_REVISION, type Revision, refusedRevision, revisionOf } from '../stored/revision.ts'
import { isAntMarkdown } from './ant-markdown.ts'
import { bundleFiles, type Found } from './declaration-files.ts'
import type { Disk } from './disk.ts'
import { fill, type Resolvers } from './fill.ts'
import { Inclusions } from './inclusions.ts'
import type { ParseCache } from './parse-cache.ts'

/** A bundle as the working tree has it. */
export interface Draft {
  revision: Revision
  folders: Folders
  /** The content hash of each declaration file. */
  files: ReadonlyMap<string, string>
}

export interface BundlePlace {
  name: string
  path: string
  vars?: Fields
  format?: Tool
  exclude?: readonly string[]
}

export interface Tree {
  dir: string
  catalog: Catalog
  disk: Disk
  cache: ParseCache
}

interface ReadFile {
  path: string
  file: string
  hash: string
  bytes: number
  entries: Entry[]
  problems: Problem[]
  folders: Map<string, FolderFile[]>
}

/** Every bundle of a config, whatever its format. */
export async function readDrafts({ grants, config }: ProjectConfig, tree: Tree): Promise<Map<string, Draft>> {
  const ours = readBundles([...grants.values()], tree)
  const drafts = new Map<string, Draft>()
  for (const grant of grants.values()) {
    const context = { grant, config, catalog: tree.catalog }
    drafts.set(grant.name, ours.get(grant.name) ?? draftOf(await readExternal(context, tree.dir, tree.disk)))
  }
  return drafts
}

/** The bundles of our own declarations. The files of the others are kept out of them. */
export function readBundles(places: readonly BundlePlace[], tree: Tree): Map<string, Draft> {
  const { dir, disk } = tree
  const roots = places
    .map(({ path }) => resolve(dir, path))
    .map((path) => (disk.stat(path) ? disk.real(path) : undefined))
  const allRoots = new Set(roots.filter((root) => root !== undefined))
  const drafts = new Map<string, Draft>()
  for (const [index, place] of places.entries()) {
    if (place.format) continue
    const root = roots[index]
    drafts.set(place.name, root === undefined ? absent(place) : readBundle(place, root, allRoots, tree))
  }
  return drafts
}

/** A new project need have no `declared/`. Any other folder was named, and so is missed. */
function absent({ name, path }: BundlePlace): Draft {
  const message = `the folder of bundle ${name} does not exist: restore it, or correct bundles.${name}.path`
  const isDefault = name === DEFAULT_BUNDLE.name && path === DEFAULT_BUNDLE.path
  return draftOf(isDefault ? NO_REVISION : refusedRevision(path, message))
}

function draftOf(revision: Revision): Draft {
  return { revision, folders: new Map(), files: new Map() }
}

function readBundle(place: BundlePlace, root: string, roots: ReadonlySet<string>, tree: Tree): Draft {
  const inclusions = new Inclusions(tree.disk, root, `bundle ${place.name}`)
  const read: ReadFile[] = []
  let [bytes, declarations] = [0, 0]
  const nameOf = (path: string): string =>
    relative(tree.dir, resolve(tree.dir, place.path, relative(root, path))).replaceAll(sep, '/')
  const files = bundleFiles(tree.disk, root, roots, place.exclude)
  for (const found of files.declarations) {
    if (inclusions.covers(found.path)) continue
    const file = readFile(found, nameOf(found.path), place, inclusions, tree)
    read.push(file)
    bytes += file.bytes
    declarations += file.entries.length
    if (bytes > LIMITS.bundleBytes) return draftOf(refusedRevision(place.path, TOO_BIG))
    if (declarations > LIMITS.declarations) return draftOf(refusedRevision(place.path, TOO_MANY))
  }

  const kept = read.filter(({ path }) => !inclusions.covers(path))
  const contents = {
    entries: kept.flatMap(({ entries }) => entries),
    problems: kept.flatMap(({ problems }) => problems),
    warnings: files.markdown
      .filter((path) => !inclusions.covers(path) && isAntMarkdown(tree.disk, path))
      .map((path) => problemAt(nameOf(path), `this is not read, and looks like a file for ant: ${WATCH_ANT}`)),
  }
  const revision = revisionOf(contents, kept.map(({ hash }) => hash).join())
  if (revision.bytes > LIMITS.bundleBytes) return draftOf(refusedRevision(place.path, TOO_BIG))
  return {
    revision,
    folders: new Map(kept.flatMap(({ folders }) => [...folders])),
    files: new Map(kept.map(({ file, hash }) => [file, hash])),
  }
}

function readFile(
  { path, trouble = basename(path) === LOCK_FILE ? `this is ant's lock: ${WATCH_ANT}` : undefined }: Found,
  file: string,
  { vars = {} }: BundlePlace,
  inclusions: Inclusions,
  { dir, catalog, disk, cache }: Tree,
): ReadFile {
  const folders = new Map<string, FolderFile[]>()
  if (trouble) return { path, file, hash: '', bytes: 0, entries: [], problems: [problemAt(file, trouble)], folders }
  const parsed = cache.read(disk, path)
  let bytes = parsed.bytes + parsed.expansion
  let kind = ''
  const resolvers: Resolvers = {
    variables: Object.keys(vars),
    variable(name) {
      const value = own(vars, name)
      bytes += JSON.stringify(value ?? null).length
      return value
    },
    file(written) {
      const text = inclusions.text(path, written)
      bytes += text.length
      return text
    },
    folder(written, include, at) {
      const settings = { project: disk.real(dir), include, manifest: manifestOf(catalog, kind, at) }
      const folder = inclusions.folder(path, written, settings)
      bytes += folder.reference.manifest?.length ?? 0
      folders.set(folder.reference.hash, folder.files)
      return folder
    },
  }

  const entries = parsed.documents.map(({ line, outline, value }): Entry => {
    const schema = schemaFor(value, catalog)
    if (!schema || !isFields(value)) return { file, line, outline, document: value }
    kind = String(value.kind)
    return { file, line, outline, ...fill({ ...value, spec: value.spec ?? {} }, schema, resolvers) }
  })
  const wayPast = parsed.errors.length > 0 && !mentionsKind(disk, path) ? `, ${OR_EXCLUDE}` : ''
  const problems = parsed.errors.map(({ line, message }) => problemAt(file, message + wayPast, line))
  return { path, file, hash: parsed.hash, bytes, entries, problems, folders }
}

/** Tells a declaration with a slip in it from another tool's file, such as a `tsconfig.json` with comments. */
function mentionsKind(disk: Disk, path: string): boolean {
  try {
    return /\bkind["']?\s*:\s*["']?(?:secret\b|\w+\.\w)/.test(disk.read(path, LIMITS.fileBytes).toString('latin1'))
  } catch {
    return false
  }
}

function manifestOf(catalog: Catalog, kind: string, [, ...inSpec]: Path): string | undefined {
  const pattern = patternOf(inSpec.map((step) => (typeof step === 'string' ? step : { item: '' })))
  return own(catalog.kinds.get(kind)?.traits ?? {}, pattern)?.folder
}
