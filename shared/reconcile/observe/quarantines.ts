import type { Resource } from '../../core/desired-state.ts'
import type { Quarantine } from '../../ledger/quarantine.ts'
import type { TargetState } from './target-state.ts'

type Known = Pick<TargetState, 'desired' | 'bindings' | 'quarantines'>

/** The quarantine that keeps a resource stopped: one that has paused it, or one of something that it would run. */
export function quarantineOver(known: Known, resource: Resource): Quarantine | undefined {
  const { quarantines = [], bindings } = known
  if (quarantines.length === 0 || !Object.values(resource.kind.traits).some(({ stop }) => stop)) return undefined
  const ownId = bindings.get(resource.address)?.id
  const named = idsNamedBy(known, resource)
  return quarantines.find(({ id, launchers }) => named.includes(id) || launchers.some((held) => held.id === ownId))
}

/** Directly, or through other declarations. Those have no cycles. */
function idsNamedBy(known: Known, { refs }: Resource): (string | undefined)[] {
  return refs.flatMap(({ id, address }) => {
    if (address === undefined) return id
    const named = known.desired.resources.get(address)
    return [known.bindings.get(address)?.id, ...(named ? idsNamedBy(known, named) : [])]
  })
}

export function whyHeld({ address }: Quarantine): string {
  return `It may not run while ${address} is quarantined. To end that, run \`driftwarden release ${address}\`.`
}
