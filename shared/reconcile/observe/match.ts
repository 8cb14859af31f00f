import type { Address } from '../../core/address.ts'
import type { Fields } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { External } from '../../core/external.ts'
import type { Live, Note } from '../../core/kind.ts'
import { someOf } from '../../core/text.ts'
import type { Binding } from '../../ledger/binding.ts'
import { isMinted, mayMatchByName } from '../minting.ts'
import { assess, isOfSecret } from './assess.ts'
import type { Sighting } from './bind.ts'
import { idOf, pinIfMatching, see } from './bind.ts'
import { expectedSpec } from './expected.ts'
import { firstSeenIn, liveHashes } from './external.ts'
import { Holders } from './holders.ts'
import { placeOf } from './intents.ts'
import type { Inventory } from './inventory.ts'
import { seenAfterRead } from './last-seen.ts'
import type { MatchedResource, StateDraft, TargetState } from './target-state.ts'
import { copyOf, keyOf } from './target-state.ts'

/** With a `refusal`, which live resource is meant cannot be told. */
type Lookup = Sighting & { refusal?: string }

const settled = new WeakMap<Live, { resource: Resource; binding: Binding; expected: Fields }>()

/** Finds each declaration's live resource: by `id:`, else by its binding, else by name. */
export class Matcher {
  readonly #state: StateDraft
  readonly #inventory: Inventory
  readonly #holders: Holders

  constructor(state: StateDraft, inventory: Inventory) {
    this.#state = state
    this.#inventory = inventory
    this.#holders = new Holders(state)
  }

  /** Give them in dependency order, since an identity may hold the id of what it refs. */
  matchEach(resources: readonly Resource[]): void {
    for (const resource of resources) this.#state.matches.set(resource.address, this.#match(resource))
  }

  #match(resource: Resource): MatchedResource {
    const state = this.#state
    const { kind, address, bundle, external } = resource
    if (kind.onlyAsserts?.(resource.spec)) return { resource, notes: [] }
    // Nothing is concluded about it, but what is live still counts as a user of other resources.
    if (state.suspended.has(bundle))
      return { resource, notes: [], live: this.#inventory.get(kind, resource.id ?? ''), lagging: true }

    const before = state.bindings.get(address)
    const same = before && this.#ifSettled(resource, before)
    const { refusal, ...sighting }: Lookup = same ? { live: same } : this.#find(resource)
    const blocks = [...(refusal ? [refusal] : []), ...(external ? [] : this.#foreignIds(resource))]
    const notes = blocks.map((message): Note => ({ type: 'blocked', message }))
    const match: MatchedResource = { resource, notes, unresolved: refusal ? true : undefined, ...sighting }
    if (same) return match
    const accepted = external && noteExternal(state, match, external)
    const binding = state.bindings.get(address)
    if (binding) state.bindings.set(address, pinIfMatching(state, match, binding))
    if (before && state.bindings.get(address) === before) this.#noteSettled(match, before)
    return accepted ? { ...match, accepted } : match
  }

  /** Matching changed nothing. Without secrets or another tool, it depends only on these objects, which never change. */
  #noteSettled({ resource, live, lagging }: MatchedResource, binding: Binding): void {
    if (!live || lagging || resource.external || resource.secrets.length > 0 || isMinted(resource.kind)) return
    settled.set(live, { resource, binding, expected: expectedSpec(resource, this.#state.bindings) })
  }

  /** The live resource, if matching it has changed nothing before, all is as it was then, and nothing else claims it. */
  #ifSettled(resource: Resource, binding: Binding): Live | undefined {
    const live = this.#inventory.get(resource.kind, binding.id)
    const last = live && settled.get(live)
    if (last?.resource !== resource || last.binding !== binding) return undefined
    const isOwn =
      this.#state.elsewhere.size === 0 && this.#holders.get(resource.kind.name, binding.id) === resource.address
    return isOwn && last.expected === expectedSpec(resource, this.#state.bindings) ? live : undefined
  }

  #find(resource: Resource): Lookup {
    const { kind, address } = resource
    const known = idOf(this.#state, resource)
    const live = known && this.#inventory.get(kind, known.id)
    const rival = known && this.#rivalFor(resource, known.id)
    if (known?.ours && rival)
      return { refusal: `Its id ${known.id} belongs to ${rival}. Give each resource one declaration.` }
    if (known && !rival && live && !live.ended) return this.#take(resource, live, known.ours)

    const byName = kind.recognisedBy === 'identity' || (!known?.ours && mayMatchByName(resource))
    const named = byName && this.#state.full && this.#findByName(resource, known?.ours === true)
    if (named) return named
    if (known && !rival) return this.#see(resource, known, live)
    this.#state.bindings.delete(address)
    return {}
  }

  #findByName(resource: Resource, wasOurs: boolean): Lookup | undefined {
    const { kind } = resource
    const expected = expectedSpec(resource, this.#state.bindings)
    const candidates = this.#inventory
      .named(kind, kind.identity(expected))
      .filter(({ id }) => !this.#declaredHolder(resource, id))
    const [live] = candidates
    if (!live) return undefined
    if (candidates.length > 1) {
      const ids = someOf(candidates.map(({ id }) => id).sort())
      return { refusal: `Several live resources have its name (${ids}). Add \`id:\` to say which one is meant.` }
    }
    const orphan = this.#state.bindings.get(this.#holders.get(kind.name, live.id) ?? '')
    const renamed = orphan?.bundle === resource.bundle && !orphan.matched
    return this.#take(resource, live, renamed || (wasOurs && placeOf(kind, live.spec) === placeOf(kind, expected)))
  }

  /** The binding of an orphan goes with its resource, or pruning would take what is now declared under another name. */
  #take(resource: Resource, live: Live, ours: boolean): Sighting {
    const { bindings, cleared } = this.#state
    const { kind, address } = resource
    const former = this.#holders.get(kind.name, live.id)
    const inherited = former !== undefined && former !== address && bindings.get(former)
    if (inherited && inherited.id === live.id) {
      bindings.set(address, inherited)
      bindings.delete(former)
      cleared.add(former)
    }
    this.#holders.set(kind.name, live.id, address)
    return this.#see(resource, { id: live.id, ours }, live)
  }

  #see(resource: Resource, known: { id: string; ours: boolean }, live: Live | undefined): Sighting {
    const { binding, ...sighting } = see(this.#state, resource, known, live)
    this.#state.bindings.set(resource.address, binding)
    return sighting
  }

  #declaredHolder(resource: Resource, id: string): Address | undefined {
    const { kind, address } = resource
    const holder = this.#holders.get(kind.name, id)
    const isRival = holder !== undefined && holder !== address && this.#state.desired.resources.has(holder)
    return isRival ? holder : this.#ownerElsewhere(resource, id)
  }

  /** Watching what another target owns is no conflict. Where both have it bound, the first by address keeps it. */
  #ownerElsewhere({ kind, address, policy }: Resource, id: string): Address | undefined {
    const claim = this.#state.elsewhere.get(keyOf(kind.name, id))
    if (!claim?.owns || policy.mode === 'observe') return undefined
    const binding = this.#state.bindings.get(address)
    return binding?.id === id && !binding.matched && address < claim.address ? undefined : claim.address
  }

  #rivalFor(resource: Resource, id: string): Address | undefined {
    return this.#declaredHolder(resource, id) ?? this.#foreignHolder(resource, resource.kind.name, id)?.address
  }

  /** An id must not get a bundle what a `{ ref }` would be refused. */
  #foreignIds(resource: Resource): string[] {
    return resource.refs.flatMap(({ id, trait, path }) => {
      const holder = id && trait.ref ? this.#foreignHolder(resource, trait.ref, id) : undefined
      return holder
        ? [`${path} names ${holder.address} by its id. Ask for \`uses: [${holder.bundle}]\` on this bundle.`]
        : []
    })
  }

  #foreignHolder({ bundle }: Resource, kind: string, id: string): { address: Address; bundle: string } | undefined {
    const { desired, bindings } = this.#state
    const address = this.#holders.get(kind, id) ?? ''
    const owner = (desired.resources.get(address) ?? bindings.get(address))?.bundle
    const allowed = owner === undefined || owner === bundle || desired.config.bundles.get(bundle)?.uses.includes(owner)
    return allowed ? undefined : { address, bundle: owner }
  }
}

/** Remembers what an external resource is held to, and tells whether a value that was drift is still live. */
function noteExternal(state: StateDraft, match: MatchedResource, external: External): boolean {
  const { resource, live, lagging } = match
  const binding = state.bindings.get(resource.address)
  if (!binding || !live || lagging) return false
  const comparison = { resource, external, binding, live, expected: expectedSpec(resource, state.bindings) }
  const seen = { ...binding, firstSeen: firstSeenIn(comparison) }
  state.bindings.set(resource.address, seen)
  const { differences } = assess(state, match)
  const differing = differences.length > 0 ? liveHashes(comparison, differences) : undefined
  state.bindings.set(resource.address, { ...seen, differing })
  const before = binding.differing ?? []
  return liveHashes(comparison, before).some(({ value }, index) => value === before[index]?.value)
}

/** The state in which a resource is held to the unstated values, and the version, that it has now. */
export function seenAfresh(state: TargetState, match: MatchedResource): TargetState {
  const next = copyOf(withUnmendableAccepted(state, match))
  const { address, external } = match.resource
  const amend = (change: (binding: Binding) => Binding): void => {
    const binding = next.bindings.get(address)
    if (binding) next.bindings.set(address, change(binding))
  }
  amend((binding) => ({ ...binding, firstSeen: undefined, picks: undefined, differing: undefined, version: undefined }))
  if (external) next.matches.set(address, { ...match, accepted: noteExternal(next, match, external) })
  amend((binding) => pinIfMatching(next, match, binding))
  return next
}

/** The state in which a resource is held to the unknown fields, and the secrets that we never sent, that it has now. */
export function withUnmendableAccepted(state: TargetState, match: MatchedResource): TargetState {
  const { resource, live } = match
  const binding = state.bindings.get(resource.address)
  if (!live || !binding) return state
  const { unmendable, overwritten } = assess(state, match)
  // A seal that also stands for something that we did send is mended by sending that again.
  const isResealed = overwritten.length === 0 && unmendable.some((difference) => isOfSecret(resource, difference))
  const held = {
    ...binding,
    seal: isResealed ? live.seal : binding.seal,
    seen: seenAfterRead(resource, undefined, live),
  }
  const next = copyOf(state)
  next.bindings.set(resource.address, held)
  next.bindings.set(resource.address, pinIfMatching(next, match, held))
  return next
}
