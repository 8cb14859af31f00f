import { type Address, parseAddress } from '../../../core/address.ts'
import type { Resource } from '../../../core/desired-state.ts'
import { comparedAt, declarationHash } from '../../../engine/comparisons.ts'
import { isPast } from '../../../ledger/scan-status.ts'
import { ageOn, doubt, doubtsOfTarget, fileTrouble, pauseFor, SCAN, targetOutage } from './doubts.ts'
import type { Facts } from './facts.ts'
import { type Reason, reasonFor, type Standing, standingOf } from './standing.ts'

/** `faults` are those of the secrets that it holds. */
export function resourceStanding(facts: Facts, resource: Resource, faults: readonly Reason[]): Standing {
  const { address, target, bundle, secrets, policy } = resource
  const { checkedAt, whyNot } = lastCompared(facts, resource)
  const outage = targetOutage(facts, target)
  // A finding says `overwritten` already. `behind` says more than `stale_secret`, and so takes its place.
  const isBehind = faults.some(({ cause }) => cause === 'behind')
  const findings = (facts.findings.get(address) ?? []).filter(({ type }) => !isBehind || type !== 'stale_secret')
  const reasons = [
    ...findings.map(reasonFor),
    ...faults.filter(({ cause }) => cause !== 'overwritten'),
    ...outage,
    ...fileTrouble(facts, [bundle, ...secrets.map((field) => parseAddress(field.address).scope)]),
    ...(whyNot ? [doubt(facts, address, { cause: 'not_compared', message: whyNot })] : []),
    ...(outage.length === 0 ? ageOn(facts, target, checkedAt, address) : []),
    ...(policy.mode === 'observe' ? [] : pauseFor(facts, target)),
  ]
  return standingOf(reasons, checkedAt)
}

/** Of something live that no declaration has, such as an orphan. It is as well known as its target. */
export function undeclaredStanding(facts: Facts, address: Address): Standing {
  const { scope: target } = parseAddress(address)
  const { readAt } = facts.targets.get(target) ?? {}
  const findings = (facts.findings.get(address) ?? []).map(reasonFor)
  return standingOf([...findings, ...doubtsOfTarget(facts, target)], readAt)
}

function lastCompared(facts: Facts, resource: Resource): { checkedAt?: string; whyNot?: string } {
  const { desired, targets, findings, now } = facts
  const known = targets.get(resource.target)
  const last = known?.page.comparisons.get(resource.address)
  if (last && last.declaration !== declarationHash(resource, desired.config))
    return {
      whyNot: `Its declaration, or the config that it is held to, has changed since it was last compared. ${SCAN}`,
    }
  // Of a kind that cannot be read back, all that is known is what we sent.
  const { sent = {} } = known?.page.bindings.get(resource.address) ?? {}
  if (last && !last.found && resource.kind.presume && !Object.values(sent).some(({ generation }) => generation > 0))
    return { whyNot: 'It cannot be read, and has not been sent a value.' }
  // Only a comparison may clear what a comparison found.
  if (last && isPast(last.at, now) && (!last.found || findings.has(resource.address)))
    return { checkedAt: comparedAt(last, known?.readAt) }
  const isLocked = desired.external.get(resource.bundle)?.lockedSince !== undefined
  return {
    whyNot: `It has not been compared yet${isLocked ? `, as the state of ${resource.bundle} is locked.` : `. ${SCAN}`}`,
  }
}
