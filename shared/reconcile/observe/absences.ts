import type { Address } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import { UserError } from '../../core/errors.ts'
import type { Kind } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import { idOf } from './bind.ts'
import type { Inventory } from './inventory.ts'
import { kindAt } from './leftovers.ts'
import type { TargetState } from './target-state.ts'
import { isFreshlyWritten } from './timing.ts'

/** Direct reads that are tried before a target in which nothing of ours is listed is taken for the wrong one. */
const PROBES = 10

export class WrongAccount extends UserError {
  override readonly name = 'WrongAccount'
}

/** A live id that a declaration or an orphan leads us to expect. */
export interface KnownId {
  kind: Kind
  id: string
  address: Address
}

/** Of these declarations, and of the orphans among `bound`. */
export function knownIds(state: TargetState, declared: readonly Resource[], bound: Iterable<Address>): KnownId[] {
  const ofDeclarations = declared.map((resource) => ({
    address: resource.address,
    id: idOf(state, resource)?.id,
    kind: resource.kind,
  }))
  const ofOrphans = [...bound]
    .filter((address) => !state.desired.resources.has(address))
    .map((address) => ({ address, id: state.bindings.get(address)?.id, kind: kindAt(state, address) }))
  return [...ofDeclarations, ...ofOrphans].flatMap(({ address, kind, id }) =>
    kind && id ? [{ address, kind, id }] : [],
  )
}

/** A list may skip a resource, so one that is bound is missing only if a direct read agrees. */
export async function confirmAbsences(
  state: TargetState,
  inventory: Inventory,
  declared: Resource[],
  expectEmpty: boolean,
): Promise<void> {
  const known = knownIds(state, declared, state.bindings.keys())
  const isFound = ({ kind, id }: KnownId): boolean => inventory.get(kind, id) !== undefined
  const fetch = ({ kind, id, address }: KnownId): Promise<void> =>
    inventory.fetch(kind, id, isFreshlyWritten(state.bindings.get(address), state.startedAt))

  const bound = known.filter(({ kind, id, address }) => {
    const binding = state.bindings.get(address)
    return kind.recognisedBy !== 'identity' && binding?.id === id && !binding.gone
  })
  // What cannot be deleted leaves a trace in the right account, so it is asked for first.
  const isIndelible = ({ kind }: KnownId): boolean => !kind.removals.includes('delete')
  const probes = bound.some(isFound)
    ? []
    : bound.toSorted((a, b) => Number(isIndelible(b)) - Number(isIndelible(a))).slice(0, PROBES)
  await all(probes.map(fetch))
  if (!expectEmpty && !probes.some(isFound) && (probes.length > 1 || probes.some(isIndelible))) {
    throw new WrongAccount(
      `Nothing that was bound on ${state.target.name} is there, not even archived, so its credential or endpoint is ` +
        'probably that of another account. Nothing is concluded or written. Correct it or, if they really are gone, ' +
        `run \`driftwarden apply ${state.target.name} --recreate\`.`,
    )
  }
  await all(known.filter((one) => !isFound(one) && !probes.includes(one)).map(fetch))
}

/** Throws if the replies so far name another workspace than the one in which the target's resources were bound. */
export function assertSameWorkspace(
  { target, workspace, bindings, intents }: TargetState,
  pinned: string | undefined,
): void {
  if (!pinned || !workspace || workspace === pinned || bindings.size + intents.size === 0) return
  throw new WrongAccount(
    `${target.name} is the workspace ${pinned}, and its credential now opens ${workspace}. Nothing is concluded or written. ` +
      `Correct the credential or, to move the target there, run \`driftwarden apply ${target.name} --recreate\`.`,
  )
}
