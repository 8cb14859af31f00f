import type { Fields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Live } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import type { Difference, Traits } from '../../core/trait.ts'
import type { Binding } from '../../ledger/binding.ts'

// A person may stop a resource, as on-call pauses a deployment, and unattended work never starts it again.

const stopsOf = memoised((traits: Traits) => Object.entries(traits).filter(([, { stop }]) => stop !== undefined))

/** The binding, noting whether a stop that is live is one that the declaration asked for. */
export function withStopNoted({ kind, spec }: Resource, live: Live, binding: Binding): Binding {
  const isStopped = (fields: Fields): boolean =>
    stopsOf(kind.traits).some(([field, { stop }]) => fields[field] === stop)
  const declaredStop = (isStopped(live.spec) && (isStopped(spec) || binding.declaredStop)) || undefined
  return declaredStop === binding.declaredStop ? binding : { ...binding, declaredStop }
}

/** Whether mending this difference would start the resource again. */
export function isStop({ kind }: Resource, { path, live }: Difference): boolean {
  return stopsOf(kind.traits).some(([field, { stop }]) => path === field && live === stop)
}

export function isStopByHand(resource: Resource, binding: Binding | undefined, difference: Difference): boolean {
  return !binding?.declaredStop && isStop(resource, difference)
}

export function isDeclaredStopped({ kind, spec }: Resource): boolean {
  return stopsOf(kind.traits).some(([field, { stop }]) => spec[field] === stop)
}
