import { dirname, join, resolve, sep } from 'node:path'
import type { FolderFile, FolderRef } from '../../core/placeholder.ts'
import { LIMITS, megabytes } from '../limits.ts'
import { hashFolder, staysInside } from '../stored/folder.ts'
import { type Disk, isInside, textIn, Unreadable } from './disk.ts'

/** Holds the local secret store. */
const STATE_FOLDER = '.driftwarden'

/** What file managers, editors and tools leave behind. */
const LITTER =
  /^(\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__MACOSX|__pycache__|\.git|\.driftwarden|\..*\.sw[op]|\.#.*|.*~)$/i

/** Reads what `{ file }` and `{ dir }` point at, for the files under one root. Every path here is a real one. */
export class Inclusions {
  readonly #disk: Disk
  readonly #root: string
  readonly #rootName: string
  readonly #texts = new Map<string, string>()
  readonly #folders = new Map<string, { files: FolderFile[]; hash: string }>()
  readonly #pointedAt = new Set<string>()

  constructor(disk: Disk, root: string, rootName: string) {
    this.#disk = disk
    this.#root = root
    this.#rootName = rootName
  }

  text(from: string, written: string): string {
    const path = this.#resolve(from, written)
    const text = this.#texts.get(path) ?? textIn(this.#disk.read(path, LIMITS.textBytes))
    this.#texts.set(path, text)
    return text
  }

  folder(
    from: string,
    dir: string,
    manifestName: string | undefined,
  ): { reference: FolderRef & { hash: string }; files: FolderFile[] } {
    const path = this.#resolve(from, dir)
    const { files, hash } = this.#folders.get(path) ?? this.#readFolder(path)
    this.#folders.set(path, { files, hash })
    if (manifestName === undefined) return { reference: { dir, hash }, files }
    const found = files.find((file) => file.path === manifestName)
    if (!found) throw new Unreadable(`has no ${manifestName}: add one, or point at the folder that holds it`)
    const manifest = about(manifestName, () => textIn(Buffer.from(found.content)))
    return { reference: { dir, hash, manifest }, files }
  }

  /** Whether a file is something that a declaration points at, and so is not one itself. */
  covers(path: string): boolean {
    for (let at = path; at.length > this.#root.length; at = dirname(at)) if (this.#pointedAt.has(at)) return true
    return false
  }

  #resolve(from: string, written: string): string {
    const outside = (): Unreadable => new Unreadable(`is outside ${this.#rootName}: move it inside`)
    const asked = resolve(dirname(from), written.replaceAll('\\', '/'))
    if (!isInside(this.#root, asked)) throw outside()
    const path = this.#disk.real(asked)
    if (path !== asked && !isInside(this.#root, path)) throw outside()
    if (path.slice(this.#root.length).split(sep).includes(STATE_FOLDER)) {
      throw new Unreadable(`is in ${STATE_FOLDER}, which holds secrets: point somewhere else`)
    }
    if (from === path || from.startsWith(path + sep)) {
      throw new Unreadable('holds this very declaration: keep the two apart')
    }
    this.#pointedAt.add(path)
    return path
  }

  #readFolder(root: string): { files: FolderFile[]; hash: string } {
    const found: { path: string; real: string }[] = []
    let bytes = 0
    const walk = (folder: string, prefix: string): void => {
      for (const entry of this.#disk.list(folder)) {
        if (LITTER.test(entry.name)) continue
        // macOS may give a name in another Unicode form than the one that it was typed in.
        const path = prefix + entry.name.normalize()
        const real = join(folder, entry.name)
        if (entry.isSymbolicLink()) throw new Unreadable(`holds a symbolic link, ${path}: put a copy in its place`)
        if (!staysInside(path)) throw new Unreadable(`holds ${path}, whose name cannot be uploaded: rename it`)
        if (entry.isDirectory()) walk(real, `${path}/`)
        else {
          found.push({ path, real })
          bytes += this.#disk.stat(real)?.size ?? 0
        }
        if (bytes > LIMITS.folderBytes || found.length > LIMITS.folderFiles) {
          const limits = `${megabytes(LIMITS.folderBytes)} or ${LIMITS.folderFiles.toLocaleString('en')} files`
          throw new Unreadable(`is over the limit of ${limits}: take some out`)
        }
      }
    }
    walk(root, '')
    const files = found.map(({ path, real }) => ({
      path,
      content: about(path, () => this.#disk.read(real, LIMITS.folderBytes)),
    }))
    return { files, hash: hashFolder(files) }
  }
}

function about<T>(file: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(`holds ${file}, which ${error.message}`) : error
  }
}
