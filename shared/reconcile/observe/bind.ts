import { type Address, addressOf, SECRET_KIND } from '../../core/address.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { Live } from '../../core/kind.ts'
import type { Binding, Ownership } from '../../ledger/binding.ts'
import { currentValue, generationHeld, type SecretRecord } from '../../ledger/secret-record.ts'
import { recordFor } from './assess.ts'
import { stampOf } from './marker.ts'
import type { MatchedResource, TargetState } from './target-state.ts'
import { isFreshlyWritten } from './timing.ts'

export function ownershipOf({ bundle, policy }: Resource): Ownership {
  return { bundle, mode: policy.mode, prune: policy.prune || undefined, window: policy.window }
}

export function secretOwnedBy({ bundle, name }: Pick<Resource, 'bundle' | 'name'>): Address {
  return addressOf(bundle, SECRET_KIND, name)
}

export function ownedRecord(state: TargetState, resource: Resource): SecretRecord | undefined {
  return resource.kind.issuer && recordFor(state, { address: secretOwnedBy(resource) })
}

/** The id that a declaration is tied to, and whether that makes the resource ours to write. */
export function tieOf(state: TargetState, resource: Resource): { id: string; ours: boolean } | undefined {
  const binding = state.bindings.get(resource.address)
  const minted = currentValue(ownedRecord(state, resource))?.handle
  if (minted) return { id: minted, ours: true }
  if (resource.id && resource.id !== binding?.declaredId) return { id: resource.id, ours: true }
  return binding && { id: binding.id, ours: !binding.matched && binding.bundle === resource.bundle }
}

/** Points a declaration's binding at `id`. What was known of another resource is dropped, bar the values it spent. */
export function bind(
  state: TargetState,
  resource: Resource,
  id: string,
  flags: Pick<Binding, 'matched' | 'gone'>,
): Binding {
  const previous = state.bindings.get(resource.address)
  const binding: Binding = {
    ...(previous?.id === id ? previous : { spent: previous?.spent }),
    id,
    declaredId: resource.id,
    matched: flags.matched,
    gone: flags.gone,
    orphanedAt: undefined,
    replaced: undefined,
    ...ownershipOf(resource),
  }
  state.bindings.set(resource.address, binding)
  return binding
}

/** Keeps a resource that another has replaced on the ledger, as an orphan, until it can be removed. */
export function setAside(state: TargetState, address: Address, binding: Binding): Address {
  const aside = `${address}~${binding.id}`
  state.bindings.set(aside, { ...binding, replaced: true, prune: binding.prune ?? true })
  return aside
}

/** Takes in a read of a declaration's resource. */
export function see(
  state: TargetState,
  match: MatchedResource,
  id: string,
  live: Live | undefined,
  ours: boolean,
): void {
  const { resource } = match
  const active = live?.ended ? undefined : live
  // A denial just after our write may be stale, and the secrets of what is gone may be revoked.
  const known = state.bindings.get(resource.address)
  const mayHold = !live && known?.sent && !known.gone && isFreshlyWritten(known, state.startedAt)
  const gone = active || mayHold ? undefined : true
  const binding = bind(state, resource, id, { matched: ours ? undefined : true, gone })
  match.live = active
  match.ended = active ? undefined : (live?.ended ?? 'deleted')
  const older = live?.revision !== undefined && live.revision < (binding.revision ?? 0)
  match.lagging = older && isFreshlyWritten(binding, state.startedAt) ? true : undefined
  if (!live || match.lagging) return
  binding.createdAt = live.createdAt
  // Even one that has ended tells which send-once values it was given.
  if (live.marker && live.marker !== binding.marker) Object.assign(binding, readMarker(state, resource, binding, live))
}

/** A marker that we did not record tells of a write whose reply was lost, or that landed late. */
function readMarker(state: TargetState, resource: Resource, binding: Binding, live: Live): Partial<Binding> {
  const sent = { ...binding.sent }
  const spent = new Set(binding.spent)
  let { seal } = binding
  for (const field of resource.secrets) {
    const record = recordFor(state, field)
    const stamp = record && stampOf(live.marker ?? '', field.path, { lineage: record.lineage, key: field.key })
    if (!record || !stamp || stamp.generation > record.generation) continue
    if (stamp.generation > generationHeld(sent[field.path], record, field.key)) seal = live.seal
    if (field.trait.secret === 'once' && stamp.fingerprint) spent.add(stamp.fingerprint)
    sent[field.path] = stamp
  }
  const stamped = Object.keys(sent).length > 0
  return { marker: live.marker, seal, sent: stamped ? sent : undefined, spent: spent.size > 0 ? [...spent] : undefined }
}
