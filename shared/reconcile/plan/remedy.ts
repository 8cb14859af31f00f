import { isEmpty } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { type External, TOOLS } from '../../core/external.ts'
import { clip, someOf } from '../../core/text.ts'
import type { Difference } from '../../core/trait.ts'
import { mintRemedy } from '../minting.ts'
import { isForeignVersion } from '../observe/assess.ts'
import { isUnstated } from '../observe/external.ts'
import { isStopByHand } from '../observe/stops.ts'
import type { MatchedResource, TargetState } from '../observe/target-state.ts'
import { howToRecreate } from './obstacles.ts'

// What a finding tells a person to do.

export function remedy(state: TargetState, { resource, live }: MatchedResource, anew = false): string {
  const { address, policy, external } = resource
  if (external)
    return `${TOOLS[external.tool].name} owns it, as ${external.label}: to make it anew, run \`${TOOLS[external.tool].restore}\`.`
  const ofMinted = mintRemedy(state, resource, anew && !live)
  if (ofMinted) return ofMinted
  const accept = live ? `, or \`driftwarden accept ${address}\` to declare what is live` : ''
  if (policy.mode === 'observe') return `It is only observed: put it right with the tool that owns it${accept}.`
  if (anew) return `To make it anew, ${howToRecreate({ state, resource })}${accept}.`
  const apply = `\`driftwarden apply ${address}\``
  return policy.mode === 'auto' && !state.bindings.get(address)?.matched
    ? `It is healed automatically; to heal it now, run ${apply}.`
    : `Run ${apply} to put it right${accept}.`
}

export function externalRemedy(
  state: TargetState,
  resource: Resource,
  { tool, label }: External,
  differences: readonly Difference[],
): string {
  const { name, restore } = TOOLS[tool]
  // Where the tool's own spec is unknown, every field counts as unstated, and yet the tool would put them back.
  const unstated = isEmpty(resource.spec) ? [] : differences.filter((difference) => isUnstated(resource, difference))
  const paths = pathsOf(state, unstated)
  return [
    unstated.length < differences.length && `${name} owns it, as ${label}: to put it back, run \`${restore}\`.`,
    unstated.length > 0 &&
      `${name} does not set ${paths}: put that back by hand, or keep it with \`driftwarden accept ${resource.address}\`.`,
  ]
    .filter(Boolean)
    .join(' ')
}

/** The advice for a difference that no heal mends. */
export function personOnly(
  { bindings }: TargetState,
  { resource }: MatchedResource,
  differences: readonly Difference[],
): string | undefined {
  const { address, policy } = resource
  const accept = `\`driftwarden accept ${address}\``
  if (differences.some((difference) => isForeignVersion(resource, difference)))
    return `Someone uploaded a version, and what uses it keeps the earlier one. Once you have read it, run ${accept}.`
  if (policy.mode === 'observe' || !differences.some((one) => isStopByHand(resource, bindings.get(address), one)))
    return undefined
  return `Someone stopped it, so only a person starts it again: run \`driftwarden apply ${address}\`, or ${accept} to keep it stopped.`
}

export function pathsOf({ values }: TargetState, differences: readonly Difference[]): string {
  return someOf(differences.map(({ path }) => clip(values.hide(path), 100)))
}
