import { basename, dirname, join, relative, resolve, sep } from 'node:path'
import type { Fields } from '../../core/data.ts'
import type { Target } from '../../core/desired-state.ts'
import type { Problem } from '../../core/errors.ts'
import type { Kind } from '../../core/kind.ts'
import type { Entry } from '../entry.ts'
import { problemAt } from '../entry.ts'
import type { ExternalContext } from '../external/placing.ts'
import { namesFor, targetFor } from '../external/placing.ts'
import { safeSpec } from '../external/safe-spec.ts'
import { LIMITS } from '../limits.ts'
import type { Contents } from '../stored/revision.ts'
import type { Disk } from '../tree/disk.ts'
import { textIn, Unreadable } from '../tree/disk.ts'
import { AntFiles } from './files.ts'
import { hashOfRequest } from './hash.ts'
import type { Lock, LockEntry } from './lock.ts'
import { isUrl, LOCK_FILE, parseLock } from './lock.ts'
import { requestFilesIn, unlessUnreadable } from './new-files.ts'
import { IGNORED, unstatedIn } from './omissions.ts'
import type { Context } from './references.ts'
import { resolveReferences } from './references.ts'
import { defaultName, parseRequestFile, requestOf } from './request-file.ts'
import { MANIFEST, skillHasHash } from './skill.ts'

/** A resource of the lock, and where its file is. */
interface Locked {
  key: string
  entry: LockEntry
  kind: Kind
  /** Absolute, or a URL. */
  path: string
  short: string
  long: string
}

/** An `ant apply` project as declarations. Only what its lock lists is managed, so reading starts from there. */
export function readAntProject(context: ExternalContext, dir: string, disk: Disk): Contents {
  const { folder, files, shown, readLock, lockFile } = openProject(context, dir, disk)
  const problems: Problem[] = []
  const warnings: Problem[] = []
  const attempt = <T>(file: string, read: () => T): T | undefined => {
    try {
      return read()
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      problems.push(problemAt(file, `this ${error.message}`, error.line))
      return undefined
    }
  }

  const lock = attempt(lockFile, readLock) ?? {}
  const resources = [...(lock.entries ?? [])].flatMap(([key, entry]) => locate(key, entry, folder, context) ?? [])
  const locked = new Map(resources.map(({ path, entry }) => [path, entry]))
  const entries = [...namesFor(resources, context.grant)].flatMap(([resource, name]) => {
    const target = targetFor(resource.kind, context)
    if ('reason' in target) {
      warnings.push(problemAt(lockFile, `${resource.key} is not watched: ${target.reason}`))
      return []
    }
    assertSameWorkspace(lock, target)
    const file = isUrl(resource.key) ? lockFile : shown(resource.path)
    return attempt(file, () => entryOf(resource, { file, name, target, files, locked })) ?? []
  })
  if (resources.length === 0) warnings.push(problemAt(lockFile, 'this lists nothing yet, so nothing is watched'))
  return { entries, problems, warnings, external: { workspace: lock.workspace, whole: lock.entries !== undefined } }
}

/**
 * The files that the lock does not list yet, as ant would apply them. Other tools have an `environments/` folder too,
 * so one with a field that we do not know counts only beside a file that the lock lists.
 */
export function readNewAntFiles(context: ExternalContext, dir: string, disk: Disk): Entry[] {
  const { folder, files, shown, readLock } = openProject(context, dir, disk)
  const known = [...(readLock().entries ?? [])].flatMap(([key, entry]) => locate(key, entry, folder, context) ?? [])
  const locked = new Map(known.map(({ path, entry }) => [path, entry]))
  const antFolders = new Set(known.map(({ path }) => dirname(path)))
  const added = requestFilesIn(files, folder)
    .filter(({ path }) => !locked.has(path))
    .flatMap(({ path, kind }) => locate(relative(folder, path), { kind, id: 'not_yet_applied' }, folder, context) ?? [])
  return [...namesFor([...known, ...added], context.grant)].flatMap(([resource, name]) => {
    const target = targetFor(resource.kind, context)
    if (locked.has(resource.path) || 'reason' in target) return []
    const entry = unlessUnreadable(() => entryOf(resource, { file: shown(resource.path), name, target, files, locked }))
    return entry && (!entry.warnings?.length || antFolders.has(dirname(resource.path))) ? entry : []
  })
}

interface AntProject {
  /** That of the lock. */
  folder: string
  lockFile: string
  files: AntFiles
  readLock(): Lock
  /** A path as messages give it. */
  shown(path: string): string
}

function openProject({ grant }: ExternalContext, dir: string, disk: Disk): AntProject {
  const given = resolve(dir, grant.path)
  const lockPath = disk.stat(given)?.isDirectory() ? join(given, LOCK_FILE) : given
  if (!disk.stat(lockPath)) {
    throw new Unreadable(`has no ${LOCK_FILE}: give the folder that holds it, or run \`ant apply\` to make it`)
  }
  const [project, folder] = [disk.real(dir), disk.real(dirname(lockPath))]
  const shown = (path: string): string => relative(project, path).replaceAll(sep, '/')
  return {
    folder,
    lockFile: shown(join(folder, basename(lockPath))),
    files: new AntFiles(disk, folder, project),
    readLock: () => parseLock(textIn(disk.read(lockPath, LIMITS.fileBytes))),
    shown,
  }
}

function locate(key: string, entry: LockEntry, folder: string, { catalog }: ExternalContext): Locked | undefined {
  const kind = catalog.kinds.get(`claude.${entry.kind}`)
  const path = isUrl(key) ? key : resolve(folder, key)
  const long = (entry.kind === 'skill' ? key : key.replace(/\.\w+$/, '')).replace(/^[./]+/, '')
  // From the key alone, so that an address does not depend on what a checkout's folder is called.
  const short = entry.kind === 'skill' ? basename(key) : defaultName(key)
  return kind && { key, entry, kind, path, short: /^\.+$/.test(short) ? long : short, long }
}

function assertSameWorkspace({ workspace }: Lock, { name, settings }: Target): void {
  if (!workspace || workspace === (settings.workspace_id ?? workspace)) return
  throw new Unreadable(
    `has a lock of the workspace ${workspace}, and target ${name} is for ${settings.workspace_id}: give the bundle the lock of that workspace`,
  )
}

interface Reading extends Omit<Context, 'folder'> {
  file: string
  name: string
  target: Target
}

function entryOf({ key, entry, kind, path }: Locked, reading: Reading): Entry {
  const { file, name, target, files } = reading
  const ignore = IGNORED[entry.kind]
  const document = { kind: kind.name, name, target: target.name, id: entry.id, policy: ignore && { ignore } }
  const provenance = { label: key, version: entry.version || undefined, applied: entry.hash || undefined, unstated: [] }
  const unless = (isApplied: (hash: string) => boolean): 'edited' | undefined =>
    !entry.hash || isApplied(entry.hash) ? undefined : 'edited'

  // The version says whether a skill has drifted, so one that is elsewhere need not be fetched.
  if (entry.kind === 'skill' && (isUrl(key) || !files.mayRead(path))) {
    return { file, document: { ...document, spec: {} }, provenance }
  }
  if (!files.disk.stat(entry.kind === 'skill' ? join(path, MANIFEST) : path)) {
    return { file, document, provenance: { ...provenance, unapplied: 'removed' } }
  }
  if (entry.kind === 'skill') {
    const unapplied = unless((hash) => skillHasHash(files, path, hash))
    return { file, document: { ...document, spec: {} }, provenance: { ...provenance, unapplied } }
  }

  const { fields, prose, line, outline } = parseRequestFile(path, files.text(path))
  const requestWith = (ending: string): Fields => {
    const written = requestOf(entry.kind, path, { fields, prose: prose.replaceAll('\n', ending) })
    return resolveReferences(entry.kind, written, { ...reading, folder: dirname(path) })
  }
  const request = requestWith('\n')
  const unapplied = unless((hash) => [request, requestWith('\r\n')].some((one) => hashOfRequest(one) === hash))
  const { spec, warnings } = safeSpec(request, kind)
  return {
    file,
    line,
    outline: `[0,{"spec":${outline}}]`,
    document: { ...document, spec },
    provenance: { ...provenance, unapplied, unstated: unstatedIn(entry.kind, request) },
    warnings,
  }
}
