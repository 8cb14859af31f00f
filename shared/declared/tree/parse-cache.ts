import * as z from 'zod'
import { LIMITS } from '../limits.ts'
import { sha256 } from '../stored/format.ts'
import { CacheFile } from './cache-file.ts'
import { type Disk, textIn, Unreadable } from './disk.ts'
import type { ParsedFile } from './parse.ts'

const parsedSchema = z.object({
  documents: z.array(z.object({ line: z.number(), outline: z.string(), value: z.unknown() })),
  errors: z.tuple([]),
  expansion: z.number(),
})

export interface FileReading extends ParsedFile {
  hash: string
  bytes: number
}

/** Parsed files by the hash of their contents, in memory and, given a folder, from one run to the next. */
export class ParseCache {
  readonly #saved: CacheFile<ParsedFile>
  #files: Map<string, ParsedFile> | undefined

  constructor(folder?: string, name = 'parsed.json') {
    this.#saved = new CacheFile<ParsedFile>(folder, name, parsedSchema)
  }

  async read(disk: Disk, path: string): Promise<FileReading> {
    try {
      const bytes = disk.read(path, LIMITS.fileBytes)
      const hash = sha256(bytes)
      this.#files ??= new Map(this.#saved.read())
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
    await this.#saved.write(new Map([...this.#files].filter(([hash]) => sound.has(hash))))
  }
}
