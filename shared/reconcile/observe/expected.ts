import type { Address } from '../../core/address.ts'
import { digest, type Fields, isEmpty, isFields, mapValues, sameData } from '../../core/data.ts'
import type { Resource } from '../../core/desired-state.ts'
import { type Field, fieldsWith, valueAt, withValue } from '../../core/field-path.ts'
import type { Live } from '../../core/kind.ts'
import { memoised } from '../../core/memo.ts'
import type { Difference } from '../../core/trait.ts'
import type { Binding } from '../../ledger/binding.ts'

/** Stands in a pick's `parent` where the declaration, and not the platform, chose the value. */
const DECLARED = 'declared'

/** All that a expected spec takes from the ledger. */
interface Bound {
  picks: Binding['picks']
  links: { address: Address; id?: string; version?: Binding['version'] }[]
}

/** One read of a target asks for each spec several times, and what is bound seldom changes in between. */
const latestFor = memoised<Resource, { bound?: Bound; spec?: Fields }>(() => ({}))

/** A declaration as its platform should have it: refs as pinned ids, remembered picks filled in, and no secrets. */
export function expectedSpec(resource: Resource, bindings: ReadonlyMap<Address, Binding>): Fields {
  const picks = bindings.get(resource.address)?.picks
  const latest = latestFor(resource)
  if (latest.spec && latest.bound && stillHolds(latest.bound, picks, bindings)) return latest.spec
  const links = resource.refs.flatMap(({ address }) =>
    address ? { address, id: bindings.get(address)?.id, version: bindings.get(address)?.version } : [],
  )
  const bound = { picks, links }
  return Object.assign(latest, { bound, spec: specWith(resource, bound) }).spec
}

function stillHolds(bound: Bound, picks: Binding['picks'], bindings: ReadonlyMap<Address, Binding>): boolean {
  const isAsBound = ({ address, id, version }: Bound['links'][number]): boolean =>
    bindings.get(address)?.id === id && bindings.get(address)?.version === version
  return sameData(bound.picks, picks) && bound.links.every(isAsBound)
}

function specWith(resource: Resource, { picks, links }: Bound): Fields {
  const { traits } = resource.kind
  let spec = withIds(resource, links)
  for (const { segments } of resource.secrets) spec = withValue(traits, spec, segments, undefined)
  for (const field of picks ? leftToThePlatform(resource) : []) {
    const pick = picks?.[field.path]
    if (pick?.parent === field.parent) spec = withValue(traits, spec, field.segments, pick.value)
  }
  return spec
}

/** What to hold a live resource to from now on, given that it matches its declaration. */
export function picksOf(resource: Resource, live: Live): Binding['picks'] {
  const picks = pickable(resource).flatMap(({ path, segments, parent }) => {
    const value = valueAt(resource.kind.traits, live.spec, segments)
    return isEmpty(value) ? [] : [[path, { parent, value }] as const]
  })
  return picks.length > 0 ? Object.fromEntries(picks) : undefined
}

/** Fields that were declared and are now left out. What they hold is our old choice, not yet the platform's. */
export function handedBack(resource: Resource, binding: Binding | undefined): Difference[] {
  return (binding?.picks ? leftToThePlatform(resource) : []).flatMap(({ path, segments }) => {
    const pick = binding?.picks?.[path]
    return pick?.parent === DECLARED ? [{ path, segments, declared: '(the default)', live: pick.value }] : []
  })
}

/** Once such a field has been written, the platform has picked afresh. */
export function picksAfter(
  resource: Resource,
  binding: Binding | undefined,
  mended: readonly Difference[],
): Binding['picks'] {
  const reset = handedBack(resource, binding).filter(({ path }) =>
    mended.some((difference) => difference.path === path),
  )
  const isKept = ([path]: [string, unknown]): boolean => !reset.some((difference) => difference.path === path)
  return binding?.picks && Object.fromEntries(Object.entries(binding.picks).filter(isKept))
}

/** Each with the `parent` that a pick for it is remembered under. */
const pickable = memoised((resource: Resource) =>
  fieldsWith(resource.kind.traits, resource.spec, (trait) => trait.platformPicks === 'remembered').map((field) => ({
    path: field.path,
    segments: field.segments,
    parent: isEmpty(field.value) ? parentDigest(resource, field) : DECLARED,
  })),
)

function leftToThePlatform(resource: Resource): ReturnType<typeof pickable> {
  return pickable(resource).filter(({ parent }) => parent !== DECLARED)
}

function parentDigest({ kind, spec, hash }: Resource, { segments }: Field): string {
  return segments.length === 1 ? hash : digest(valueAt(kind.traits, spec, segments.slice(0, -1)))
}

/** Replaces by identity rather than by path, since a list may be keyed by the very ids that are being filled in. */
function withIds({ kind, spec }: Resource, bound: Bound['links']): Fields {
  if (bound.length === 0) return spec
  const links = new Map<unknown, { id: string; pin: Fields }>()
  for (const { value, trait } of fieldsWith(kind.traits, spec, (trait) => trait.ref)) {
    if (!isFields(value) || typeof value.ref !== 'string') continue
    const { id = `(the id of ${value.ref})`, version } = bound.find(({ address }) => address === value.ref) ?? {}
    links.set(value, { id, pin: trait.pins ? { [trait.pins]: version } : {} })
  }

  const fill = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(fill)
    return isFields(value) ? (links.get(value)?.id ?? fillFields(value)) : value
  }
  const fillFields = (fields: Fields): Fields => {
    const filled = mapValues(fields, fill)
    for (const value of Object.values(fields)) {
      for (const [name, version] of Object.entries(links.get(value)?.pin ?? {})) filled[name] ??= version
    }
    return filled
  }
  return fillFields(spec)
}
