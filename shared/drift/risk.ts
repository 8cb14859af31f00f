import type { Fields } from '../core/data.ts'
import type { Resource } from '../core/desired-state.ts'
import { highest, type Severity } from '../core/finding.ts'
import type { Difference } from '../core/trait.ts'
import { severityFloor } from './severity.ts'
import { addsHiddenText, widensAccess } from './significance.ts'

/** Differences, with the spec that is their `declared` side. */
export interface Edit {
  before: Fields
  differences: readonly Difference[]
}

export interface Risk {
  severity: Severity
  /** Every difference, those that matter most first. */
  ranked: Difference[]
  widens: boolean
  hidesText: boolean
}

/** How much some changes to a resource matter. Drift, a change that was undone and one that is accepted rank alike. */
export function riskOf({ kind, policy }: Pick<Resource, 'kind' | 'policy'>, edits: readonly Edit[]): Risk {
  const all = edits.flatMap(({ differences }) => differences)
  const widening = edits.flatMap(({ before, differences }) =>
    differences.filter((difference) => widensAccess(kind.traits, difference, before)),
  )
  const hiding = all.filter(addsHiddenText)
  return {
    severity: highest([widening.length + hiding.length > 0 ? 'high' : 'low', severityFloor(policy, kind.traits, all)]),
    ranked: [...new Set([...widening, ...hiding, ...all])],
    widens: widening.length > 0,
    hidesText: hiding.length > 0,
  }
}
