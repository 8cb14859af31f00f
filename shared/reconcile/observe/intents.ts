import { randomUUID } from 'node:crypto'
import { isOfKind } from '../../core/address.ts'
import { millisecondsSince } from '../../core/clock.ts'
import { canonicalJson, type Fields, groupBy } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { HOUR, MINUTE } from '../../core/duration.ts'
import type { Kind, Live } from '../../core/kind.ts'
import type { CreateIntent } from '../../ledger/binding.ts'
import { anyValueHeld } from './assess.ts'
import { ownershipOf, setAside } from './bind.ts'
import type { Inventory } from './inventory.ts'
import { nonceOf } from './marker.ts'
import type { StateDraft, TargetState } from './target-state.ts'
import { SETTLE } from './timing.ts'

const CLOCK_SKEW = MINUTE
/** How long a create with no clear reply is looked for. */
const SEARCH = HOUR

/** A second try keeps the first one's nonce, so that whichever lands is found. */
export function intentFor(state: TargetState, resource: Resource, now: Date): CreateIntent {
  const { kind, spec, folder } = resource
  const { nonce = randomUUID(), at = now.toISOString() } = state.intents.get(resource.address) ?? {}
  const identity = kind.recognisedBy === 'marker' ? undefined : placeOf(kind, spec)
  return { ...ownershipOf(resource), nonce, at, identity, folder: folder?.hash, sent: anyValueHeld(state, resource) }
}

/** Turns each intent whose resource is there into a binding. Needs a full inventory. */
export function recoverIntents(state: StateDraft, inventory: Inventory, now: Date): void {
  if (state.intents.size === 0) return
  const bound = new Set([...state.bindings.values()].map(({ id }) => id))
  for (const kind of state.target.kinds) {
    const intents = [...state.intents].filter(([address]) => isOfKind(address, kind.name))
    if (intents.length === 0) continue
    for (const [address, { refused }] of intents) {
      const spec = state.desired.resources.get(address)?.spec
      if (spec && kind.presume && !refused) inventory.add(kind, kind.presume(spec))
    }
    const unbound = inventory.active(kind).filter(({ id }) => !bound.has(id) || kind.recognisedBy === 'identity')
    const bySign = groupBy(unbound, (live) =>
      kind.recognisedBy === 'marker' ? nonceOf(live.marker) : placeOf(kind, live.spec),
    )

    for (const [address, intent] of intents) {
      const { nonce, at, identity, refused, unclearSince = now.toISOString(), ...known } = intent
      const live = bySign.get(identity ?? nonce)?.find((candidate) => couldBeFrom(kind, candidate, at))
      const abandoned = millisecondsSince(unclearSince, state.startedAt) > (refused ? SETTLE : SEARCH)
      if (live || abandoned) state.intents.delete(address)
      else state.intents.set(address, { ...intent, unclearSince })
      if (!live) continue

      state.recovered.add(address)
      const replaced = state.bindings.get(address)
      if (replaced && replaced.id !== live.id && !replaced.matched) state.bindings.set(...setAside(address, replaced))
      const declaredId = state.desired.resources.get(address)?.id
      // It may be so new that a later read still denies it.
      const written = { id: live.id, writtenAt: live.createdAt, seal: live.seal }
      state.bindings.set(address, { ...known, ...written, declaredId, spent: replaced?.spent })
    }
  }
}

/** Its identity, together with the document that holds it, if any does. */
export function placeOf(kind: Kind, spec: Fields): string {
  return canonicalJson([kind.identity(spec), kind.batch?.key(spec)])
}

function couldBeFrom(kind: Kind, { createdAt }: Live, intendedAt: string): boolean {
  if (kind.recognisedBy !== 'creation time') return true
  return createdAt !== undefined && Date.parse(createdAt) >= Date.parse(intendedAt) - CLOCK_SKEW
}
