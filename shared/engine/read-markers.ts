import type { Address } from '../core/address.ts'
import { groupBy } from '../core/data.ts'
import type { DesiredState, Resource } from '../core/desired-state.ts'
import type { FindingDraft } from '../core/finding.ts'
import { all } from '../core/parallel.ts'
import { DamagedPage, damageFinding, onlyDamage } from '../ledger/damage.ts'
import { targetPage } from '../ledger/page.ts'
import type { TargetState } from '../reconcile/observe/target-state.ts'
import type { Engine } from './engine.ts'
import { targetNamed } from './engine.ts'
import { MAX_FOCUS } from './pending-work.ts'
import { readTarget, wasRead } from './read-target.ts'
import { recordEvidence } from './record-evidence.ts'

export interface MarkersRead {
  states: TargetState[]
  /** The secrets that have a consumer on a target that could not be read, each with why. */
  unread: Map<Address, FindingDraft>
}

/**
 * Reads the consumers of these secrets that carry a marker, and blocks each secret of which one holds a later value
 * than the ledger knows. It comes before a revocation, which a ledger that was restored could aim at a value in use.
 */
export async function readMarkers(
  engine: Engine,
  desired: DesiredState,
  addresses: readonly Address[],
): Promise<MarkersRead> {
  const read: MarkersRead = { states: [], unread: new Map() }
  if (addresses.length === 0) return read
  const wanted = new Set(addresses)
  const secretsOf = ({ secrets }: Resource): Address[] =>
    secrets.map(({ address }) => address).filter((address) => wanted.has(address))
  const markUnread = (consumers: Resource[], why: FindingDraft): void => {
    for (const address of consumers.flatMap(secretsOf)) read.unread.set(address, why)
  }
  const users = [...desired.resources.values()].filter((resource) => secretsOf(resource).length > 0)
  const reads = [...groupBy(users, ({ target }) => target)].map(async ([name, onTarget]) => {
    const page = await engine.ledger.read(targetPage(name)).catch(onlyDamage)
    if (page instanceof DamagedPage) return markUnread(onTarget, damageFinding(page.page))
    const { bindings } = page
    const marked = onTarget.filter(({ address }) => bindings.get(address)?.marker && !bindings.get(address)?.gone)
    if (marked.length === 0) return
    const few = marked.map(({ address }) => address)
    const focus = few.length <= MAX_FOCUS ? { addresses: few, followers: few } : undefined
    const state = await readTarget(engine, desired, targetNamed(desired.config, name), { focus })
    if (wasRead(state)) read.states.push(state)
    else markUnread(marked, state)
  })
  await all(reads)
  return read
}

/** As `readMarkers`, and the disputes are saved. */
export async function checkMarkers(
  engine: Engine,
  desired: DesiredState,
  addresses: readonly Address[],
): Promise<MarkersRead> {
  const read = await readMarkers(engine, desired, addresses)
  for (const state of read.states) await recordEvidence(engine, state)
  return read
}
