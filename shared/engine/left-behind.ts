import type { Address } from '../core/address.ts'
import { parseAddress } from '../core/address.ts'
import type { DesiredState, Origin } from '../core/desired-state.ts'
import { mintingTarget } from '../core/desired-state.ts'
import { BINDINGS_BY_ID } from '../ledger/binding.ts'
import { targetPage } from '../ledger/page.ts'
import type { SecretRecords, SecretValue } from '../ledger/secret-record.ts'
import { currentValue, formerRecords } from '../ledger/secret-record.ts'
import { hasExpired } from '../rotation/transitions.ts'
import { withIssuers } from './connect.ts'
import type { Engine } from './engine.ts'

/** The secrets that are no longer declared, and whose last value we issued, could revoke, and have not. */
export async function findLeftBehind(
  engine: Engine,
  desired: DesiredState,
  records: SecretRecords,
): Promise<Set<Address>> {
  const former = formerRecords(desired, records)
  const inUse = new Set([...records].flatMap(([address, { current }]) => (former.has(address) ? [] : (current ?? []))))
  const left = new Set<Address>()
  for (const [address, record] of former) {
    const last = currentValue(record)
    const isLive = last?.state === 'active' && !hasExpired(last, engine.clock.now()) && !inUse.has(last.id)
    // What a broken bundle declares today is not known.
    if (!isLive || !last.origin || last.forgotten || desired.broken.has(parseAddress(address).scope)) continue
    if (await isOrphan(engine, desired, last)) continue
    if (await isRevocable(engine, desired, address, last.origin)) left.add(address)
  }
  return left
}

/** An issuer that cannot be opened, as when its target has gone too, may well have a live token. */
function isRevocable(engine: Engine, desired: DesiredState, address: Address, origin: Origin): Promise<boolean> {
  return withIssuers(engine, desired)
    .issuerFor(origin, address)
    .then(
      (issuer) => issuer.revoke !== undefined,
      () => true,
    )
}

/** A minted resource that is an orphan has a finding of its own. */
async function isOrphan({ ledger }: Engine, desired: DesiredState, { origin, handle }: SecretValue): Promise<boolean> {
  const target = mintingTarget(origin)
  if (target === undefined || handle === undefined || !desired.config.targets.has(target)) return false
  const { bindings } = await ledger.read(targetPage(target))
  return [...BINDINGS_BY_ID.find(bindings, handle)].some(([address]) => !desired.resources.has(address))
}
