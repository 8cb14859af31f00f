import { posix } from 'node:path'
import picomatch from 'picomatch'

interface Pattern {
  written: string
  /** What it has before its first wildcard. */
  base: string
  /** Whether it can match in a folder beneath its base. */
  isDeep: boolean
  covers(path: string): boolean
}

/** The `include:` of a `{ dir }`: paths and globs from that folder. A folder stands for all that is in it. */
export class IncludeList {
  readonly #patterns: readonly Pattern[]

  constructor(patterns: readonly string[]) {
    this.#patterns = patterns.map((written) => {
      const path = posix.join('.', written.replaceAll('\\', '/').normalize()).replace(/\/$/, '')
      const pattern = path === '.' ? '**' : path
      const { base, glob } = picomatch.scan(pattern, { nonegate: true })
      const covers = picomatch([pattern, `${pattern}/**`], { dot: true, nonegate: true })
      return { written, base, isDeep: /\/|\*\*/.test(glob), covers }
    })
  }

  /** Only a pattern that spells each of the `words` counts. */
  covers(path: string, words: readonly string[]): boolean {
    return this.#naming(words).some(({ covers }) => covers(path))
  }

  /** Whether something in a folder may be covered, so that it is worth looking into. */
  reachesInto(folder: string, words: readonly string[]): boolean {
    const isWithin = (inner: string, outer: string): boolean => outer === '' || `${inner}/`.startsWith(`${outer}/`)
    return this.#naming(words).some(
      ({ base, isDeep, covers }) => covers(folder) || isWithin(base, folder) || (isDeep && isWithin(folder, base)),
    )
  }

  /** The patterns that cover none of these files. */
  unmatched(paths: readonly string[]): string[] {
    return this.#patterns.filter(({ covers }) => !paths.some((path) => covers(path))).map(({ written }) => written)
  }

  #naming(words: readonly string[]): Pattern[] {
    return this.#patterns.filter(({ written }) => words.every((word) => written.includes(word)))
  }
}
