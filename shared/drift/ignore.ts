import { own } from '../core/data.ts'
import { formatPath, patternOf } from '../core/field-path.ts'
import type { Step, Traits } from '../core/trait.ts'

/** Whether an `ignore` policy covers a place. A path covers all beneath it, and `*` stands for any part of one name. */
export function isIgnored(ignore: readonly string[], traits: Traits, steps: readonly Step[]): boolean {
  if (ignore.length === 0) return false
  const spellings = [formatPath(steps), formatPath(withoutTransparentLists(traits, steps))]
  return ignore.map(toExpression).some((expression) => spellings.some((path) => expression.test(path)))
}

function toExpression(path: string): RegExp {
  const literals = path.split(/\*+/).map((text) => text.replace(/[\\^$.+?()[\]{}|]/g, '\\$&'))
  return new RegExp(`^${literals.join('[^[\\]]*')}(?:$|[.[])`)
}

function withoutTransparentLists(traits: Traits, steps: readonly Step[]): Step[] {
  const isTransparent = (index: number): boolean =>
    index < steps.length && own(traits, patternOf(steps.slice(0, index + 1)))?.transparent === true
  return steps.filter((_step, index) => !isTransparent(index) && !isTransparent(index + 1))
}
