import { join } from 'node:path'
import { isText } from '../../core/line-endings.ts'
import type { FolderFile } from '../../core/placeholder.ts'
import { someOf } from '../../core/text.ts'
import { LIMITS, megabytes } from '../limits.ts'
import { type FolderHashes, hashesOf, staysInside } from '../stored/folder.ts'
import { checkoutFault } from './checkout-fault.ts'
import { about, type Disk, Unreadable } from './disk.ts'
import { Gitignore } from './gitignore.ts'
import { IncludeList } from './include-list.ts'

/** What file managers, editors and tools leave behind. It is left out without a word. */
const JUNK =
  /^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__MACOSX|__pycache__|\.git|\.driftwarden|\..*\.sw[op]|\.#.*|.*~)$/i

/** Left out even where git would keep it, unless an `include` pattern spells it. A template holds no keys. */
const PRIVATE = /^node_modules$|^\.env(?=rc$|[._-]|$)(?!.*[._-](?:example|sample|template|tpl|dist)$)/

const MAX_LISTED = 20

export interface FolderRequest {
  /** Real paths. */
  folder: string
  project: string
  /** The file that the folder must hold, which is never left out. */
  manifest?: string
  include: readonly string[]
}

export interface ReadFolder extends FolderHashes {
  files: FolderFile[]
  /** In words that follow the folder's name. */
  warnings: string[]
}

/** The files of a `{ dir }` that are to be uploaded, with their bytes as they are. Throws `Unreadable`. */
export function readFolder(disk: Disk, request: FolderRequest): ReadFolder {
  const include = new IncludeList(request.include)
  const { kept, leftOut } = listFolder(disk, request, include)
  const files = kept.map(({ path, real }) => ({
    path,
    content: about(`holds ${path}`, () => disk.read(real, LIMITS.folderBytes)),
  }))
  const warnings = [
    leftOut.length > 0 &&
      `is uploaded without ${someOf(leftOut, MAX_LISTED)}: what git ignores, node_modules and .env files are left out, unless \`include:\` names them`,
    ...include
      .unmatched(files.map(({ path }) => path))
      .map((pattern) => `has no file for \`include: ${pattern}\`: build it first, or correct the pattern`),
    ...files.map(({ path, content }) => {
      const fault = isText(content) && checkoutFault(content.toString('latin1'))
      return fault && `holds ${path}, which ${fault}`
    }),
  ]
  return { files, ...hashesOf(files), warnings: warnings.filter((warning) => typeof warning === 'string') }
}

function listFolder(
  disk: Disk,
  { folder: root, project, manifest }: FolderRequest,
  include: IncludeList,
): { kept: { path: string; real: string }[]; leftOut: string[] } {
  const kept: { path: string; real: string }[] = []
  let bytes = 0

  function keep(path: string, real: string, isLink: boolean): void {
    if (isLink) throw new Unreadable(`holds a symbolic link, ${path}: put a copy in its place`)
    if (!staysInside(path)) throw new Unreadable(`holds ${path}, whose name cannot be uploaded: rename it`)
    bytes += disk.stat(real)?.size ?? 0
    if (kept.push({ path, real }) > LIMITS.folderFiles || bytes > LIMITS.folderBytes) {
      const limits = `${megabytes(LIMITS.folderBytes)} or ${LIMITS.folderFiles.toLocaleString('en')} files`
      throw new Unreadable(`is over the limit of ${limits}: take some out`)
    }
  }

  /** Gives what it leaves out. There are no `rules` inside a folder that is left out, where only `include` counts. */
  function walk(folder: string, prefix: string, rules: Gitignore | undefined): string[] {
    return disk.list(folder).flatMap((entry) => {
      const { name } = entry
      if (JUNK.test(name)) return []
      // macOS may give a name in another Unicode form than the one that it was typed in.
      const path = prefix + name.normalize()
      const real = join(folder, name)
      const privateParts = path.split('/').flatMap((part) => PRIVATE.exec(part) ?? [])
      const isWanted =
        path === manifest || (privateParts.length === 0 && rules?.ignores(name, entry.isDirectory()) === false)
      if (!entry.isDirectory()) {
        if (!isWanted && !include.covers(path, privateParts)) return path
        keep(path, real, entry.isSymbolicLink())
        return []
      }
      if (isWanted) return walk(real, `${path}/`, rules?.enter(name))
      const before = kept.length
      const inside = include.reachesInto(path, privateParts) ? walk(real, `${path}/`, undefined) : []
      return kept.length > before ? inside : `${path}/`
    })
  }

  return { kept, leftOut: walk(root, '', Gitignore.at(disk, root, project, manifest)) }
}
