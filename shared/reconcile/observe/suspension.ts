import { groupBy } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Inventory } from './inventory.ts'
import type { StateDraft } from './target-state.ts'

const ADVICE = "Give the target a key of the workspace that the bundle's files are for, or correct the bundle's `path`."

/** Suspends each external bundle whose state is locked, or that names another workspace than the replies so far have. */
export function suspendBundles({ desired, target, suspended, workspace: actual }: StateDraft): void {
  for (const [bundle, { lockedSince, workspace }] of desired.external) {
    if (!desired.config.bundles.get(bundle)?.targets.includes(target.name)) continue
    if (workspace && actual && workspace !== actual) {
      const cause = `Its lock is of the workspace ${workspace}, and the key of ${target.name} opens ${actual}`
      suspended.set(bundle, `${cause}, so nothing is concluded from it. ${ADVICE}`)
    } else if (lockedSince) suspended.set(bundle, undefined)
  }
}

/** Files that name no workspace give themselves away too: none of their resources has ever been found. */
export function suspendUnfound(state: StateDraft, inventory: Inventory, declared: readonly Resource[]): void {
  const { target, bindings, suspended } = state
  const external = declared.filter(({ external, kind }) => external && kind.recognisedBy !== 'identity')
  for (const [bundle, resources] of groupBy(external, (resource) => resource.bundle)) {
    const wasFound = ({ kind, id = '', address }: Resource): boolean =>
      inventory.get(kind, id) !== undefined || bindings.get(address)?.createdAt !== undefined
    const couldBeDeleted = resources.length === 1 && resources.every(({ kind }) => kind.removals.includes('delete'))
    if (suspended.has(bundle) || couldBeDeleted || resources.some(wasFound)) continue
    const cause = `None of its resources is on ${target.name}, not even archived, so they are probably in another workspace`
    suspended.set(bundle, `${cause}. ${ADVICE}`)
  }
}
