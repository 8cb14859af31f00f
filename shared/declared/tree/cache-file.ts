import { mkdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod'

/** Results kept from one run to the next, each under a hash of its inputs. Without a folder it keeps nothing. */
export class CacheFile<T> {
  readonly #folder: string | undefined
  readonly #name: string
  readonly #schema: z.ZodType<T>
  #entries: ReadonlyMap<string, T> | undefined

  constructor(folder: string | undefined, name: string, schema: z.ZodType<T>) {
    this.#folder = folder
    this.#name = name
    this.#schema = schema
  }

  read(): ReadonlyMap<string, T> {
    this.#entries ??= this.#restore()
    return this.#entries
  }

  /** Replaces all that it holds, which is how old entries go. */
  async write(entries: ReadonlyMap<string, T>): Promise<void> {
    const held = this.read()
    if (!this.#folder || (entries.size === held.size && [...entries.keys()].every((key) => held.has(key)))) return
    this.#entries = entries
    const { default: writeFileAtomic } = await import('write-file-atomic')
    try {
      mkdirSync(this.#folder, { recursive: true })
      const text = JSON.stringify({ build: thisBuild(), entries: [...entries] })
      await writeFileAtomic(join(this.#folder, this.#name), text, { mode: 0o600, fsync: false })
    } catch {
      // A cache that cannot be written costs only time.
    }
  }

  #restore(): Map<string, T> {
    if (!this.#folder) return new Map()
    try {
      const saved = z.object({ build: z.literal(thisBuild()), entries: z.array(z.tuple([z.string(), this.#schema])) })
      return new Map(z.compile(saved).parse(JSON.parse(readFileSync(join(this.#folder, this.#name), 'utf8'))).entries)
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
