import { isUtf8 } from 'node:buffer'
import { type Dirent, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs'
import { isAbsolute, relative, sep } from 'node:path'
import { plainText } from '../../core/line-endings.ts'
import { megabytes } from '../limits.ts'

/** Why a file cannot be used, in words that follow its name. */
export class Unreadable extends Error {
  readonly line: number | undefined

  constructor(message: string, line?: number) {
    super(message)
    this.line = line
  }
}

/** File times can be this coarse, so a file changed so lately may change again and look the same. */
const SETTLING_MS = 2000

const REASONS = new Map([
  ['ENOENT', 'does not exist: check the path'],
  ['ENOTDIR', 'is not a folder, or is not in one: check the path'],
  ['EACCES', 'may not be read: check its permissions'],
])

/**
 * Reads files, and remembers enough to tell cheaply that none of them has changed.
 * It is synchronous, which for thousands of small files is several times faster.
 */
export class Disk {
  readonly #stamps = new Map<string, string>()
  readonly #presence = new Map<string, boolean>()
  #settled = true

  unchanged(): boolean {
    return (
      this.#settled &&
      [...this.#stamps].every(([path, stamp]) => stampOf(look(path)) === stamp) &&
      [...this.#presence].every(([path, exists]) => (look(path) !== undefined) === exists)
    )
  }

  /** Unlike `stat`, it takes no later change to the entry as a change, unless the entry comes or goes. */
  exists(path: string): boolean {
    const exists = look(path) !== undefined
    if (!this.#presence.has(path)) this.#presence.set(path, exists)
    return exists
  }

  stat(path: string): Stats | undefined {
    const stats = look(path)
    if (!this.#stamps.has(path)) this.#stamps.set(path, stampOf(stats))
    if (stats && Date.now() - stats.ctimeMs < SETTLING_MS) this.#settled = false
    return stats
  }

  real(path: string): string {
    this.stat(path)
    return this.#attempt(() => realpathSync.native(path))
  }

  list(path: string): Dirent[] {
    this.stat(path)
    const entries = this.#attempt(() => readdirSync(path, { withFileTypes: true }))
    return entries.sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  read(path: string, limit: number): Buffer {
    const stats = this.stat(path)
    if (stats && !stats.isFile()) throw new Unreadable('is not a file: check the path')
    if (stats && stats.size > limit) throw new Unreadable(`is over the limit of ${megabytes(limit)}: make it smaller`)
    return this.#attempt(() => readFileSync(path))
  }

  #attempt<T>(call: () => T): T {
    try {
      return call()
    } catch (error) {
      const { code = 'unknown error' } = error as NodeJS.ErrnoException
      // The failure may pass with no change to the file.
      if (code !== 'ENOENT') this.#settled = false
      throw new Unreadable(REASONS.get(code) ?? `could not be read (${code})`)
    }
  }
}

/** The same text whether or not it was saved with a BOM, and whatever its line endings. */
export function textIn(bytes: Buffer): string {
  const text = plainText(bytes.toString())
  if (isUtf8(bytes) && !bytes.includes(0)) return text
  const line = text.slice(0, text.search(/[\ufffd\0]/)).split('\n').length
  throw new Unreadable('is not UTF-8 text: save it as UTF-8', line)
}

/** Reads a file for the sake of a folder, so that a failure reads as `RELATION, which ...` after the folder's name. */
export function about<T>(relation: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw error instanceof Unreadable ? new Unreadable(`${relation}, which ${error.message}`) : error
  }
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path)
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way)
}

function look(path: string): Stats | undefined {
  try {
    return statSync(path)
  } catch {
    return undefined
  }
}

function stampOf(stats: Stats | undefined): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : ''
}
