import type { Address } from '../core/address.ts'
import type { Fields } from '../core/data.ts'
import type { Config, DesiredState, Resource } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { memoised } from '../core/memo.ts'
import { type Breach, describeBreaches, findBreaches, type Subject, withParts } from './evaluate.ts'

/** The rules that each declaration breaks. None takes its bundle out of force. */
export const declaredBreaches = memoised(
  ({ config, resources }: DesiredState): ReadonlyMap<Address, readonly Breach[]> =>
    findBreaches(config.rules, config.rules.length > 0 ? [...resources.values()].flatMap(asDeclared) : []),
)

/** A declared resource, with its own spec or the one that is live. */
export function subjectsFor({ address, kind, name, bundle }: Resource, spec: Fields): Subject[] {
  return withParts({ address, kind, name, bundle, declared: true, spec })
}

/** Accepting must not turn a violation into what is meant. */
export function assertWithinRules({ rules }: Config, resource: Resource, spec: Fields): void {
  const breaches = findBreaches(rules, subjectsFor(resource, spec)).get(resource.address)
  if (breaches)
    throw new UserError(`${resource.address} was left as it is. ${describeBreaches('What is live', breaches)}`)
}

/** Of another tool's files, it is the edit still to be applied that counts. */
function asDeclared(resource: Resource): Subject[] {
  const { kind, spec, external } = resource
  // One that only requires a resource to exist says nothing of it. That resource is checked where it is live.
  if (kind.onlyAsserts?.(spec) && kind.removals.length > 0) return []
  const wanted = external?.unapplied ? external.unapplied.edited : spec
  return wanted ? subjectsFor(resource, wanted) : []
}
