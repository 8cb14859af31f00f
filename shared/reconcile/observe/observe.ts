import { type Address, addressOf } from '../../core/address.ts'
import type { Clock } from '../../core/clock.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import { all } from '../../core/parallel.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import type { SecretRecords } from '../../ledger/secret-record.ts'
import { confirmAbsences, type Tie, tiesOf } from './absences.ts'
import { tieOf } from './bind.ts'
import { expectedSpec } from './expected.ts'
import { recoverIntents } from './intents.ts'
import { Inventory } from './inventory.ts'
import { findOrphans, findUnmanaged, kindAt } from './leftovers.ts'
import { Matcher } from './match.ts'
import { wouldBeListed } from './reader.ts'
import { startReading } from './start.ts'
import { suspendBundles, suspendUnfound } from './suspension.ts'
import type { Focus, TargetState } from './target-state.ts'

export interface ReadRequest {
  target: Target
  client: unknown
  page: Page
  clock: Clock
  desired: DesiredState
  readSecrets(): Promise<SecretRecords>
  /** Also list what the target's policy has no interest in. */
  everything?: boolean
  /** A person has said that it is right for everything to be gone. */
  expectEmpty?: boolean
}

/** Reads a target, in full unless a focus will do. It either reads all that it needs or throws. */
export async function observe(request: ReadRequest, focus?: Focus): Promise<TargetState> {
  const state = (focus && (await readFocus(request, focus))) ?? (await readAll(request))
  // An open finding that was not checked for again would seem to have resolved.
  const unchecked = new Set(state.reader.full ? [] : focus?.followers)
  for (const { address } of openFindings(request.page)) unchecked.delete(address)
  await runChecks(state, unchecked)
  return state
}

async function readAll(request: ReadRequest): Promise<TargetState> {
  const { clock, target } = request
  const { state, declared } = startReading(request, { full: true, now: clock.now() })
  const inventory = new Inventory(state.reader, clock)
  await inventory.list(target.kinds)
  // Read after the lists, so that any token in them that a rotation minted is already on record.
  state.secrets = await request.readSecrets()
  recoverIntents(state, inventory, clock.now())
  suspendBundles(state)
  const active = declared.filter(({ bundle }) => !state.suspended.has(bundle))
  await confirmAbsences(state, inventory, active, request.expectEmpty === true)
  suspendUnfound(state, inventory, active)

  const matcher = new Matcher(state, inventory, declared)
  for (const resource of declared) state.matches.set(resource.address, matcher.match(resource))
  findOrphans(state, inventory, clock.now())
  state.unmanaged = findUnmanaged(state, inventory, declared)
  return state
}

/** Gives up, in favour of a full read, wherever direct reads alone could mislead. */
async function readFocus(request: ReadRequest, focus: Focus): Promise<TargetState | undefined> {
  const { clock } = request
  const { state, declared } = startReading(request, { full: false, now: clock.now() })
  const inventory = new Inventory(state.reader, clock)
  state.secrets = await request.readSecrets()
  const addresses = new Set(focus.addresses)
  const ties = tiesOf(state, declared).filter(
    ({ address, kind, id }) => addresses.has(address) || (kind.name === focus.live?.kind && id === focus.live.id),
  )
  const wanted = new Set(ties.map(({ address }) => address))
  const resources = declared.filter(({ address }) => wanted.has(address))
  if (state.intents.size > 0 || resources.length < Math.max(wanted.size, addresses.size)) return undefined
  if (ties.some(({ kind }) => !kind.get)) return undefined
  if (focus.live && ties.length === 0) return readUndeclared(state, inventory, declared, focus.live)

  await all(ties.map(({ kind, id }) => inventory.fetch(kind, id)))
  const isSettled = ({ kind, id, address }: Tie): boolean => {
    const live = inventory.get(kind, id)
    return live !== undefined && !(live.ended && state.bindings.get(address)?.matched)
  }
  if (!ties.every(isSettled)) return undefined
  suspendBundles(state)
  const matcher = new Matcher(state, inventory, declared)
  for (const resource of resources) state.matches.set(resource.address, matcher.match(resource))
  return state
}

async function readUndeclared(
  state: TargetState,
  inventory: Inventory,
  declared: Resource[],
  { kind: name, id }: NonNullable<Focus['live']>,
): Promise<TargetState | undefined> {
  const address = addressOf(state.target.name, name, id)
  const kind = kindAt(state, address)
  const couldMatchByName = declared.some((resource) => resource.kind === kind && !tieOf(state, resource)?.ours)
  if (!kind) return state
  if (!kind.get || couldMatchByName) return undefined
  await inventory.fetch(kind, id)
  suspendBundles(state)
  state.unmanaged = findUnmanaged(state, inventory, declared).filter((found) => wouldBeListed(state, found))
  state.cleared.add(address)
  return state
}

async function runChecks({ matches, bindings, reader }: TargetState, unchecked: ReadonlySet<Address>): Promise<void> {
  const checks = [...matches.values()]
    .filter(({ resource, lagging }) => resource.kind.check && !lagging && !unchecked.has(resource.address))
    .map(async ({ resource, live, notes }) => {
      const found = live && { live, bound: !bindings.get(resource.address)?.matched }
      // What another tool applied may not be known in full, so it is the live side that is checked.
      const spec = resource.external ? live?.spec : expectedSpec(resource, bindings)
      if (spec) notes.push(...((await resource.kind.check?.(reader, spec, found)) ?? []))
    })
  await all(checks)
}
