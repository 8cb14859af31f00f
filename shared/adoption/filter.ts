import picomatch from 'picomatch'
import { UserError } from '../core/errors.ts'
import type { Kind } from '../core/kind.ts'
import { suggest } from '../declared/nearest.ts'

/** Which part to import. Something must be of one of the kinds, and fit one of the patterns. Left out, either is all. */
export interface Filter {
  /** `claude.agent`, or `agent`. */
  kinds?: readonly string[]
  /** A glob for a whole name or id, or text that one contains. Case does not count. */
  match?: readonly string[]
}

export interface Chooser {
  kinds: readonly Kind[]
  /** `names` are all that it may be known by. */
  chooses(kind: Kind, names: readonly string[]): boolean
}

/** Throws for a kind that is not among those `available`, which `owner` names for the message. */
export function chooserOf(
  { kinds: words = [], match = [] }: Filter,
  available: readonly Kind[],
  owner: string,
): Chooser {
  const kinds = words.length > 0 ? words.flatMap((word) => kindsCalled(word, available, owner)) : available
  const patterns = match.map(matcherOf)
  return {
    kinds,
    chooses: (kind, names) =>
      kinds.includes(kind) && (patterns.length === 0 || patterns.some((fits) => names.some(fits))),
  }
}

function kindsCalled(word: string, available: readonly Kind[], owner: string): Kind[] {
  const kinds = available.filter(({ name }) => name === word || name.endsWith(`.${word}`))
  if (kinds.length > 0) return kinds
  const names = available.map(({ name }) => name)
  throw new UserError(`${owner} reads no kind ${word}: ${suggest(word, names)}`)
}

function matcherOf(pattern: string): (name: string) => boolean {
  const text = pattern.normalize().toLowerCase()
  // A name is not a path, so `*` also stands for slashes and leading dots.
  const fitsGlob = picomatch(text, { bash: true, dot: true, nonegate: true, windows: false })
  return (name) => {
    const folded = name.normalize().toLowerCase()
    return folded.includes(text) || fitsGlob(folded)
  }
}
