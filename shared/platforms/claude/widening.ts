import { canonicalJson, isEmpty, isFields } from '../../core/data.ts'
import type { Difference } from '../../core/trait.ts'

/** The tag of a union, whether the difference is at the union or at its `type`. */
export function tagOf(value: unknown): unknown {
  return isFields(value) ? value.type : value
}

export function always(): boolean {
  return true
}

/** The live side has a value, or a list item, that the declared side lacks. */
export function gains({ declared, live }: Pick<Difference, 'declared' | 'live'>): boolean {
  const had = new Set([declared].flat().map(canonicalJson))
  return [live].flat().some((value) => !isEmpty(value) && !had.has(canonicalJson(value)))
}

export function loses({ declared, live }: Difference): boolean {
  return gains({ declared: live, live: declared })
}

/** For a top-level list: an item was added, rather than changed inside. */
export function gainsItem(difference: Difference): boolean {
  return difference.segments.length <= 2 && gains(difference)
}

export function switchesOn({ declared, live }: Difference): boolean {
  return declared === false && live === true
}

/** For `networking`. Where it was declared unrestricted, its other fields are absent and nothing is wider. */
export function widensNetwork(difference: Difference): boolean {
  const { declared, live } = difference
  return tagOf(live) === 'unrestricted' || switchesOn(difference) || (Array.isArray(declared) && gains(difference))
}
