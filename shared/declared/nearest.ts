import { distance } from 'fastest-levenshtein'
import { someOf } from '../core/text.ts'

const LONGEST_NAME = 200

export function nearest(word: string, known: Iterable<string>): string | undefined {
  if (word.length > LONGEST_NAME) return undefined
  let best: string | undefined
  let least = Math.min(word.length, Math.max(3, Math.floor(word.length / 3) + 1))
  for (const name of known) {
    // `agent` is as near to `claude.agent` as a slip of one letter is.
    const apart = name.endsWith(`.${word}`) ? 1 : distance(word.toLowerCase(), name.toLowerCase())
    if (apart < least) [best, least] = [name, apart]
  }
  return best
}

/** The next step for a name that is not known. */
export function suggest(word: string, known: readonly string[], otherwise = 'take it out'): string {
  const match = nearest(word, known)
  if (match !== undefined) return `did you mean ${match}?`
  return known.length ? `use one of ${someOf(known, 20)}` : otherwise
}
