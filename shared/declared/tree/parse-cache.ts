import { mkdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import { LIMITS } from '../limits.ts'
import { sha256 } from '../stored/format.ts'
import { type Disk, textIn, Unreadable } from './disk.ts'
import type { ParsedFile } from './parse.ts'

/** Raise it when `parseFile` would give something else for the same text. */
const FORMAT = 1

const savedSchema = z.object({
  format: z.literal(FORMAT),
  files: z.record(
    z.string(),
    z.object({
      documents: z.array(z.object({ line: z.number(), outline: z.string(), value: z.unknown() })),
      errors: z.tuple([]),
      expansion: z.number(),
    }),
  ),
})

export interface FileReading extends ParsedFile {
  hash: string
  bytes: number
}

/** Parsed files by the hash of their contents, in memory and, given a folder, from one run to the next. */
export class ParseCache {
  readonly #path: string | undefined
  #files: Map<string, ParsedFile> | undefined
  #saved = new Set<string>()

  constructor(folder?: string) {
    this.#path = folder === undefined ? undefined : join(folder, 'parsed.json')
  }

  async read(disk: Disk, path: string): Promise<FileReading> {
    try {
      const bytes = disk.read(path, LIMITS.fileBytes)
      const hash = sha256(bytes)
      this.#files ??= this.#restore()
      const parsed = this.#files.get(hash) ?? (await import('./parse.ts')).parseFile(textIn(bytes))
      this.#files.set(hash, parsed)
      return { ...parsed, hash, bytes: bytes.length }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      const errors = [{ line: error.line, message: `this ${error.message}` }]
      return { documents: [], errors, expansion: 0, hash: '', bytes: 0 }
    }
  }

  /** Forgets all but the files in use, and saves the sound ones: one with a problem may hold a literal secret. */
  async keep(inUse: ReadonlySet<string>, sound: ReadonlySet<string>): Promise<void> {
    this.#files = new Map([...(this.#files ?? [])].filter(([hash]) => inUse.has(hash)))
    const files = [...this.#files].filter(([hash]) => sound.has(hash))
    if (!this.#path || (files.length === this.#saved.size && files.every(([hash]) => this.#saved.has(hash)))) return
    this.#saved = new Set(files.map(([hash]) => hash))
    const { default: writeFileAtomic } = await import('write-file-atomic')
    try {
      mkdirSync(dirname(this.#path), { recursive: true })
      const text = JSON.stringify({ format: FORMAT, files: Object.fromEntries(files) })
      await writeFileAtomic(this.#path, text, { mode: 0o600, fsync: false })
    } catch {
      // A cache that cannot be written costs only time.
    }
  }

  #restore(): Map<string, ParsedFile> {
    if (!this.#path) return new Map()
    try {
      const { files } = savedSchema.parse(JSON.parse(readFileSync(this.#path, 'utf8')))
      this.#saved = new Set(Object.keys(files))
      return new Map(Object.entries(files))
    } catch {
      return new Map()
    }
  }
}
