import type { Address } from '../../core/address.ts'
import { UserError } from '../../core/errors.ts'
import type { ValueFinder } from '../../core/value-digest.ts'
import { assess } from './assess.ts'
import type { StateDraft, TargetState } from './target-state.ts'
import { unmanagedAddress } from './target-state.ts'

/** Looks for our own secret values in live text that differs from its declaration, or that a finding would quote. */
export async function findExposures(state: StateDraft, readFinder: () => Promise<ValueFinder>): Promise<void> {
  const texts = new Map<Address, unknown>(
    state.unmanaged.map((found) => [unmanagedAddress(state, found), found.live.name]),
  )
  for (const [address, match] of state.matches) {
    const { differences: mendable, unmendable, behind } = assess(state, match)
    const undone = state.reverted.get(address)?.versions.flatMap((version) => version.differences) ?? []
    const differences = [...mendable, ...unmendable, ...undone]
    // A delivery reads the resource again, and may find more.
    if (differences.length + behind.length > 0)
      texts.set(
        address,
        differences.map(({ path, live }) => [path, live]),
      )
  }
  if (texts.size === 0) return
  state.values = await readFinder()
  for (const [address, text] of texts) {
    const found = state.values.find(text)
    if (found.length > 0) state.exposures.set(address, found)
  }
}

/** Accepting it would put the value in a file, or in the ledger. */
export function assertNotExposed({ exposures }: TargetState, address: Address): void {
  const [found] = exposures.get(address) ?? []
  if (found)
    throw new UserError(
      `${address} holds a value of ${found.secret}, so it was left as it is: take that out of it first`,
    )
}
