import { formatPath, shortSteps } from '../core/field-path.ts'
import { globSource, type IgnorePath, parseIgnorePath } from '../core/ignore-path.ts'
import { memoised } from '../core/memo.ts'
import type { Step, Traits } from '../core/trait.ts'

/** Each path both as text to find at the start of a path as findings show it, and as parts for any other spelling. */
const readingsOf = memoised((ignore: readonly string[]) =>
  ignore.map((path) => ({
    asShown: new RegExp(`^${globSource(path, '[^[\\]]*')}(?:$|[.[])`),
    parsed: parseIgnorePath(path),
  })),
)

/** Whether an `ignore` policy covers a place. A path covers all beneath it, and `*` stands for any part of one name. */
export function isIgnored(ignore: readonly string[], traits: Traits, steps: readonly Step[]): boolean {
  if (ignore.length === 0) return false
  return [steps, shortSteps(traits, steps)].some((place) => {
    const shown = formatPath(place)
    return readingsOf(ignore).some(({ asShown, parsed }) => asShown.test(shown) || (parsed && covers(parsed, place, 0)))
  })
}

/** Whether the parts from `at` on lead to these steps, or to a place above them. */
function covers(path: IgnorePath, [step, ...deeper]: readonly Step[], at: number): boolean {
  const { parts, separator } = path
  const part = parts[at]
  if (!part) return true
  if (step === undefined) return false
  const isItem = typeof step !== 'string'
  // After a wildcard only the spelling tells an item from a key: `*.name` is not meant for a tool called "name".
  const previous = parts[at - 1]
  if (previous?.bare && previous.name.includes('*') && part.bracketed !== isItem) return false
  if (part.matches(isItem ? step.item : step) && covers(path, deeper, at + 1)) return true

  // Only a key may span several parts, or `mcp_servers.*.url` would hide a new server named "x.url".
  const pieces = isItem ? [] : step.split(separator)
  const isSpelt = pieces.every((piece, index) => parts[at + index]?.bare && parts[at + index]?.matches(piece))
  return pieces.length > 1 && isSpelt && covers(path, deeper, at + pieces.length)
}
