import { formatPath, shortSteps } from '../core/field-path.ts'
import { globSource, type IgnorePath, parseIgnorePath } from '../core/ignore-path.ts'
import { memoised } from '../core/memo.ts'
import type { PathSegment, Traits } from '../core/trait.ts'

/** Each path both as text to find at the start of a path as findings show it, and as parts for any other spelling. */
const readingsOf = memoised((ignore: readonly string[]) =>
  ignore.map((path) => ({
    asShown: new RegExp(`^${globSource(path, '[^[\\]]*')}(?:$|[.[])`),
    parsed: parseIgnorePath(path),
  })),
)

/** Whether an `ignore` policy covers a place. A path covers all beneath it, and `*` stands for any part of one name. */
export function isIgnored(ignore: readonly string[], traits: Traits, segments: readonly PathSegment[]): boolean {
  if (ignore.length === 0) return false
  return [segments, shortSteps(traits, segments)].some((place) => {
    const shown = formatPath(place)
    return readingsOf(ignore).some(({ asShown, parsed }) => asShown.test(shown) || (parsed && covers(parsed, place, 0)))
  })
}

/** Whether the parts from `at` on lead to these segments, or to a place above them. */
function covers(path: IgnorePath, [segment, ...deeper]: readonly PathSegment[], at: number): boolean {
  const { parts, separator } = path
  const part = parts[at]
  if (!part) return true
  if (segment === undefined) return false
  const isItem = typeof segment !== 'string'
  // After a wildcard only the spelling tells an item from a key: `*.name` is not meant for a tool called "name".
  const previous = parts[at - 1]
  if (previous?.bare && previous.name.includes('*') && part.bracketed !== isItem) return false
  if (part.matches(isItem ? segment.item : segment) && covers(path, deeper, at + 1)) return true

  // Only a key may span several parts, or `mcp_servers.*.url` would hide a new server named "x.url".
  const pieces = isItem ? [] : segment.split(separator)
  const isSpelt = pieces.every((piece, index) => parts[at + index]?.bare && parts[at + index]?.matches(piece))
  return pieces.length > 1 && isSpelt && covers(path, deeper, at + pieces.length)
}
