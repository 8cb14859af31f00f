import { formatPath, shortPath } from '../core/field-path.ts'
import type { Step, Traits } from '../core/trait.ts'

/** Whether an `ignore` policy covers a place. A path covers all beneath it, and `*` stands for any part of one name. */
export function isIgnored(ignore: readonly string[], traits: Traits, steps: readonly Step[]): boolean {
  if (ignore.length === 0) return false
  const spellings = [formatPath(steps), shortPath(traits, steps)]
  return ignore.map(toExpression).some((expression) => spellings.some((path) => expression.test(path)))
}

function toExpression(path: string): RegExp {
  const literals = path.split(/\*+/).map((text) => text.replace(/[\\^$.+?()[\]{}|]/g, '\\$&'))
  return new RegExp(`^${literals.join('[^[\\]]*')}(?:$|[.[])`)
}
