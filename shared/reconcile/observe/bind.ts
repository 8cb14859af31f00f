import type { Address } from '../../core/address.ts'
import { sameData } from '../../core/data.ts'
import type { DesiredState, Resource, Target } from '../../core/desired-state.ts'
import type { Live } from '../../core/kind.ts'
import { type Table, TableIndex } from '../../core/table.ts'
import type { Binding, Ownership } from '../../ledger/binding.ts'
import type { Page } from '../../ledger/page.ts'
import { generationHeld, isAhead } from '../../ledger/secret-record.ts'
import { mintedId } from '../minting.ts'
import { assess, holdsFolder, recordFor } from './assess.ts'
import { declaredOn } from './declarations.ts'
import { picksOf } from './expected.ts'
import { seenAfterRead } from './last-seen.ts'
import { stampOf } from './marker.ts'
import { pinsOf } from './pins.ts'
import { withStopNoted } from './stops.ts'
import type { LedgerDraft, MatchedResource, TargetLedger, TargetState } from './target-state.ts'
import { isFreshlyWritten } from './timing.ts'
import { authorshipOf } from './versions.ts'

// How a read or a write changes a declaration's binding. Each function gives the new one, and changes nothing.

/** Anyone with a key can write a marker. No restore forgets this many generations. */
const MAX_LEAP = 1_000_000

export function ownershipOf({ bundle, policy, ownPolicy = {} }: Resource): Ownership {
  const { mode, prune, window } = ownPolicy
  const own = policy.prune || mode ? { mode, prune, window } : undefined
  return { bundle, mode: policy.mode, prune: policy.prune || undefined, window: policy.window, own }
}

const SPENDERS = new TableIndex(({ spent }: Binding) => spent && 'spent')

/** A target's page with each `moved_from` carried out. What an orphan has spent is kept apart, to outlive its binding. */
export function ledgerIn(page: Page, desired: DesiredState, target: Target): LedgerDraft {
  const [bindings, intents] = [page.bindings.copy(), page.intents.copy()]
  for (const { address, movedFrom, bundle } of declaredOn({ desired, target }).moved()) {
    if (!movedFrom || desired.resources.has(movedFrom)) continue
    for (const entries of [bindings, intents] as Table<Ownership>[]) {
      const entry = entries.get(movedFrom)
      if (entry?.bundle !== bundle || entries.has(address)) continue
      entries.set(address, entry)
      entries.delete(movedFrom)
    }
  }
  const ofOrphans = [...SPENDERS.find(bindings, 'spent')].flatMap(([address, { spent = [] }]) =>
    desired.resources.has(address) ? [] : spent,
  )
  const spent = new Set([...(page.spent ?? []), ...ofOrphans])
  return { bindings, intents, spent, attempts: page.attempts.copy() }
}

/** The id that a declaration stands for, and whether that makes the resource ours to write. */
export function idOf(state: TargetState, resource: Resource): { id: string; ours: boolean } | undefined {
  const binding = state.bindings.get(resource.address)
  const id = mintedId(state, resource) || (resource.id !== binding?.declaredId && resource.id)
  if (id) return { id, ours: true }
  return binding && { id: binding.id, ours: !binding.matched && binding.bundle === resource.bundle }
}

/** A declaration's binding, pointed at `id`. What was known of another resource is dropped, bar the values it spent. */
export function boundTo(
  { bindings }: TargetLedger,
  resource: Resource,
  id: string,
  { matched, gone }: Pick<Binding, 'matched' | 'gone'> = {},
): Binding {
  const previous = bindings.get(resource.address)
  return {
    ...(previous?.id === id ? previous : { spent: previous?.spent }),
    ...{ id, declaredId: resource.id, matched, gone, orphanedAt: undefined, replaced: undefined },
    ...ownershipOf(resource),
  }
}

/** The address and binding under which a replaced resource stays in the ledger, as an orphan, until it is removed. */
export function setAside(address: Address, binding: Binding): [Address, Binding] {
  return [`${address}~${binding.id}`, { ...binding, replaced: true, prune: binding.prune ?? true }]
}

export type Sighting = Pick<MatchedResource, 'live' | 'ended' | 'lagging'>

/** What follows from reading `id` for a declaration. `live` is undefined where the platform denies that it exists. */
export function see(
  state: TargetState,
  resource: Resource,
  { id, ours }: { id: string; ours: boolean },
  live: Live | undefined,
): Sighting & { binding: Binding } {
  const active = live?.ended ? undefined : live
  // A denial just after our write may be stale, and the secrets of what is gone may be revoked.
  const known = state.bindings.get(resource.address)
  const mayHold = !live && known?.sent && !known.gone && isFreshlyWritten(known, state.startedAt)
  const bound = boundTo(state, resource, id, {
    matched: ours ? undefined : true,
    gone: active || mayHold ? undefined : true,
  })
  const older = live?.revision !== undefined && live.revision < (bound.revision ?? 0)
  const lagging = older && isFreshlyWritten(bound, state.startedAt) ? true : undefined
  const sighting: Sighting = { live: active, ended: active ? undefined : (live?.ended ?? 'deleted'), lagging }
  if (!live || lagging) return { binding: bound, ...sighting }

  // Even one that has ended tells which send-once values it was given.
  const marked = live.marker && live.marker !== bound.marker && readMarker(state, resource, bound, live)
  const authorship = authorshipOf(resource.kind, bound, live)
  return {
    binding: { ...bound, createdAt: live.createdAt, authorship, seal: sealOf(resource, bound, live), ...marked },
    ...sighting,
  }
}

/** The binding of a resource that is taken over as it is. What changes from here on is held against this sight of it. */
export function boundAsFound(state: TargetLedger, resource: Resource, live: Live): Binding {
  const bound = boundTo(state, resource, live.id)
  return {
    ...bound,
    createdAt: live.createdAt,
    authorship: authorshipOf(resource.kind, bound, live),
    seal: sealOf(resource, bound, live),
    seen: seenAfterRead(resource, bound.seen, live),
  }
}

/** A secret that we never sent is held to the seal that it was first seen with, unless it is another's to write. */
function sealOf({ secrets, policy }: Resource, { seal, sent }: Binding, live: Live): Binding['seal'] {
  if (secrets.length === 0 || sent) return seal
  return policy.mode === 'observe' ? undefined : (seal ?? live.seal)
}

/** Notes that a resource matches its declaration, if it does. This is the only way that a version comes to be pinned. */
export function pinIfMatching(state: TargetState, match: MatchedResource, given: Binding): Binding {
  const { resource, live, lagging } = match
  if (!live || lagging) return given
  const binding = withStopNoted(resource, live, given)
  const { differences, unmendable } = assess(state, match)
  if (differences.length + unmendable.length > 0) return binding
  const stillDeclared = Object.entries(binding.sent ?? {}).filter(([path]) =>
    resource.secrets.some((field) => field.path === path),
  )
  const [picks, pins] = [picksOf(resource, live), pinsOf(resource, live)]
  return {
    ...binding,
    applied: resource.hash,
    version: live.version,
    pins: sameData(pins, binding.pins) ? binding.pins : pins,
    // What stays the same object is quick to compare later.
    picks: sameData(picks, binding.picks) ? binding.picks : picks,
    sent: stillDeclared.length > 0 ? Object.fromEntries(stillDeclared) : undefined,
    folder: holdsFolder(resource, binding) ? resource.folder?.hash : binding.folder,
  }
}

/** A marker that we did not record tells of a write whose reply was lost, that landed late, or that a restore forgot. */
function readMarker(state: TargetState, resource: Resource, binding: Binding, live: Live): Partial<Binding> {
  const sent = { ...binding.sent }
  const spent = new Set(binding.spent)
  let seal = sealOf(resource, binding, live)
  for (const field of resource.secrets) {
    // What it was sent stays spent, even if the secret's record has since been lost and begun anew.
    const held = field.trait.secret === 'once' && sent[field.path]
    const { fingerprint } = (held && stampOf(live.marker ?? '', field.path, held)) || {}
    if (fingerprint) spent.add(fingerprint)
    const record = recordFor(state, field)
    const stamp = record && stampOf(live.marker ?? '', field.path, { lineage: record.lineage, key: field.key })
    if (!record || !stamp || stamp.generation > record.generation + MAX_LEAP) continue
    if (stamp.generation > generationHeld(sent[field.path], record, field.key)) seal = live.seal
    if (field.trait.secret === 'once' && stamp.fingerprint) spent.add(stamp.fingerprint)
    sent[field.path] = isAhead(stamp, record) ? { ...stamp, at: live.updatedAt } : stamp
  }
  const stamped = Object.keys(sent).length > 0
  return { marker: live.marker, seal, sent: stamped ? sent : undefined, spent: spent.size > 0 ? [...spent] : undefined }
}
