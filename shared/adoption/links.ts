import { type Address, parseAddress } from '../core/address.ts'
import type { Fields } from '../core/data.ts'
import type { BundleGrant, DesiredState } from '../core/desired-state.ts'
import { fieldsWith, valueAt, withValue } from '../core/field-path.ts'
import type { Kind } from '../core/kind.ts'

/** A declaration that a `{ ref }` may name. */
export interface Link {
  ref: string
  /** What that ref would pin. */
  version?: string | number
}

export type Links = (kind: string, id: string) => Link | undefined

interface Holder {
  bundle: string
  version?: string | number
}

/** What is declared, and what is bound on one target. */
interface Known {
  desired: DesiredState
  bindings: ReadonlyMap<Address, Holder & { id: string; gone?: true }>
}

/** Finds the address that a live resource is bound to. */
export function holdersOf({
  bindings,
}: Known): (kind: string, id: string) => (Holder & { address: Address }) | undefined {
  const holders = new Map<string, Holder & { address: Address }>()
  for (const [address, { id, gone, bundle, version }] of bindings) {
    if (!gone) holders.set(`${parseAddress(address).kind} ${id}`, { address, bundle, version })
  }
  return (kind, id) => holders.get(`${kind} ${id}`)
}

/** The declarations that a bundle may name. */
export function linksOf(known: Known, { name, uses }: BundleGrant): Links {
  const holderOf = holdersOf(known)
  return (kind, id) => {
    const { address = '', version } = holderOf(kind, id) ?? {}
    const resource = known.desired.resources.get(address)
    if (resource?.bundle === name) return { ref: resource.name, version }
    return resource && uses.includes(resource.bundle)
      ? { ref: `${resource.bundle}/${resource.name}`, version }
      : undefined
  }
}

/** Turns ids into refs. A version goes only where the ref would pin that very one. */
export function withRefs({ traits }: Kind, given: Fields, links: Links): Fields {
  // From the last, since a list may be keyed by these ids, and numbers the repeats of one.
  return fieldsWith(traits, given, (trait) => trait.ref).reduceRight((spec, { segments, value, trait }) => {
    const link = typeof value === 'string' && trait.ref ? links(trait.ref, value) : undefined
    if (!link) return spec
    const pin = trait.pins === undefined ? undefined : segments.with(-1, trait.pins)
    const pinned = pin && valueAt(traits, spec, pin) === link.version
    return withValue(traits, pinned ? withValue(traits, spec, pin, undefined) : spec, segments, { ref: link.ref })
  }, given)
}
