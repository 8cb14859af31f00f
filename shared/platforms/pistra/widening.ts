import { canonicalJson, isEmpty } from '../../core/data.ts'
import type { Difference } from '../../core/trait.ts'

/**
 * Whether a difference under a document's top-level `key` may give more access. What is inside a guardrail or a rule is
 * Pistra's to interpret, and an added line can loosen one as well as a removed line can, so every edit counts.
 */
export function widensUnder(key: unknown, { live }: Difference): boolean {
  if (key === 'guardrails' || key === 'auth' || key === 'access_rules') return true
  const isUpstream = key === 'providers' || key === 'mcp' || key === 'a2a'
  // Traffic, and the credential that goes with it, now has another address.
  return isUpstream && canonicalJson(live).includes('://')
}

export function widensDocument(difference: Difference): boolean {
  const [, key, , withinObject] = difference.steps
  const isAddition = isEmpty(difference.declared) && withinObject === undefined
  if (isAddition && (key === 'providers' || key === 'mcp' || key === 'a2a')) return true
  return widensUnder(key, difference)
}
