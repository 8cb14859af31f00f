import { canonicalJson } from '../../core/data.ts'
import type { Difference } from '../../core/trait.ts'

/**
 * Whether a document's top-level `key` decides who may do what. What is inside is Pistra's to interpret: an added line
 * can loosen it as well as a removed one, and `pii: {}` or `groups: []` may be the whole of a rule.
 */
export function guardsAccess(key: unknown): boolean {
  return key === 'guardrails' || key === 'auth' || key === 'access_rules'
}

/** Whether a difference under a document's top-level `key` may give more access. */
export function widensUnder(key: unknown, { live }: Difference): boolean {
  // A new URL sends traffic, and the credential that goes with it, somewhere else.
  return guardsAccess(key) || (isUpstream(key) && canonicalJson(live).includes('://'))
}

export function widensDocument(difference: Difference): boolean {
  const [, key, , withinObject] = difference.segments
  const isAdded = difference.declared === undefined && withinObject === undefined
  return (isAdded && isUpstream(key)) || widensUnder(key, difference)
}

function isUpstream(key: unknown): boolean {
  return key === 'providers' || key === 'mcp' || key === 'a2a'
}
