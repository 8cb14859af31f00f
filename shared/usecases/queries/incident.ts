import { type Address, parseAddress } from '../../core/address.ts'
import type { Engine } from '../../engine/engine.ts'
import { readInvestigation, type SavedInvestigation } from '../../ledger/investigation.ts'
import { listQuarantines, type OpenQuarantine } from './quarantines.ts'

export { savedInvestigationSchema } from '../../ledger/investigation.ts'

export interface Incident {
  /** The latest that a worker has made. */
  investigation?: SavedInvestigation
  quarantine?: OpenQuarantine
}

/** What is on record of an agent, whose live `id` finds its quarantine after a rename. Undefined for any other kind. */
export async function describeIncident(engine: Engine, address: Address, id?: string): Promise<Incident | undefined> {
  if (!engine.catalog.kinds.get(parseAddress(address).kind)?.sessions) return undefined
  const [investigation, quarantines] = await Promise.all([
    readInvestigation(engine.bucket, address),
    listQuarantines(engine),
  ])
  return { investigation, quarantine: quarantines.find((one) => one.address === address || one.id === id) }
}
