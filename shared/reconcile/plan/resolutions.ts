import { parseAddress } from '../../core/address.ts'
import type { DesiredState } from '../../core/desired-state.ts'
import type { Resolution } from '../../core/event.ts'
import type { Finding } from '../../core/finding.ts'
import { memoised } from '../../core/memo.ts'
import { unmanagedPolicy } from '../../core/policy.ts'
import { kindAt } from '../observe/leftovers.ts'
import type { TargetState } from '../observe/target-state.ts'

/** Why a finding that this read did not see has ended, where that is not because it was mended. */
export function resolutionOf(state: TargetState, { address, bundle, type }: Finding): Resolution | undefined {
  const { desired, target, matches } = state
  const { kind } = parseAddress(address)
  // It is about a whole target or bundle.
  if (!kind) return undefined
  if (!kindAt(state, address)) return 'unwatched'
  if (type === 'unmanaged') return unmanagedPolicy(target.policy, kind) === 'ignore' ? 'unwatched' : undefined
  const match = matches.get(address)
  // An external resource's drift also ends when the tool that owns it takes in what is live, or lets go of it.
  if (desired.external.has(bundle ?? '') && (type === 'changed' || type === 'missing'))
    return !match || (match.accepted && match.live) ? 'accepted' : undefined
  const isAboutDeclared = bundle !== null && type !== 'orphaned' && type !== 'blocked'
  return isAboutDeclared && !match && !renamedFrom(desired).has(address) ? 'unwatched' : undefined
}

const renamedFrom = memoised(
  ({ resources }: DesiredState) => new Set([...resources.values()].flatMap(({ movedFrom }) => movedFrom ?? [])),
)
