import { type Fields, groupBy, isEmpty, isFields } from '../core/data.ts'
import { fieldsWith, patternOf } from '../core/field-path.ts'
import { hiddenRunsIn } from '../core/hidden-text.ts'
import { type Difference, isAtOrBeneath, type Traits } from '../core/trait.ts'

export function widensAccess(traits: Traits, difference: Difference, declared: Fields): boolean {
  const differing = patternOf(difference.segments)
  return Object.entries(traits).some(
    ([pattern, trait]) => isAtOrBeneath(differing, pattern) && trait.widens?.(difference, declared),
  )
}

/** Whether a difference is in such a field, or adds or drops a list item that has one. */
export function concerns(flag: 'immutable' | 'destination', traits: Traits, difference: Difference): boolean {
  const differing = patternOf(difference.segments)
  return Object.entries(traits).some(([pattern, trait]) => {
    if (!trait[flag]) return false
    if (isAtOrBeneath(differing, pattern)) return true
    if (!isAtOrBeneath(pattern, differing)) return false
    const inside = { [`side${pattern.slice(differing.length)}`]: trait }
    return [difference.declared, difference.live].some((side) =>
      fieldsWith(inside, { side }, Boolean).some(({ value }) => !isEmpty(value)),
    )
  })
}

/** Whether the live side has invisible text that the declared side lacks. Nearly any field can reach a model. */
export function addsHiddenText({ segments, declared, live }: Difference): boolean {
  // A key that only the live side has is its text too.
  const arrived = hiddenRunsOf(declared === undefined ? [segments.at(-1), live] : live)
  if (arrived.length === 0) return false
  const spare = groupBy(hiddenRunsOf(declared), (run) => run)
  return arrived.some((run) => spare.get(run)?.pop() === undefined)
}

function hiddenRunsOf(value: unknown): string[] {
  if (typeof value === 'string') return hiddenRunsIn(value)
  if (Array.isArray(value)) return value.flatMap(hiddenRunsOf)
  return isFields(value) ? hiddenRunsOf(Object.entries(value)) : []
}
