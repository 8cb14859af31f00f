import { mkdirSync, readFileSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import * as z from 'zod'
import { LIMITS } from '../limits.ts'
import { sha256 } from '../stored/format.ts'
import { type Disk, textIn, Unreadable } from './disk.ts'
import { type ParsedFile, parseFile } from './parse.ts'

const parsedSchema = z.object({
  documents: z.array(z.object({ line: z.number(), outline: z.string(), value: z.unknown() })),
  errors: z.tuple([]),
  expansion: z.number(),
})

/** Parsed files by the hash of their contents, in memory and, given a file to save to, from one run to the next. */
export class ParseCache {
  readonly #file: string | undefined
  #parsed: Map<string, ParsedFile> | undefined
  /** The hashes that the file holds. */
  #saved = new Set<string>()

  constructor(file?: string) {
    this.#file = file
  }

  read(disk: Disk, path: string): ParsedFile & { hash: string; bytes: number } {
    try {
      const bytes = disk.read(path, LIMITS.fileBytes)
      const hash = sha256(bytes)
      this.#parsed ??= this.#restore()
      const parsed = this.#parsed.get(hash) ?? parseFile(textIn(bytes))
      this.#parsed.set(hash, parsed)
      return { ...parsed, hash, bytes: bytes.length }
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error
      const errors = [{ line: error.line, message: `this ${error.message}` }]
      return { documents: [], errors, expansion: 0, hash: '', bytes: 0 }
    }
  }

  /** Forgets all but the files in use, and saves those that are not `faulty`: a fault may be a literal secret. */
  async keep(inUse: ReadonlySet<string>, faulty: ReadonlySet<string>): Promise<void> {
    this.#parsed = new Map([...(this.#parsed ?? this.#restore())].filter(([hash]) => inUse.has(hash)))
    const entries = [...this.#parsed].filter(([hash]) => !faulty.has(hash))
    if (!this.#file || (entries.length === this.#saved.size && entries.every(([hash]) => this.#saved.has(hash)))) return
    this.#saved = new Set(entries.map(([hash]) => hash))
    const { default: writeFileAtomic } = await import('write-file-atomic')
    try {
      mkdirSync(dirname(this.#file), { recursive: true })
      await writeFileAtomic(this.#file, JSON.stringify({ build: thisBuild(), entries }), { mode: 0o600, fsync: false })
    } catch {
      // A cache that cannot be written costs only time.
    }
  }

  #restore(): Map<string, ParsedFile> {
    try {
      const schema = z.object({ build: z.literal(thisBuild()), entries: z.array(z.tuple([z.string(), parsedSchema])) })
      const entries = this.#file ? schema.parse(JSON.parse(readFileSync(this.#file, 'utf8'))).entries : []
      this.#saved = new Set(entries.map(([hash]) => hash))
      return new Map(entries)
    } catch {
      return new Map()
    }
  }
}

/** Changes with each build or install, since another program may read the same files differently. */
function thisBuild(): string {
  const { ino, size, ctimeMs } = statSync(new URL(import.meta.url))
  return `${ino}-${size}-${ctimeMs}`
}
