import { dirname, resolve, sep } from 'node:path'
import type { FolderFile, FolderRef } from '../../core/placeholder.ts'
import { LIMITS } from '../limits.ts'
import { about, type Disk, isInside, textIn, Unreadable } from './disk.ts'
import { type FolderRequest, type ReadFolder, readFolder } from './folder-reader.ts'

/** Holds the local secret store. */
const STATE_FOLDER = '.driftwarden'

/** Reads what `{ file }` and `{ dir }` point at, for the files under one root. Every path here is a real one. */
export class Inclusions {
  readonly #disk: Disk
  readonly #root: string
  readonly #rootName: string
  readonly #texts = new Map<string, string>()
  readonly #folders = new Map<string, ReadFolder>()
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
    settings: Omit<FolderRequest, 'folder'>,
  ): { reference: FolderRef & { hash: string }; files: FolderFile[]; warnings: string[] } {
    const request = { ...settings, folder: this.#resolve(from, dir) }
    const key = JSON.stringify(request)
    const read = this.#folders.get(key) ?? readFolder(this.#disk, request)
    this.#folders.set(key, read)
    const { files, warnings, ...hashes } = read
    if (settings.manifest === undefined) return { reference: { dir, ...hashes }, files, warnings }
    const found = files.find((file) => file.path === settings.manifest)
    if (!found) throw new Unreadable(`has no ${settings.manifest}: add one, or point at the folder that holds it`)
    const manifest = about(`holds ${found.path}`, () => textIn(Buffer.from(found.content)))
    return { reference: { dir, ...hashes, manifest }, files, warnings }
  }

  /** Whether a file is something that a declaration points at, and so is not one itself. */
  covers(path: string): boolean {
    for (let at = path; at.length > this.#root.length; at = dirname(at)) if (this.#pointedAt.has(at)) return true
    return false
  }

  /** No path leads out of the root, even by a link, so a declaration cannot have other files sent to a platform. */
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
}
