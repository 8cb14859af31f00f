import type { Address } from '../../core/address.ts'
import { addressOf } from '../../core/address.ts'
import type { Clock } from '../../core/clock.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { Reader } from '../../core/kind.ts'
import { all } from '../../core/parallel.ts'
import type { Hint } from '../../core/platform.ts'
import type { ValueFinder } from '../../core/value-digest.ts'
import { NO_VALUES } from '../../core/value-digest.ts'
import { BINDINGS_BY_ID } from '../../ledger/binding.ts'
import { openFindings } from '../../ledger/journal.ts'
import type { Page } from '../../ledger/page.ts'
import type { ConsumersOf, SecretRecords } from '../../ledger/secret-record.ts'
import { isMinted, withHolders } from '../minting.ts'
import type { KnownId } from './absences.ts'
import { assertSameWorkspace, confirmAbsences, knownIds } from './absences.ts'
import { idOf, ledgerIn } from './bind.ts'
import { declaredOn } from './declarations.ts'
import { disputesIn } from './disputes.ts'
import { expectedSpec } from './expected.ts'
import { findExposures } from './exposures.ts'
import { recoverIntents } from './intents.ts'
import { Inventory } from './inventory.ts'
import { findOrphans, findUnmanaged, kindAt } from './leftovers.ts'
import { changedSince, freshParts, type Listing, partsOf } from './listing.ts'
import { Matcher } from './match.ts'
import { checkNeeds, mayBeNeeded } from './needs.ts'
import { createReader, type Loads, wouldBeListed } from './reader.ts'
import { findReverted } from './reverted.ts'
import type { Sibling } from './siblings.ts'
import { claimsOf } from './siblings.ts'
import { suspendBundles, suspendUnfound } from './suspension.ts'
import type { Focus, StateDraft, TargetState } from './target-state.ts'

export interface ReadRequest {
  desired: DesiredState
  target: Target
  page: Page
  client: unknown
  clock: Clock
  readSecrets(): Promise<SecretRecords>
  readConsumers(secrets: SecretRecords): Promise<ConsumersOf>
  readFinder(secrets: SecretRecords): Promise<ValueFinder>
  /** The workspace that the target was first seen to open. */
  pinned?: string
  readSiblings(workspace: string | undefined): Promise<Sibling[]>
  /** Without one, or where it would not be enough, the whole target is read. */
  focus?: Focus
  /** Lists that were read before the lease was taken. */
  listing?: Listing
  /** Trouble that a webhook told of, and that no read can show. */
  hint?: Hint
  /** Also list what the target's policy has no interest in. */
  everything?: boolean
  /** A person has said that it is right for everything to be gone. */
  expectEmpty?: boolean
}

export class NeedsFullRead extends Error {}

interface Reading {
  state: StateDraft
  reader: Reader<unknown>
  inventory: Inventory
}

/** Reads a target, and writes nothing anywhere. It either reads all that it needs or throws: there is no partial state. */
export async function observe(request: ReadRequest): Promise<TargetState> {
  const { focus, hint } = request
  const { state, reader, inventory } = (focus && (await readFocus(request, focus))) ?? (await readAll(request))
  state.disputes = disputesIn(state, holdersOfSecrets(state))
  await findReverted(state, reader)
  await findExposures(state, () => request.readFinder(state.secrets))
  // An open finding that was not checked for again would seem to have resolved.
  const unchecked = new Set(state.full ? [] : focus?.followers)
  for (const { address } of openFindings(request.page)) unchecked.delete(address)
  await runChecks(state, reader, unchecked)
  await checkNeeds(state, inventory, reader)
  for (const orphan of await withHolders(state, request.readConsumers)) state.orphans.set(orphan.address, orphan)
  if (hint?.trouble !== undefined) noteTrouble(state, hint)
  return state
}

async function readAll(request: ReadRequest): Promise<Reading> {
  const { clock, target, focus, listing } = request
  if (focus?.orNothing) throw new NeedsFullRead()
  const outdated = listing ? changedSince(listing, request) : []
  // What was read beside the lists does not say which resources it is about, so any change outdates all of it.
  const reading = start(request, true, outdated.length === 0 ? listing?.loads : undefined)
  const { state, inventory } = reading
  const declared = declaredOn(state).ordered()
  await inventory.list(target.kinds)
  await all(outdated.map(({ kind, id }) => inventory.fetchAgain(kind, id)))
  // Read after the lists, so that any token in them that a rotation minted is already on record.
  state.secrets = await request.readSecrets()
  recoverIntents(state, inventory, clock.now())
  await identify(request, reading)
  const active = declared.filter(({ bundle }) => !state.suspended.has(bundle))
  await confirmAbsences(state, inventory, active, request.expectEmpty === true)
  suspendUnfound(state, inventory, active)
  new Matcher(state, inventory).matchEach(declared)
  findOrphans(state, inventory, clock.now())
  state.unmanaged = findUnmanaged(state, inventory, declared)
  return reading
}

/** Gives up, in favour of a full read, wherever direct reads alone could mislead. */
async function readFocus(request: ReadRequest, focus: Focus): Promise<Reading | undefined> {
  const reading = start(request, false)
  const { state, inventory } = reading
  const declared = declaredOn(state)
  state.secrets = await request.readSecrets()
  const addresses = new Set(focus.addresses)
  const candidates = new Set([...addresses, ...(focus.live ? mayStandFor(state, focus.live) : [])])
  const known = knownIds(state, declared.at(candidates), candidates).filter(
    ({ address, kind, id }) => addresses.has(address) || (kind.name === focus.live?.kind && id === focus.live.id),
  )
  const wanted = new Set(known.map(({ address }) => address))
  const resources = declared.at(wanted)
  if (state.intents.size > 0 || resources.length < Math.max(wanted.size, addresses.size)) return undefined
  if (known.some(({ kind }) => !kind.get)) return undefined
  if (focus.live && known.length === 0) return readUndeclared(request, reading, focus.live)

  await all(known.map(({ kind, id }) => inventory.fetch(kind, id)))
  const isSettled = ({ kind, id, address }: KnownId): boolean => {
    const live = inventory.get(kind, id)
    return live !== undefined && !(live.ended && (state.bindings.get(address)?.matched || mayBeNeeded(state, kind)))
  }
  if (!known.every(isSettled)) return undefined
  await identify(request, reading)
  new Matcher(state, inventory).matchEach(resources)
  return reading
}

/** Each address that `idOf` could lead to a live resource. */
function mayStandFor(state: TargetState, live: NonNullable<Focus['live']>): Address[] {
  const declared = declaredOn(state)
  const minted = state.target.kinds.filter(isMinted).flatMap((kind) => declared.ofKind(kind))
  const bound = [...BINDINGS_BY_ID.find(state.bindings, live.id)].map(([address]) => address)
  return [...bound, ...[...declared.withId(live.id), ...minted].map(({ address }) => address)]
}

/** Every declaration here that holds a secret of what was read. Any of them may show that its record is behind. */
function holdersOfSecrets(state: TargetState): Resource[] {
  const declared = declaredOn(state)
  const secrets = [...state.matches.values()].flatMap(({ resource }) => resource.secrets.map(({ address }) => address))
  return declared.at([...new Set(secrets)].flatMap((secret) => declared.holding(secret)).map(({ address }) => address))
}

async function readUndeclared(
  request: ReadRequest,
  reading: Reading,
  live: NonNullable<Focus['live']>,
): Promise<Reading | undefined> {
  const { state, inventory } = reading
  const declared = declaredOn(state)
  const address = addressOf(state.target.name, live.kind, live.id)
  const kind = kindAt(state, address)
  if (!kind) return reading
  const couldMatchByName = declared.ofKind(kind).some((resource) => !idOf(state, resource)?.ours)
  if (!kind.get || couldMatchByName) return undefined
  await inventory.fetch(kind, live.id)
  if (inventory.active(kind).length === 0 && mayBeNeeded(state, kind)) return undefined
  await identify(request, reading)
  state.unmanaged = findUnmanaged(state, inventory, declared.ordered()).filter((found) => wouldBeListed(state, found))
  state.cleared.add(address)
  return reading
}

/** Once the platform has answered, it is known which workspace this is, and so who else has things in it. */
async function identify(request: ReadRequest, { state, inventory }: Reading): Promise<void> {
  state.workspace = request.target.platform.workspaceOf?.(request.client) ?? request.listing?.workspace
  if (!request.expectEmpty) assertSameWorkspace(state, request.pinned)
  suspendBundles(state)
  state.elsewhere = claimsOf(state.desired, await request.readSiblings(state.workspace), inventory)
}

function start(
  { desired, target, page, client, clock, everything, listing }: ReadRequest,
  full: boolean,
  loads?: Loads,
): Reading {
  const state: StateDraft = {
    ...{ desired, target, full, startedAt: listing?.startedAt ?? clock.now(), open: page.findings },
    ...ledgerIn(page, desired, target),
    ...{
      secrets: new Map(),
      disputes: new Map(),
      matches: new Map(),
      reverted: new Map(),
      orphans: new Map(),
      unmanaged: [],
      elsewhere: new Map(),
    },
    ...{ exposures: new Map(), values: NO_VALUES },
    ...{ recovered: new Set(), cleared: new Set(), suspended: new Map() },
  }
  // The bindings decide where a long list is cut, and so which parts are asked for.
  const reader = listing
    ? createReader({ ...state, bindings: listing.page.bindings }, client, { part: partsOf(listing), loads })
    : createReader(state, client, { everything, part: freshParts(target) })
  return { state, reader, inventory: new Inventory(reader, clock) }
}

async function runChecks(state: StateDraft, reader: Reader<unknown>, unchecked: ReadonlySet<Address>): Promise<void> {
  const checks = [...state.matches.values()]
    .filter(({ resource, lagging }) => resource.kind.check && !lagging && !unchecked.has(resource.address))
    .map(async (match) => {
      const { resource, live } = match
      const found = live && { live, bound: !state.bindings.get(resource.address)?.matched }
      // What another tool applied may not be known in full, so it is the live side that is checked.
      const spec = resource.external ? live?.spec : expectedSpec(resource, state.bindings)
      const notes = (spec && (await resource.kind.check?.(reader, spec, found))) ?? []
      if (notes.length > 0) state.matches.set(resource.address, { ...match, notes: [...match.notes, ...notes] })
    })
  await all(checks)
}

function noteTrouble({ matches, bindings }: StateDraft, { kind, id, trouble }: Hint): void {
  for (const [address, { resource, live }] of matches) {
    const binding = resource.kind.name === kind && live?.id === id && bindings.get(address)
    if (binding) bindings.set(address, { ...binding, trouble: trouble || undefined })
  }
}
