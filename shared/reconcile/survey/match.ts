import { type Address, parseAddress } from '../../core/address.ts'
import { groupBy } from '../../core/data.ts'
import type { Resource } from '../../core/estate.ts'
import type { External } from '../../core/external.ts'
import type { Kind, Live } from '../../core/kind.ts'
import { someOf } from '../../core/text.ts'
import { asMatching, assess } from './assess.ts'
import { see, tieOf } from './bind.ts'
import { desiredSpec } from './desired.ts'
import { firstSeenIn, liveHashes } from './external.ts'
import { placeOf } from './intents.ts'
import type { Inventory } from './inventory.ts'
import type { Subject, Survey } from './survey.ts'

export const keyOf = (kind: string, id: string): string => `${kind} ${id}`

/** Finds each declaration's live resource: by `id:`, else by its binding, else by name. */
export class Matcher {
  readonly #survey: Survey
  readonly #inventory: Inventory
  /** The address that each live resource is bound to. */
  readonly #holders = new Map<string, Address>()
  readonly #byIdentity = new Map<Kind, Map<string, Live[]>>()

  constructor(survey: Survey, inventory: Inventory, declared: readonly Resource[]) {
    this.#survey = survey
    this.#inventory = inventory
    for (const [address, { id, gone }] of survey.bindings) {
      if (!gone) this.#holders.set(keyOf(parseAddress(address).kind, id), address)
    }
    // An `id:` outranks a match by name, whichever declaration comes first.
    for (const { kind, id, address } of declared) {
      if (!id) continue
      const holder = this.#holders.get(keyOf(kind.name, id))
      if (!holder || survey.bindings.get(holder)?.matched) this.#holders.set(keyOf(kind.name, id), address)
    }
  }

  /** Call it in dependency order, since an identity may hold the id of what it refs. */
  match(resource: Resource): Subject {
    const survey = this.#survey
    const subject: Subject = { resource, notes: [] }
    if (resource.kind.onlyAsserts?.(resource.spec)) return subject
    if (survey.suspended.has(resource.bundle)) {
      // What is live still counts as a user of other resources.
      return { ...subject, live: this.#inventory.get(resource.kind, resource.id ?? ''), lagging: true }
    }
    this.#find(subject)
    if (resource.external) noteExternal(survey, subject, resource.external)
    for (const message of resource.external ? [] : this.#trespasses(resource))
      subject.notes.push({ type: 'blocked', message })

    const binding = survey.bindings.get(resource.address)
    if (binding && subject.live && !subject.lagging && assess(survey, subject).differences.length === 0) {
      survey.bindings.set(resource.address, asMatching(binding, resource, subject.live))
    }
    return subject
  }

  #find(subject: Subject): void {
    const { resource } = subject
    const { kind, address, policy } = resource
    const tie = tieOf(this.#survey, resource)
    const live = tie && this.#inventory.get(kind, tie.id)
    const rival = tie && this.#rivalFor(resource, tie.id)
    if (tie?.ours && rival) {
      this.#refuse(subject, `Its id ${tie.id} belongs to ${rival}. Give each resource one declaration.`)
    } else if (tie && !rival && live && !live.ended) {
      this.#take(subject, live, tie.ours)
    } else {
      const byName = kind.recognisedBy === 'identity' || (!tie?.ours && (!kind.issuer || policy.mode === 'observe'))
      if (byName && this.#survey.reader.full && this.#findByName(subject, tie?.ours === true)) return
      if (tie && !rival) see(this.#survey, subject, tie.id, live, tie.ours)
      else this.#survey.bindings.delete(address)
    }
  }

  #findByName(subject: Subject, wasOurs: boolean): boolean {
    const { resource } = subject
    const { kind } = resource
    const desired = desiredSpec(resource, this.#survey.bindings)
    const candidates = this.#named(kind, kind.identity(desired)).filter(({ id }) => !this.#declaredHolder(resource, id))
    const [live] = candidates
    if (!live) return false
    if (candidates.length > 1) {
      const ids = someOf(candidates.map(({ id }) => id).sort())
      this.#refuse(subject, `Several live resources have its name (${ids}). Add \`id:\` to say which one is meant.`)
      return true
    }
    const orphan = this.#survey.bindings.get(this.#holders.get(keyOf(kind.name, live.id)) ?? '')
    const renamed = orphan?.bundle === resource.bundle && !orphan.matched
    this.#take(subject, live, renamed || (wasOurs && placeOf(kind, live.spec) === placeOf(kind, desired)))
    return true
  }

  /** The binding of an orphan goes with its resource, or pruning would take what is now declared under another name. */
  #take(subject: Subject, live: Live, ours: boolean): void {
    const { bindings, cleared } = this.#survey
    const { kind, address } = subject.resource
    const former = this.#holders.get(keyOf(kind.name, live.id))
    const inherited = former !== undefined && former !== address && bindings.get(former)
    if (inherited && inherited.id === live.id) {
      bindings.set(address, inherited)
      bindings.delete(former)
      cleared.add(former)
    }
    this.#holders.set(keyOf(kind.name, live.id), address)
    see(this.#survey, subject, live.id, live, ours)
  }

  #refuse(subject: Subject, message: string): void {
    subject.unresolved = true
    subject.notes.push({ type: 'blocked', message })
  }

  #declaredHolder({ kind, address }: Resource, id: string): Address | undefined {
    const holder = this.#holders.get(keyOf(kind.name, id))
    return holder !== undefined && holder !== address && this.#survey.estate.resources.has(holder) ? holder : undefined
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
    const { estate, bindings } = this.#survey
    const address = this.#holders.get(keyOf(kind, id)) ?? ''
    const owner = (estate.resources.get(address) ?? bindings.get(address))?.bundle
    const allowed = owner === undefined || owner === bundle || estate.config.bundles.get(bundle)?.uses.includes(owner)
    return allowed ? undefined : { address, bundle: owner }
  }

  #named(kind: Kind, identity: string): Live[] {
    const index = this.#byIdentity.get(kind) ?? groupBy(this.#inventory.active(kind), ({ spec }) => kind.identity(spec))
    this.#byIdentity.set(kind, index)
    return index.get(identity) ?? []
  }
}

/** Remembers what an external resource is held to from now on, and tells whether its owner has taken its drift in. */
export function noteExternal(survey: Survey, subject: Subject, external: External): void {
  const { resource, live } = subject
  const binding = survey.bindings.get(resource.address)
  if (!binding || !live || subject.lagging) return
  const comparison = { resource, external, binding, live, desired: desiredSpec(resource, survey.bindings) }
  const seen = { ...binding, firstSeen: firstSeenIn(comparison) }
  survey.bindings.set(resource.address, seen)
  const { differences } = assess(survey, subject)
  const { differing = [] } = binding
  subject.accepted = liveHashes(comparison, differing).some((now, index) => now.value === differing[index]?.value)
  survey.bindings.set(resource.address, {
    ...seen,
    differing: differences.length > 0 ? liveHashes(comparison, differences) : undefined,
  })
}
