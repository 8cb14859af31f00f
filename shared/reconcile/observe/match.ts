import { type Address, parseAddress } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import type { External } from '../../core/external.ts'
import type { Kind, Live } from '../../core/kind.ts'
import { someOf } from '../../core/text.ts'
import { asMatching, assess } from './assess.ts'
import { see, tieOf } from './bind.ts'
import { expectedSpec } from './expected.ts'
import { firstSeenIn, liveHashes } from './external.ts'
import { placeOf } from './intents.ts'
import type { Inventory } from './inventory.ts'
import type { MatchedResource, TargetState } from './target-state.ts'

export const keyOf = (kind: string, id: string): string => `${kind} ${id}`

/** Finds each declaration's live resource: by `id:`, else by its binding, else by name. */
export class Matcher {
  readonly #state: TargetState
  readonly #inventory: Inventory
  /** The address that each live resource is bound to. */
  readonly #holders = new Map<string, Address>()
  readonly #byIdentity = new Map<Kind, Map<string, Live[]>>()

  constructor(state: TargetState, inventory: Inventory, declared: readonly Resource[]) {
    this.#state = state
    this.#inventory = inventory
    for (const [address, { id, gone }] of state.bindings) {
      if (!gone) this.#holders.set(keyOf(parseAddress(address).kind, id), address)
    }
    // An `id:` outranks a match by name, whichever declaration comes first.
    for (const { kind, id, address } of declared) {
      if (!id) continue
      const holder = this.#holders.get(keyOf(kind.name, id))
      if (!holder || state.bindings.get(holder)?.matched) this.#holders.set(keyOf(kind.name, id), address)
    }
  }

  /** Call it in dependency order, since an identity may hold the id of what it refs. */
  match(resource: Resource): MatchedResource {
    const state = this.#state
    const match: MatchedResource = { resource, notes: [] }
    if (resource.kind.onlyAsserts?.(resource.spec)) return match
    if (state.suspended.has(resource.bundle)) {
      // What is live still counts as a user of other resources.
      return { ...match, live: this.#inventory.get(resource.kind, resource.id ?? ''), lagging: true }
    }
    this.#find(match)
    if (resource.external) noteExternal(state, match, resource.external)
    for (const message of resource.external ? [] : this.#trespasses(resource))
      match.notes.push({ type: 'blocked', message })

    const binding = state.bindings.get(resource.address)
    if (binding && match.live && !match.lagging && assess(state, match).differences.length === 0) {
      state.bindings.set(resource.address, asMatching(binding, resource, match.live))
    }
    return match
  }

  #find(match: MatchedResource): void {
    const { resource } = match
    const { kind, address, policy } = resource
    const tie = tieOf(this.#state, resource)
    const live = tie && this.#inventory.get(kind, tie.id)
    const rival = tie && this.#rivalFor(resource, tie.id)
    if (tie?.ours && rival) {
      this.#refuse(match, `Its id ${tie.id} belongs to ${rival}. Give each resource one declaration.`)
    } else if (tie && !rival && live && !live.ended) {
      this.#take(match, live, tie.ours)
    } else {
      const byName = kind.recognisedBy === 'identity' || (!tie?.ours && (!kind.issuer || policy.mode === 'observe'))
      if (byName && this.#state.reader.full && this.#findByName(match, tie?.ours === true)) return
      if (tie && !rival) see(this.#state, match, tie.id, live, tie.ours)
      else this.#state.bindings.delete(address)
    }
  }

  #findByName(match: MatchedResource, wasOurs: boolean): boolean {
    const { resource } = match
    const { kind } = resource
    const expected = expectedSpec(resource, this.#state.bindings)
    const candidates = this.#named(kind, kind.identity(expected)).filter(
      ({ id }) => !this.#declaredHolder(resource, id),
    )
    const [live] = candidates
    if (!live) return false
    if (candidates.length > 1) {
      const ids = someOf(candidates.map(({ id }) => id).sort())
      this.#refuse(match, `Several live resources have its name (${ids}). Add \`id:\` to say which one is meant.`)
      return true
    }
    const orphan = this.#state.bindings.get(this.#holders.get(keyOf(kind.name, live.id)) ?? '')
    const renamed = orphan?.bundle === resource.bundle && !orphan.matched
    this.#take(match, live, renamed || (wasOurs && placeOf(kind, live.spec) === placeOf(kind, expected)))
    return true
  }

  /** The binding of an orphan goes with its resource, or pruning would take what is now declared under another name. */
  #take(match: MatchedResource, live: Live, ours: boolean): void {
    const { bindings, cleared } = this.#state
    const { kind, address } = match.resource
    const former = this.#holders.get(keyOf(kind.name, live.id))
    const inherited = former !== undefined && former !== address && bindings.get(former)
    if (inherited && inherited.id === live.id) {
      bindings.set(address, inherited)
      bindings.delete(former)
      cleared.add(former)
    }
    this.#holders.set(keyOf(kind.name, live.id), address)
    see(this.#state, match, live.id, live, ours)
  }

  #refuse(match: MatchedResource, message: string): void {
    match.unresolved = true
    match.notes.push({ type: 'blocked', message })
  }

  #declaredHolder({ kind, address }: Resource, id: string): Address | undefined {
    const holder = this.#holders.get(keyOf(kind.name, id))
    return holder !== undefined && holder !== address && this.#state.desired.resources.has(holder) ? holder : undefined
  }

  #rivalFor(resource: Resource, id: string): Address | undefined {
    return this.#declaredHolder(resource, id) ?? this.#foreignHolder(resource, resource.kind.name, id)?.address
  }

  #trespasses(resource: Resource): string[] {
    return resource.refs.flatMap(({ id, trait, path }) => {
      const holder = id && trait.ref ? this.#foreignHolder(resource, trait.ref, id) : undefined
      return holder
        ? [`${path} names ${holder.address} by its id. Ask for \`uses: [${holder.bundle}]\` on this bundle.`]
        : []
    })
  }

  #foreignHolder({ bundle }: Resource, kind: string, id: string): { address: Address; bundle: string } | undefined {
    const { desired, bindings } = this.#state
    const address = this.#holders.get(keyOf(kind, id)) ?? ''
    const owner = (desired.resources.get(address) ?? bindings.get(address))?.bundle
    const allowed = owner === undefined || owner === bundle || desired.config.bundles.get(bundle)?.uses.includes(owner)
    return allowed ? undefined : { address, bundle: owner }
  }

  #named(kind: Kind, identity: string): Live[] {
    const index = this.#byIdentity.get(kind) ?? groupBy(this.#inventory.active(kind), ({ spec }) => kind.identity(spec))
    this.#byIdentity.set(kind, index)
    return index.get(identity) ?? []
  }
}

/** Remembers what an external resource is held to from now on, and tells whether its owner has taken its drift in. */
export function noteExternal(state: TargetState, match: MatchedResource, external: External): void {
  const { resource, live } = match
  const binding = state.bindings.get(resource.address)
  if (!binding || !live || match.lagging) return
  const comparison = { resource, external, binding, live, expected: expectedSpec(resource, state.bindings) }
  const seen = { ...binding, firstSeen: firstSeenIn(comparison) }
  state.bindings.set(resource.address, seen)
  const { differences } = assess(state, match)
  const { differing = [] } = binding
  match.accepted = liveHashes(comparison, differing).some((now, index) => now.value === differing[index]?.value)
  state.bindings.set(resource.address, {
    ...seen,
    differing: differences.length > 0 ? liveHashes(comparison, differences) : undefined,
  })
}
