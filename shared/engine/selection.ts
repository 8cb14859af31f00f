import { covers } from '../core/address.ts'
import type { DesiredState, Target } from '../core/desired-state.ts'
import { UserError } from '../core/errors.ts'
import { suggest } from '../declared/nearest.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import type { RunPermissions } from '../reconcile/plan/permissions.ts'
import { targetsOf } from './engine.ts'

/** What a person asks `plan` or `apply` to work on, and with which flags. */
export interface Selection {
  /** An address, or the start of one: a target, or a target and kind. */
  address?: string
  bundle?: string
  prune?: boolean
  recreate?: boolean
}

/** A bundle that cannot be read is left alone: its last good revision is not what the person is looking at. */
export function permissionsFor(
  { broken }: DesiredState,
  { address, bundle, prune, recreate }: Selection,
): RunPermissions {
  const isCovered: RunPermissions['covers'] = (thing) =>
    !broken.has(thing.bundle) &&
    thing.bundle === (bundle ?? thing.bundle) &&
    (!address || covers(address, thing.address) || thing.address.startsWith(`${address}~`))
  return { attended: true, adopt: true, covers: isCovered, prune, recreate }
}

export function targetsFor({ config, secrets }: DesiredState, { address, bundle }: Selection): Target[] {
  const start = address && (secrets.get(address)?.owner ?? address)
  return targetsOf(config, bundle).filter(({ name }) => covers(name, start || name))
}

export function assertAddressExists(
  { config, resources, secrets }: DesiredState,
  { address }: Selection,
  states: readonly TargetState[],
): void {
  if (address === undefined || config.targets.has(address)) return
  const known = [...resources.keys(), ...secrets.keys(), ...states.flatMap(({ orphans }) => [...orphans.keys()])]
  if (known.some((candidate) => covers(address, candidate))) return
  const sameName = known.filter((candidate) => candidate.endsWith(`/${address}`))
  const advice = sameName.length > 0 ? `did you mean ${sameName.join(' or ')}?` : suggest(address, known)
  throw new UserError(`nothing has the address ${address}: ${advice}`)
}
