import { type Fields, isEmpty } from '../core/data.ts'
import { fieldsWith, patternOf } from '../core/field-path.ts'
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
